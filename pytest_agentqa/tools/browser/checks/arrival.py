"""Runs a check only on a page that has arrived: not on a preview, half of an answer, or a list that never loaded."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.checking import Checker
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.checks.relevance import Relevance, is_subscription
from pytest_agentqa.tools.browser.network.fetches import PAUSE_SECONDS, Fetch, Socket
from pytest_agentqa.tools.browser.network.requests import is_for_a_page, last_hop
from pytest_agentqa.tools.browser.page.tree import Snapshot
from pytest_agentqa.tools.browser.session import Session

_LIMIT_IN_WAITS = 6
_ADVICE = 'If the check does not depend on that request, add its path to "ignore_errors".'
_LOOK_SECONDS = 0.1
_IS_UNREAD = 'url => window[Symbol.for("agentqa.isUnread")]?.(url)'
_WORDS = ("loading", "running", "saving", "processing", "please wait")
_SIGN = re.compile(rf"({'|'.join(_WORDS)})\b[\w ]{{0,20}}(\.\.\.|…)|loading", re.IGNORECASE)
_NEARLY_BLANK = 25
_SHELL = frozenset({"", "link", "banner", "main", "navigation", "contentinfo", "region", "status", "log"})
"""What an app draws before it has its content."""


class Arrival:
    """Waits for the requests that a check rests on, and fails it if they are late or went wrong."""

    def __init__(self, bench: TrialContext, session: Session, locator: Locator, checker: Checker) -> None:
        self._bench = bench
        self._session = session
        self._locator = locator
        self._checker = checker
        self._fetches = session.traffic.fetches
        self._streams = Streams(bench, session)
        self._outlasted: set[str] = set()
        """Requests, by name, that a check has waited for in vain. They may be long polls."""

    async def check(self, expected: Expectation) -> Observation:
        whole = expected.about_absence or expected.count is not None
        if not whole and is_about_work(expected):
            return await self._checker.check(expected)
        wait = self._bench.settings.wait
        limit, anchored = _LIMIT_IN_WAITS * wait, self._checker.anchored
        deadline = time.monotonic() + limit
        while True:
            if whole or any(fetch.by_step for fetch in self._unanswered()):
                await self._give_time(wait)
            if whole and (answer := await self._streams.wait(wait, deadline - time.monotonic())):
                return _still_loading(answer, limit)
            slow = [fetch for fetch in self._unanswered() if whole or fetch.by_step or fetch.name in self._outlasted]
            seen = await self._checker.check(expected)
            if not (slow or whole):
                return seen
            relevance = self._relevance(expected, seen)
            awaited = [fetch for fetch in slow if relevance.awaits(fetch, about_absence=whole)]
            if not awaited:
                break
            self._checker.anchored = anchored  # What it saw was not the page.
            if late := await self._await_answers(awaited, deadline):
                return _still_loading(late, limit)
        if expected.about_absence or (whole and not relevance.changed):
            return self._unless_data_failed(seen, relevance)
        return seen

    async def wait(self, *, whole: bool) -> None:
        """For a step that only reads. `whole`: it reads all of a list, so that must have ended."""
        wait = self._bench.settings.wait
        if whole or any(fetch.by_step for fetch in self._unanswered()):
            await self._give_time(wait)
        if whole and (answer := await self._streams.wait(wait, _LIMIT_IN_WAITS * wait)):
            raise ToolError(_still_loading(answer, _LIMIT_IN_WAITS * wait).observed)

    def _unanswered(self) -> list[Fetch]:
        return [
            fetch
            for fetch in self._fetches.under_way(self._session.page)
            if not (fetch.answered or is_subscription(fetch) or self._bench.settings.is_noise(fetch.name))
        ]

    async def _give_time(self, seconds: float) -> None:
        """One answer may lead to the next request, so the page settles after each."""
        deadline = time.monotonic() + seconds
        while fresh := [fetch for fetch in self._unanswered() if fetch.name not in self._outlasted]:
            if await self._await_answers(fresh, deadline):
                self._outlasted.update(fetch.name for fetch in fresh if fetch in self._unanswered())
                return

    async def _await_answers(self, fetches: list[Fetch], deadline: float) -> Fetch | None:
        """Returns one that is still unanswered."""

        def late() -> Fetch | None:
            return next((fetch for fetch in fetches if self._fetches.is_open(fetch) and not fetch.answered), None)

        await self._session.traffic.until(lambda: not late(), deadline - time.monotonic())
        if not late():
            self._fetches.turn.settled = False  # What these answers lead to is still the step's doing.
            await self._session.look(settle=True)
            self._fetches.turn.settled = True
        return late()

    def _relevance(self, expected: Expectation, seen: Observation) -> Relevance:
        snapshot = self._session.snapshot
        counts_the_target = expected.count is not None or (expected.wants_none and not expected.text)
        scope = expected.target[:-1] if counts_the_target else expected.target
        scopes = self._locator.finder(snapshot).find(scope) if scope else []
        changed = bool(seen.check and seen.check.held and not seen.check.held_before)
        ended = self._fetches.ended(self._session.page)
        return Relevance(snapshot, scopes or [snapshot.root], ended, changed, counted=bool(expected.count))

    def _unless_data_failed(self, seen: Observation, relevance: Relevance) -> Observation:
        if not (seen.check and seen.check.held):
            return seen
        for fetch in relevance.ended:
            if not fetch.problem or self._bench.settings.is_noise(fetch.problem):
                continue
            if relevance.lacks(fetch, in_this_turn=fetch.turn is self._fetches.turn):
                observed = f"The page did not get its data ({fetch.problem}), so what it lacks proves nothing."
                return seen.but(observed=f"{observed} {_ADVICE}", check=Check(held=False))
        return seen


def _still_loading(fetch: Fetch, limit: float) -> Observation:
    observed = f'The page was still loading after {limit:g} s ({_LIMIT_IN_WAITS} × "wait"): {fetch.name} had not ended.'
    return Observation(observed=f"{observed} {_ADVICE}", check=Check(held=False))


def signs_of_work(snapshot: Snapshot) -> set[object]:
    if "signs" not in snapshot.cache:
        bars = (node for node in snapshot.nodes if node.role == "progressbar" and not node.attributes.get("value"))
        named = (node for node in snapshot.having("name") if _SIGN.fullmatch(node.name))
        # Most pages have no such word, and then no node need be asked for its text.
        worded = snapshot.nodes if any(map(snapshot.says, _WORDS)) else ()
        saying = (node for node in worded if len(node.children) == 1 and _SIGN.fullmatch(node.text))
        snapshot.cache["signs"] = {node.key for node in (*snapshot.having("busy"), *bars, *named, *saying)}
    empty = len(snapshot.root.text) < _NEARLY_BLANK and all(node.role in _SHELL for node in snapshot.nodes)
    signs: set[object] = snapshot.cache["signs"]
    return signs | ({snapshot.root.document} if empty and snapshot.scripted else set())


def is_about_work(expected: Expectation) -> bool:
    """A check for a spinner or the like is about a page that has not arrived yet."""
    words = [expected.text, *(part.name for part in expected.target)]
    spinner = any(part.kind == "progressbar" for part in expected.target)
    return spinner or any(word.lower().startswith(_WORDS) for word in words if word)


@dataclass
class _Wait:
    began: float
    grew_at: float = 0
    """When the page's text last became longer than it had been."""


