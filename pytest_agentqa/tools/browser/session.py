"""One trial's browser context: its tabs, and the wait for them to settle."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from playwright.async_api import BrowserContext, Error, Page

from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.chromium import close_tab
from pytest_agentqa.tools.browser.launcher import Launcher, launching
from pytest_agentqa.tools.browser.network.fetches import Sockets
from pytest_agentqa.tools.browser.network.interceptor import RequestInterceptor, guard_sockets
from pytest_agentqa.tools.browser.network.traffic import Traffic
from pytest_agentqa.tools.browser.page.reader import Leaving, Reader, page_script
from pytest_agentqa.tools.browser.page.tree import BLANK, Node, Snapshot, passing_node

SETTLE_SECONDS = 3
_NAVIGATION_SECONDS = 30
_SESSION_COOKIE = re.compile(r"sess|token|auth|csrf|xsrf|jwt|sid", re.IGNORECASE)
_SHORTEST_COOKIE = 12
_CRASHED = "The browser crashed. If it happens again, give the machine more memory."
_DOCUMENT_WENT = re.compile(r"context|navigat|closed|detached|crashed|garbage", re.IGNORECASE)


async def launcher_for(bench: TrialContext) -> Launcher:
    return await bench.shared("browser", partial(launching, bench.settings))


class Session:
    def __init__(self, bench: TrialContext, context: BrowserContext, gate: RequestInterceptor) -> None:
        self.context = context
        self.guards = bench.guards
        self.traffic = Traffic(context, bench.guards)
        self.sockets = Sockets(context)
        self.reader = Reader()
        self.snapshot = self.before_action = BLANK
        self.passing: list[Node] = []
        self.tabs: list[Page] = []
        """In the order in which they were last in front."""
        self._bench = bench
        self._gate = gate
        self._context_id = ""
        self.private = False
        """A password was typed, or a session cookie set."""
        self._crashed = self._sockets_guarded = False
        context.on("page", self._on_page)
        gate.guarded.append(self)
        gate.on_shared_worker.append(self.traffic.on_shared_worker)

    @classmethod
    async def start(cls, bench: TrialContext, **options: Any) -> Self:
        launcher = await launcher_for(bench)
        browser, gate = await launcher.browser()
        devices, device = launcher.playwright.devices, bench.case.scenario.device
        if device and device not in devices:
            raise UsageError(f'There is no device "{device}". {nearest(device, devices)}')
        emulated = (
            {key: value for key, value in devices[device].items() if key != "default_browser_type"} if device else {}
        )
        usual: dict[str, Any] = {"permissions": ["clipboard-write"]}
        context = await browser.new_context(**usual | emulated | options)
        session = cls(bench, context, gate)
        await context.add_init_script(page_script())
        await context.new_page()
        return session

    @property
    def page(self) -> Page:
        if self._crashed or not (self.context.browser and self.context.browser.is_connected()):
            raise HarnessError(_CRASHED)
        if not self.tabs:
            raise ToolError("The page closed itself. Go on with open().")
        return self.tabs[-1]

    async def ensure_alive(self) -> None:
        """A dying browser first looks like tabs that close and steps that fail."""
        if self._crashed or not await self._gate.is_alive():
            raise HarnessError(_CRASHED)

    async def close_empty_tabs(self) -> bool:
        """As a browser with a window does with a tab that was opened only for a download."""
        empty = [page for page in self.context.pages[1:] if page.url in ("", "about:blank") and await page.opener()]
        empty = [page for page in empty if page not in self.tabs or (page is self.page and not self.snapshot.nodes)]
        for page in empty:
            await close_tab(page)
        return bool(empty)

    async def look(self, *, wait: float = 0, settle: bool = False, **how: bool) -> Snapshot:
        """The page now; with `settle`, once what the latest action set going has ended."""
        traffic, departures = self.traffic, 0
        deadline = time.monotonic() + _NAVIGATION_SECONDS
        while True:
            patient = time.monotonic() < deadline
            if settle:
                await traffic.until(lambda: not traffic.busy, deadline - time.monotonic())
            if not self.tabs:
                await self.ensure_alive()
            page = self.page
            try:
                snapshot = await self.reader.read(page, settle=SETTLE_SECONDS * (settle and patient), wait=wait, **how)
            except Leaving as leaving:
                departures += 1
                await (traffic.new_tab() if leaving.for_a_tab else traffic.departure(departures))
            except Error as error:
                await self.ensure_alive()
                if not (patient and _DOCUMENT_WENT.search(error.message)):
                    raise ToolError(f"The page can't be read: {error.message.splitlines()[0]}") from None
                settle = True
            else:
                if not (settle and patient and (traffic.busy or page is not self.page)):
                    self.snapshot = replace(
                        snapshot, status=traffic.statuses.get(page) or None, passing=self.passing_on(snapshot)
                    )
                    return self.snapshot

    def flashes(self, now: Snapshot) -> dict[str, str]:
        """Text that came and went since the latest action began."""
        seen = self.reader.flashes.items()
        return {text: role for text, role in seen if not (now.says(text) or self.before_action.says(text))}

    def passing_on(self, now: Snapshot) -> tuple[Node, ...]:
        return (*self.passing, *(passing_node(role, text) for text, role in self.flashes(now).items() if role))

    async def hide_cookies(self) -> None:
        for cookie in await self.context.cookies():
            name, value = cookie.get("name", ""), cookie.get("value", "")
            if len(value) >= _SHORTEST_COOKIE and (cookie.get("httpOnly") or _SESSION_COOKIE.search(name)):
                self._bench.hide(f"cookie.{name}", value)
                self.private = True

    async def guard_sockets(self) -> None:
        """Once the app's address is known, which may be after the browser has started."""
        if self.guards.app_url and not self._sockets_guarded:
            self._sockets_guarded = True
            await guard_sockets(self, self.context)

    async def context_id(self) -> str:
        if not self._context_id and self.tabs:
            cdp = await self.context.new_cdp_session(self.tabs[0])
            self._context_id = (await cdp.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        return self._context_id

    def on_blocked(self, url: str, reason: str, *, matters: bool) -> None:
        happened = self.traffic.happened
        (happened.blocked if matters else happened.remarks).append(reason)
        self.traffic.held_back.add(url)

    async def close(self) -> None:
        with suppress(Error):
            if await self._gate.is_alive():
                await self.context.close()
        # Only now, since a closing page can still send.
        self._gate.guarded.remove(self)
        self._gate.on_shared_worker.remove(self.traffic.on_shared_worker)

    def _on_page(self, page: Page) -> None:
        if not page.url:  # It was opened for a download or a blocked address, and will never show a page.
            return
        self.tabs.append(page)
        page.on("close", lambda _: self.tabs.remove(page))
        page.on("filechooser", lambda _: None)  # Listening takes a moment to begin, and a click may not wait for it.
        page.on("crash", lambda _: setattr(self, "_crashed", True))
