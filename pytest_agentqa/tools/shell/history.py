"""What has been run in a workspace, and who made each of its files."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_agentqa.checks.breakage import SAYING, unrendered_in
from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.timeline import Sighting
from pytest_agentqa.tools.shell.command_kind import CommandKind
from pytest_agentqa.tools.shell.workspace import Change

_RUNS_REMEMBERED = 50
_STACK_TRACE = re.compile(
    r"""^(?:[ +]*Exception\ Group\ )?Traceback\ \(most\ recent\ call\ last\):$  # Python
    | ^╭.*\ Traceback\ \(most\ recent
    | ^(?:Syntax|Indentation|Tab)Error: | ^Exception\ (?:in\ thread|ignored)\b | :\ No\ module\ named\ \S+$
    | ^thread\ '.*panicked\ at | ^(?:panic|fatal\ error):\ .*\n(?:.*\n){0,3}goroutine | ^panic:\   # Rust, Go
    | ^Node\.js\ v\d+ | ^\s+at\ .*(?::\d+\)?|\ line\ \d+)$ | ^Unhandled\ exception\.  # Node, Java, .NET
    | ^\S+\.rb:\d+:in\  | ^(?:PHP\ )?(?:Fatal|Parse)\ error:\ .*\ line\ \d+  # Ruby, PHP
    | ^\S+:\ (?:line\ )?\d+:\ (?:.*(?:not\ found|unbound\ variable|parameter\ not\ set)$|[sS]yntax\ error)  # sh""",
    re.MULTILINE | re.VERBOSE,
)
_ERROR_LINE = re.compile(
    r"^(?:\S+[: ]+){0,3}?\W*(?:error|fatal|critical|failed)\b(?!s| *[:=] *0\b).*", re.IGNORECASE | re.MULTILINE
)
_INCIDENTAL_FILE = re.compile(r"(?:^|/)[.~]|cache|\.(?:log|lock|pyc|pid)$|-(?:wal|shm|journal)$", re.IGNORECASE)
_FATAL_SIGNALS = {132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", 136: "SIGFPE", 137: "SIGKILL", 139: "SIGSEGV"}


@dataclass
class Ran:
    sent: str
    """The arguments and input, by which an echo is known."""
    standing: CommandKind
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
        return next((part.name for part in parts if not part.objection), parts[-1].name if parts else "sh")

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
        return f"{self.name} crashed with {self._stack_trace}" if self.exit_code and self._stack_trace else ""

    @property
    def fault(self) -> str:
        """A crash, or a stack trace that the program printed and went on from."""
        return self.crash or (f"{self.name} printed {self._stack_trace}" if self._stack_trace else "")

    @property
    def complaint(self) -> str:
        """An error that it reported though it exited with 0, or a value that it failed to print."""
        found = _ERROR_LINE.search(self.stderr.text) if self.exit_code == 0 else None
        if found:
            return f"an error from {self.name}{SAYING}{found[0]}"
        return next(iter(unrendered_in(self.stdout.text)), "")

    @cached_property
    def _stack_trace(self) -> str:
        """The name of its error. Some programs print theirs on stdout."""
        for stream in (self.stderr, self.stdout):
            if _STACK_TRACE.search(stream.text) and (stream is self.stderr or "Traceback (most" in stream.text):
                errors = re.findall(r"^[\w.]*(?:Error|Exception)\b", stream.text, re.MULTILINE)
                return errors[-1] if errors else "a stack trace"
        return ""


def is_incidental(name: str) -> bool:
    """A log, a cache or a hidden file, which a command that only reads may write too."""
    return bool(_INCIDENTAL_FILE.search(name))


@dataclass
class History:
    latest: Sighting[Ran] | None = None
    makers: dict[Path, Ran | None] = field(default_factory=dict)
    """The command that last changed each file. None: the tester wrote it."""
    spared: set[Path] = field(default_factory=set)
    """The tester's files that were there before the latest command, and have not changed since."""
    _runs: deque[Ran] = field(default_factory=lambda: deque(maxlen=_RUNS_REMEMBERED))

    def note(self, sighting: Sighting[Ran]) -> None:
        self.latest, ran = sighting, sighting.seen
        self._runs.append(ran)
        self.makers |= dict.fromkeys(ran.changes, ran)
        self.spared = {path for path in self.makers if self.by_tester(path) and path not in ran.changes}

    def by_tester(self, path: Path) -> bool:
        maker = self.makers.get(path)
        return path in self.makers and (maker is None or bool(maker.standing.objection))

    def was_left_alone(self, path: Path) -> bool:
        return path in self.spared and self.latest is not None and not self.latest.seen.standing.objection

    def holds_own_code(self, path: Path) -> bool:
        """What a build or the product made is the product's, when it is run."""
        maker = self.makers.get(path)
        return path in self.makers and not (maker and maker.standing.only_project) and path.is_file()

    def earlier(self, ran: Ran) -> list[Ran]:
        return [run for run in self._runs if run is not ran]
