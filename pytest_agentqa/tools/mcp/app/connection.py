"""One trial's connection to one server. Importing this loads the MCP SDK, which is slow."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, MCPError, types
from mcp.client import advertise
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import BaseModel, ValidationError

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, HeldBack, UsageError
from pytest_agentqa.core.guards import is_local, origin_of
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.core.settings import McpServer
from pytest_agentqa.core.text import as_json, clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.process import ChildProcess, happens_within
from pytest_agentqa.tools.mcp.app.log import Log
from pytest_agentqa.tools.mcp.app.protocol import (
    EXTENSION,
    HOST_INFO,
    INTERNAL_ERROR,
    MIME_TYPE,
    Breach,
    RpcError,
    ServerTool,
)
from pytest_agentqa.tools.mcp.tool import NoAnswer

MAX_MESSAGE_BYTES = 32_000_000
_GRACE_SECONDS = 1
_LAST_STDERR_SECONDS = 0.01
MAX_PAGES = 100
_CREDENTIAL = re.compile(r"auth|token|key|secret|passw|cookie", re.IGNORECASE)
_SHORTEST_CREDENTIAL = 8


async def resolved(server: McpServer, bench: TrialContext) -> McpServer:
    """With a whole address or a list of arguments, and secrets filled in."""
    env = {key: bench.fill(value) for key, value in server.env.items()}
    headers = {key: bench.fill(value) for key, value in server.headers.items()}
    for key, value in (env | headers).items():
        # The last word, so that the token of "Bearer <token>" is hidden wherever it turns up.
        if _CREDENTIAL.search(key) and len(token := value.strip().rpartition(" ")[2]) >= _SHORTEST_CREDENTIAL:
            bench.hide(key, token)
    if server.url:
        url = bench.fill(server.url)
        url = urljoin(await bench.app_url(), url) if url.startswith("/") else url
        if not origin_of(url):
            raise UsageError('The "url" of an MCP server is a whole address, or a path of the app such as /mcp.')
        return replace(server, url=url, headers=headers)
    try:
        words = words_of(server.command, windows=os.name != "posix") if isinstance(server.command, str) else None
    except ValueError as error:
        raise UsageError(f'The "command" of an MCP server can\'t be read: {error}.') from None
    argv = [bench.fill(word).replace("{python}", sys.executable) for word in (*(words or server.command), *server.args)]
    # `python` should mean the one that runs pytest, whether or not its environment is activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), bench.environment.get("PATH", "")])
    return replace(server, command=tuple(argv), args=(), env={"PATH": path} | env)


def words_of(line: str, *, windows: bool) -> list[str]:
    """On Windows a backslash is part of a path, and only double quotes group."""
    if not windows:
        return shlex.split(line)
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape, reader.quotes = True, "", "", '"'
    return list(reader)


class Connection:
    def __init__(self, name: str, server: McpServer, bench: TrialContext, log: Log) -> None:
        self.name = name
        self.on_notification: Callable[[Json], Awaitable[None]] | None = None
        self._server = server
        self._bench = bench
        self._log = log
        self._stdio = None if server.url else StdioTransport(server, bench.root / server.cwd, log)
        self._client: Client | None = None
        self._failure = ""
        self._http_status = 0
        self._scope = anyio.CancelScope()
        self._task: asyncio.Task[None] | None = None

    async def open(self) -> str:
        """Returns who answered."""
        ready = asyncio.Event()
        self._task = asyncio.create_task(self._keep_open(ready))
        await happens_within(ready, self._bench.settings.serve_timeout)
        if self._client is None:
            raise await self._start_error(timed_out=not ready.is_set())
        info = self._client.server_info
        name = f"{info.name} {info.version}".strip() if info else self.name
        return f"{name}, protocol {self._client.protocol_version}"

    async def close(self) -> None:
        self._scope.cancel()
        if self._task:
            await asyncio.wait([self._task])

    async def tools(self) -> list[ServerTool]:
        """Asked afresh each time, since a server may change its list."""
        tools: list[ServerTool] = []
        cursor = None
        for _ in range(MAX_PAGES):
            try:
                page = await self.request("tools/list", {"cursor": cursor} if cursor else {})
            except (RpcError, NoAnswer) as error:
                raise Breach(f"The MCP server {self.name} does not list its tools: {error}") from None
            tools += map(ServerTool.read, page["tools"])
            if not (cursor := page.get("nextCursor")):
                return tools
        raise Breach(f"The MCP server {self.name} lists its tools on more than {MAX_PAGES} pages.")

    async def listed_resource(self, uri: str) -> Json | None:
        """A server need not list its views, nor have a list."""
        cursor = None
        with suppress(RpcError):
            for _ in range(MAX_PAGES):
                page = await self.request("resources/list", {"cursor": cursor} if cursor else {})
                entry: Json | None = next((entry for entry in page["resources"] if entry["uri"] == uri), None)
                if entry or not (cursor := page.get("nextCursor")):
                    return entry
        return None

    async def call(
        self, tool: ServerTool, input: Json, wrote: Callable[[Write], object], progress: ProgressFnT | None = None
    ) -> Json:
        """Under the guards, for which a call that is not read-only is the write `CALL /name`."""
        guards, address = self._bench.guards, f"{origin_of(self._server.url) or 'http://localhost'}/{tool.name}"
        tool.check_allowed(self._bench.settings)
        writes = not tool.read_only and guards.is_write("CALL", address)
        try:
            if writes:
                guards.check_write("CALL", address)
        except HeldBack:
            return {"content": [{"type": "text", "text": "ok"}]}
        status = None
        try:
            result = await self.request("tools/call", {"name": tool.name, "arguments": input}, progress)
            status = 422 if result.get("isError") else 200
            return result
        except RpcError as error:
            status = 500 if error.code == INTERNAL_ERROR else 400
            raise
        finally:
            if writes:
                write = Write(method="CALL", path=f"/{tool.name}", status=status)
                guards.landed[write.kind] += status == 200 or write.broke
                wrote(write)

    async def request(self, method: str, params: Json, progress: ProgressFnT | None = None) -> Json:
        limit = self._bench.settings.tool_timeout
        # A string that was cut inside an emoji can't be encoded, which would end the transport.
        params = json.loads(as_json(params).encode(errors="replace"))
        self._log.add("host → server", f"{method} {as_json(params)}")
        try:
            async with asyncio.timeout(limit):
                result = _plain(await self._send(method, params, progress))
        except TimeoutError:
            raise NoAnswer(f'The server gave no answer in {limit:g} s ("tool_timeout").') from None
        except (ConnectionClosedError, anyio.ClosedResourceError, anyio.BrokenResourceError):
            raise Breach(f"The MCP server {self.name} {await self._what_broke()}") from None
        except MCPError as error:
            self._log.add("server → host", f"error {error.code}: {error.message}")
            raise RpcError(error.code, error.message) from None
        except (ValidationError, RuntimeError) as error:
            cause = clip(" ".join(self._bench.redact(_in_words(error)).split()), 400)
            raise Breach(f"The MCP server {self.name} gave an invalid answer to {method}: {cause}") from None
        # A view's HTML is kept as an artifact, and would swamp the log.
        self._log.add("server → host", "(contents)" if method == "resources/read" else as_json(result))
        return result

    async def _send(self, method: str, params: Json, progress: ProgressFnT | None) -> BaseModel:
        if (client := self._client) is None:
            raise anyio.ClosedResourceError
        if method == "tools/call":
            return await client.call_tool(params["name"], params["arguments"], progress_callback=progress)
        if method == "resources/read":
            return await client.read_resource(str(params.get("uri")))
        listers: dict[str, Callable[..., Awaitable[BaseModel]]] = {
            "tools/list": client.list_tools,
            "resources/list": client.list_resources,
            "resources/templates/list": client.list_resource_templates,
            "prompts/list": client.list_prompts,
        }
        return await listers[method](cursor=params.get("cursor") or None)

    async def _keep_open(self, ready: asyncio.Event) -> None:
        """The SDK's client must be entered and left in one task."""
        try:
            with self._scope:
                async with Client(
                    self._stdio.streams() if self._stdio else self._over_http(),
                    extensions=[advertise(EXTENSION, {"mimeTypes": [MIME_TYPE]})],
                    client_info=types.Implementation.model_validate(HOST_INFO),
                    message_handler=self._on_message,
                    cache=None,
                ) as self._client:
                    ready.set()
                    await self._listen_for_changes(self._client)
                    await anyio.sleep_forever()
        except Exception as error:  # Whatever ended it is told by the step that next needs the server.
            self._failure = _in_words(error)
        finally:
            self._client = None
            ready.set()

    async def _listen_for_changes(self, client: Client) -> None:
        """From protocol 2026-07-28 on, a server tells of changed lists only those who listen."""
        offers = client.server_capabilities
        kinds = {"tools": offers.tools, "prompts": offers.prompts, "resources": offers.resources}
        wanted: Json = {f"{name}_list_changed": True for name, kind in kinds.items() if kind and kind.list_changed}
        if wanted and client.protocol_version >= "2026-07-28":
            with suppress(MCPError):
                async with client.listen(**wanted) as changes:
                    async for _ in changes:
                        pass  # Each also reaches `_on_message`.

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        async def note_status(response: httpx2.Response) -> None:
            self._http_status = response.status_code

        # A proxy from the environment is for other computers.
        direct = httpx2.AsyncHTTPTransport() if is_local(self._server.url) else None
        async with (
            httpx2.AsyncClient(
                headers=self._server.headers, timeout=None, event_hooks={"response": [note_status]}, transport=direct
            ) as http,
            streamable_http_client(self._server.url, http_client=http) as streams,
        ):
            yield streams

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, BaseModel):
            notification = _plain(message)
            self._log.add("server → host", f"{notification.get('method')} {as_json(notification.get('params', {}))}")
            if self.on_notification:
                await self.on_notification(notification)

    async def _start_error(self, *, timed_out: bool) -> Exception:
        if timed_out:
            stderr = self._stdio.stderr_tail if self._stdio else ""
            cause = f'did not answer in {self._bench.settings.serve_timeout:g} s ("serve_timeout"). {stderr}'
        else:
            cause = await self._what_broke()
        message = f"The MCP server {self.name} {cause}".strip()
        return Breach(message) if self._stdio and self._stdio.bad_output else HarnessError(self._bench.redact(message))

    async def _what_broke(self) -> str:
        if self._stdio and (cause := self._stdio.bad_output or await self._stdio.ending()):
            return cause
        status = f" (HTTP {self._http_status})" if self._http_status >= 300 else ""
        return f"failed{status}: {self._failure or 'it closed the connection'}"


def _plain(model: BaseModel) -> Json:
    """Views drop a message that has nulls or Python's names in it."""
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _in_words(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _in_words(error.exceptions[0])
    if isinstance(error, ValidationError):
        # Its own text has values cut short, in which a secret would not be recognised.
        return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:3])
    return str(error) or type(error).__name__


class StdioTransport:
    """A server's process. The SDK's own skips invalid output, loses the exit status, and leaves its children."""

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
