"""Where a trial's views are shown: the host's page on one loopback port, and the view on another."""

import asyncio
import html
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Self
from urllib.parse import quote

from playwright.async_api import ConsoleMessage, Frame, Page

from pytest_agentqa.core.data import Json
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.mcp.app.bridge import Bridge
from pytest_agentqa.tools.mcp.app.protocol import Resource

_HERE = Path(__file__).parent
_LOOPBACK = "127.0.0.1"
# A view can reach into the proxy, which therefore must be no way out of its own policy.
_PROXY_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-src 'self'"


class _DocumentServer:
    """Serves a few documents. Real ports, because the browser keeps a faked page from reaching this computer."""

    def __init__(self) -> None:
        self.url = ""
        self.missed: list[str] = []
        self._documents: dict[str, tuple[str, str]] = {}
        self._server: asyncio.Server | None = None
        self._clients: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._answer, _LOOPBACK, 0)
        self.url = f"http://{_LOOPBACK}:{self._server.sockets[0].getsockname()[1]}"

    def put(self, path: str, document: str, policy: str) -> str:
        self._documents[path], self.missed = (document, policy), []
        return self.url + path

    def close(self) -> None:
        if self._server:
            self._server.close()
        for client in self._clients:
            client.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        with suppress(OSError, EOFError, IndexError, asyncio.LimitOverrunError):
            path = (await reader.readuntil(b"\r\n\r\n")).decode(errors="replace").split(" ")[1].partition("?")[0]
            found, (document, policy) = path in self._documents, self._documents.get(path, ("", ""))
            if not found:
                self.missed.append(path)
            body = document.encode(errors="replace")
            head = [
                f"HTTP/1.0 {'200 OK' if found else '404 Not Found'}",
                "Content-Type: text/html; charset=utf-8",
                f"Content-Length: {len(body)}",
                f"Content-Security-Policy: {policy}",
                "Cache-Control: no-store",
            ]
            writer.write("\r\n".join([*head, "", ""]).encode() + body)
            await writer.drain()
        self._clients.discard(writer)
        writer.close()


class HostPage:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.bridge: Bridge | None = None
        self._host, self._view = _DocumentServer(), _DocumentServer()

    @classmethod
    async def start(cls, driver: Driver) -> Self:
        host_page, context = cls(driver), driver.session.context
        await host_page._host.start()
        await host_page._view.start()
        driver.session.guards.own_origins.add(host_page._host.url)
        await context.expose_binding("agentqaHost", host_page._on_report)
        watch = (_HERE / "watch.js").read_text(encoding="utf-8")
        await context.add_init_script(f"({watch})({json.dumps(host_page._view.url)})")
        context.on("console", host_page._on_console)
        return host_page

    @property
    def missed(self) -> list[str]:
        """The paths that the view asked its own origin for, where there is nothing but itself."""
        return self._view.missed

    def is_showing(self, page: Page) -> bool:
        return not page.is_closed() and page.url.startswith(f"{self._host.url}/")

    def prepare(self, name: str, resource: Resource, bridge: Bridge) -> Callable[[], Awaitable[object]]:
        """Returns what opens the host's page."""
        path = f"/view/{quote(name, safe='')}"
        view = self._view.put(path, resource.html, resource.policy)
        proxy = self._view.put("/proxy", _page_around(view, "proxy.html", resource), _PROXY_POLICY)
        url = self._host.put(path, _page_around(proxy, "host.html", resource), f"frame-src {self._view.url}")
        self.bridge = bridge
        return lambda: bridge.page.goto(url, wait_until="commit")

    def close(self) -> None:
        self._host.close()
        self._view.close()

    async def _on_report(self, source: Json, kind: str, text: str) -> None:
        """Every frame can reach the binding, so only the host's page is believed about messages."""
        frame: Frame = source["frame"]
        if not (self.bridge and frame.page is self.bridge.page and self.is_showing(frame.page)):
            return
        if kind == "message" and frame.parent_frame is None:
            await self.bridge.on_message(json.loads(text))
        elif kind == "violation":
            self.bridge.on_violation(**json.loads(text))

    def _on_console(self, message: ConsoleMessage) -> None:
        if self.bridge and message.type == "error" and message.page and self.is_showing(message.page):
            self.bridge.on_console_error(message.text)


def _page_around(source: str, template: str, resource: Resource) -> str:
    text = (_HERE / template).read_text(encoding="utf-8")
    return Template(text).substitute(source=html.escape(source), features=resource.features)
