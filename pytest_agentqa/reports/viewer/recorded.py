"""What the viewer shows of a recording: what it proves, its steps, its history, and what waits to be accepted."""

import base64
import difflib
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_agentqa.checks.pictures import as_seen, png_of
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import RecordedCriterion, RecordedStep, Recording, pictures_of
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import printable
from pytest_agentqa.reports.page.payload import MOST_PICTURE_BYTES, trial_of
from pytest_agentqa.reports.runs import read_stored, receipts_of
from pytest_agentqa.reports.viewer.history import History, PastResult
from pytest_agentqa.sentences.steps import sentence_of

Load = Callable[[Path], Recording | None]


def name_of(recording: Recording, path: Path) -> str:
    """A ticket's recording is known by its criterion."""
    is_a_tickets = recording.criteria and recording.criteria[0].id == recording.trial.partition("::")[2]
    return printable(recording.criteria[0].text if is_a_tickets else path.stem)


def recording_page(recording: Recording, path: Path, root: Path, load: Load) -> Json:
    results = History(root).of(recording.trial)
    return {
        "name": name_of(recording, path),
        "path": printable(os.path.relpath(path, root)),
        "criteria": [_criterion(criterion, recording) for criterion in recording.criteria],
        "steps": [_step(recorded) for recorded in recording.steps],
        "kept": list(_pictures(path)),
        "history": [past.shown for past in results],
        "pending": pending_of(recording, path, root, load, results[0]) if results else None,
    }


def pending_of(recording: Recording, path: Path, root: Path, load: Load, latest: PastResult) -> Json | None:
    """What the trial's latest run would change in it, unless it has been written since."""
    if path.stat().st_mtime > latest.run.record.started:
        return None
    with suppress(UsageError):
        inside = os.path.relpath(path, root)
        proposed = latest.run.folder / "recordings" / inside
        if (new := load(proposed)) and new != recording:
            source = proposed.parent.relative_to(root) if proposed.is_relative_to(root) else proposed.parent
            files = [source / file.name for file in (proposed, *pictures_of(proposed))]
            command = shlex.join(["cp", *map(str, files), f"{Path(inside).parent}/"])
            return {"run": latest.run.record.id, "changes": list(_differences(recording, new)), "accept": command}
        result = read_stored(latest.run.folder / latest.folder / "result.json", Result)
        trial = trial_of(result, receipts_of(result, latest.run.folder))
        if trial["changes"]:
            return {"run": latest.run.record.id, "changes": trial["changes"], "accept": trial["accept"]}
    return None


def _differences(old: Recording, new: Recording) -> Iterator[Json]:
    before, after = ([_step(recorded)["sentence"] for recorded in recording.steps] for recording in (old, new))
    for kind, *edges in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind != "equal":
            first, last, new_first, new_last = edges
            was, now = "\n".join(before[first:last]), "\n".join(after[new_first:new_last])
            yield {"about": f"Step {first + 1}", "before": was, "after": now}


def _criterion(criterion: RecordedCriterion, recording: Recording) -> Json:
    checks = [
        {"number": number, "sentence": _step(recorded)["sentence"]}
        for number, recorded in enumerate(recording.steps, 1)
        if criterion.id in recorded.criteria
    ]
    return criterion.model_dump(include={"text", "proof", "quote"}) | {"checks": checks}


def _step(recorded: RecordedStep) -> Json:
    demands = [f"must send {write}" for write in recorded.sends]
    if recorded.must_change:
        demands.append("must not hold before its action")
    return {
        "sentence": printable(sentence_of(recorded.step)),
        "call": printable(str(recorded.step)),
        "is_check": bool(recorded.criteria),
        "demands": demands,
    }


def _pictures(recording: Path) -> Iterator[Json]:
    room = MOST_PICTURE_BYTES
    for path in pictures_of(recording):
        with suppress(OSError, ValueError):
            if not path.is_symlink() and (room := room - path.stat().st_size) >= 0:
                content = base64.b64encode(png_of(as_seen(path))).decode()
                yield {"name": printable(path.name), "source": f"data:image/png;base64,{content}"}
