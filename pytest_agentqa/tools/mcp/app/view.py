"""One view from its handshake to its teardown: what the host tells it, and what it may ask of the host."""

import asyncio
import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import get_args

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.core.text import as_json, clip
from pytest_agentqa.tools.browser.page.tree import passing_node
from pytest_agentqa.tools.browser.session import Session
from pytest_agentqa.tools.mcp.app.bridge import Bridge
from pytest_agentqa.tools.mcp.app.connection import Connection
from pytest_agentqa.tools.mcp.app.log import MODEL_CONTEXT, TOOL_CALL, Log
from pytest_agentqa.tools.mcp.app.protocol import (
    HOST_INFO,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    REFUSED,
    Breach,
    DisplayMode,
    Resource,
    RpcError,
    ServerTool,
    Theme,
)
from pytest_agentqa.tools.mcp.caller import ToolCaller
from pytest_agentqa.tools.mcp.calls import Call
from pytest_agentqa.tools.mcp.tool import Answer, NoAnswer, no_such_tool, text_of

PROTOCOL_VERSION = "2026-01-26"
MAX_STATE_BYTES = 65_536
_RELAYED = ("resources/read", "resources/list", "resources/templates/list", "prompts/list")
_TALLEST = 10_000
_TEARDOWN_SECONDS = 1
_MODALITIES: Json = {kind: {} for kind in ("text", "image", "audio", "resource", "resourceLink")}
_CAPABILITIES: Json = {
    "openLinks": {},
    "downloadFile": {},
    "logging": {},
    "serverTools": {"listChanged": True},
    "serverResources": {"listChanged": True},
    "message": _MODALITIES,
    "updateModelContext": _MODALITIES | {"structuredContent": {}},
    "viewState": {"maxBytes": MAX_STATE_BYTES},
}


@dataclass(frozen=True)
class Appearance:
    theme: Theme = "light"
    mode: DisplayMode = "inline"


@dataclass(frozen=True)
class ViewCall:
    """The tool call that a view is opened for."""

    tool: ServerTool
    resource: Resource
    input: Json
    result: Json | str
    """Or why there is none."""
    streamed: bool = False


