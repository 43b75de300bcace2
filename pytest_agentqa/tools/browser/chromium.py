"""All that works only in Chromium: its executables and switches, its error codes and its DevTools protocol."""

import asyncio
import base64
import os
import re
import shutil
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Page, Playwright

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, HeldBack
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.settings import Settings

ABORTED = re.compile("ERR_ABORTED")
CONNECTION_REFUSED = re.compile("ERR_CONNECTION_REFUSED")
UNREACHABLE = re.compile("ERR_(CONNECTION|NAME_NOT|ADDRESS|CERT|SSL|TIMED_OUT|UNSAFE_PORT)|Timeout")
NO_PAGE = re.compile("Download is starting|ERR_(ABORTED|HTTP_RESPONSE_CODE|INVALID_AUTH|INVALID_RESPONSE)")
"""A download, an error with no body, or a redirect that was stopped: the browser doesn't say with what status."""
OTHER_BROWSERS = re.compile("firefox|webkit|safari|librewolf|waterfox|epiphany|minibrowser|pw_run", re.IGNORECASE)
"""By their file names. They would start, and never answer."""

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
_HELD_TYPES = ("Document", "XHR", "Fetch", "Ping")
_PATIENCE_SECONDS = 0.1


def executables(playwright: Playwright, settings: Settings) -> Iterator[str | None]:
    """In the order in which to try them. None means Playwright's own."""
    if settings.browser:
        yield shutil.which(settings.browser) or str(Path(settings.browser).expanduser())
        return
    if _is_downloaded(Path(playwright.chromium.executable_path)):
        yield None
    names = (*(() if settings.headed else _SHELLS), *_BROWSERS, *map(os.path.expandvars, _INSTALLED_AT))
    yield from filter(None, map(shutil.which, names))


def _is_downloaded(chromium: Path) -> bool:
    """It or its headless shell. Trying to launch what is not there would leave two temporary folders behind."""
    builds = (folder for folder in chromium.parents if folder.name.startswith("chromium-"))
    shells = (build.with_name(build.name.replace("chromium", "chromium_headless_shell")) for build in builds)
    return any(path.exists() for path in (chromium, *shells))


async def launch(playwright: Playwright, path: str | None, *, headed: bool) -> Browser:
    return await playwright.chromium.launch(
        executable_path=path, headless=not headed, args=_ARGUMENTS, handle_sigint=False
    )


async def close_tab(page: Page) -> None:
    """Chromium drops a request to close that meets a navigation (crbug.com/536385539), and Playwright asks once."""
    closing, patience = asyncio.ensure_future(page.close()), _PATIENCE_SECONDS
    try:
        while not (await asyncio.wait([closing], timeout=patience))[0]:
            patience += _PATIENCE_SECONDS  # Each request starts again the half second that a stuck page is given.
            with suppress(Error):  # It has closed after all.
                cdp = await page.context.new_cdp_session(page)
                tab = (await cdp.send("Target.getTargetInfo"))["targetInfo"]
                await cdp.send("Target.closeTarget", {"targetId": tab["targetId"]})
        closing.result()
    finally:
        closing.cancel()


async def clear_cache(page: Page) -> None:
    await _send_once(page, "Network.clearBrowserCache")


async def context_id(page: Page) -> str:
    return str((await _send_once(page, "Target.getTargetInfo"))["targetInfo"]["browserContextId"])


async def _send_once(page: Page, command: str) -> Json:
    cdp = await page.context.new_cdp_session(page)
    answer = await cdp.send(command)
    await cdp.detach()
    return answer


class HeldRequest(NamedTuple):
    method: str
    url: str
    body: str
    kind: str
    """One of document, xhr, fetch and ping."""
    frame_id: str


