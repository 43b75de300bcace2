"""Holds each navigation and scripted request until the guards have seen it.

It sits on the browser itself, so redirects, popups and frames pass it too, and static files keep their cache.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Self

from playwright.async_api import Browser, BrowserContext, Error, Page, WebSocketRoute

from pytest_agentqa.core.errors import Blocked, HeldBack
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.tools.browser import chromium


class GuardedContext:
    """A browser context whose requests must pass its guards. `launcher.open_context` makes one."""

    def __init__(
        self, context: BrowserContext, guards: Guards, interceptor: "RequestInterceptor", headers: Mapping[str, str]
    ) -> None:
        """`headers` go to the app beside any that `send_headers` is given."""
        self.usual_headers = headers
        self.context = context
        self.guards = guards
        self.id = ""
        self.on_blocked: Callable[[str, str, bool], None] = lambda url, reason, matters: None
        self.on_shared_worker: Callable[[str], None] = lambda script_url: None
        self.is_alive = interceptor.devtools.is_alive
        self._interceptor = interceptor
        self._headers: chromium.ExtraHeaders | None = None
        self._sockets_guarded = False
        interceptor.contexts.append(self)

    async def new_page(self) -> Page:
        """The first page must be opened here, since only a page can tell the id by which requests are matched."""
        is_ready = not self.id and self.context.pages
        page = self.context.pages[0] if is_ready else await self.context.new_page()
        self.id = self.id or await chromium.context_id(page)
        return page

    async def send_headers(self, headers: Mapping[str, str], app_url: str) -> None:
        """With each request to the app from now on, in place of any given before."""
        self._headers = self._headers or chromium.ExtraHeaders(self.context, self.id)
        await self._headers.send({**self.usual_headers, **headers}, app_url)

    async def guard_sockets(self) -> None:
        """Once the app's address is known, which may be after the browser has started.

        The browser can't hold a socket's messages, so they are relayed: only where one may have to be refused.
        """
        if self.guards.app_url and not self._sockets_guarded:
            self._sockets_guarded = True
            if self.guards.beside_others or self.guards.is_read_only(self.guards.app_url):
                await self.context.route_web_socket(lambda url: True, self._relay)

    def report(self, url: str, blocked: Blocked, *, matters: bool) -> None:
        """What an audit holds back is meant not to arrive."""
        self.on_blocked(url, str(blocked), matters and not isinstance(blocked, HeldBack))

    async def close(self) -> None:
        with suppress(Error):
            if await self.is_alive():
                await self.context.close()
        self._interceptor.contexts.remove(self)  # Only now, since a closing page can still send.

    def _relay(self, socket: WebSocketRoute) -> None:
        """Each message that the page sends counts as a write."""
        server, url = socket.connect_to_server(), "http" + socket.url.removeprefix("ws")

        def forward(message: str | bytes) -> None:
            self.guards.note_request("WS", url, str(message))
            try:
                self.guards.check_write("WS", url, str(message))
            except Blocked as blocked:
                self.report(url, blocked, matters=self.guards.belongs_to_app(url))
            else:
                server.send(message)

        socket.on_message(forward)


class RequestInterceptor:
    """Puts each of a browser's requests to the guards of the context that it came from."""

    def __init__(self, devtools: chromium.DevTools) -> None:
        self.devtools = devtools
        self.contexts: list[GuardedContext] = []

    @classmethod
    async def attach(cls, browser: Browser) -> Self:
        interceptor = cls(await chromium.DevTools.connect(browser))
        await interceptor.devtools.hold_requests(interceptor._blocked)
        await interceptor.devtools.watch_shared_workers(interceptor._on_shared_worker)
        return interceptor

    def _on_shared_worker(self, script_url: str) -> None:
        for context in self.contexts:
            context.on_shared_worker(script_url)

    async def _blocked(self, request: chromium.HeldRequest) -> Blocked | None:
        is_document = request.kind == "document"
        if not any(_objection(context.guards, request, top_level=is_document) for context in self.contexts):
            return None
        context_id, is_tab = await self.devtools.owner_of(request.frame_id)
        top_level = is_document and is_tab
        # The browser can't say whose a same-site frame is, so there every trial's guards apply.
        owners = [context for context in self.contexts if context_id in (None, context.id)]
        blocked = None
        for owner in owners:
            if objection := _objection(owner.guards, request, top_level=top_level):
                blocked = objection
                owner.guards.note_request(request.method, request.url, request.body)
                matters = top_level or (request.kind != "ping" and owner.guards.belongs_to_app(request.url))
                owner.report(request.url, objection, matters=matters)
        return blocked


def _objection(guards: Guards, request: chromium.HeldRequest, *, top_level: bool) -> Blocked | None:
    try:
        if top_level:
            guards.check_origin(request.url)
        guards.check_write(request.method, request.url, request.body)
    except Blocked as blocked:
        return blocked
    return None
