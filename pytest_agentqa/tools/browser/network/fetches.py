"""What each tab has asked for and not yet got: requests that are under way, and data that never came."""

import time
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.async_api import Page, Request, Response, WebSocket

from pytest_agentqa.tools.browser.network.requests import first_hop, is_for_a_page, route_of, tab_of

PAUSE_SECONDS = 1.5
"""A silence of this length ends an answer that has no other end."""
_POLLING_ROUNDS = 3
_POLLING_ROUNDS_WITH_A_CURSOR = 10


@dataclass(eq=False)
class Turn:
    """From the start of one step that acts or loads until the start of the next."""

    is_action: bool
    began: float = field(default_factory=time.monotonic)
    settled: bool = False
    new_document: bool = False
    new_route: bool = False
    wrote: bool = False
    asked: Counter[str] = field(default_factory=Counter)
    """How often each address, and each path, was asked for."""
    got: set[str] = field(default_factory=set)
    polled: set[str] = field(default_factory=set)
    """Paths whose request was held open since an earlier turn, and ended in this one."""


@dataclass(eq=False)
class Fetch:
    """One request to the app, with the step that it began in and how it ended."""

    request: Request
    """Its first hop."""
    tab: Page
    turn: Turn
    is_write: bool
    by_step: bool
    """It began before its step had settled."""
    with_document: bool
    """It began as a new document loaded."""
    polls: bool
    began: float = field(default_factory=time.monotonic)
    answered: bool = False
    comes_whole: bool = False
    """Its answer has a known length or is one JSON value, so it is no subscription."""
    problem: str = ""
    habitual: bool = False
    """The same request had already gone wrong on this page."""

    @property
    def path(self) -> str:
        return urlsplit(self.request.url).path

    @property
    def name(self) -> str:
        return f"{self.request.method} {self.path}"

    @property
    def by_action(self) -> bool:
        """An action asked for it, on a page that was already there."""
        return self.turn.is_action and self.by_step and not (self.with_document or self.polls)


class Fetches:
    def __init__(self) -> None:
        self.turn = Turn(is_action=False)
        self._open: dict[Request, Fetch] = {}
        self._ended: dict[tuple[Page, str, str], Fetch] = {}
        """The latest of each request, on the pages now shown."""
        self._routes: dict[Page, str] = {}

    def under_way(self, tab: Page) -> list[Fetch]:
        return [fetch for fetch in self._open.values() if fetch.tab is tab and not fetch.request.frame.is_detached()]

    def ended(self, tab: Page) -> list[Fetch]:
        return [fetch for fetch in self._ended.values() if fetch.tab is tab]

    def requests_for(self, url: str) -> list[Request]:
        return [request for request in self._open if request.url == url]

    def is_open(self, fetch: Fetch) -> bool:
        return fetch.request in self._open

    def begin(self, request: Request, *, is_write: bool) -> None:
        turn, tab, path = self.turn, tab_of(request), urlsplit(request.url).path
        turn.wrote |= is_write
        if not tab or request.redirected_from:
            return
        turn.asked.update([request.url, path])
        repeats = turn.asked[request.url] >= _POLLING_ROUNDS or turn.asked[path] >= _POLLING_ROUNDS_WITH_A_CURSOR
        self._open[request] = Fetch(
            request,
            tab,
            turn,
            is_write=is_write,
            by_step=not turn.settled,
            with_document=turn.new_document,
            polls=request.resource_type in ("xhr", "fetch") and (repeats or path in turn.polled),
        )

    def answer(self, response: Response, problem: str) -> None:
        if fetch := self._open.get(first_hop(response.request)):
            is_json = response.headers.get("content-type", "").startswith("application/json")
            fetch.answered = True
            fetch.comes_whole = is_json or "content-length" in response.headers
            self._note(fetch, problem)

    def end(self, request: Request, problem: str = "") -> None:
        if fetch := self._open.pop(first_hop(request), None):
            if problem:
                self._note(fetch, problem)
            if fetch.turn is not self.turn and fetch.answered:
                self.turn.polled.add(fetch.path)

    def on_new_document(self, tab: Page, shown: Request | None) -> list[Request]:
        """Returns the requests that went with the old one."""
        self.turn.new_document = True
        self.turn.polled.clear()
        self._ended = {key: fetch for key, fetch in self._ended.items() if fetch.tab is not tab}
        own = first_hop(shown) if shown else None
        gone = [request for request, fetch in self._open.items() if fetch.tab is tab and request is not own]
        gone = [request for request in gone if self._open[request].answered or not is_for_a_page(request)]
        for request in gone:
            del self._open[request]
        return gone

    def on_address(self, tab: Page, url: str) -> None:
        """What an earlier route of a single-page app lacked is not lacking from this one."""
        if self._routes.get(tab) != route_of(url):
            self._routes[tab] = route_of(url)
            self.turn.new_route = True
            self._ended = {
                key: fetch for key, fetch in self._ended.items() if fetch.tab is not tab or fetch.turn is self.turn
            }

    def _note(self, fetch: Fetch, problem: str) -> None:
        """It replaces the same request, and an earlier turn's for that path, such as the search before this one."""
        if fetch.request.resource_type == "script":
            return
        fetch.problem = problem
        if not problem:
            fetch.turn.got.add(fetch.path)
        for key, earlier in list(self._ended.items()):
            same_path = earlier.tab is fetch.tab and earlier.name == fetch.name
            if same_path and (earlier.turn is not fetch.turn or fetch.polls) and earlier.began < fetch.began:
                fetch.habitual |= bool(earlier.problem) and (earlier.habitual or not earlier.by_action)
                del self._ended[key]
        sent = f"{fetch.request.method} {hash(fetch.request.post_data_buffer)}"
        self._ended[fetch.tab, fetch.request.url, sent] = fetch


class Socket:
    """When one WebSocket last sent and received."""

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