class DevTools:
    """A connection to the browser as a whole, which hears from every context."""

    def __init__(self, cdp: CDPSession) -> None:
        self.cdp = cdp

    @classmethod
    async def connect(cls, browser: Browser) -> Self:
        return cls(await browser.new_browser_cdp_session())

    async def is_alive(self) -> bool:
        """Playwright goes on calling a browser connected after its own driver has died."""
        try:
            await self.cdp.send("Browser.getVersion")
        except Error:
            return False
        return True

    async def owner_of(self, frame_id: str) -> tuple[str | None, bool]:
        """The id of its context, and whether it is a tab. The id is None for a same-site frame."""
        with suppress(Error):
            if frame_id:
                target = (await self.cdp.send("Target.getTargetInfo", {"targetId": frame_id}))["targetInfo"]
                return target.get("browserContextId", ""), target.get("type") == "page"
        return None, False

    async def watch_shared_workers(self, tell: Callable[[str], None]) -> None:
        """`tell` is given the URL of each one's script. Only the browser itself reports one."""
        self.cdp.on("Target.targetCreated", lambda event: tell(event["targetInfo"]["url"]))
        await self.cdp.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]})

    async def hold_requests(self, objection_to: Callable[[HeldRequest], Awaitable[Blocked | None]]) -> None:
        async def decide(event: Json) -> None:
            sent, held = event["request"], {"requestId": event["requestId"]}
            kind, frame_id = event["resourceType"].lower(), event.get("frameId", "")
            with suppress(Error):  # The page may have gone meanwhile.
                request = HeldRequest(sent["method"], sent["url"], sent.get("postData", ""), kind, frame_id)
                blocked = await objection_to(request)
                if isinstance(blocked, HeldBack):
                    await self.cdp.send("Fetch.fulfillRequest", held | _pretended_success(event))
                elif blocked:
                    # An aborted navigation leaves the page as it was; any other reason shows an error page.
                    await self.cdp.send("Fetch.failRequest", held | {"errorReason": "Aborted"})
                else:
                    await self.cdp.send("Fetch.continueRequest", held)

        self.cdp.on("Fetch.requestPaused", decide)
        await self.cdp.send("Fetch.enable", {"patterns": [{"resourceType": kind} for kind in _HELD_TYPES]})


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


class ExtraHeaders:
    """Adds headers to one context's requests, and only to those for the app.

    Playwright's own ways send them to third parties too, or on through a redirect. This sits on the browser itself,
    since a popup's first request leaves before its page is known.
    """

    def __init__(self, context: BrowserContext, context_id: str) -> None:
        self._context = context
        self._context_id = context_id
        self._headers: Mapping[str, str] = {}
        self._listening = False
        self._own_frames: dict[str, bool] = {}

    async def send(self, headers: Mapping[str, str], app_url: str) -> None:
        """From now on, in place of any others."""
        self._headers = headers
        if headers and self._context.browser and not self._listening:
            self._listening = True
            devtools = await DevTools.connect(self._context.browser)
            devtools.cdp.on("Fetch.requestPaused", partial(self._add, devtools))
            self._context.on("close", partial(_detach, devtools.cdp))
            await devtools.cdp.send("Fetch.enable", {"patterns": [{"urlPattern": f"{origin_of(app_url)}/*"}]})

    async def _add(self, devtools: DevTools, event: Json) -> None:
        frame, answer = event.get("frameId", ""), {"requestId": event["requestId"]}
        if frame not in self._own_frames:
            self._own_frames[frame] = await self._owns(devtools, frame)
        if self._own_frames[frame]:
            headers = (*event["request"]["headers"].items(), *self._headers.items())
            both = {name.lower(): value for name, value in headers}
            answer["headers"] = [{"name": name, "value": value} for name, value in both.items()]
        with suppress(Error):  # The page may have gone meanwhile.
            await devtools.cdp.send("Fetch.continueRequest", answer)

    async def _owns(self, devtools: DevTools, frame: str) -> bool:
        owner, _ = await devtools.owner_of(frame)
        if owner is not None:
            return owner == self._context_id
        # Only its page knows of a same-site frame.
        for page in self._context.pages:
            with suppress(Error):
                if _holds((await _send_once(page, "Page.getFrameTree"))["frameTree"], frame):
                    return True
        return False


def _holds(tree: Json, frame: str) -> bool:
    return tree["frame"]["id"] == frame or any(_holds(child, frame) for child in tree.get("childFrames", ()))


async def _detach(cdp: CDPSession, closed: BrowserContext) -> None:
    with suppress(Error):
        await cdp.detach()
