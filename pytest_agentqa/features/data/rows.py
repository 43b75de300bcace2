"""A row of examples that has no recording of its own replays another row's, if that one serves it."""

from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features import shared_recordings
from pytest_agentqa.features.data import sharing
from pytest_agentqa.features.data.items import ROWS
from pytest_agentqa.plugin.reading_replays import BORROWED_RECORDING
from pytest_agentqa.plugin.run_again import run_again
from pytest_agentqa.plugin.runtime import CASE, RUNS_ALONE, SUBFOLDER, runtime_of

_LENDER = pytest.StashKey[pytest.Item]()
"""The row whose recording this one replays."""
_NEEDS_ITS_OWN = pytest.StashKey[bool]()


def pytest_itemcollected(item: pytest.Item) -> None:
    """A row may have to wait for another's recording."""
    if ROWS in item.stash and runtime_of(item.config).models.has("pilot"):
        item.stash[RUNS_ALONE] = True
    elif ROWS in item.stash:
        item.stash[BORROWED_RECORDING] = lambda: found[1] if (found := _recording_to_share(item)) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """While one worker records a row, the others wait for it."""
    runtime = runtime_of(item.config)
    with ExitStack() as held:
        if runtime.worker and ROWS in item.stash and runtime.models.has("pilot") and _will_be_recorded(item):
            held.callback(shared_recordings.wait_for_turn(runtime, item.stash[ROWS][0].nodeid).release)
            if not _will_be_recorded(item):
                held.close()
        return (yield)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if ROWS not in item.stash or not trial.case.criteria or trial.bench.settings.reproduce:
        return
    if SUBFOLDER in item.stash or _NEEDS_ITS_OWN in item.stash or _has_its_own(item):
        return
    if found := _recording_to_share(item):
        item.stash[_LENDER], recording, file = found
        shared_recordings.replay_instead(trial, recording, file)
        trial.details["shared_recording"] = item.stash[_LENDER].nodeid


def pytest_agentqa_after_trial(trial: Trial) -> None:
    if "shared_recording" in trial.details and not trial.passes:
        trial.notes.append(
            f"It replayed the recording of {trial.details['shared_recording']}. If this row needs other steps, "
            f"record it by itself: {trial.identity.rerun} --agent-qa-mode=live"
        )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A recording from this very run has never proven this row, so its failure here is no regression."""
    report = yield
    if call.when != "call" or report.passed or _LENDER not in item.stash or _NEEDS_ITS_OWN in item.stash:
        return report
    if not shared_recordings.made_in_this_run(runtime_of(item.config), _recording_of(item.stash[_LENDER])):
        return report
    item.stash[_NEEDS_ITS_OWN] = True
    again: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=run_again(item))
    return again


def _will_be_recorded(item: pytest.Item) -> bool:
    if _has_its_own(item):
        return runtime_of(item.config).settings.mode == "live"
    return not _recording_to_share(item)


def _has_its_own(item: pytest.Item) -> bool:
    own = _readable(_recording_of(item))
    return own is not None and own.is_current_for(item.stash[CASE])


def _recording_to_share(item: pytest.Item) -> tuple[pytest.Item, Recording, Path] | None:
    runtime, case = runtime_of(item.config), item.stash[CASE]
    if _recording_of(item).exists() and not _readable(_recording_of(item)):
        return None
    for row in item.stash[ROWS]:
        made_now = shared_recordings.made_in_this_run(runtime, _recording_of(row))
        if row is item or (runtime.settings.mode == "live" and not made_now):
            continue
        recording = _readable(file := made_now or _recording_of(row))
        if recording and sharing.serves(recording, row.stash[CASE], case):
            return row, sharing.for_row(recording, row.stash[CASE], case), file
    return None


def _readable(file: Path) -> Recording | None:
    """A damaged one is reported by its own row."""
    try:
        return recordings.load(file)
    except UsageError:
        return None


def _recording_of(item: pytest.Item) -> Path:
    return recordings.path_for(item.stash[CASE].path, item.nodeid.partition("::")[2])
