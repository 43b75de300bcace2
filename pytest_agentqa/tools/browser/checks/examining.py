"""Puts a check to the page as a person would: what is there must show, and what is not must be nowhere in the whole."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from playwright.async_api import Error

from pytest_agentqa.core.text import plural
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.expectation import Expectation, Finding
from pytest_agentqa.tools.browser.checks.gaps import in_the_gaps
from pytest_agentqa.tools.browser.checks.sight import Sight
from pytest_agentqa.tools.browser.checks.sweeping import Swept, refuse_if_rows_are_missing, sweep
from pytest_agentqa.tools.browser.checks.toasts import Expiry
from pytest_agentqa.tools.browser.page.tree import (
    CELLS,
    ITEMS,
    MESSAGES,
    Node,
    Snapshot,
    with_options,
    without,
    without_clipped_lines,
)
from pytest_agentqa.tools.browser.session import Session

_NEVER_IN_A_LIST = MESSAGES | {"dialog", "download", "progressbar", "tooltip", "menu", "form", "navigation"}
_OF_A_GRID = CELLS | {"grid", "treegrid", "table", "row"}


class Examiner:
    def __init__(self, session: Session, locator: Locator, expiry: Expiry) -> None:
        self.page = session.snapshot
        """What the latest check was judged on."""
        self.sight = Sight(session.reader)
        self._session = session
        self._locator = locator
        self._expiry = expiry
        self._swept: Swept | None = None
        self._unseen_count = 0

    async def examine(self, expected: Expectation, snapshot: Snapshot) -> Finding:
        self._swept = None
        finding = await self._on_what_is_drawn(expected, snapshot)
        if expected.about_absence and (arriving := _arriving(finding)):
            # Scrolling to it shows whether it fades in. If not, the next reading leaves it out.
            await self.sight.ask(about=arriving)
            snapshot = await self._session.look()
            finding = await self._on_what_is_drawn(expected, snapshot)
        self._unseen_count = len(self.sight.unseen)
        if expected.about_absence and finding.held:
            widened = self._expiry.with_expired(_opened(expected, self.page), _unwanted_words(expected))
            if found := self._in_the_way(expected, widened):
                return found
        if expected.count or (expected.about_absence and finding.held):
            return await self._on_the_whole(expected, finding)
        return finding

    def test(self, expected: Expectation) -> Finding:
        """On the page that was last examined, with what was learnt of it."""
        finder = self._locator.finder(self.page)
        if self._swept:
            return expected.test(finder)
        return expected.test(replace(finder, shown=partial(self.sight.shown, expected, finder)))

    def held_on(self, expected: Expectation, earlier: Snapshot) -> bool:
        """An earlier page can't be asked what showed, so where its marks don't tell, the check held."""
        if expected.about_absence:
            earlier = _opened(expected, without(earlier, earlier.having("arriving")))
            return expected.test(self._locator.finder(earlier)).held
        if self._swept and {None, *(node.attributes["scrolls"] for node in earlier.having("scrolls"))}.intersection(
            self._swept.extents
        ):
            return True
        still_faded = {node.name for node in self.page.having("faded")}
        unseen = [*earlier.having("cut"), *(node for node in earlier.having("faded") if node.name not in still_faded)]
        finder = self._locator.finder(_offering(expected, without_clipped_lines(without(earlier, unseen))))
        if not expected.count:
            return expected.test(finder).held
        found = replace(expected, count=None).test(finder)
        return found.held and 0 <= found.count - expected.count <= self._unseen_count

    async def why_unseen(self, expected: Expectation) -> str:
        """After a check that failed: what it would have matched, had that been shown."""
        if self.sight.unseen:
            reasons = list(dict.fromkeys(self.sight.unseen.values()))[:3]
            return f"{plural(len(self.sight.unseen), 'element')} matched but can't be seen: {'; '.join(reasons)}."
        return "" if expected.about_absence else await self._locator.why_unread(expected.target, expected.text)

    async def _on_what_is_drawn(self, expected: Expectation, snapshot: Snapshot) -> Finding:
        self.sight = Sight(self._session.reader)
        self.page = _offering(expected, without(snapshot, self._slid_away(snapshot) if expected.about_absence else []))
        finding = self.test(expected)
        while await self.sight.ask():
            finding = self.test(expected)
        return finding

    def _slid_away(self, snapshot: Snapshot) -> list[Node]:
        """A wizard's step that the action slid out of its frame is closed. A row past a list's edge is not."""
        cut = [node for node in snapshot.having("cut") if node.role not in ITEMS]
        before = self._session.before_action
        showed = {node.key for node in before.nodes if not node.within("cut")} if cut else set()
        return [node for node in cut if node.key in showed]

    def _in_the_way(self, expected: Expectation, snapshot: Snapshot) -> Finding | None:
        """What spoils the absence there, whether or not it shows."""
        only_absence = replace(expected, url=None, count=0 if expected.wants_none else None)
        finding = only_absence.test(self._locator.finder(snapshot))
        return finding if finding.nodes and not finding.held else None

    async def _on_the_whole(self, expected: Expectation, drawn: Finding) -> Finding:
        if any(part.kind in _NEVER_IN_A_LIST for part in expected.target):
            return drawn

        def spoils(stop: Snapshot) -> bool:
            return expected.about_absence and bool(self._in_the_way(expected, _opened(expected, stop)))

        with suppress(Error):
            self._swept = await sweep(self._session, self._scopes(expected), spoils)
            if self._swept:
                self.page = _offering(expected, self._swept.whole)
                if expected.about_absence and (found := self._in_the_way(expected, _opened(expected, self.page))):
                    return found
            if any(part.kind in _OF_A_GRID for part in expected.target):
                refuse_if_rows_are_missing(self._scopes(expected))
            if not (self._swept and expected.count):
                return drawn
            whole = self.test(expected)
            return replace(whole, held=whole.held and not self._unseen_count)
        return Finding(False)

    def _scopes(self, expected: Expectation) -> list[Node]:
        """Where the check searches: the longest start of its target that is on the page."""
        finder = self._locator.finder(self.page)
        counts_the_target = bool(expected.count) or (expected.wants_none and not expected.text)
        target = expected.target[:-1] if counts_the_target else expected.target
        # Rows that are not drawn may match too.
        rows_at = next((at for at, part in enumerate(target) if part.kind in ITEMS and not part.name), len(target))
        starts = (finder.find(target[:length]) for length in range(rows_at, 0, -1))
        return next(filter(None, starts), [self.page.root])


def _unwanted_words(expected: Expectation) -> str | None:
    return expected.absent if isinstance(expected.absent, str) else expected.text


def _names_an_option(expected: Expectation) -> bool:
    """A bare `option` is about a list that is open."""
    return any(part.kind == "option" and (part.name or at > 0) for at, part in enumerate(expected.target))


def _offering(expected: Expectation, snapshot: Snapshot) -> Snapshot:
    snapshot = without(snapshot, in_the_gaps(expected, snapshot))
    return with_options(snapshot) if _names_an_option(expected) else snapshot


def _opened(expected: Expectation, snapshot: Snapshot) -> Snapshot:
    by_words = _unwanted_words(expected) or (expected.target and expected.target[-1].kind == "text")
    return with_options(snapshot) if by_words or _names_an_option(expected) else snapshot


def _arriving(finding: Finding) -> list[Node]:
    if finding.held:
        return []
    return [node for node in finding.nodes if node.within("arriving")]
