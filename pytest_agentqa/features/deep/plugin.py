"""Deep trials get friction and a fuller verdict, and a run gets its friction merged across trials."""

import json
from pathlib import Path

from pytest_agentqa.core import friction
from pytest_agentqa.core.extensions import Report
from pytest_agentqa.core.result import SCHEMA_VERSION, Run
from pytest_agentqa.engine.trial import Trial


def pytest_agentqa_before_trial(trial: Trial) -> None:
    if trial.case.scenario.is_deep:
        from pytest_agentqa.features.deep.opinions import RecordFriction, SubmitOpinion

        others = [tool for tool in trial.runner.pilot_tools if not tool.ends]
        trial.runner.pilot_tools[:] = [*others, RecordFriction(trial.case), SubmitOpinion(trial.case)]
        if opinions := [criterion.id for criterion in trial.case.criteria if criterion.opinion]:
            trial.bench.remarks.append(
                f"These criteria are opinions or instructions: {', '.join(opinions)}. Run no checks for them. "
                "Follow each instruction, and score each opinion in `submit_verdict`. All the others need checks."
            )


def friction_json(run: Run, folder: Path) -> str:
    whole = {"schema_version": SCHEMA_VERSION} | friction.with_seeds(friction.across(run.trials))
    return json.dumps(whole, indent=2) + "\n"


def pytest_agentqa_reports() -> dict[str, Report]:
    return {"friction.json": friction_json}
