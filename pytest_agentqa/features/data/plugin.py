"""Before a trial: its row's and its fixtures' values become placeholders, and a misspelt one is refused."""

import inspect
from functools import partial

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.placeholders import BUILT_IN
from pytest_agentqa.core.receipt import Actor, Step
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.steps import StepDefinition
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.data.keys import DataKeys
from pytest_agentqa.features.data.values import filled, give, misspelling, names_in_step, names_used_by, part_of
from pytest_agentqa.plugin.pytest_compat import fixture_visible_to
from pytest_agentqa.plugin.runtime import CASE, RUNS_ALONE, is_app_trial


def pytest_itemcollected(item: pytest.Item) -> None:
    case = item.stash.get(CASE, None)
    if (
        case
        and case.scenario.fixtures
        and any(name.partition(".")[0] in case.scenario.fixtures for name in names_used_by(case))
    ):
        item.stash[RUNS_ALONE] = True


@pytest.hookimpl(tryfirst=True, specname="pytest_agentqa_before_trial")
def pytest_give_values(item: pytest.Item, trial: Trial) -> None:
    if not is_app_trial(item):
        return
    fixtures, case = _named_fixtures(item), trial.case
    wanted = [name for name in names_used_by(case) if name.partition(".")[0] in fixtures]
    rows = case.scenario.get(DataKeys).examples
    row = rows[0] if rows else {}
    give(trial, {name: part_of(fixtures[name.partition(".")[0]], name) for name in wanted if name not in row})
    if case.example and not _has_first_format(trial):
        give(trial, filled(trial, row or case.example.values))
    trial.toolbox.rules.append(partial(_check_placeholders, trial, fixtures))


def _has_first_format(trial: Trial) -> bool:
    """Such a recording of an outline's row knows its errors by the row's values, and not by their names."""
    stored = None if trial.bench.live or not trial.identity.recording else recordings.load(trial.identity.recording)
    return stored is not None and stored.format == 1


def _named_fixtures(item: pytest.Item) -> dict[str, object]:
    """Those of the scenario, and a test's own arguments. An item that runs ahead of its turn has none."""
    assert isinstance(item, pytest.Function)
    named = (*item.stash[CASE].scenario.fixtures, *inspect.signature(item.obj).parameters)
    return {name: item.funcargs[name] for name in named if name in item.funcargs and name not in BUILT_IN}


def _check_placeholders(
    trial: Trial, fixtures: dict[str, object], definition: StepDefinition, step: Step, by: Actor
) -> None:
    for name in names_in_step(step) if by == "test" else ():
        if name not in trial.bench.variables and (fixture := name.partition(".")[0]) in fixtures:
            give(trial, {name: part_of(fixtures[fixture], name)})
        elif problem := misspelling(name, [*trial.bench.variables, *fixtures]):
            raise UsageError(problem)


def _refuse_unknown_placeholders(item: pytest.Item, trial: Trial) -> None:
    known = trial.bench.variables
    for name in names_used_by(trial.case):
        if name in known or name in BUILT_IN:
            continue
        if problem := misspelling(name, [*known, *_named_fixtures(item)]):
            raise UsageError(problem)
        first, dot, _ = name.partition(".")
        if dot and fixture_visible_to(item, first) and first not in BUILT_IN:
            raise UsageError(
                f'There is no placeholder {{{{{name}}}}}. To use that fixture, add "{first}" to "fixtures".'
            )


@pytest.hookimpl(trylast=True)  # After flows, whose captures are placeholders too.
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if is_app_trial(item):
        _refuse_unknown_placeholders(item, trial)
