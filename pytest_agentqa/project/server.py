"""The `serve` command: started, waited for, logged, and stopped with its children."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_agentqa.core.context_options import ContextSettings, zone_variable
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.guards import is_local
from pytest_agentqa.core.settings import Settings, with_worker
from pytest_agentqa.files import write_whole
from pytest_agentqa.liveness import connection_error, port_of
from pytest_agentqa.process import ChildProcess

_GRACE_SECONDS = 5
# A server that listens on "localhost" may get either address, as Node's do.
_LOOPBACK = ("http://127.0.0.1:{port}", "http://[::1]:{port}")


def with_our_python(command: str, environment: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """`{python}` and `python` mean the one that runs pytest, whether or not its environment is activated."""
    python = shlex.quote(sys.executable) if os.name == "posix" else f'"{sys.executable}"'
    path = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", "")])
    return with_worker(command.replace("{python}", python), environment), {**environment, "PATH": path}


@dataclass
class Server:
    """The app that "serve" starts, for as long as the run lasts."""

    settings: Settings
    root: Path
    environment: Mapping[str, str]
    log: Path
    redact: Callable[[str], str]
    smtp_port: int = 0
    _process: ChildProcess | None = None
    _copying: asyncio.Task[None] | None = None
    _addresses: Sequence[str] = ()
    """Where the app may come up, and once it has, where it did."""
    _failure: str = ""
    _last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=15))
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def lifetime(self) -> AsyncIterator["Server"]:
        try:
            yield self
        finally:
            await self._stop()
            self._redact_log()

    @property
    def log_tail(self) -> str:
        return self.redact("".join(self._last_lines).strip())

    def _redact_log(self) -> None:
        """Again, since the app logs a cookie or token before the trial that gets it can hide it."""
        with suppress(OSError):
            written = self.log.read_text(encoding="utf-8", errors="replace")
            if (clean := self.redact(written)) != written:
                write_whole(self.log, clean)

    async def url(self) -> str:
        """An app that has died is started again. One that is already up at `url`, or is elsewhere, is used as it is."""
        async with self._starting:
            self._addresses = self._addresses or await _addresses_for(self.settings.url)
            if not self._failure and is_local(self._addresses[0]) and not await self._is_up():
                await self._stop()
                await self._start()
            if self._failure:
                raise HarnessError(self._failure)
            return self._addresses[0]

    async def _is_up(self) -> bool:
        for address in self._addresses:
            if not await asyncio.to_thread(connection_error, address):
                self._addresses = [address]
                return True
        return False

    async def _start(self) -> None:
        port = str(port_of(self._addresses[0]))
        command, environment = with_our_python(str(self.settings.serve), self.environment)
        command = command.replace("{port}", port).replace("{smtp_port}", str(self.smtp_port))
        environment |= {"PORT": port, "PYTHONUNBUFFERED": "1"}
        environment |= zone_variable(self.settings.get(ContextSettings).context.timezone_id)
        process = ChildProcess(scope="descendants", grace=_GRACE_SECONDS)
        await process.start(command, cwd=self.root, env=environment, stderr=subprocess.STDOUT)
        self._process = process
        self._copying = asyncio.create_task(self._copy_output(process))
        deadline = time.monotonic() + self.settings.serve_timeout
        while not await self._is_up():
            if process.status is not None or time.monotonic() > deadline:
                what = f'did not answer at {self._addresses[0]} in {self.settings.serve_timeout:g} s ("serve_timeout")'
                if process.status is not None:
                    what = f"exited with status {process.status}"
                await self._stop()
                output = self.log_tail or "(nothing)"
                self._failure = (
                    f'The app is down: "serve" ({command}) {what}. Fix it, or set "url". It wrote:\n{output}'
                )
                return
            await asyncio.sleep(0.02)

    async def _copy_output(self, process: ChildProcess) -> None:
        with self.log.open("a", encoding="utf-8", buffering=1) as log:
            while not process.stdout.at_eof():
                # A line past the limit is dropped; a full disk must not stop the reading, or the app would block.
                with suppress(ValueError, OSError):
                    self._last_lines.append(self.redact((await process.stdout.readline()).decode(errors="replace")))
                    log.write(self._last_lines[-1])

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process and self._copying:
            await process.stop()
            await asyncio.wait([self._copying])


async def _addresses_for(url: str | None) -> list[str]:
    """Only an app whose port we choose may be on either loopback address, since any other server might be there too."""
    if url and "{port}" not in url:
        return [url]
    usual, other = _LOOPBACK
    patterns = dict.fromkeys([url or usual, (url or usual).replace(usual, other, 1)])
    while True:
        port = str(_free_port())
        if await asyncio.to_thread(connection_error, other.replace("{port}", port)):
            return [pattern.replace("{port}", port) for pattern in patterns]


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
