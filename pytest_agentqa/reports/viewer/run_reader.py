"""A run's page data, read from its folder: whole once it has ended, and piece by piece while it goes on."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result, Run, Usage, overall
from pytest_agentqa.core.text import file_name, plural
from pytest_agentqa.reports.evidence import CASE_FILE, StoredCase
from pytest_agentqa.reports.page.payload import summary_of, trial_of, trials_of
from pytest_agentqa.reports.runs import StoredRun, read_stored, receipts_of
from pytest_agentqa.reports.wording import worst_first

_RUNNING = {"verdict": "RUNNING", "outcome": "running", "summary": "Under way.", "duration": ""}


class RunReader:
    """Reads a run's folder, again and again while the run goes on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, tuple[dict[str, tuple[int, int]], Result, Json]] = {}

    def read(self) -> tuple[Json, list[Json]]:
        """The summary and the trials. A trial that has not changed since the last call is the same object."""
        stored = StoredRun.at(self._folder)
        active = stored.active
        if run := stored.report():
            return summary_of(run, self._folder), trials_of(run, self._folder)
        seen = list(self._trials(stored))
        shown = {result.folder: trial for result, trial in seen}
        running = [result for result, trial in seen if active and trial["verdict"] == "RUNNING"]
        results = worst_first(result for result, trial in seen if not (active and trial["verdict"] == "RUNNING"))
        if not active:
            killed = _so_far(stored, results, active)
            return summary_of(killed), trials_of(killed, self._folder)
        summary = summary_of(_so_far(stored, results, active))
        expected = stored.record.trials
        done = f"{len(results):,} of {plural(expected, 'trial')}" if expected else plural(len(results), "trial")
        waiting = {"outcome": "running", "name": "running", "count": len(running)}
        summary |= {
            "verdict": "RUNNING",
            "tone": "running",
            "to_come": max(0, (expected or 0) - len(seen)),
            "title": f"{done} done",
            "groups": [*summary["groups"], waiting],
        }
        return summary, [shown[result.folder] for result in (*running, *results)]

    def _trials(self, run: StoredRun) -> Iterator[tuple[Result, Json]]:
        for folder in self._folder.glob("trials/*"):
            with suppress(OSError, UsageError):  # A file may go while it is read.
                state = _state(folder, run)
                if state and self._seen.get(folder.name, [None])[0] != state:
                    self._seen[folder.name] = (
                        state,
                        *self._read(folder, run.record.planned, finished="result.json" in state),
                    )
        # Of a trial's attempts, the latest counts.
        in_order = sorted(self._seen.values(), key=lambda seen: max(seen[0].values()))
        latest = {result.id: result.folder for _, result, _ in in_order}
        return ((result, trial) for _, result, trial in self._seen.values() if latest[result.id] == result.folder)

    def _read(self, folder: Path, planned: Sequence[str], *, finished: bool) -> tuple[Result, Json]:
        if finished:
            result = read_stored(folder / "result.json", Result)
        else:
            result = Result(
                id=_id_in(folder, planned),
                verdict="NOT_VERIFIED",
                outcome="error",
                stopped=True,
                summary="The run was killed during this trial.",
                folder=f"trials/{folder.name}",
            )
        return result, trial_of(result, receipts_of(result, self._folder)) | ({} if finished else _RUNNING)


def _id_in(folder: Path, planned: Sequence[str]) -> str:
    """A dataset's entry keeps no case."""
    if (folder / CASE_FILE).exists():
        return read_stored(folder / CASE_FILE, StoredCase).id
    return next((item for item in planned if file_name(item) == folder.name), folder.name)


def _state(folder: Path, run: StoredRun) -> dict[str, tuple[int, int]]:
    """The time and size of a trial's files."""
    stats = {
        name: (folder / name).stat()
        for name in (CASE_FILE, "receipts.jsonl", "result.json")
        if run.wrote(folder / name)
    }
    return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}


def _so_far(stored: StoredRun, results: list[Result], active: bool) -> Run:
    record, verdict = stored.record, overall(results)
    begun = {result.id for result in results}
    return Run(
        id=record.id,
        started=datetime.fromtimestamp(record.started).astimezone().isoformat(timespec="seconds"),
        seconds=time.time() - record.started if active else sum(result.seconds for result in results),
        verdict="NOT_VERIFIED" if verdict == "PASS" else verdict,
        usage=Usage.total(result.usage for result in results),
        trials=tuple(results),
        not_started=() if active else tuple(item for item in record.planned if item not in begun),
    )
