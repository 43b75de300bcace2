"""Runs one command to its end, and leaves none of its processes behind."""

import asyncio
import os
import signal
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pytest_agentqa.checks.output import MAX_BYTES

_MARK = "AGENTQA_COMMAND"
_LAST_OUTPUT_SECONDS = 1
# Our end of its input closes however we die, and then the whole group is ended. The command reads the file $1.
_WATCHDOG = 'exec 3<&0 <"$1"; shift; ( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


@dataclass(frozen=True)
class Ended:
    exit_code: int | None
    """None if we ended it. As in a shell, 128 + N stands for the signal N."""
    stdout: bytes
    stderr: bytes
    flooded: bool


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.output = {1: bytearray(), 2: bytearray()}
        self.flooded = False
        self.over = asyncio.Event()
        self.closed = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.flooded = self.flooded or len(self.output[fd]) + len(data) > MAX_BYTES
        if self.flooded:
            self.over.set()
        else:
            self.output[fd] += data

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def run(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: Path, seconds: float, confined: bool
) -> Ended:
    mark = uuid.uuid4().hex
    transport, listener = await asyncio.get_running_loop().subprocess_exec(
        _Listener,
        *("/bin/sh", "-c", _WATCHDOG, "agentqa", str(stdin), *argv),
        stdin=subprocess.PIPE,
        cwd=cwd,
        env={**env, _MARK: mark},
        start_new_session=True,
    )
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(listener.over.wait(), seconds)
        code = transport.get_returncode()
    finally:
        with suppress(OSError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        if not confined:
            _end_strays(mark)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(listener.closed.wait(), _LAST_OUTPUT_SECONDS)
        finally:
            transport.close()
    code = None if code is None or listener.flooded else code if code >= 0 else 128 - code
    return Ended(code, bytes(listener.output[1]), bytes(listener.output[2]), listener.flooded)


def _end_strays(mark: str) -> None:
    """A daemon leaves its process group, but keeps the variable that only this command was given."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == mark:
                process.kill()