class View:
    def __init__(self, bridge: Bridge, connection: Connection, call: ViewCall, appearance: Appearance) -> None:
        self.bridge = bridge
        self.connection = connection
        self.call = call
        self.appearance = appearance
        self.ready = asyncio.Event()
        """It has shaken hands, and has been told of its call."""
        self.capabilities: Json | None = None
        """None until it has sent ui/initialize."""
        self._state: Json | None = None
        bridge.handlers |= {
            "ui/initialize": self._initialize,
            "ui/notifications/initialized": self._tell_of_call,
            "ui/notifications/size-changed": self._resize,
            "ui/notifications/request-teardown": self.tear_down,
            "ui/set-view-state": self._keep_state,
        }

    @property
    def modes(self) -> list[str]:
        """Those that it declared, or else all."""
        declared = (self.capabilities or {}).get("availableDisplayModes")
        return [mode for mode in get_args(DisplayMode) if not isinstance(declared, list) or mode in declared]

    async def restyle(self, appearance: Appearance) -> None:
        if appearance.mode != self.appearance.mode and appearance.mode not in self.modes:
            raise ToolError(f"The view declares only these display modes: {', '.join(self.modes) or 'none'}.")
        before, self.appearance = await self._context(), appearance
        if changes := {key: value for key, value in (await self._context()).items() if before[key] != value}:
            await self.bridge.notify("ui/notifications/host-context-changed", changes)

    async def own_tools(self, seconds: float) -> list[ServerTool]:
        if not (self.ready.is_set() and "tools" in (self.capabilities or {})):
            return []
        with suppress(RpcError, NoAnswer):
            listed = (await self.bridge.request("tools/list", {}, seconds)).get("tools")
            if isinstance(listed, list):
                tools = (ServerTool.read(declared) for declared in listed if isinstance(declared, dict))
                return [replace(tool, traits=("of the open view",), of_view=True) for tool in tools]
        return []

    async def tear_down(self, params: Json | None = None) -> None:
        if self.ready.is_set():
            with suppress(RpcError, NoAnswer):  # Any reply will do, and so will none.
                await self.bridge.request("ui/resource-teardown", {}, _TEARDOWN_SECONDS)
        self.ready.clear()
        await self.bridge.close()
        await self.bridge.in_host_page("remove")

    def why_silent(self, seconds: float, missed: list[str]) -> str:
        what = "ui/initialize" if self.capabilities is None else "ui/notifications/initialized"
        said = f'The view did not complete the handshake: it sent no {what} in {seconds:g} s ("handshake_timeout").'
        if advice := self.needs_openai():
            said += f" {advice}"
        if missed:
            said += f" It asked for {', '.join(missed[:3])}, but a view is one document: bundle its files."
        if self.bridge.stray:
            said += f" It posted what is not JSON-RPC: {clip(self.bridge.stray, 200)}"
        return said

    def needs_openai(self) -> str:
        if "window.openai" not in self.call.resource.html:
            return ""
        return "It uses window.openai, which only ChatGPT provides. An MCP App talks to its host by postMessage."

    async def _initialize(self, params: Json) -> Json:
        self.ready.clear()
        kinds = {"protocolVersion": str, "appInfo": dict, "appCapabilities": dict}
        if lacking := [key for key, kind in kinds.items() if not isinstance(params.get(key), kind)]:
            self.bridge.breach(f"The view's ui/initialize lacks {' and '.join(lacking)}, so hosts refuse it.")
        self.capabilities = {} if "appCapabilities" in lacking else params["appCapabilities"]
        if self.appearance.mode not in self.modes:
            self.appearance = replace(self.appearance, mode="inline")
        resource, locale = self.call.resource, await self.bridge.in_host_page("locale")
        context = {"toolInfo": {"tool": self.call.tool.declared}, "platform": "web", "viewState": self._state}
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "hostInfo": HOST_INFO,
            "hostCapabilities": _CAPABILITIES
            | {"sandbox": {"csp": resource.csp or {}, "permissions": resource.permissions}},
            "hostContext": context | (locale or {}) | await self._context(),
        }

    async def _context(self) -> Json:
        """Also arranges the host's page to match."""
        size = await self.bridge.in_host_page("arrange", vars(self.appearance)) or {}
        return {
            "theme": self.appearance.theme,
            "displayMode": self.appearance.mode,
            "availableDisplayModes": list(get_args(DisplayMode)),
            "containerDimensions": size if "height" in size else size | {"maxHeight": _TALLEST},
        }

    async def _tell_of_call(self, params: Json) -> None:
        if self.capabilities is None or self.ready.is_set():
            return
        call, notify = self.call, self.bridge.notify
        if call.streamed:
            for length in range(len(call.input)):
                so_far = dict(list(call.input.items())[:length])
                await notify("ui/notifications/tool-input-partial", {"arguments": so_far})
        await notify("ui/notifications/tool-input", {"arguments": call.input})
        if isinstance(call.result, str):
            await notify("ui/notifications/tool-cancelled", {"reason": call.result})
        else:
            await notify("ui/notifications/tool-result", call.result)
        self.ready.set()

    async def _resize(self, params: Json) -> None:
        if isinstance(height := params.get("height"), int | float) and height > 0:
            await self.bridge.in_host_page("resize", min(height, _TALLEST))

    async def _keep_state(self, params: Json) -> None:
        if len(as_json(params.get("state")).encode(errors="replace")) > MAX_STATE_BYTES:
            raise RpcError(INVALID_PARAMS, f"The state is over the limit of {MAX_STATE_BYTES:,} bytes.")
        self._state = params.get("state")


