"""Holds each navigation and scripted request until the guards have seen it.

It sits on the browser itself, so redirects, popups and frames pass it too, and static files keep their cache.
"""

import base64
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, Self

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, WebSocketRoute

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, HeldBack
from pytest_agentqa.core.guards import Guards

_HELD_TYPES = ("Document", "XHR", "Fetch", "Ping")


class Guarded(Protocol):
    guards: Guards

    async def context_id(self) -> str: ...

    def on_blocked(self, url: str, reason: str, *, matters: bool) -> None: ...


class RequestInterceptor:
    def __init__(self, cdp: CDPSession) -> None:
        self.guarded: list[Guarded] = []
        self.on_shared_worker: list[Callable[[str], None]] = []
        """Called with the URL of its script. Only the browser itself reports one."""
        self._cdp = cdp

    @classmethod
    async def before(cls, browser: Browser) -> Self:
        gate = cls(await browser.new_browser_cdp_session())
        gate._cdp.on("Fetch.requestPaused", gate._decide)
        await gate._cdp.send("Fetch.enable", {"patterns": [{"resourceType": each} for each in _HELD_TYPES]})
        gate._cdp.on("Target.targetCreated", gate._on_shared_worker)
        await gate._cdp.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]})
        return gate

    async def is_alive(self) -> bool:
        """Playwright goes on calling a browser connected after its own driver has died."""
        try:
            await self._cdp.send("Browser.getVersion")
        except Error:
            return False
        return True

    def _on_shared_worker(self, event: Json) -> None:
        for tell in self.on_shared_worker:
            tell(event["targetInfo"]["url"])

    async def _decide(self, event: Json) -> None:
        held = {"requestId": event["requestId"]}
        with suppress(Error):  # The page may have gone meanwhile.
            blocked = await self._blocked(event)
            if isinstance(blocked, HeldBack):
                await self._cdp.send("Fetch.fulfillRequest", held | _pretended_success(event))
            elif blocked:
                # An aborted navigation leaves the page as it was; any other reason shows an error page.
                await self._cdp.send("Fetch.failRequest", held | {"errorReason": "Aborted"})
            else:
                await self._cdp.send("Fetch.continueRequest", held)

    async def _blocked(self, event: Json) -> Blocked | None:
        url, document = event["request"]["url"], event["resourceType"] == "Document"
        if not any(_objection(each.guards, event, top_level=document) for each in self.guarded):
            return None
        frame = await self._frame(event)
        top_level = document and frame.get("type") == "page"
        # The browser can't say whose a same-site frame is, so there every trial's guards apply.
        owners = [
            each for each in list(self.guarded) if not frame or await each.context_id() == frame.get("browserContextId")
        ]
        blocked = None
        for owner in owners:
            if objection := _objection(owner.guards, event, top_level=top_level):
                blocked = objection
                matters = top_level or (event["resourceType"] != "Ping" and owner.guards.belongs_to_app(url))
                _tell(owner, url, objection, matters=matters)
        return blocked

    async def _frame(self, event: Json) -> Json:
        with suppress(Error):
            if event.get("frameId"):
                info: Json = (await self._cdp.send("Target.getTargetInfo", {"targetId": event["frameId"]}))[
                    "targetInfo"
                ]
                return info
        return {}


async def guard_sockets(owner: Guarded, context: BrowserContext) -> None:
    """The browser can't hold a socket's messages, so they take a detour: only where one may have to be refused."""
    if owner.guards.is_read_only(owner.guards.app_url):
        await context.route_web_socket(lambda url: True, lambda socket: _relay(owner, socket))


def _relay(owner: Guarded, socket: WebSocketRoute) -> None:
    """Each message that the page sends counts as a write."""
    server, url = socket.connect_to_server(), "http" + socket.url.removeprefix("ws")

    def forward(message: str | bytes) -> None:
        try:
            owner.guards.check_write("WS", url, str(message))
        except Blocked as blocked:
            _tell(owner, url, blocked, matters=owner.guards.belongs_to_app(url))
        else:
            server.send(message)

    socket.on_message(forward)


def _tell(owner: Guarded, url: str, blocked: Blocked, *, matters: bool) -> None:
    """What an audit holds back is meant not to arrive."""
    owner.on_blocked(url, str(blocked), matters=matters and not isinstance(blocked, HeldBack))


def _objection(guards: Guards, event: Json, *, top_level: bool) -> Blocked | None:
    request = event["request"]
    try:
        if top_level:
            guards.check_origin(request["url"])
        guards.check_write(request["method"], request["url"], request.get("postData", ""))
    except Blocked as blocked:
        return blocked
    return None


def _pretended_success(event: Json) -> Json:
    if event["resourceType"] == "Document":
        return {"responseCode": 204}
    headers = {
        "Content-Type": "application/json",
        "Access-Control-Allow-Origin": event["request"]["headers"].get("Origin", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    return {
        "responseCode": 200,
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": base64.b64encode(b'{"ok": true, "success": true}').decode(),
    }
