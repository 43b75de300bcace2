"""A replay that fails beside others, or tries to write there, runs again alone. The report keeps both attempts."""

from collections.abc import Generator

import pytest

from pytest_agentqa.core.result import Result
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.handles import Handles
from pytest_agentqa.plugin.running import attach
from pytest_agentqa.plugin.runtime import RUNS_ALONE, TRIAL, begin_attempt, runtime_of

_FIRST_ATTEMPT = pytest.StashKey[tuple[Result, str]]()
"""Until the second is reported: its result, and the write that it tried, if any."""
_FLAKY = (
    "Flaky: it failed beside other replays, and passed alone. Either it fails now and then, or the app can't serve "
    'them at once. If so, set "jobs = 1".'
)
_DID_NOT_PASS = "It ran again alone, since it did not pass beside other replays."
_TRIED_TO_WRITE = (
    "It ran again alone, since {write} was held back while replays ran at once. If this trial now sends that, "
    'record it again. If it only reads, list it in "read_only_requests".'
)


def needs_another(trial: Trial) -> bool:
    """Of one that has ended beside others."""
    return bool(trial.bench.guards.first_write) or not trial.passes


def set_aside(item: pytest.Item) -> None:
    """Ends the item's attempt, and keeps its evidence. The next one runs alone."""
    trial, runtime = item.stash[TRIAL], runtime_of(item.config)
    if write := trial.bench.guards.first_write:
        trial.inputs.record_run_error(f"{write} was held back, since other replays were running.")
    item.stash[_FIRST_ATTEMPT] = runtime.wait(trial.conclude), trial.bench.clean(write)
    runtime.wait(trial.close)
    item.stash[RUNS_ALONE] = True
    begin_attempt(item)


def begin_again(item: pytest.Item) -> None:
    """In the item's call phase. It has no fixtures of its own to renew."""
    first = item.stash[TRIAL]
    del item.stash[TRIAL]
    handles = Handles(item)
    item.addfinalizer(handles.close)
    handles.trial.toolbox.on_step = first.toolbox.on_step
    item.ihook.pytest_agentqa_before_trial(item=item, trial=handles.trial)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if _FIRST_ATTEMPT not in item.stash or not hasattr(report, "agentqa"):
        return report
    first, write = item.stash[_FIRST_ATTEMPT]
    del item.stash[_FIRST_ATTEMPT]
    vars(report)["agentqa_earlier"] = [first.model_dump(mode="json")]
    result = Result.model_validate(vars(report)["agentqa"])
    if write:
        attach(item, report, result.but(notes=(_TRIED_TO_WRITE.format(write=write), *result.notes)))
    elif (result.verdict, result.mode) == ("PASS", "replay"):
        # Strict mode lets it pass, since running at once was our choice and may be the cause.
        attach(item, report, result.but(flaky=True, notes=(_FLAKY, *result.notes)))
    else:
        attach(item, report, result.but(notes=(*result.notes, _DID_NOT_PASS)))
    return report
