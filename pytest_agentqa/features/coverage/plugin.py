"""--agent-qa-coverage: one item that visits every page as every persona."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.receipt import Check, Observation, Step
from pytest_agentqa.core.settings import ANONYMOUS, Settings
from pytest_agentqa.core.toolset import Toolset, step
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.coverage.settings import CoverageSettings
from pytest_agentqa.plugin.runtime import runtime_of

if TYPE_CHECKING:
    from pytest_agentqa.features.coverage.table import Table

COVERAGE = "coverage"
_CRITERIA = {
    "missing": "No page is missing.",
    "broken": "No page is broken.",
    "unexpected": "Each persona's access is as declared.",
    "inaccessible": "No page has a new accessibility finding.",
}
_ROWS_SHOWN = 20
_PROBLEMS_SHOWN = 3


class Coverage(Toolset):
    name = "coverage"
    table: "Table"
    """Filled in at setup: a crawl outlasts any one step."""

    @step("check", offered=False)
    async def none(self, kind: str) -> Observation:
        problems = self.table.problems(kind)
        return Observation(observed="\n".join(problems) or self.table.totals(), check=Check(held=not problems))


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Coverage]


def pytest_agentqa_cases(settings: Settings, root: Path) -> list[Case]:
    if not settings.get(CoverageSettings).coverage:
        return []
    declared = any(persona.allowed or persona.denied for persona in settings.personas.values())
    asked = {"unexpected": declared, "inaccessible": settings.get(CoverageSettings).coverage_accessibility}
    kinds = [kind for kind in _CRITERIA if asked.get(kind, True)]
    case = Case(
        name="pages",
        path=root / "agentqa-coverage",
        scenario=Scenario(name="pages", personas=tuple(dict.fromkeys([*settings.personas, ANONYMOUS]))),
        criteria=tuple(Criterion(id=kind, text=_CRITERIA[kind], source="rule", evaluator="checks") for kind in kinds),
        script=tuple(Step(name="coverage.none", args={"kind": kind, "criterion": kind}) for kind in kinds),
        data={COVERAGE: True, "logs_in_itself": True},
    )
    return [case]


@pytest.hookimpl(trylast=True)
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if COVERAGE not in trial.case.data:
        return
    from pytest_agentqa.features.coverage.crawl import crawl

    routes = [path for paths in item.config.hook.pytest_agentqa_routes(config=item.config) for path in paths]
    work = partial(crawl, trial.bench, trial.case.scenario.personas, routes, trial.toolbox.on_step)
    table = trial.bench.toolset(Coverage).table = runtime_of(item.config).wait(work)
    trial.details[COVERAGE] = table.as_json()
    problems = [line for kind in _CRITERIA for line in table.problems(kind)]
    trial.notes += [table.as_text(_ROWS_SHOWN), table.totals(), *problems]
    if table.problems("inaccessible"):
        listed = trial.ledger.folder() / trial.bench.keep("accessibility.txt", table.findings.as_list()).path
        known = trial.bench.settings.get(CoverageSettings).coverage_accessibility
        trial.notes.append(f"To accept today's accessibility findings, copy {listed} to {known} and commit it.")
    shown = [f"{problem}." for problem in problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        shown.append(f"And {len(problems) - _PROBLEMS_SHOWN} more.")
    trial.inputs.record_failure(" ".join(shown))
    trial.inputs.record_incomplete(table.why_incomplete())
