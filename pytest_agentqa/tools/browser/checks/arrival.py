"""Runs a check only on a page that has arrived: not on a preview, half of an answer, or a list that never loaded."""

import re
import time

from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.checking import Checker
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.checks.relevance import Relevance, is_subscription
from pytest_agentqa.tools.browser.checks.streams import Streams
from pytest_agentqa.tools.browser.network.fetches import Fetch
from pytest_agentqa.tools.browser.page.tree import Snapshot
from pytest_agentqa.tools.browser.session import Session

_LIMIT_IN_WAITS = 6
_ADVICE = 'If the check does not depend on that request, add its path to "ignore_errors".'


class Arrival:
    def __init__(self, bench: TrialContext, session: Session, locator: Locator, checker: Checker) -> None:
        self._bench = bench
        self._session = session
        self._locator = locator
        self._checker = checker
        self._fetches = session.traffic.fetches
        self._streams = Streams(session, self._is_ignored)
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

    def _unanswered(self) -> list[Fetch]:
        return [
            fetch
            for fetch in self._fetches.under_way(self._session.page)
            if not (fetch.answered or is_subscription(fetch) or self._is_ignored(fetch.name))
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
            if not fetch.problem or self._is_ignored(fetch.problem):
                continue
            if relevance.lacks(fetch, in_this_turn=fetch.turn is self._fetches.turn):
                observed = f"The page did not get its data ({fetch.problem}), so what it lacks proves nothing."
                return seen.but(observed=f"{observed} {_ADVICE}", check=Check(held=False))
        return seen

    def _is_ignored(self, words: str) -> bool:
        return any(part in words for part in self._bench.settings.ignore_errors)


def _still_loading(fetch: Fetch, limit: float) -> Observation:
    observed = f'The page was still loading after {limit:g} s ({_LIMIT_IN_WAITS} × "wait"): {fetch.name} had not ended.'
    return Observation(observed=f"{observed} {_ADVICE}", check=Check(held=False))


_WORDS = ("loading", "running", "saving", "processing", "please wait")
_SIGN = re.compile(rf"({'|'.join(_WORDS)})\b[\w ]{{0,20}}(\.\.\.|…)|loading", re.IGNORECASE)
_NEARLY_BLANK = 25
_SHELL = frozenset({"", "link", "banner", "main", "navigation", "contentinfo", "region", "status", "log"})
"""What an app draws before it has its content."""


def signs_of_work(snapshot: Snapshot) -> set[object]:
    if "signs" not in snapshot.cache:
        bars = (each for each in snapshot.nodes if each.role == "progressbar" and not each.attributes.get("value"))
        named = (each for each in snapshot.having("name") if _SIGN.fullmatch(each.name))
        # Most pages have no such word, and then no node need be asked for its text.
        worded = snapshot.nodes if any(map(snapshot.says, _WORDS)) else ()
        saying = (each for each in worded if len(each.children) == 1 and _SIGN.fullmatch(each.text))
        snapshot.cache["signs"] = {each.key for each in (*snapshot.having("busy"), *bars, *named, *saying)}
    empty = len(snapshot.root.text) < _NEARLY_BLANK and all(each.role in _SHELL for each in snapshot.nodes)
    signs: set[object] = snapshot.cache["signs"]
    return signs | ({snapshot.root.document} if empty and snapshot.scripted else set())


def is_about_work(expected: Expectation) -> bool:
    """A check for a spinner or the like is about a page that has not arrived yet."""
    words = [expected.text, *(part.name for part in expected.target)]
    spinner = any(part.kind == "progressbar" for part in expected.target)
    return spinner or any(word.lower().startswith(_WORDS) for word in words if word)
