"""Child processes, which end with all that they started: on request, on a timeout, and when pytest is killed."""

import asyncio
import os
import signal
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, cast

from pytest_agentqa.checks.output import MAX_BYTES

Scope = Literal["group", "descendants", "daemons"]
"""What ends with a process: its process group, also its descendants outside that, or also the daemons it started."""

_MARK = "AGENTQA_COMMAND"
_LAST_OUTPUT_SECONDS = 1
# Leaves a watchdog in the process group, and becomes the command. The watchdog reads the pipe $1, whose other end
# closes however we die, even by SIGKILL. It then sends the group SIGTERM and, after $2 seconds, SIGKILL.
_WITH_WATCHDOG = """
(trap '' TERM; /bin/sh -c "read _; kill 0; command -p sleep $2; kill -9 0" <"/dev/fd/$1" >/dev/null 2>&1 &)
shift 2; exec "$@"
"""


class ChildProcess(asyncio.SubprocessProtocol):
    """One command in a process group of its own. Whoever calls `start` must call `stop`, even once it has exited."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, *, scope: Scope, grace: int = 0, longest_line: int = 2**22) -> None:
        """`grace`: the seconds that it gets to end by itself before each harsher step of `stop`."""
        self.stdout = asyncio.StreamReader(longest_line)
        self.stderr = asyncio.StreamReader(longest_line)
        self.exited = asyncio.Event()
        self._closed = asyncio.Event()
        """It has exited, and no process holds its output open."""
        self._streams = {1: self.stdout, 2: self.stderr}
        self._scope = scope
        self._grace = grace
        self._mark = uuid.uuid4().hex
        self._to_close = ExitStack()

    async def start(
        self,
        command: Sequence[str] | str,
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: IO[bytes] | int = subprocess.DEVNULL,
        stderr: int = subprocess.PIPE,
    ) -> None:
        """A string is a line for the shell."""
        loop = asyncio.get_running_loop()
        if self._scope == "daemons":
            env = {**env, _MARK: self._mark}
        options: dict[str, Any] = {"cwd": cwd, "env": env, "stdin": stdin, "stderr": stderr, "start_new_session": True}
        with ExitStack() as opened:
            if os.name == "posix":
                watched, held = os.pipe()
                opened.callback(os.close, watched)
                opened.callback(os.close, held)
                options["pass_fds"] = [watched]
                argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
                command = ["/bin/sh", "-c", _WITH_WATCHDOG, "agentqa", str(watched), str(self._grace), *argv]
            if isinstance(command, str):
                await loop.subprocess_shell(lambda: self, command, **options)
            else:
                await loop.subprocess_exec(lambda: self, *command, **options)
            opened.callback(self._transport.close)
            self._to_close = opened.pop_all()

    @property
    def status(self) -> int | None:
        """None while it runs, and -N if the signal N ended it."""
        return self._transport.get_returncode()

    def write(self, data: bytes) -> None:
        """For one started with `stdin=PIPE`. Once it has closed its input, the data is dropped."""
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        if not stdin.is_closing():
            stdin.write(data)

    async def stop(self) -> None:
        """Closes its input, then sends SIGTERM, then SIGKILL. If this is cancelled, it goes straight to the last."""
        descendants = self._descendants()
        with self._to_close:
            try:
                if stdin := self._transport.get_pipe_transport(0):
                    stdin.close()
                    await happens_within(self.exited, self._grace)
                if self._grace:
                    self._send(signal.SIGTERM, descendants)
                    await happens_within(self._closed, self._grace)
            finally:
                self._send(getattr(signal, "SIGKILL", signal.SIGTERM), [*descendants, *self._daemons()])
            await happens_within(self._closed, _LAST_OUTPUT_SECONDS)

    def _send(self, number: int, others: Sequence[Any]) -> None:
        """To its group, and to those of `others` that are outside it."""
        import psutil

        group = self._transport.get_pid()
        if os.name == "posix":
            with suppress(OSError):
                os.killpg(group, number)
        for process in others:
            with suppress(psutil.Error, OSError):
                if os.name != "posix" or os.getpgid(process.pid) != group:
                    process.send_signal(number)

    def _descendants(self) -> list[Any]:
        import psutil

        if self._scope != "group" and self.status is None:
            with suppress(psutil.Error):
                process = psutil.Process(self._transport.get_pid())
                return [process, *process.children(recursive=True)]
        return []

    def _daemons(self) -> list[Any]:
        """A daemon leaves its group and its parent, but keeps the variable that only this command was given."""
        import psutil

        daemons = []
        if self._scope == "daemons":
            for process in psutil.process_iter():
                with suppress(psutil.Error, OSError):
                    if process.environ().get(_MARK) == self._mark:
                        daemons.append(process)
        return daemons

    # asyncio calls the rest. Its own Process can't tell of an exit while a child still holds the pipes.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        for fd, stream in self._streams.items():
            if pipe := self._transport.get_pipe_transport(fd):
                stream.set_transport(pipe)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._streams[fd].feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd in self._streams:
            self._streams[fd].feed_eof()

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()


async def happens_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


@dataclass(frozen=True)
class Ended:
    """What came of a command that was run to its end."""

    exit_code: int | None
    """None if we ended it. As in a shell, 128 + N means the signal N."""
    stdout: bytes
    stderr: bytes
    too_much_output: bool


async def run(
    argv: Sequence[str] | str, *, cwd: Path, env: Mapping[str, str], stdin: Path, seconds: float, scope: Scope
) -> Ended:
    """Runs a command until it exits, runs out of time, or writes more than MAX_BYTES to one stream."""
    child, too_much_output = ChildProcess(scope=scope), asyncio.Event()

    async def collect(stream: asyncio.StreamReader) -> bytes:
        output = bytearray()
        while data := await stream.read(2**18):
            if len(output) + len(data) > MAX_BYTES:
                too_much_output.set()
            if not too_much_output.is_set():
                output += data
        return bytes(output)

    with stdin.open("rb") as source:
        await child.start(argv, cwd=cwd, env=env, stdin=source)
    outputs = asyncio.gather(collect(child.stdout), collect(child.stderr))
    endings = [asyncio.create_task(event.wait()) for event in (child.exited, too_much_output)]
    try:
        await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        code = child.status
    finally:
        for ending in endings:
            ending.cancel()
        await child.stop()
    stdout, stderr = await outputs
    if code is not None and code < 0:
        code = 128 - code
    return Ended(None if too_much_output.is_set() else code, stdout, stderr, too_much_output.is_set())
