"""When each of a tab's WebSockets last spoke, and was last spoken to."""

import time

from playwright.async_api import BrowserContext, Page, WebSocket

PAUSE_SECONDS = 1.5
"""A silence of this length ends an answer that has no other end."""


class Socket:
    def __init__(self, socket: WebSocket) -> None:
        self.asked_at = time.monotonic()
        """When it was opened, or last sent on."""
        self.has_sent = False
        self.heard_at = self.talking_since = 0.0
        self.is_closed = socket.is_closed
        socket.on("framesent", self._on_sent)
        socket.on("framereceived", self._on_received)

    def _on_sent(self, _: str | bytes) -> None:
        self.asked_at, self.has_sent = time.monotonic(), True

    def _on_received(self, _: str | bytes) -> None:
        now = time.monotonic()
        if now > self.heard_at + PAUSE_SECONDS:
            self.talking_since = now
        self.heard_at = now


class Sockets:
    def __init__(self, context: BrowserContext) -> None:
        self._sockets: dict[Page, list[Socket]] = {}
        context.on("page", self._on_page)

    def of(self, tab: Page) -> list[Socket]:
        return [socket for socket in self._sockets.get(tab, ()) if not socket.is_closed()]

    def _on_page(self, page: Page) -> None:
        sockets = self._sockets[page] = []
        page.on("websocket", lambda socket: sockets.append(Socket(socket)))
