"""One trial's browser, assembled: every action is done, waited for and observed in the same way."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from playwright.async_api import Error

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions import downloads, lazy_regions
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.actions.observer import Observer
from pytest_agentqa.tools.browser.checks import pictures
from pytest_agentqa.tools.browser.checks.arrival import Arrival, signs_of_work
from pytest_agentqa.tools.browser.checks.capturing import Capturer, Request
from pytest_agentqa.tools.browser.checks.checking import ACTED_ON, Checker
from pytest_agentqa.tools.browser.checks.events import EventChecker
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.checks.latecomers import Latecomers
from pytest_agentqa.tools.browser.checks.qualities import Qualities, QualityChecker
from pytest_agentqa.tools.browser.checks.relocating import check_by_facts
from pytest_agentqa.tools.browser.network.fetches import Turn
from pytest_agentqa.tools.browser.network.requests import cause_of
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import parse
from pytest_agentqa.tools.browser.page.tree import BLANK, Snapshot
from pytest_agentqa.tools.browser.page.views import Views
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

_POPUPS = ("menu", "listbox", "dialog", "tooltip")


def _popups(page: Snapshot) -> int:
    return sum(node.role in _POPUPS or node.attributes.get("expanded") is True for node in page.nodes)


def _only_opened_or_closed(before: Snapshot, after: Snapshot, aimed: Aimed | None) -> bool:
    opened = _popups(after) - _popups(before)
    by_close_button = aimed is not None and aimed.node.name.casefold() in ("close", "dismiss")
    return before.url == after.url and (opened > 0 or (opened < 0 and by_close_button))


class Driver:
    def __init__(self, bench: TrialContext, session: Session) -> None:
        self.session = session
        self.views = Views(bench.redact)
        self.locator = Locator(bench, session, self.views)
        self.observer = Observer(bench, session, self.views)
        self.checker = Checker(bench, session, self.locator, self.views)
        self.events = EventChecker(bench, session, self.locator, self.views)
        self._qualities = QualityChecker(bench, session, self.locator, self.views)
        self._capturer = Capturer(bench, session, self.locator, self.views)
        self._arrival = Arrival(bench, session, self.locator, self.checker)
        self._latecomers = Latecomers(session, self.locator)
        self._bench = bench
        self._tracing = False
        self._pictured = ""
        self._after_actions: list[bytes] = []
        """Pictures that are kept only if the trial does not pass."""

    @classmethod
    async def start(cls, bench: TrialContext, **context_options: Any) -> Self:
        driver = cls(bench, await Session.start(bench, **context_options))
        if pictures.wants_trace(bench):
            await driver.session.context.tracing.start(snapshots=True, screenshots=True)
            driver._tracing = True
        return driver

    async def act(
        self,
        do: Callable[[], Awaitable[object]],
        aimed: Aimed | None = None,
        *,
        only_looks: bool = False,
        asked: str = "",
        **durable: Any,
    ) -> Observation:
        """`only_looks`: a reload or the like, which is no action whose effect a check could show.

        `asked`: the URL that the step goes for, if it has one.
        """
        session = self.session
        await session.guarded.guard_sockets()
        before = session.snapshot
        if aimed is None and before is not BLANK:
            with suppress(ToolError):  # A page that can't be read can still be left.
                before = await session.look(begin=True, lazily=True)
        self.observer.begin_action(before)
        if not only_looks:
            self.events.begin_action()
        self._latecomers.note_leaving(before)
        self._bench.timeline.note_before(before.key, before)
        self._bench.timeline.note_stand_in(ACTED_ON, before)
        passwords = [node for node in before.having("type") if node.attributes["type"] == "password"]
        self._bench.guards.at_login_form = len(passwords) == 1 and "typed" in passwords[0].attributes
        tabs = len(session.tabs)
        session.traffic.happened.arrivals, session.traffic.happened.began_a_page = 0, False
        turn = session.traffic.fetches.turn = Turn(is_action=not only_looks)
        target = {"target": aimed.durable} if aimed and aimed.durable else {}
        own = Observation(durable=target | durable)
        try:
            said = await do()
            own = said.but(durable=own.durable | said.durable) if isinstance(said, Observation) else own
        except Error as error:
            own = Observation(status="refused", observed=cause_of(error))
        except ToolError as error:
            own = Observation(status=error.status, observed=str(error))
        if aimed and aimed.node.document != before.root.document:
            # What a frame does may change the page around it, so it settles first.
            with suppress(Error):
                await call(session.reader.frame_of(aimed.node), "quiet", 3000)
        if session.tabs:
            await self._settle(before)
        if own.status != "done" or not session.tabs:
            await session.ensure_alive()
        turn.settled = True
        if aimed and "source" not in durable:
            own = own.but(facts=aimed.facts, relocated=aimed.relocated)
        elif aimed and "among" in aimed.facts:  # What is dragged is never found again, but no twin is taken for it.
            own = own.but(facts={name: fact for name, fact in aimed.facts.items() if name not in ("on", "near")})
        self._latecomers.note_settled()
        seen = await self.observer.observe(own.but(only_looked=only_looks), asked=asked)
        if seen.artifacts or len(session.tabs) > tabs:
            seen = seen.but(durable=seen.durable | {"opens": "download" if seen.artifacts else "tab"})
        if _only_opened_or_closed(before, session.snapshot, aimed):
            self._bench.timeline.note_only_a_menu()
        self.checker.toasts.note(before, session.snapshot, acted=not only_looks)
        self.checker.redirected = self.checker.anchored = False
        self.checker.at_fault = ()
        self.events.end_step(before)
        await self._picture_if_watched()
        return await self._with_what_only_shows(seen, before, aimed)

    async def _with_what_only_shows(self, seen: Observation, before: Snapshot, aimed: Aimed | None) -> Observation:
        """A move of the focus, and else a change of style."""
        now = self.session.snapshot
        moved = now.focus not in (before.focus, aimed and aimed.node.key) and not seen.view
        observed = "\n".join(filter(None, [seen.observed, self.views.focus(now) if moved else ""]))
        if not (observed or seen.view):
            observed = await self._qualities.restyled() or "nothing changed"
        return seen.but(observed=observed)

    async def check(self, expected: Expectation) -> Observation:
        self.checker.at_fault = ()
        if not downloads.is_about_what_left_the_page(expected):
            await lazy_regions.load(self.session, self.locator, expected)
            if expected.about_absence:
                await self._latecomers.wait_until_due(expected, self._bench.settings.wait)
            return await check_by_facts(self._bench, self.session, self.locator, expected, self._arrival.check)
        finder = replace(self.locator.finder(await self.session.look()), passing=True)
        if unwanted := downloads.unwanted_download(expected, finder):
            said = f'"{unwanted.name}" was downloaded' if unwanted.name else self.views.describe([unwanted])
            return Observation(observed=said, check=Check(held=False))
        downloads.refuse_if_unread(expected, finder)
        return await self.checker.check(expected)

    async def check_qualities(self, qualities: Qualities, expected: Expectation | None) -> Observation:
        """With no `expected`, they are the whole page's."""
        if qualities.states and not (expected and (expected.target or expected.text)):
            raise ToolError("focused=, in_viewport= and style= need a target.")
        if expected and expected.about_absence:
            raise ToolError("Check an absence by itself.")
        await self._arrival.wait(whole=False)
        there = (
            await self.check(expected) if expected else self.checker.check_page(await self.session.look(settle=True))
        )
        if not (there.check and there.check.held):
            return there
        if expected and there.relocated:
            expected = replace(expected, target=parse(there.relocated))
        if expected and not expected.target:  # A container around its words would be another thing to look at.
            there = there.but(durable={})
        return await self._qualities.check(qualities, expected, there)

    async def capture(self, request: Request) -> Observation:
        await self._arrival.wait(whole=request.every)
        return await self._capturer.capture(request)

    async def _settle(self, before: Snapshot) -> None:
        """A spinner that was there before the action is part of the page, and is not waited for."""
        now = await self.session.look(settle=True)
        patience = Patience(self.session, self._bench.settings.wait)
        while signs_of_work(now) - signs_of_work(before) and not patience.is_over:
            now = await patience.look(settle=True)
        if self.session.traffic.happened.downloads and await self.session.close_empty_tabs():
            await self.session.look(settle=True)

    async def _picture_if_watched(self) -> None:
        """With a trace too, since a later step may type a password, and the trace is then dropped."""
        if pictures.is_watched(self._bench):
            with suppress(Error, ToolError):
                self._after_actions.append(await pictures.masked_jpeg(self._bench, self.session))

    async def illustrated(self, seen: Observation) -> Observation:
        """With a picture for the report, when a live trial has not shown this page yet, or its check failed."""
        at_fault = self.checker.at_fault
        if self._bench.live and self._bench.settings.trace != "off" and (at_fault or seen.state != self._pictured):
            self._pictured = seen.state
            with suppress(Error):
                picture = await pictures.marked_screenshot(self._bench, self.session, "page", at_fault)
                return seen.but(artifacts=(*seen.artifacts, picture))
        return seen

    async def conclude(self, passed: bool) -> None:
        if passed and pictures.is_watched(self._bench):
            return
        for number, picture in enumerate(self._after_actions, 1):
            self._bench.keep(f"after-action-{number}.jpg", picture)
        with suppress(Error):
            if not passed and self.session.snapshot.url != "about:blank":
                await pictures.marked_screenshot(self._bench, self.session, "failure", self.checker.at_fault)
            if self._tracing:
                await self.session.hide_cookies()
            if self._tracing and (self._bench.settings.trace == "on" or not self.session.private):
                await pictures.keep_trace(self._bench, self.session)
