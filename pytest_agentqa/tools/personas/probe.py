"""Looks at the app as one persona, outside any trial's own browser, and can't change anything."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import APIRequestContext, Error, Page

from pytest_agentqa.core.action_words import LOGOUT_WORDS
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.guards import Guards, origin_of
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser import chromium
from pytest_agentqa.tools.browser.checks.accessibility import Violation, audit
from pytest_agentqa.tools.browser.launcher import launcher_for, open_context
from pytest_agentqa.tools.browser.network.interceptor import GuardedContext
from pytest_agentqa.tools.browser.network.requests import cause_of
from pytest_agentqa.tools.browser.session import SETTLE_SECONDS
from pytest_agentqa.tools.connection import connection_options, headers_of_context
from pytest_agentqa.tools.personas.login import Login
from pytest_agentqa.tools.personas.words import LOGIN_WORDS, SAYS_DENIED, SAYS_MISSING

_SURVEY = Path(__file__).with_name("survey.js")
_MOST_HOPS = 10
_BLANKING_SECONDS = 2
_AS_A_PAGE = {"Accept": "text/html, */*;q=0.8"}


@dataclass(frozen=True)
class PageResult:
    """What one address gave one persona."""

    asked: str
    url: str
    """Where it ended, or would have gone on to."""
    status: int = 0
    text: str = ""
    links: tuple[tuple[str, str], ...] = ()
    """Each visible link's address and words."""
    controls: frozenset[str] = frozenset()
    wants_password: bool = False
    heading: str = ""
    empty: bool = False
    held_back: bool = False
    """The page tried to send a write."""
    faults: tuple[str, ...] = ()
    failure: str = ""
    """Why there was no answer."""
    timed_out: bool = False
    violations: tuple[Violation, ...] = ()

    @property
    def moved(self) -> bool:
        return _place(self.asked) != _place(self.url)

    @property
    def absence(self) -> str:
        """How the app said that there is no such page, if it did."""
        if self.status in (404, 410):
            return f"HTTP {self.status}"
        said = SAYS_MISSING.search(self.heading)
        return f'it says "{said[0]}"' if said else ""

    @property
    def refusal(self) -> str:
        """How the app kept this visitor out, if it did."""
        if self.status in (401, 403):
            return f"HTTP {self.status}"
        if said := SAYS_DENIED.search(self.heading):
            return f'it says "{said[0]}"'
        asked, ended = (_place(url).removeprefix(origin_of(self.asked)) for url in (self.asked, self.url))
        about_login = LOGIN_WORDS.search(asked)
        if not self.moved:
            asks = self.wants_password and LOGIN_WORDS.search(self.heading) and not about_login
            return "asked to log in" if asks else ""
        deeper = about_login and ended.startswith(asked)
        return "redirected to login" if not deeper and (self.wants_password or LOGIN_WORDS.search(ended)) else ""


def _place(url: str) -> str:
    parts = urlsplit(url)
    route = parts.fragment.partition("?")[0] if parts.fragment.startswith(("/", "!/")) else ""
    return f"{origin_of(url)}{parts.path.rstrip('/')}{route}"


async def _audited(result: PageResult, tab: Page) -> PageResult:
    try:
        # The browser's own page around JSON or an image is not the app's.
        if "html" not in await tab.evaluate("document.contentType"):
            return result
        return replace(result, violations=tuple((await audit(tab.main_frame)).violations))
    except ToolError as error:
        return replace(result, failure=str(error))


class _NoLogoutGuards(Guards):
    def check_origin(self, url: str) -> None:
        super().check_origin(url)
        if LOGOUT_WORDS.search(urlsplit(url).path):
            raise Blocked("It would log out.")


