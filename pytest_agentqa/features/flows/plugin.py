"""Runs a trial's setup flows before it, and its teardown flows after it, whatever came of it."""

from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING

import pytest

from pytest_agentqa.core.result import Result
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.flows.collection import uses_flows
from pytest_agentqa.plugin.running import attach
from pytest_agentqa.plugin.runtime import SET_UP_BY, TRIAL

if TYPE_CHECKING:
    from pytest_agentqa.features.flows.running import FlowRunner

_FLOWS = pytest.StashKey[tuple["FlowRunner", list[str]]]()
"""With why teardown flows failed after a trial that passed."""


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if uses_flows(trial.case.scenario):
        from pytest_agentqa.features.flows.running import FlowRunner

        runner = FlowRunner(item, trial)
        if SET_UP_BY not in item.stash:  # Only a trial with nothing to tear down is prepared outside its turn.
            item.stash[_FLOWS] = runner, []
            item.addfinalizer(partial(_finish, item))
        runner.set_up(trial)


@pytest.hookimpl(tryfirst=True)  # That runs it after the verifiers, which may look at what it removes.
def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    if _FLOWS in item.stash:
        runner, problems = item.stash[_FLOWS]
        passed = trial.passes
        (problems if passed else trial.notes).extend(runner.tear_down(passed=passed))


def _finish(item: pytest.Item) -> None:
    """For a trial that never got as far as its verifiers. One that passed keeps its recording, and is an error."""
    runner, problems = item.stash[_FLOWS]
    del item.stash[_FLOWS]
    runner.tear_down(passed=False)
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A trial that never began still tells which flows ran, and what they cost."""
    report = yield
    if _FLOWS in item.stash and call.when == "setup" and hasattr(report, "agentqa"):
        so_far = item.stash[TRIAL].result()
        known = {key: getattr(so_far, key) for key in ("usage", "details", "notes")}
        attach(item, report, Result.model_validate(report.agentqa).but(**known))
    return report
