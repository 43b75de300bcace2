"""What a view may ask of the host. Calls go on to its own server; all else is noted, and never carried out."""

import base64
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.tools.browser.page.tree import passing_node
from pytest_agentqa.tools.browser.session import Session
from pytest_agentqa.tools.mcp.app.declarations import ServerTool
from pytest_agentqa.tools.mcp.app.log import MODEL_CONTEXT, TOOL_CALL, Log
from pytest_agentqa.tools.mcp.app.protocol import INTERNAL_ERROR, INVALID_PARAMS, REFUSED, Breach, RpcError
from pytest_agentqa.tools.mcp.app.view import View
from pytest_agentqa.tools.mcp.caller import ToolCaller, no_such_tool
from pytest_agentqa.tools.mcp.calls import Call
from pytest_agentqa.tools.mcp.tool import Answer, NoAnswer, compact, text_of

_RELAYED = ("resources/read", "resources/list", "resources/templates/list", "prompts/list")


class ViewRequests:
    """Adds a handler to a view's bridge for each request that it may make."""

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
            "ui/message": self._chat,
            "ui/open-link": self._link,
            "ui/request-display-mode": self._display,
            "ui/update-model-context": self._context,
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
            self._log.add(TOOL_CALL, f"{tool.name} {compact(input)}", asked=True)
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

    async def _chat(self, params: Json) -> None:
        self._note("chat message", text_of(params))

    async def _link(self, params: Json) -> None:
        self._note("link request", str(params.get("url")))

    async def _context(self, params: Json) -> None:
        self._note(MODEL_CONTEXT, text_of(params))

    async def _log_message(self, params: Json) -> None:
        data = params.get("data")
        self._log.add(
            "view log", f"{params.get('level')} {data if isinstance(data, str) else compact(data)}", asked=True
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