class PageProbe:
    def __init__(self, bench: TrialContext, login: Login, requests: APIRequestContext, headers: dict[str, str]) -> None:
        self._headers = headers | login.headers
        self.guards: Guards = _NoLogoutGuards(replace(bench.settings, allow_writes=False), bench.guards.app_url)
        self.requests = requests
        self._bench = bench
        self._login = login
        self._seconds = bench.settings.step_timeout
        self._idle_tabs: list[Page] = []
        self._opening = asyncio.Lock()
        self._guarded: GuardedContext | None = None

    def headers_for(self, url: str) -> dict[str, str]:
        return self._headers if origin_of(url) == origin_of(self.guards.app_url) else {}

    async def fetch(self, url: str) -> PageResult:
        """With no browser. A redirect that the guards forbid is not followed."""
        result = PageResult(url, url)
        for _ in range(_MOST_HOPS):
            try:
                self.guards.check_origin(result.url)
                answer = await self.requests.get(
                    result.url,
                    headers=_AS_A_PAGE | self.headers_for(result.url),
                    max_redirects=0,
                    timeout=self._seconds * 1000,
                )
            except Blocked:
                return result
            except Error as error:
                return replace(result, failure=cause_of(error))
            text = (await answer.body()).decode(errors="replace")
            await answer.dispose()
            if not (300 <= answer.status < 400 and "location" in answer.headers):
                return replace(result, status=answer.status, text=text)
            result = replace(result, status=answer.status, url=urljoin(result.url, answer.headers["location"]))
        return replace(result, failure="too many redirects")

    async def see(self, url: str, *, audits: bool = False) -> PageResult:
        """In the browser, once the page has settled. Calls that overlap each get a tab."""
        tab = self._idle_tabs.pop() if self._idle_tabs else await self._new_tab()
        try:
            async with asyncio.timeout(self._seconds):
                result = await self._load(url, tab)
                if audits and not result.failure:
                    result = await _audited(result, tab)
        except (Error, TimeoutError) as error:
            await chromium.close_tab(tab)  # It may be stuck, or still on its way to an error page.
            if not isinstance(error, Error):
                return PageResult(url, url, failure=f"it did not settle in {self._seconds:g} s", timed_out=True)
            if chromium.NO_PAGE.search(error.message):
                return await self.fetch(url)
            return PageResult(url, url, failure=cause_of(error))
        await self._put_aside(tab)
        return result

    async def _put_aside(self, tab: Page) -> None:
        """A page left open goes on polling, and takes the connections and workers that the next pages need."""
        try:
            await tab.goto("about:blank", timeout=_BLANKING_SECONDS * 1000)
        except Error:
            await chromium.close_tab(tab)
        else:
            self._idle_tabs.append(tab)

    async def _load(self, url: str, tab: Page) -> PageResult:
        await tab.goto(url, wait_until="commit", timeout=0)
        for attempt in range(_MOST_HOPS):
            with suppress(Error):  # The page went elsewhere while it was read.
                found = await tab.evaluate("ms => window[Symbol.for('agentqa.survey')](ms)", SETTLE_SECONDS * 1000)
                return self._result(url, **found)
            await asyncio.sleep(attempt / 10)  # Until Playwright hears of the next page, each try fails at once.
        return PageResult(url, tab.url, failure="the page could not be read")

    async def _new_tab(self) -> Page:
        tab = await self._new_page()
        tab.on("popup", chromium.close_tab)
        return tab

    async def _new_page(self) -> Page:
        async with self._opening:
            if self._guarded:
                return await self._guarded.new_page()
            # Nothing listens for blocked requests: a page's own writes are not what is looked at.
            options = {"storage_state": self._login.state, "accept_downloads": False}
            survey = _SURVEY.read_text(encoding="utf-8")
            self._guarded = await open_context(self._bench, self.guards, script=survey, **options)
            await self._guarded.guard_sockets()
            page = await self._guarded.new_page()
            await self._guarded.send_headers(self._login.headers, self.guards.app_url)
            return page

    def _result(
        self, asked: str, *, links: str, controls: str, faults: list[str], failed: list[str], **facts: Any
    ) -> PageResult:
        faults += [fault for fault in failed if self.guards.belongs_to_app(fault.partition(" from ")[2])]
        pairs = (line.partition(" ") for line in links.splitlines())
        return PageResult(
            asked,
            links=tuple((href, words) for href, _, words in pairs),
            controls=frozenset(controls.splitlines()),
            faults=tuple(fault for fault in dict.fromkeys(faults) if not self._bench.settings.is_noise(fault)),
            **facts,
        )

    async def close(self) -> None:
        with suppress(Error):
            await self.requests.dispose()
        if self._guarded:
            await self._guarded.close()


@asynccontextmanager
async def visiting(bench: TrialContext, login: Login) -> AsyncIterator[PageProbe]:
    await bench.app_url()
    playwright = (await launcher_for(bench)).playwright
    options = await connection_options(bench)
    headers = headers_of_context(bench) | options.pop("extra_http_headers", {})
    probe = PageProbe(bench, login, await playwright.request.new_context(storage_state=login.state, **options), headers)
    try:
        yield probe
    finally:
        await probe.close()
