"""What lets other commands find a run, stop it, verify it and judge it again: run.json and each case.json."""

import json
import time
from collections.abc import Generator
from contextlib import suppress

import pytest
from pydantic_core import to_json

from pytest_agentqa.core.data import Json
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.files import PRIVATE, write_whole
from pytest_agentqa.plugin.runtime import CASE, TRIAL, Runtime, is_app_trial, is_dataset_entry, runtime_of
from pytest_agentqa.plugin.staleness import WATCHER
from pytest_agentqa.reports.evidence import CASE_FILE, SNAPSHOT_FILE, seal
from pytest_agentqa.reports.runs import FORMAT, RECORD, RunRecord, point_to

PLANNED = pytest.StashKey[list[str]]()
"""The ids of the run's trials, in the process that started it."""


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if runtime.worker:
        config.pluginmanager.register(_PlanSender(), "agentqa.plan_sender")
    elif not config.option.collectonly:
        config.pluginmanager.register(RunRecorder(runtime), "agentqa.record_keeper")


def _trials_in(session: pytest.Session) -> list[str]:
    return [item.nodeid for item in session.items if CASE in item.stash]


class _PlanSender:
    """Under pytest-xdist only the workers collect, so each one's first report says which items are trials."""

    def __init__(self) -> None:
        self._sent = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self._sent:
            vars(report)["agentqa_planned"], self._sent = _trials_in(item.session), True
        return report


class RunRecorder:
    """Writes run.json when the first trial is known, and seals the run's folder at the end."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._record: RunRecord | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if planned := _trials_in(session):
            self._begin(planned)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (planned := vars(report).pop("agentqa_planned", None)) and self._record is None:
            self._begin(planned)

    def pytest_keyboard_interrupt(self) -> None:
        self._record = self._record and self._record.but(interrupted=True)

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if not self._record:
            return
        sources = config.stash[WATCHER].sources()
        # The digest of a short .env would let its secrets be guessed.
        digests = {
            name: digest for name, digest in sources.digests.items() if not PRIVATE.fullmatch(name.rpartition("/")[2])
        }
        with suppress(OSError):
            snapshot = {"format": FORMAT, "folders": sources.folders, "named": sources.named, "digests": digests}
            write_whole(self._runtime.folder() / SNAPSHOT_FILE, json.dumps(snapshot))
            self._write(self._record.but(ended=time.time(), sealed=seal(self._runtime.out)))

    def _begin(self, planned: list[str]) -> None:
        runtime = self._runtime
        runtime.config.stash[PLANNED] = planned
        self._record = RunRecord.of_this_process(runtime.run_id, len(planned)).but(planned=tuple(planned))
        self._write(self._record)
        if runtime.settings.out:
            with suppress(OSError):  # The checkout may be read-only.
                point_to(runtime.root, runtime.out)

    def _write(self, record: RunRecord) -> None:
        with suppress(OSError):  # The reporter says so when the folder can't be written.
            write_whole(self._runtime.folder() / RECORD, record.model_dump_json(indent=2) + "\n")


@pytest.hookimpl(trylast=True)
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if not is_dataset_entry(trial.case):  # Its exact outputs are not kept, so it can't be scored again.
        _store(item, trial, {})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    trial = item.stash.get(TRIAL, None)
    yield
    if trial and is_app_trial(item):
        unredacted = {
            "facts": trial.inputs.to_store(),
            "variables": trial.bench.variables,
        }
        known = {
            "ended": True,
            "effects": sorted(_effects(trial)),
            "own_files": item.config.stash[WATCHER].own_files(trial.case).digests,
        }
        _store(item, trial, known | {key: trial.bench.redactor.deep(value) for key, value in unredacted.items()})


def _effects(trial: Trial) -> set[str]:
    recorded = trial.runner.player.recording.criteria if trial.runner.player else ()
    return {criterion.id for criterion in recorded if criterion.effect} | {
        name for name, judgment in trial.inputs.judgments.items() if judgment.effect
    }


def _store(item: pytest.Item, trial: Trial, more: Json) -> None:
    """In the shape of a StoredCase."""
    case = trial.bench.redactor.deep(trial.case.model_dump(mode="json", exclude_defaults=True, fallback=repr))
    stored = {"format": FORMAT, "run": runtime_of(item.config).run_id, "id": item.nodeid, "case": case} | more
    with suppress(OSError):  # The reporter says so when the folder can't be written.
        write_whole(trial.ledger.folder() / CASE_FILE, to_json(stored, indent=2) + b"\n")