class ViewRequests:
    """Handles a view's requests. Calls go on to its own server; all else is noted, and never carried out."""

    def __init__(
        self, view: View, caller: ToolCaller, session: Session, log: Log, may_call: Callable[[ServerTool], bool]
    ) -> None:
        self._view = view
        self._caller = caller
        self._session = session
        self._log = log
        self._may_call = may_call
        view.connection.on_notification = self._pass_on
        view.bridge.handlers |= {method: partial(self._relay, method) for method in _RELAYED} | {
            "ping": self._ping,
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
            "ui/message": partial(self._note_content, "chat message"),
            "ui/open-link": self._link,
            "ui/request-display-mode": self._display,
            "ui/update-model-context": partial(self._note_content, MODEL_CONTEXT),
            "ui/download-file": self._download,
            "notifications/message": self._log_message,
        }

    async def _ping(self, params: Json) -> None:
        pass

    async def _pass_on(self, notification: Json) -> None:
        if str(notification.get("method")).endswith("/list_changed") and self._view.ready.is_set():
            await self._view.bridge.notify(notification["method"], {})

    async def _relay(self, method: str, params: Json) -> Json:
        if not all(isinstance(params.get(key) or "", str) for key in ("uri", "cursor")):
            raise RpcError(INVALID_PARAMS, "uri and cursor must be strings.")
        try:
            return await self._view.connection.request(method, params)
        except (Breach, NoAnswer) as error:
            raise self._broke(error) from None

    async def _list_tools(self, params: Json) -> Json:
        page = await self._relay("tools/list", params)
        return page | {"tools": [tool for tool in page["tools"] if "app" in ServerTool.read(tool).visibility]}

    async def _call_tool(self, params: Json) -> Json:
        input, meta = params.get("arguments") or {}, params.get("_meta")
        if not isinstance(input, dict):
            raise RpcError(INVALID_PARAMS, "arguments must be an object.")
        token = meta.get("progressToken") if isinstance(meta, dict) else None

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            facts = {"progressToken": token, "progress": progress, "total": total, "message": message}
            await self._view.bridge.notify("notifications/progress", {k: v for k, v in facts.items() if v is not None})

        try:
            call = Call(tool := await self._tool(str(params.get("name"))), input)
            self._log.add(TOOL_CALL, f"{tool.name} {as_json(input)}", asked=True)
            result = await self._view.connection.call(tool, input, self._wrote, None if token is None else progress)
            self._caller.calls.answer(call, answer := Answer.of(result))
        except Blocked as blocked:
            self._session.traffic.happened.blocked.append(str(blocked))
            raise RpcError(REFUSED, "The host does not allow this call.") from None
        except (Breach, NoAnswer) as error:
            raise self._broke(error) from None
        if answer.error:
            self._note("tool error", f"{tool.name}: {answer.text}", asked=False)
        return result

    async def _tool(self, name: str) -> ServerTool:
        tools = await self._view.connection.tools()
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            raise Breach(f"The view called a tool that its server lacks. {no_such_tool(name, tools)}")
        if "app" not in tool.visibility:
            raise Breach(f'The view called {name}, a model-only tool: its _meta.ui.visibility lacks "app".')
        if not self._may_call(tool):
            raise RpcError(REFUSED, "The host does not allow this call.")
        return tool

    def _wrote(self, write: Write) -> None:
        happened = self._session.traffic.happened
        happened.writes[object()] = write
        if (write.status or 0) >= 500:
            happened.faults.append(f"{write.status} from {write.method} {write.path}")

    def _broke(self, error: Exception) -> RpcError:
        self._view.bridge.breach(str(error))
        return RpcError(INTERNAL_ERROR, str(error))

    async def _note_content(self, kind: str, params: Json) -> None:
        self._note(kind, text_of(params))

    async def _link(self, params: Json) -> None:
        self._note("link request", str(params.get("url")))

    async def _log_message(self, params: Json) -> None:
        data = params.get("data")
        self._log.add(
            "view log", f"{params.get('level')} {data if isinstance(data, str) else as_json(data)}", asked=True
        )

    async def _display(self, params: Json) -> Json:
        view, wanted = self._view, params.get("mode")
        if wanted in view.modes:
            await view.restyle(replace(view.appearance, mode=params["mode"]))
        self._note("display request", f"{wanted}, {'granted' if wanted == view.appearance.mode else 'declined'}")
        return {"mode": view.appearance.mode}

    async def _download(self, params: Json) -> None:
        try:
            files = [item.get("resource", item) for item in params["contents"]]
            bodies = [
                file["text"].encode().decode() if "text" in file else base64.b64decode(file.get("blob", ""))
                for file in files
            ]
        except (KeyError, AttributeError, TypeError, ValueError):
            raise RpcError(INVALID_PARAMS, "contents must be a list of resources.") from None
        for file, body in zip(files, bodies, strict=True):
            name, text = PurePosixPath(str(file.get("uri"))).name, body if isinstance(body, str) else ""
            if body:
                self._caller.bench.keep(f"download-{name}", body)
            self._session.passing.append(passing_node("download", text, name))
            self._note("download", f"{name} {text}")

    def _note(self, kind: str, text: str, *, asked: bool = True) -> None:
        """For the log, and for the receipt of the step under way."""
        self._session.traffic.happened.remarks.append(self._log.line(self._log.add(kind, text, asked=asked)))
