"""One view from its handshake to its teardown: what the host tells it, and how it is shown."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import get_args

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.text import clip
from pytest_agentqa.tools.mcp.app.bridge import Bridge
from pytest_agentqa.tools.mcp.app.connection import Connection
from pytest_agentqa.tools.mcp.app.declarations import Resource, ServerTool
from pytest_agentqa.tools.mcp.app.protocol import HOST_INFO, INVALID_PARAMS, DisplayMode, RpcError, Theme
from pytest_agentqa.tools.mcp.tool import NoAnswer, compact

PROTOCOL_VERSION = "2026-01-26"
MAX_STATE_BYTES = 65_536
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
                partial = dict(list(call.input.items())[:length])
                await notify("ui/notifications/tool-input-partial", {"arguments": partial})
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
        if len(compact(params.get("state")).encode(errors="replace")) > MAX_STATE_BYTES:
            raise RpcError(INVALID_PARAMS, f"The state is over the limit of {MAX_STATE_BYTES:,} bytes.")
        self._state = params.get("state")
