"""What has been run in a workspace, and who made each of its files."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_agentqa.checks.output import Output
from pytest_agentqa.tools.shell.standing import Standing
from pytest_agentqa.tools.shell.workspace import Change

_RUNS_REMEMBERED = 50
_CRASH = re.compile(
    r"^Traceback \(most recent call last\):$|^thread '.*panicked at|^panic: |^Exception in thread |^Node\.js v\d+",
    re.MULTILINE,
)
_FATAL_SIGNALS = {132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", 136: "SIGFPE", 139: "SIGSEGV"}


@dataclass
class Ran:
    key: object
    """Equal for two runs of the same command."""
    sent: str
    """The arguments and input, by which an echo is known."""
    standing: Standing
    exit_code: int | None
    ending: str
    stdout: Output
    stderr: Output
    changes: dict[Path, Change]
    follows_action: bool
    """The trial had acted on the app before it, otherwise than by commands."""
    exit_checked: bool = False

    @property
    def name(self) -> str:
        parts = self.standing.parts
        return next((each.name for each in parts if not each.objection), parts[-1].name if parts else "sh")

    @cached_property
    def both(self) -> Output:
        return Output("\n".join([self.stdout.text, self.stderr.text])) if self.stderr.text else self.stdout

    @property
    def crash(self) -> str:
        """An error that the program did not handle, as against one that it reports."""
        if self.exit_code is None:
            return f"{self.name} did not end"
        if self.exit_code in _FATAL_SIGNALS:
            return f"{self.name} crashed with {_FATAL_SIGNALS[self.exit_code]}"
        if self.exit_code and _CRASH.search(self.stderr.text):
            error = re.findall(r"^[\w.]*(?:Error|Exception)\b", self.stderr.text, re.MULTILINE)
            return f"{self.name} crashed with {error[-1] if error else 'a stack trace'}"
        return ""


@dataclass
class History:
    latest: Ran | None = None
    makers: dict[Path, Ran | None] = field(default_factory=dict)
    """The command that last changed each file. None: the tester wrote it."""
    _runs: deque[Ran] = field(default_factory=lambda: deque(maxlen=_RUNS_REMEMBERED))

    def note(self, ran: Ran) -> None:
        self._runs.append(ran)
        self.latest = ran
        self.makers |= dict.fromkeys(ran.changes, ran)

    def before(self, ran: Ran) -> Ran | None:
        """The last time that the same command ran."""
        return next((each for each in reversed(self.earlier(ran)) if each.key == ran.key), None)

    def by_tester(self, path: Path) -> bool:
        maker = self.makers.get(path)
        return path in self.makers and (maker is None or bool(maker.standing.objection))

    def holds_own_code(self, path: Path) -> bool:
        """What a build or the product made is the product's, when it is run."""
        maker = self.makers.get(path)
        return path in self.makers and not (maker and maker.standing.only_project) and path.is_file()

    def earlier(self, ran: Ran) -> list[Ran]:
        return [each for each in self._runs if each is not ran]
