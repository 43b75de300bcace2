"""Starts the one browser that a process's trials share, and opens guarded contexts in it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from pytest_agentqa.core.context_options import DEFAULT_LOCALE, DEFAULT_ZONE
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser import chromium
from pytest_agentqa.tools.browser.network.interceptor import GuardedContext, RequestInterceptor
from pytest_agentqa.tools.browser.page.reader import KEEP_REAL_TIME, page_script
from pytest_agentqa.tools.connection import CONNECTION_OPTIONS, connection_options

VIDEO = ("record_video_dir", "record_video_size")


class NoBrowser(HarnessError):
    """None is installed, or none that is installed would start."""


class Launcher:
    def __init__(self, playwright: Playwright, settings: Settings) -> None:
        self.playwright = playwright
        self._settings = settings
        self._running: tuple[Browser, RequestInterceptor] | None = None
        self._starting = asyncio.Lock()
        self._last_asked: object = None
        self._spare: asyncio.Task[BrowserContext] | None = None

    async def browser(self) -> tuple[Browser, RequestInterceptor]:
        """Started again if it has crashed, and so is Playwright, since its driver may be what died."""
        async with self._starting:
            if self._running and not await self._running[1].devtools.is_alive():
                await self.close()
                self.playwright = await async_playwright().start()
            if not self._running:
                browser = await self._launch()
                self._running = browser, await RequestInterceptor.attach(browser)
            return self._running

    async def context(self, browser: Browser, options: Json, script: str, *, with_spare: bool) -> BrowserContext:
        """Once two trials have asked for the same kind, the next is opened in advance, with an empty tab."""
        if not with_spare:
            return await _new_context(browser, options, script)
        asked = browser, options, script
        spare, is_as_before = self._spare, asked == self._last_asked
        self._last_asked, self._spare = asked, None
        if is_as_before:
            self._spare = asyncio.create_task(_new_context(browser, options, script, with_tab=True))
        with suppress(Error):
            if spare and is_as_before:
                return await spare
            if spare:
                await (await spare).close()
        return await _new_context(browser, options, script)

    async def close(self) -> None:
        running, self._running = self._running, None
        spare, self._spare = self._spare, None
        if spare:
            spare.cancel()
            await asyncio.gather(spare, return_exceptions=True)
        try:
            # With a dead driver, closing would never end.
            if running and await running[1].devtools.is_alive():
                with suppress(Error):
                    await running[0].close()
        finally:
            await self.playwright.stop()

    async def _launch(self) -> Browser:
        advice = 'Run `agentqa install-browser`, or set "browser" to the path of Chromium, Chrome or Edge.'
        if self._settings.browser and chromium.OTHER_BROWSERS.search(Path(self._settings.browser).name):
            raise NoBrowser(f'"{self._settings.browser}" is not supported, since it is not built on Chromium. {advice}')
        problems = []
        for path in chromium.executables(self.playwright, self._settings):
            try:
                return await chromium.launch(self.playwright, path, headed=self._settings.headed)
            except Error as error:
                if path or "Executable doesn't exist" not in error.message:
                    problems.append(f"{path or 'Playwright’s Chromium'} did not start: {error.message.splitlines()[0]}")
        raise NoBrowser(f"{' '.join(problems) or 'No browser was found.'} {advice}")


async def _new_context(browser: Browser, options: Json, script: str, *, with_tab: bool = False) -> BrowserContext:
    context = await browser.new_context(**options)
    await context.add_init_script(script)
    if with_tab:
        await context.new_page()
    return context


@asynccontextmanager
async def launching(settings: Settings) -> AsyncIterator[Launcher]:
    launcher = Launcher(await async_playwright().start(), settings)
    try:
        yield launcher
    finally:
        await launcher.close()


async def launcher_for(bench: TrialContext) -> Launcher:
    return await bench.shared("browser", partial(launching, bench.settings))


async def open_context(bench: TrialContext, guards: Guards, *, script: str = "", **options: Any) -> GuardedContext:
    """Get its first tab from `new_page`. `script` runs in every document, after ours. `options` beat the trial's."""
    launcher = await launcher_for(bench)
    browser, interceptor = await launcher.browser()
    usual = {"locale": DEFAULT_LOCALE, "timezone_id": DEFAULT_ZONE}
    own = {key: value for key, value in bench.context_options.items() if key not in (*CONNECTION_OPTIONS, *VIDEO)}
    options = usual | own | await connection_options(bench) | options
    # Playwright would send them to third parties too.
    headers = options.pop("extra_http_headers", {})
    is_watched = bench.settings.headed or "record_video_dir" in options
    pace = KEEP_REAL_TIME if bench.settings.real_time or is_watched else ""
    scripts = f"{page_script()}\n{pace}\n{script}"
    try:
        context = await launcher.context(browser, options, scripts, with_spare=not (script or is_watched))
    except (Error, TypeError) as error:
        if not browser.is_connected():
            raise
        raise UsageError(f'The browser refused its "context": {str(error).splitlines()[0]}') from None
    return GuardedContext(context, guards, interceptor, headers)
