"""--agent-qa-coverage: one item that visits every page as every persona."""

from functools import partial
from pathlib import Path

import pytest

from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.settings import ANONYMOUS, Settings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.coverage import Coverage
from pytest_agentqa.plugin.runtime import runtime_of

COVERAGE = "coverage"
_CRITERIA = {
    "missing": "No page is missing.",
    "broken": "No page is broken.",
    "unexpected": "Each persona's access is as declared.",
}
_ROWS_SHOWN = 20
_PROBLEMS_SHOWN = 3


def pytest_agentqa_cases(settings: Settings, root: Path) -> list[Case]:
    if not settings.coverage:
        return []
    declared = any(each.allowed or each.denied for each in settings.personas.values())
    kinds = [kind for kind in _CRITERIA if declared or kind != "unexpected"]
    case = Case(
        name="pages",
        path=root / "agentqa-coverage",
        scenario=Scenario(name="pages", personas=tuple(dict.fromkeys([*settings.personas, ANONYMOUS]))),
        criteria=tuple(Criterion(id=kind, text=_CRITERIA[kind], source="rule", evaluator="checks") for kind in kinds),
        script=tuple(Step(name="coverage.none", args={"kind": kind, "criterion": kind}) for kind in kinds),
        data={COVERAGE: True},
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
    trial.notes += [table.drawn(_ROWS_SHOWN), table.totals(), *problems]
    more = [f"And {len(problems) - _PROBLEMS_SHOWN} more."] * (len(problems) > _PROBLEMS_SHOWN)
    trial.inputs.record_failure(" ".join([*(f"{each}." for each in problems[:_PROBLEMS_SHOWN]), *more]))
    trial.inputs.record_incomplete(table.doubt())
