"""The host's end of one view's messages: the handshake, requests both ways, and the tool's input and result."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

from playwright.async_api import Error, Page

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.text import as_json
from pytest_agentqa.tools.browser.network.traffic import Traffic
from pytest_agentqa.tools.mcp.app.log import Log
from pytest_agentqa.tools.mcp.app.protocol import DOMAIN_KEYS, INVALID_PARAMS, METHOD_NOT_FOUND, RpcError
from pytest_agentqa.tools.mcp.tool import NoAnswer

Handler = Callable[[Json], Awaitable[Json | None]]


class Bridge:
    """JSON-RPC with a view. What task method means is up to `handlers`."""

    def __init__(self, page: Page, traffic: Traffic, log: Log) -> None:
        self.page = page
        self.handlers: dict[str, Handler] = {"notifications/cancelled": self._cancel}
        self.stray = ""
        """The latest thing that the view posted which is not JSON-RPC."""
        self._traffic = traffic
        self._log = log
        self._ids = count(1)
        self._asked: dict[str, asyncio.Future[Json]] = {}
        self._working: dict[str, asyncio.Task[None]] = {}

    async def on_message(self, message: Any) -> None:
        entry = self._log.add("view → host", _in_brief(message))
        if not (isinstance(message, dict) and message.get("jsonrpc") == "2.0"):
            self.stray = entry.text
        elif "method" in message:
            # The first id is 0, and a notification has none.
            key = as_json(message["id"]) if "id" in message else f"notification {next(self._ids)}"
            task = self._working[key] = asyncio.create_task(self._handle(message))
            with self._traffic.serving():
                await asyncio.wait([task])
            self._working.pop(key, None)
        elif (reply := self._asked.get(as_json(message.get("id")))) and not reply.done():
            reply.set_result(message)

    def on_violation(self, directive: str, blocked: str) -> None:
        self._log.add("CSP violation", f"{directive} blocked {blocked}")
        # Libraries such as zod try eval to learn whether they may use it. A view that needs it throws.
        if blocked != "eval":
            key = DOMAIN_KEYS.get(directive, "resourceDomains")
            declarable = origin_of(blocked.replace("ws", "http", 1) if blocked.startswith("ws") else blocked)
            advice = f" Declare its origin in the resource's _meta.ui.csp.{key}." if declarable else ""
            self.breach(f"The view's CSP blocked {blocked.partition('?')[0]} ({directive}).{advice}")

    def on_console_error(self, text: str) -> None:
        self._traffic.happened.remarks.append(self._log.line(self._log.add("console error", text.partition("\n")[0])))

    def breach(self, what: str) -> None:
        self._traffic.happened.breaches.append(self._log.add("breach", what).text)

    async def notify(self, method: str, params: Json) -> None:
        await self._post({"method": method, "params": params})

    async def request(self, method: str, params: Json, seconds: float) -> Json:
        name = f"host-{next(self._ids)}"
        reply = self._asked[as_json(name)] = asyncio.Future()
        await self._post({"id": name, "method": method, "params": params})
        try:
            message = await asyncio.wait_for(reply, seconds)
        except TimeoutError:
            raise NoAnswer(f"The view gave no answer to {method} in {seconds:g} s.") from None
        if not isinstance(result := message.get("result"), dict):
            raise RpcError(INVALID_PARAMS, as_json(message.get("error")))
        return result

    async def in_host_page(self, function: str, argument: Any = None) -> Any:
        with suppress(Error):  # The page may have gone.
            return await self.page.evaluate(f"text => window.host?.{function}(JSON.parse(text))", as_json(argument))
        return None

    async def close(self) -> None:
        others = [task for task in self._working.values() if task is not asyncio.current_task()]
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _handle(self, message: Json) -> None:
        method, params = str(message["method"]), message.get("params") or {}
        try:
            if method not in self.handlers:
                raise RpcError(METHOD_NOT_FOUND, f"This host does not offer {method}.")
            if not isinstance(params, dict):
                raise RpcError(INVALID_PARAMS, "params must be an object.")
            reply: Json = {"result": await self.handlers[method](params) or {}}
        except RpcError as error:
            reply = {"error": {"code": error.code, "message": str(error)}}
        if "id" in message:
            await self._post({"id": message["id"]} | reply)

    async def _cancel(self, params: Json) -> None:
        if task := self._working.get(as_json(params.get("requestId"))):
            task.cancel()

    async def _post(self, message: Json) -> None:
        self._log.add("host → view", _in_brief(message))
        await self.in_host_page("post", {"jsonrpc": "2.0"} | message)


def _in_brief(message: Any) -> str:
    if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
        return as_json(message)
    head = [f"#{message['id']}"] if "id" in message else []
    head += [str(message.get("method") or ("error" if "error" in message else "result"))]
    return " ".join([*head, as_json(message.get("params") or message.get("result") or message.get("error") or {})])
