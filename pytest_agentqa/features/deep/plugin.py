"""Deep trials get friction and a fuller verdict, and a run gets its friction merged across trials."""

import json
from pathlib import Path

from pytest_agentqa.core import friction
from pytest_agentqa.core.extensions import Report
from pytest_agentqa.core.result import SCHEMA_VERSION, Run
from pytest_agentqa.engine.briefing import is_deep
from pytest_agentqa.engine.trial import Trial


def pytest_agentqa_before_trial(trial: Trial) -> None:
    if is_deep(trial.case.scenario):
        from pytest_agentqa.features.deep.opinions import RecordFriction, SubmitOpinion

        others = [tool for tool in trial.runner.pilot_tools if not tool.ends]
        trial.runner.pilot_tools[:] = [*others, RecordFriction(), SubmitOpinion(trial.case)]


def friction_json(run: Run, folder: Path) -> str:
    rows = friction.across(run.trials)
    whole = {"schema_version": SCHEMA_VERSION, "friction": rows, "auto_seed": friction.seeds(rows)}
    return json.dumps(whole, indent=2) + "\n"


def pytest_agentqa_reports() -> dict[str, Report]:
    return {"friction.json": friction_json}
