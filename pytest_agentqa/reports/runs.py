"""Finds a project's runs, and reads back what they left in their folders."""

import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, Field, ValidationError

from pytest_agentqa.core.data import Data
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.files import write_whole

DataT = TypeVar("DataT", bound=BaseModel)

FORMAT = 1
RECORD = "run.json"
ENDING = "ending.txt"
"""How a command of several stages ended, in its own words."""
INNER_FOLDER = "agentqa-run"
"""Where a run goes when its `out` holds other files."""
_POINTERS = Path(".agentqa", "elsewhere")
_CLOCK_DRIFT = 2
_COARSE_FILE_CLOCK = 0.05


class RunRecord(Data):
    """run.json: written as the first trial begins, and again when the run ends."""

    format: int = FORMAT
    id: str
    pid: int
    process_started: float
    """Tells our process from a later one with the same pid."""
    started: float
    ended: float | None = None
    interrupted: bool = False
    trials: int | None = None
    planned: tuple[str, ...] = ()
    """The ids of the trials that it set out to run."""
    sealed: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each file that a verdict rests on, as the run left it."""

    @classmethod
    def of_this_process(cls, run_id: str, trials: int | None) -> Self:
        import psutil

        born = psutil.Process().create_time()
        return cls(id=run_id, pid=os.getpid(), process_started=born, started=time.time(), trials=trials)


@dataclass(frozen=True)
class StoredRun:
    """A run's folder, with its run.json."""

    folder: Path
    record: RunRecord

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder, read_stored(folder / RECORD, RunRecord))

    @property
    def active(self) -> bool:
        import psutil

        if self.record.ended is not None:
            return False
        try:
            process = psutil.Process(self.record.pid)
            same = abs(process.create_time() - self.record.process_started) < _CLOCK_DRIFT
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def wrote(self, path: Path) -> bool:
        """A reused folder also holds an earlier run's files."""
        return path.exists() and path.stat().st_mtime > self.record.started - _COARSE_FILE_CLOCK

    def report(self) -> Run | None:
        """None while it runs, and if it was killed. A reused folder may hold an earlier run's."""
        path = self.folder / "report.json"
        run = read_stored(path, Run) if path.exists() else None
        return run if run and run.id == self.record.id else None


def read_stored(path: Path, shape: type[DataT]) -> DataT:
    try:
        return shape.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from None
    except ValidationError:
        raise UsageError(f"{path} is damaged, or was written by another release of pytest-agentqa.") from None


def point_to(root: Path, folder: Path) -> None:
    """Lets a run whose `out` is outside .agentqa/runs be found."""
    if not (ignoring := root / ".agentqa" / ".gitignore").exists():
        write_whole(ignoring, "*\n")
    write_whole(root / _POINTERS / hashlib.sha256(bytes(folder)).hexdigest()[:16], bytes(folder))


def runs_of(root: Path) -> list[StoredRun]:
    """The newest first."""
    pointed = (Path(os.fsdecode(pointer.read_bytes())) for pointer in (root / _POINTERS).glob("[!.]*"))
    runs = []
    for folder in {*root.glob(".agentqa/runs/*"), *pointed}:
        try:
            runs.append(StoredRun.at(folder))
        except UsageError:
            continue
    return sorted(runs, key=lambda run: run.record.started, reverse=True)


def find_run(root: Path, name: str | None = None) -> StoredRun:
    """`name`: a run's folder, its id, or a part of its id. With none, the newest active run, or else the latest."""
    if name and Path(name).is_dir():
        inner = Path(name, INNER_FOLDER)
        return StoredRun.at((inner if (inner / RECORD).exists() else Path(name)).absolute())
    runs = runs_of(root)
    if not runs:
        raise UsageError(f"There is no run in {root}. Start one with: pytest --agent-qa")
    if not name:
        return next((run for run in runs if run.active), runs[0])
    matching = [run for run in runs if name in run.record.id]
    if len(matching) != 1:
        listed = ", ".join(run.record.id for run in (matching or runs)[:5])
        raise UsageError(f'{"Several runs match" if matching else "No run matches"} "{name}". The latest: {listed}.')
    return matching[0]


def receipts_of(result: Result, run_folder: Path) -> list[Receipt]:
    return receipts_in(run_folder / result.folder) if result.folder else []


def receipts_in(trial_folder: Path) -> list[Receipt]:
    if not (path := trial_folder / "receipts.jsonl").exists():
        return []
    # A killed run may have left its last line unfinished.
    *lines, _ = path.read_bytes().split(b"\n")
    return [Receipt.model_validate_json(line) for line in lines]
