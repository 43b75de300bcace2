"""A server's process as an MCP transport.

The SDK's own passes over junk, loses the exit status, and leaves the children of a server that has exited.
"""

import asyncio
import os
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import psutil
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.settings import McpServer
from pytest_agentqa.core.text import clip
from pytest_agentqa.tools.mcp.app.log import Log

MAX_MESSAGE_BYTES = 32_000_000
_GRACE_SECONDS = 1
_POLL_SECONDS = 0.01


class Program:
    def __init__(self, server: McpServer, folder: Path, log: Log) -> None:
        self.junk = ""
        """What it did wrong on its standard output. Nothing more is read after that."""
        self._server = server
        self._folder = folder
        self._log = log
        self._last_words: deque[str] = deque(maxlen=12)
        self._process: asyncio.subprocess.Process | None = None

    async def ending(self) -> str:
        """How it ended, if it has."""
        if not (self._process and await _soon(lambda: self._process and self._process.returncode is not None)):
            return ""
        await asyncio.sleep(_POLL_SECONDS)  # For the rest of its stderr.
        return f"exited with status {self._process.returncode}. {self.last_words}"

    @property
    def last_words(self) -> str:
        return "On stderr it wrote:\n" + "\n".join(self._last_words) if self._last_words else "Its stderr is empty."

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        process = self._process = await self._start()
        said, heard = anyio.create_memory_object_stream[SessionMessage | Exception]()
        to_say, to_write = anyio.create_memory_object_stream[SessionMessage]()
        pumps = [self._read(process, said), self._write(process, to_write), self._keep_stderr(process)]
        tasks = [asyncio.create_task(each) for each in pumps]
        try:
            with said, heard, to_say, to_write:
                yield heard, to_say
        finally:
            with anyio.CancelScope(shield=True):
                await _stop(process)
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                with suppress(TimeoutError):  # Its pipes close once they have been read to the end.
                    await asyncio.wait_for(process.communicate(), _GRACE_SECONDS)

    async def _start(self) -> asyncio.subprocess.Process:
        program, *arguments = tuple(self._server.command)
        try:
            return await asyncio.create_subprocess_exec(
                shutil.which(program, path=self._server.env["PATH"]) or program,
                *arguments,
                cwd=self._folder,
                env=get_default_environment() | self._server.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                limit=MAX_MESSAGE_BYTES,
            )
        except (OSError, ValueError) as error:
            raise HarnessError(f"The MCP server {program} could not be started: {error}") from None

    async def _read(self, process: asyncio.subprocess.Process, said: MemoryObjectSendStream[Any]) -> None:
        assert process.stdout
        with said:
            try:
                async for line in process.stdout:
                    if line.strip() and (message := self._parsed(line)):
                        await said.send(message)
                    if self.junk:
                        return
            except ValueError:
                self.junk = f"sent a message over the limit of {MAX_MESSAGE_BYTES:,} bytes."

    def _parsed(self, line: bytes) -> SessionMessage | None:
        try:
            return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
        except ValueError:
            shown = clip(self._log.add("server stdout", line.decode(errors="replace").strip()).text, 200)
            self.junk = f"printed what is no MCP message on its stdout: {shown}\nA server must log to stderr."
            return None

    async def _write(self, process: asyncio.subprocess.Process, to_write: MemoryObjectReceiveStream[Any]) -> None:
        assert process.stdin
        async for each in to_write:
            process.stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            with suppress(ConnectionError):  # The reader finds out why.
                await process.stdin.drain()

    async def _keep_stderr(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        while not process.stderr.at_eof():
            with suppress(ValueError):  # A line past the limit is dropped.
                if line := (await process.stderr.readline()).decode(errors="replace").rstrip():
                    self._last_words.append(clip(self._log.add("server stderr", line).text, 300))


async def _stop(process: asyncio.subprocess.Process) -> None:
    """The specification's order: the end of its input, SIGTERM, SIGKILL. The last also ends what it left behind."""
    assert process.stdin
    family = []
    with suppress(psutil.Error):  # Some may have left its process group.
        family = psutil.Process(process.pid).children(recursive=True) if process.returncode is None else []
    process.stdin.close()
    for stop in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
        await _soon(lambda: process.returncode is not None)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, stop) if os.name == "posix" else process.terminate()
    for member in family:
        with suppress(psutil.Error):
            member.kill()


async def _soon(happened: Callable[[], object]) -> bool:
    """Polled, because `process.wait` also waits for any child that holds the pipes."""
    with anyio.move_on_after(_GRACE_SECONDS):
        while not happened():
            await asyncio.sleep(_POLL_SECONDS)
    return bool(happened())
