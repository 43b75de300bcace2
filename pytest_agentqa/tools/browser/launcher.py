"""Finds and starts the one browser that a process's trials share."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright, async_playwright

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.tools.browser.network.interceptor import RequestInterceptor

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "msedge")
_INSTALLED_AT = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)
_ARGUMENTS = [
    "--disable-quic",
    "--disable-sync",
    "--disable-domain-reliability",
    "--no-pings",
    # Chromium keeps only the last such switch, so Playwright's own two are repeated.
    "--enable-features=CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies,WebMCP",
]


class NoBrowser(HarnessError):
    pass


class Launcher:
    def __init__(self, playwright: Playwright, settings: Settings) -> None:
        self.playwright = playwright
        self._settings = settings
        self._running: tuple[Browser, RequestInterceptor] | None = None
        self._starting = asyncio.Lock()

    async def browser(self) -> tuple[Browser, RequestInterceptor]:
        """Started again if it has crashed, and so is Playwright, since its driver may be what died."""
        async with self._starting:
            if self._running and not await self._running[1].is_alive():
                await self.close()
                self.playwright = await async_playwright().start()
            if not self._running:
                browser = await self._launch()
                self._running = browser, await RequestInterceptor.before(browser)
            return self._running

    async def close(self) -> None:
        running, self._running = self._running, None
        try:
            # With a dead driver, closing would never end.
            if running and await running[1].is_alive():
                with suppress(Error):
                    await running[0].close()
        finally:
            await self.playwright.stop()

    async def _launch(self) -> Browser:
        problems = []
        for path in self._candidates():
            try:
                return await self.playwright.chromium.launch(
                    executable_path=path, headless=not self._settings.headed, args=_ARGUMENTS, handle_sigint=False
                )
            except Error as error:
                if path or "Executable doesn't exist" not in error.message:
                    problems.append(f"{path or 'Playwright’s Chromium'} did not start: {error.message.splitlines()[0]}")
        advice = 'Run `agentqa install-browser`, or set "browser" to the path of Chromium, Chrome or Edge.'
        raise NoBrowser(f"{' '.join(problems) or 'No browser was found.'} {advice}")

    def _candidates(self) -> Iterator[str | None]:
        """None stands for Playwright's own."""
        if self._settings.browser:
            yield shutil.which(self._settings.browser) or str(Path(self._settings.browser).expanduser())
            return
        if _is_downloaded(Path(self.playwright.chromium.executable_path)):
            yield None
        names = (*(() if self._settings.headed else _SHELLS), *_BROWSERS, *map(os.path.expandvars, _INSTALLED_AT))
        yield from filter(None, map(shutil.which, names))


def _is_downloaded(chromium: Path) -> bool:
    """It or its headless shell. Trying to launch what is not there would leave two temporary folders behind."""
    builds = (each for each in chromium.parents if each.name.startswith("chromium-"))
    shells = (each.with_name(each.name.replace("chromium", "chromium_headless_shell")) for each in builds)
    return any(each.exists() for each in (chromium, *shells))


@asynccontextmanager
async def launching(settings: Settings) -> AsyncIterator[Launcher]:
    launcher = Launcher(await async_playwright().start(), settings)
    try:
        yield launcher
    finally:
        await launcher.close()
