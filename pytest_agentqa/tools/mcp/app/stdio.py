"""A server's process as an MCP transport.

The SDK's own skips invalid output, loses the exit status, and leaves the children of a server that has exited.
"""

import asyncio
import os
import shutil
import subprocess
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.settings import McpServer
from pytest_agentqa.core.text import clip
from pytest_agentqa.process import ChildProcess, happens_within
from pytest_agentqa.tools.mcp.app.log import Log

MAX_MESSAGE_BYTES = 32_000_000
_GRACE_SECONDS = 1
_LAST_STDERR_SECONDS = 0.01


class StdioTransport:
    def __init__(self, server: McpServer, folder: Path, log: Log) -> None:
        self.bad_output = ""
        """What it did wrong on its standard output. Nothing more is read after that."""
        self._server = server
        self._folder = folder
        self._log = log
        self._last_lines: deque[str] = deque(maxlen=12)
        self._process = ChildProcess(scope="descendants", grace=_GRACE_SECONDS, longest_line=MAX_MESSAGE_BYTES)

    async def ending(self) -> str:
        """How it ended, if it has."""
        if not await happens_within(self._process.exited, _GRACE_SECONDS):
            return ""
        await asyncio.sleep(_LAST_STDERR_SECONDS)
        return f"exited with status {self._process.status}. {self.stderr_tail}"

    @property
    def stderr_tail(self) -> str:
        return "On stderr it wrote:\n" + "\n".join(self._last_lines) if self._last_lines else "Its stderr is empty."

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        await self._start()
        read, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_write = anyio.create_memory_object_stream[SessionMessage]()
        tasks = [asyncio.create_task(work) for work in (self._read(read), self._write(to_write), self._keep_stderr())]
        try:
            with read, incoming, outgoing, to_write:
                yield incoming, outgoing
        finally:
            with anyio.CancelScope(shield=True):
                await self._process.stop()
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _start(self) -> None:
        name, *arguments = tuple(self._server.command)
        env = get_default_environment() | self._server.env
        problem = f"The MCP server {name} could not be started"
        program = shutil.which(str(self._folder / name) if Path(name).name != name else name, path=env["PATH"])
        if not program:
            raise HarnessError(f'{problem}: there is no such executable program. Install it, or fix its "command".')
        argv = [program, *arguments]
        # The sh that starts each child process may drop a variable with a name such as "log.level".
        unusual = [f"{key}={value}" for key, value in self._server.env.items() if not key.isidentifier()]
        if unusual and os.name == "posix":
            argv = ["/usr/bin/env", *unusual, *argv]
        try:
            await self._process.start(argv, cwd=self._folder, env=env, stdin=subprocess.PIPE)
        except (OSError, ValueError) as error:
            raise HarnessError(f"{problem}: {error}") from None

    async def _read(self, messages: MemoryObjectSendStream[Any]) -> None:
        with messages:
            try:
                async for line in self._process.stdout:
                    if line.strip() and (message := self._parsed(line)):
                        await messages.send(message)
                    if self.bad_output:
                        return
            except ValueError:
                self.bad_output = f"sent a message over the limit of {MAX_MESSAGE_BYTES:,} bytes."

    def _parsed(self, line: bytes) -> SessionMessage | None:
        try:
            return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
        except ValueError:
            shown = clip(self._log.add("server stdout", line.decode(errors="replace").strip()).text, 200)
            self.bad_output = f"printed what is no MCP message on its stdout: {shown}\nA server must log to stderr."
            return None

    async def _write(self, messages: MemoryObjectReceiveStream[Any]) -> None:
        async for sent in messages:
            self._process.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def _keep_stderr(self) -> None:
        while not self._process.stderr.at_eof():
            with suppress(ValueError):  # A line past the limit is dropped.
                if line := (await self._process.stderr.readline()).decode(errors="replace").rstrip():
                    self._last_lines.append(clip(self._log.add("server stderr", line).text, 300))
