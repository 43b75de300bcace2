"""Keeps run.json, by which other processes find this run, stop it, and later tell whether its files were altered."""

import json
import time
from contextlib import suppress

import pytest

from pytest_agentqa.files import PRIVATE, write_whole
from pytest_agentqa.plugin.runtime import CASE, Runtime, runtime_of
from pytest_agentqa.plugin.staleness import WATCHER
from pytest_agentqa.reports.evidence import SNAPSHOT_FILE, seal
from pytest_agentqa.reports.runs import FORMAT, RECORD, RunRecord, point_to


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if not runtime.worker and not config.option.collectonly:
        config.pluginmanager.register(RunRecorder(runtime), "agentqa.record_keeper")


class RunRecorder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._record: RunRecord | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if trials := sum(CASE in item.stash for item in session.items):
            self._begin(trials)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Under pytest-xdist this process collects nothing.
        if self._record is None and hasattr(report, "agentqa_began"):
            self._begin(None)

    def pytest_keyboard_interrupt(self) -> None:
        self._record = self._record and self._record.but(interrupted=True)

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if not self._record:
            return
        sources = config.stash[WATCHER].sources()
        # The digest of a short .env would let its secrets be guessed.
        digests = {
            name: each for name, each in sources.digests.items() if not PRIVATE.fullmatch(name.rpartition("/")[2])
        }
        with suppress(OSError):
            snapshot = {"format": FORMAT, "folders": sources.folders, "named": sources.named, "digests": digests}
            write_whole(self._runtime.folder() / SNAPSHOT_FILE, json.dumps(snapshot))
            self._write(self._record.but(ended=time.time(), sealed=seal(self._runtime.out)))

    def _begin(self, trials: int | None) -> None:
        runtime = self._runtime
        self._record = RunRecord.of_this_process(runtime.run_id, trials)
        self._write(self._record)
        if runtime.settings.out:
            with suppress(OSError):  # The checkout may be read-only.
                point_to(runtime.root, runtime.out)

    def _write(self, record: RunRecord) -> None:
        with suppress(OSError):  # The reporter says so when the folder can't be written.
            write_whole(self._runtime.folder() / RECORD, record.model_dump_json(indent=2) + "\n")