class Streams:
    """Waits for answers that come in pieces. A subscription never ends: it is awaited only while the page grows."""

    def __init__(self, bench: TrialContext, session: Session) -> None:
        self._bench = bench
        self._session = session
        self._endless: set[object] = set()
        """Streams and sockets that have outlasted a wait."""

    async def wait(self, patience: float, limit: float) -> Fetch | None:
        """Returns an answer that had not ended within the limit. `patience`: how long a stream may show nothing new."""
        session, wait = self._session, _Wait(time.monotonic())
        turn = session.traffic.fetches.turn
        deadline = wait.began + (limit if turn.is_action else patience)
        longest = len(session.snapshot.root.text)
        while True:
            streams = [fetch for fetch in await self._being_read() if fetch not in self._endless]
            answer = next(filter(self._must_end, streams), None)
            active: list[object] = [fetch for fetch in streams if self._may_go_on(fetch, wait, patience)]
            active += [socket for socket in self._sockets() if self._may_say_more(socket, wait, patience)]
            if not (answer or active):
                return None
            if time.monotonic() > (wait.began + limit if answer else deadline):
                self._endless.update(source for source in active if source is not answer)
                return answer
            length = len((await session.look(wait=_LOOK_SECONDS)).root.text)
            if length > longest:
                longest, wait.grew_at = length, time.monotonic()

    async def _being_read(self) -> list[Fetch]:
        """The browser never reports the end of a body that the page does not read to its end."""
        found = []
        for fetch in self._session.traffic.fetches.under_way(self._session.page):
            with suppress(Error):  # Its frame has gone.
                if fetch.answered and not await fetch.request.frame.evaluate(_IS_UNREAD, last_hop(fetch.request).url):
                    found.append(fetch)
        return found

    def _sockets(self) -> list[Socket]:
        sockets = self._session.traffic.sockets.get(self._session.page, ())
        return [socket for socket in sockets if not socket.is_closed() and socket not in self._endless]

    def _must_end(self, fetch: Fetch) -> bool:
        if is_subscription(fetch) or self._bench.settings.is_noise(fetch.name):
            return False
        whole = fetch.request.resource_type == "script" or is_for_a_page(fetch.request) or fetch.comes_whole
        return whole or (fetch.is_write and fetch.by_action)

    def _may_go_on(self, fetch: Fetch, wait: _Wait, patience: float) -> bool:
        turn = self._session.traffic.fetches.turn
        if fetch.turn is turn and not is_subscription(fetch):
            since, pause = fetch.began, patience if turn.is_action else PAUSE_SECONDS
        elif turn.is_action and turn.wrote:  # The answer to a write may come by a stream that was open already.
            since, pause = turn.began, PAUSE_SECONDS
        else:
            return False
        return time.monotonic() < max(since, wait.grew_at) + pause

    def _may_say_more(self, socket: Socket, wait: _Wait, patience: float) -> bool:
        turn, now = self._session.traffic.fetches.turn, time.monotonic()
        asked = socket.asked_at > turn.began
        if not (turn.is_action and (asked or turn.wrote)):
            return False
        if socket.heard_at < turn.began:
            return asked and socket.has_sent and now < socket.asked_at + patience
        # One that was talking before the action will go on talking, so there only the page can tell.
        heard_at = turn.began if socket.talking_since < turn.began else socket.heard_at
        return now < max(heard_at, wait.grew_at) + PAUSE_SECONDS
