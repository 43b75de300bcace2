"""What a run keeps so that its evidence can be checked, and judged again."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.reports.runs import FORMAT, StoredRun, read_stored, receipts_of

CASE_FILE = "case.json"
EARLIER_ATTEMPTS = "earlier_attempts"
"""In a Result's details: the folders of the attempts before it."""
SNAPSHOT_FILE = "snapshot.json"


class StoredCase(Data):
    """case.json: written as a trial begins, and again when it has ended in good order."""

    format: int = FORMAT
    run: str
    id: str
    case: Case
    ended: bool = False
    variables: dict[str, str] = Field(default_factory=dict)
    facts: Json = Field(default_factory=dict)
    """The inputs of its verdict, but for the evaluator's own failure."""
    effects: tuple[str, ...] = ()
    """The criteria that were held to be about an action's effect."""
    own_files: dict[str, str] = Field(default_factory=dict)


class StoredSnapshot(Data):
    """snapshot.json: the source files at the start, with a digest of each."""

    format: int = FORMAT
    folders: list[str]
    named: list[str]
    digests: dict[str, str]


def seal(folder: Path) -> dict[str, str]:
    trials = sorted(path.name for path in folder.glob("trials/*"))
    own = (f"trials/{trial}/{name}" for trial in trials for name in (CASE_FILE, "receipts.jsonl", "result.json"))
    return {name: _sha256(folder / name) for name in ("report.json", SNAPSHOT_FILE, *own) if (folder / name).exists()}


def evaluation_path(run: StoredRun, number: int) -> Path:
    return run.folder / "evaluations" / f"{run.record.id}-{number:03}.json"


def evaluations_of(run: StoredRun) -> dict[int, Run]:
    paths = sorted((run.folder / "evaluations").glob(f"{run.record.id}-[0-9][0-9][0-9].json"))
    return {int(path.stem[-3:]): read_stored(path, Run) for path in paths}


def alterations(run: StoredRun) -> list[str]:
    """A sentence for each. Those about a receipt or an artifact come first."""
    if run.active:
        raise UsageError(f"The run {run.record.id} is still under way. Wait for it to end, or run `agentqa cancel`.")
    try:
        report = run.report()
    except UsageError:
        report = None
    found = [problem for result in _results(run, report) for problem in _alterations_in(result, run.folder)]
    now = seal(run.folder)
    for name in sorted(now.keys() | run.record.sealed.keys()) if run.record.ended else ():
        if now.get(name) != run.record.sealed.get(name) and not any(problem.startswith(name) for problem in found):
            how = "removed"
            if name in now:
                how = "altered" if name in run.record.sealed else "added"
            found.append(f"{name}: it was {how} after the run.")
    return found


def _results(run: StoredRun, report: Run | None) -> list[Result]:
    if not report:
        folders = sorted(path.parent.name for path in run.folder.glob("trials/*/receipts.jsonl"))
        return [_result_in(run, f"trials/{name}") for name in folders]
    earlier = (folder for result in report.trials for folder in result.details.get(EARLIER_ATTEMPTS, ()))
    return [*report.trials, *(_result_in(run, folder) for folder in earlier)]


def _result_in(run: StoredRun, folder: str) -> Result:
    """Without a readable result.json, only its receipts can be checked."""
    if run.record.ended:
        with suppress(UsageError):
            return read_stored(run.folder / folder / "result.json", Result)
    return Result(id=folder, verdict="NOT_VERIFIED", outcome="error", summary="", folder=folder)


def _alterations_in(result: Result, run_folder: Path) -> Iterator[str]:
    name = f"{result.folder}/receipts.jsonl"
    try:
        receipts = receipts_of(result, run_folder)
    except ValidationError:
        yield f"{name}: a line is no longer a receipt."
        receipts = []
    previous = ""
    for receipt in receipts:
        if receipt.digest != receipt.hash:
            yield f"{name}: the receipt {receipt.id} was altered."
        elif receipt.previous != previous:
            yield f"{name}: the receipt before {receipt.id} was removed, moved or replaced."
        previous = receipt.hash
    if result.last_receipt and all(receipt.hash != result.last_receipt for receipt in receipts):
        yield f"{name}: the receipt that ended the chain is gone."
    in_receipts = (artifact for receipt in receipts for artifact in receipt.artifacts)
    artifacts = {artifact.path: artifact for artifact in (*result.artifacts, *in_receipts)}
    for artifact in artifacts.values():
        path = run_folder / result.folder / artifact.path
        if not path.is_file() or _sha256(path) != artifact.sha256:
            how = "altered" if path.is_file() else "removed"
            yield f"{result.folder}/{artifact.path}: the artifact {artifact.name} was {how}."


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
