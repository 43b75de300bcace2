"""Sources, evaluators and reports: with toolsets, what the pytest_agentqa_* hooks register."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pytest_agentqa.core.case import Case, Criterion
from pytest_agentqa.core.model import Models
from pytest_agentqa.core.result import Evidence, Judgment, Run
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.toolset import TrialContext


class Source:
    """Turns one kind of file into Cases."""

    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        """What is collected when the command line names no path."""
        return ()

    def claims(self, path: Path, named: bool) -> bool:
        """Whether a file outside `files` is of this kind. `named`: it is on the command line."""
        return False

    def load(self, path: Path, settings: Settings, named: bool) -> Sequence[Case]:
        """Raise UsageError for a bad file. The caller puts the file's name before the message."""
        raise NotImplementedError


@dataclass(frozen=True)
class EvaluatorContext:
    """What an evaluator may use."""

    models: Models
    """Calls made through these are counted in the trial's usage."""
    settings: Settings
    root: Path
    folder: Path
    """Artifacts' paths start here."""
    bench: TrialContext


class Evaluator(Protocol):
    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext, /
    ) -> Sequence[Judgment]:
        """One Judgment for each criterion. Raise HarnessError when there can be none."""


class Report(Protocol):
    def __call__(self, run: Run, folder: Path) -> str:
        """The text of the file under whose name this is registered."""
