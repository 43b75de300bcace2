"""One trial's browser context: its tabs, and the wait for them to settle."""

import re
import time
from dataclasses import replace
from typing import Any, Self

from playwright.async_api import Error, Page

from pytest_agentqa.core.context_options import ContextOptions
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.chromium import clear_cache, close_tab
from pytest_agentqa.tools.browser.launcher import VIDEO, launcher_for, open_context
from pytest_agentqa.tools.browser.network.interceptor import GuardedContext
from pytest_agentqa.tools.browser.network.requests import cause_of
from pytest_agentqa.tools.browser.network.traffic import Traffic
from pytest_agentqa.tools.browser.page.reader import Leaving, Reader
from pytest_agentqa.tools.browser.page.tree import BLANK, Node, Snapshot, passing_node
from pytest_agentqa.tools.connection import holds_credentials

SETTLE_SECONDS = 3
_NAVIGATION_SECONDS = 30
_SESSION_COOKIE = re.compile(r"sess|token|auth|csrf|xsrf|jwt|sid", re.IGNORECASE)
_SHORTEST_COOKIE = 12
_CRASHED = "The browser crashed. If it happens again, give the machine more memory."
_DOCUMENT_WENT = re.compile(r"context|navigat|closed|detached|crashed|garbage", re.IGNORECASE)


class Session:
    def __init__(self, bench: TrialContext, guarded: GuardedContext) -> None:
        self.guarded = guarded
        self.context = guarded.context
        self.guards = guarded.guards
        self.traffic = Traffic(self.context, bench.guards)
        self.reader = Reader()
        self.snapshot = self.before_action = BLANK
        self.passing: list[Node] = []
        self.tabs: list[Page] = []
        """In the order in which they were last in front."""
        self._bench = bench
        self.private = holds_credentials(bench)
        """It was given credentials, a password was typed, or a session cookie set."""
        self._crashed = False
        self.context.on("page", self._on_page)
        for page in self.context.pages:
            self._on_page(page)
        guarded.on_blocked = self.traffic.on_blocked
        guarded.on_shared_worker = self.traffic.on_shared_worker

    @classmethod
    async def start(cls, bench: TrialContext, **options: Any) -> Self:
        own = bench.context_options
        usual: dict[str, Any] = {"permissions": ["clipboard-write", *(own.get("permissions") or ())]}
        if own.get("record_video_dir"):
            usual |= {key: own.get(key) for key in VIDEO} | {"record_video_dir": bench.root / own["record_video_dir"]}
        if isinstance(device := bench.case.scenario.device, str):
            devices = (await launcher_for(bench)).playwright.devices
            if device not in devices:
                raise UsageError(f'There is no device "{device}". {nearest(device, devices)}')
            # A device beats the project's options, and not the scenario's own.
            kept = {"default_browser_type", *(bench.case.scenario.context or ContextOptions()).given()}
            usual |= {key: value for key, value in devices[device].items() if key not in kept}
        session = cls(bench, await open_context(bench, bench.guards, **usual | options))
        try:
            await session.guarded.new_page()
        except Error as error:
            await session.ensure_alive()
            await session.guarded.close()
            if "ffmpeg" in error.message:
                raise HarnessError('"record_video_dir" needs ffmpeg. Run: playwright install ffmpeg') from None
            raise UsageError(f'The browser refused its "context": {cause_of(error)}') from None
        if session.guarded.usual_headers:
            await session.guarded.send_headers({}, bench.guards.app_url)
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
        if self._crashed or not await self.guarded.is_alive():
            raise HarnessError(_CRASHED)

    async def start_afresh(self) -> None:
        """Nothing of the last visitor may stay: no tab, no cookie, no storage, no cached page."""
        old, fresh = list(self.context.pages), await self.context.new_page()
        for page in old:
            await close_tab(page)
        await self.context.set_storage_state({"cookies": [], "origins": []})
        await clear_cache(fresh)

    async def close_empty_tabs(self) -> bool:
        """As a browser with a window does with a tab that was opened only for a download."""
        empty = [page for page in self.context.pages[1:] if page.url in ("", "about:blank") and await page.opener()]
        empty = [page for page in empty if page not in self.tabs or (page is self.page and not self.snapshot.nodes)]
        for page in empty:
            await close_tab(page)
        return bool(empty)

    async def look(self, *, wait: float = 0, settle: bool = False, skippable: float = 0, **how: bool) -> Snapshot:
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
            settle_seconds = SETTLE_SECONDS if settle and patient else 0
            try:
                snapshot = await self.reader.read(page, settle=settle_seconds, wait=wait, skippable=skippable, **how)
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

    @property
    def is_undisturbed(self) -> bool:
        """Whether only the page's own timers could change it."""
        if self._bench.settings.real_time or len(self.context.pages) != 1 or self.context.service_workers:
            return False
        page = self.context.pages[0]
        return len(page.frames) == 1 and not page.workers and self.traffic.is_silent(page)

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

    def _on_page(self, page: Page) -> None:
        if not page.url:  # It was opened for a download or a blocked address, and will never show a page.
            return
        self.tabs.append(page)
        page.on("close", lambda _: self.tabs.remove(page))
        page.on("filechooser", lambda _: None)  # Listening takes a moment to begin, and a click may not wait for it.
        page.on("crash", lambda _: setattr(self, "_crashed", True))
