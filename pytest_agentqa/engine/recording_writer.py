"""Keeps a trial's steps: as its recording after a PASS, as a reproduction after a FAIL."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pytest_agentqa.core.placeholders import templated
from pytest_agentqa.core.receipt import Artifact
from pytest_agentqa.core.recording import Recording, picture_path, pictures_of
from pytest_agentqa.core.result import Judgment, Result
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.context import RunContext
from pytest_agentqa.engine.judged import as_png, same_picture
from pytest_agentqa.engine.recorder import record
from pytest_agentqa.engine.toolbox import Toolbox
from pytest_agentqa.files import write_whole


@dataclass(frozen=True)
class TrialId:
    """A trial's place in the run."""

    id: str
    rerun: str
    """The command that runs it alone."""
    file: Path | None
    """The trial's own. None for an ordinary test that only borrows the tools."""
    folder: str = ""
    """For its evidence, relative to the run's folder."""

    @cached_property
    def recording(self) -> Path | None:
        return self.file and recordings.path_for(self.file, self.id.partition("::")[2])


@dataclass(frozen=True)
class Draft:
    """A recording that is not saved yet. Its file and pictures are in the run's folder."""

    recording: Recording
    file: Path
    after_reading: frozenset[str] = frozenset()
    """The kinds of write that the page sent only once it had read their address."""

    @property
    def changes_data(self) -> bool:
        return any(step.accepted or step.changes_files for step in self.recording.steps)

    def holding(self, recording: Recording) -> Self:
        return replace(self, recording=recording)

    def but(self, **changes: Any) -> Self:
        return self.holding(self.recording.but(**changes))


class RecordingWriter:
    def __init__(self, run: RunContext, identity: TrialId, toolbox: Toolbox) -> None:
        self.earlier: Recording | None = None
        self.written: list[Path] = []
        """The new recording and its pictures."""
        self._draft: Draft | None = None
        self._healed = False
        self._run = run
        self._identity = identity
        self._bench = toolbox.bench
        self._ledger = toolbox.ledger
        self._in_ci = is_ci(run.environment)

    def keep(self, result: Result, judgments: Mapping[str, Judgment]) -> list[str]:
        """Returns what to tell the user."""
        if result.verdict == "PASS" and result.mode in ("live", "healed"):
            self._healed = result.mode == "healed"
            draft = self._write_in_run("recording.json", *self._steps(result, judgments))
            if not self._run.settings.rehearse:
                return self.save(draft)
            writes = [write for receipt in self._ledger.receipts for write in receipt.writes if write.after_reading]
            kinds = frozenset(templated(write.kind, self._bench.variables) for write in writes)
            self._draft = replace(draft, after_reading=kinds)
        if result.verdict != "FAIL":
            return []
        steps = (self.earlier, {}) if self.earlier and result.mode == "replay" else self._steps(result, judgments)
        path = self._write_in_run("reproduction.json", *steps).file
        return [self._how_to_reproduce(path, replayed=result.mode == "replay")]

    def _how_to_reproduce(self, path: Path, *, replayed: bool) -> str:
        """A path in CI's workspace is on nobody's own machine."""
        rerun = self._identity.rerun
        if replayed and not self._run.settings.reproduce:
            return f"Reproduce it with no model: {rerun} --agent-qa-mode=replay"
        if self._in_ci:
            download = f"download {self._identity.folder}/{path.name} from this run's folder"
            return f"To reproduce it with no model, {download}: {rerun} --agent-qa-reproduce={path.name}"
        return f"Reproduce it with no model: {rerun} {shlex.quote(f'--agent-qa-reproduce={_shown(path)}')}"

    def take_draft(self) -> Draft | None:
        """What is to be rehearsed, and then saved."""
        draft, self._draft = self._draft, None
        return draft

    def _steps(self, result: Result, judgments: Mapping[str, Judgment]) -> tuple[Recording, dict[int, Artifact]]:
        decided = {
            criterion.id: judgments[criterion.id]
            for criterion in result.criteria
            if criterion.verdict == "PASS" or (criterion.verdict == "FAIL" and not criterion.advisory)
        }
        recording, pictures = record(
            self._bench.case,
            self._identity.id,
            self._ledger.receipts,
            decided,
            self._bench.variables,
            reproduction=result.verdict == "FAIL",
        )
        shows_writes = recording.background or any(step.sends for step in recording.steps)
        return recording.but(may_write=bool(self._bench.guards.first_write) and not shows_writes), pictures

    def save(self, draft: Draft) -> list[str]:
        """Returns what to tell the user."""
        assert self._identity.recording
        path, old, new = destination_of(self._identity.recording, self._run), self.earlier, draft.recording
        pictures = {picture_path(path, recordings.number_of(drafted)): drafted for drafted in pictures_of(draft.file)}
        write_recording(path, new, pictures)
        self.written += [path, *pictures_of(path)]
        if old and self._healed:
            return [f"Healed, and written to {_shown(path)}:\n{recordings.step_diff(old, new)}"]
        dropped = recordings.dropped_checks(old, new) if old else []
        return [f"Recorded in {_shown(path)}", *(f"Dropped {check}" for check in dropped)]

    def _write_in_run(self, name: str, recording: Recording, pictures: Mapping[int, Artifact]) -> Draft:
        """Its steps and quotes come from receipts, which are redacted already."""
        path = self._ledger.folder() / name
        criteria = tuple(criterion.but(text=self._bench.redact(criterion.text)) for criterion in recording.criteria)
        files = {picture_path(path, number): self._ledger.folder() / shot.path for number, shot in pictures.items()}
        draft = Draft(recording.but(criteria=criteria), path)
        write_recording(path, draft.recording, files)
        return draft


def destination_of(recording: Path, run: RunContext) -> Path:
    """On CI, a new recording goes to the run's folder."""
    if not is_ci(run.environment):
        return recording
    inside = recording.relative_to(run.root) if recording.is_relative_to(run.root) else Path(*recording.parts[-3:])
    return run.run_folder() / "recordings" / inside


def write_recording(path: Path, recording: Recording, pictures: Mapping[Path, Path]) -> None:
    """`pictures`: for each that belongs beside it, the file that has it now."""
    for kept, taken in pictures.items():
        if not same_picture(kept, taken):
            write_whole(kept, as_png(taken))
    write_whole(path, recordings.dump(recording))
    for outdated in set(pictures_of(path)) - pictures.keys():
        outdated.unlink()


def is_ci(environment: Mapping[str, str]) -> bool:
    return environment.get("CI", "").lower() not in ("", "0", "false")


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
