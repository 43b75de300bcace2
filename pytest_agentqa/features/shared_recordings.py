"""For a recording that many items use: it is made once in a run, however many workers there are."""

from pathlib import Path
from typing import TYPE_CHECKING

from pytest_agentqa.core.recording import Recording
from pytest_agentqa.core.text import file_name
from pytest_agentqa.engine.recording_writer import destination_of
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import Runtime

if TYPE_CHECKING:
    from filelock import BaseFileLock


def made_in_this_run(runtime: Runtime, recording: Path) -> Path | None:
    """Where it was written, which on CI is the run's folder."""
    written = destination_of(recording, runtime.context)
    return written if written.exists() and written.stat().st_mtime > runtime.started else None


def replay_instead(trial: Trial, recording: Recording, file: Path) -> None:
    """Whatever the mode, and with no healing."""

    async def replay() -> None:
        trial.inputs.record_has_recording()
        trial.recording_writer.earlier = recording
        await trial.runner.replay(recording, file)

    trial.prove_with(replay, live=False)


def wait_for_turn(runtime: Runtime, name: str) -> "BaseFileLock":
    """The caller releases the lock once it has recorded."""
    from filelock import FileLock

    lock = FileLock(runtime.folder() / "trials" / f".{file_name(name)}.lock")
    lock.acquire()
    return lock
