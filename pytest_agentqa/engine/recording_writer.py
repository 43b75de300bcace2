"""Keeps a trial's steps: as its recording after a PASS, as a reproduction after a FAIL."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_agentqa.core.receipt import Artifact
from pytest_agentqa.core.recording import Recording, picture_path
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


class RecordingWriter:
    def __init__(self, run: RunContext, identity: TrialId, toolbox: Toolbox) -> None:
        self.earlier: Recording | None = None
        self.written: list[Path] = []
        """The new recording and its pictures."""
        self._run = run
        self._identity = identity
        self._bench = toolbox.bench
        self._ledger = toolbox.ledger

    def keep(self, result: Result, judgments: Mapping[str, Judgment]) -> list[str]:
        """Returns what to tell the user."""
        if result.verdict == "PASS" and result.mode in ("live", "healed"):
            return self._keep_recording(*self._steps(result, judgments), healed=result.mode == "healed")
        if result.verdict != "FAIL":
            return []
        path = self._ledger.folder() / "reproduction.json"
        self._write(
            path, *((self.earlier, {}) if self.earlier and result.mode == "replay" else self._steps(result, judgments))
        )
        return [f"Reproduce it with no model: {self._identity.rerun} --agent-qa-reproduce={_shown(path)}"]

    def _steps(self, result: Result, judgments: Mapping[str, Judgment]) -> tuple[Recording, dict[int, Artifact]]:
        decided = {
            criterion.id: judgments[criterion.id]
            for criterion in result.criteria
            if criterion.verdict == "PASS" or (criterion.verdict == "FAIL" and not criterion.advisory)
        }
        return record(
            self._bench.case,
            self._identity.id,
            self._ledger.receipts,
            decided,
            self._bench.variables,
            reproduction=result.verdict == "FAIL",
        )

    def _keep_recording(self, new: Recording, pictures: Mapping[int, Artifact], *, healed: bool) -> list[str]:
        assert self._identity.recording
        path, old, root = self._identity.recording, self.earlier, self._run.root
        if self._run.environment.get("CI", "").lower() not in ("", "0", "false"):
            inside = path.relative_to(root) if path.is_relative_to(root) else Path(*path.parts[-3:])
            path = self._run.run_folder() / "recordings" / inside
        self._write(path, new, pictures)
        self.written = [path, *recordings.pictures_of(path)]
        if old and healed:
            return [f"Healed, and written to {_shown(path)}:\n{recordings.step_diff(old, new)}"]
        dropped = recordings.dropped_checks(old, new) if old else []
        return [f"Recorded in {_shown(path)}", *(f"Dropped {check}" for check in dropped)]

    def _write(self, path: Path, recording: Recording, pictures: Mapping[int, Artifact]) -> None:
        """Its steps and quotes come from receipts, which are redacted already."""
        criteria = tuple(criterion.but(text=self._bench.redact(criterion.text)) for criterion in recording.criteria)
        files = {picture_path(path, number): self._ledger.folder() / shot.path for number, shot in pictures.items()}
        for kept, taken in files.items():
            if not same_picture(kept, taken):
                write_whole(kept, as_png(taken))
        write_whole(path, recordings.dump(recording.but(criteria=criteria)))
        for outdated in set(recordings.pictures_of(path)) - files.keys():
            outdated.unlink()


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
