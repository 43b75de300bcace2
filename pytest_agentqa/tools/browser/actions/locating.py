"""From a target to the one element that it means, within reach of the pointer. It waits; it never forces."""

import asyncio
import difflib
import re
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from playwright.async_api import Error

from pytest_agentqa.checks.text import is_quoted
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.page.durable import Namer
from pytest_agentqa.tools.browser.page.facts import Facts, as_recorded, facts_about, found_again
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import Finder, Part, Target, parse, quoted, selectors_in, written
from pytest_agentqa.tools.browser.page.titles import TITLE_FACTS, Retitled, Titles
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, ITEMS, PRESSABLE, Node, Snapshot
from pytest_agentqa.tools.browser.page.views import Views, heading_of, line_around
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

_WAITS_FOR_A_TOAST = 2
_PILOT_WAIT = 2
_PAGES_REMEMBERED = 12


@dataclass(frozen=True)
class Aimed:
    """An element to act on, a target that will find it on a later run, and where to point."""

    node: Node
    durable: str
    x: float = 0
    y: float = 0
    facts: dict[str, str] = field(default_factory=dict)
    relocated: str = ""
    """In a replay, the target that finds it now, if the recorded one no longer does."""


class Locator:
    def __init__(self, bench: TrialContext, session: Session, views: Views) -> None:
        self._bench = bench
        self._session = session
        self._views = views
        self._acted_on: deque[Snapshot] = deque(maxlen=_PAGES_REMEMBERED)

    def finder(self, snapshot: Snapshot) -> Finder:
        return Finder(snapshot, self._views.key_of, exact=self._bench.actor == "replay")

    def namer(self, snapshot: Snapshot) -> Namer:
        return Namer(snapshot, self._own_values(), self._bench.asked())

    def titles(self, snapshot: Snapshot) -> Titles:
        return Titles(snapshot, self._acted_on, self._bench.asked(), self._own_values())

    def retitled(self, snapshot: Snapshot) -> Retitled | None:
        """In a replay: how the heading that the step rests on has been reworded."""
        facts = next((facts for facts in self._bench.facts.values() if "title" in facts), None)
        return self.titles(snapshot).retitled(facts) if facts else None

    def _own_values(self) -> list[str]:
        return [value for name, value in self._bench.variables.items() if name != "url" and len(value) > 2]

    def facts_about(self, node: Node, target: Target, snapshot: Snapshot) -> dict[str, str]:
        if self.namer(snapshot).is_by_position(target):
            return {}
        return facts_about(node, target, Finder(snapshot, exact=True), self._own_values())

    def _recorded_facts(self, target: Target) -> Facts:
        facts = next((facts for recorded, facts in self._bench.facts.items() if parse(recorded) == target), {})
        return {name: fact for name, fact in facts.items() if name not in TITLE_FACTS}

    def found_again(self, target: Target, snapshot: Snapshot) -> Node | None:
        """What a recorded target used to find. Words that the trial quotes, and its own data, must be as they were."""
        facts, own, finder = self._recorded_facts(target), self._own_values(), self.finder(snapshot)
        if self._bench.optional:
            return None
        if (retitled := self.retitled(snapshot)) and (renamed := retitled.target(target)) != target:
            target = renamed
            if found := _within_reach(finder.find(target)):
                found = as_recorded(found, target, facts, finder, own) if facts else found
                return found[0] if len(found) == 1 else None
        if not facts:
            return None
        lost = next((at for at in range(len(target)) if not finder.find(target[: at + 1])), len(target) - 1)
        for name in filter(None, (part.name for part in target[lost:])):
            # A placeholder may use a quoted word in passing.
            is_placeholder = "place" in facts and name == target[-1].name
            if is_quoted(name, self._bench.asked(), whole=is_placeholder) or any(value in name for value in own):
                return None
        return found_again(target, facts, finder, own)

    def by_ref(self, node: Node) -> Target:
        return (Part("ref", self._views.ref(node)),)

    def use_selectors(self, target: Target) -> bool:
        """Only the page can match CSS, so it marks the matches from now on. Says whether any selector is new."""
        new = [css for css in selectors_in(target) if css not in self._session.reader.selectors]
        self._session.reader.selectors += new
        return bool(new)

    async def aim(self, target: Target, *, usable: bool = True, **how: Any) -> Aimed:
        """`how` is for the page's script: pointer, spot, focus, typing, appending, dropping, continuing."""
        bench, session = self._bench, self._session
        wait = 0 if bench.optional else bench.settings.wait
        if bench.actor == "pilot":  # The page has settled, so a pilot's miss is most likely a wrong guess.
            wait = min(wait, _PILOT_WAIT)
        began = time.monotonic()
        patience = Patience(session, wait)
        toast_patience = Patience(session, _WAITS_FOR_A_TOAST * bench.settings.wait)
        fresh = self.use_selectors(target)
        snapshot = await session.look() if fresh else session.snapshot
        while True:
            is_late, waiting = fresh and patience.is_over, patience
            try:
                # The recorded control gets all its time to arrive before another is taken for it.
                node = self._the_one(snapshot, target, may_relocate=is_late)
                if usable and "disabled" in node.attributes:
                    raise ToolError(f"{self._views.describe([node])} can't be used while it is disabled.")
                if point := await self._reach(node, target, how | {"fresh": fresh}):
                    return self._described(Aimed(node, "", *point), target, snapshot)
                if time.monotonic() > began + bench.settings.wait + 1:
                    raise ToolError("The page keeps replacing that element.")
            except _UnderToast:
                if fresh and toast_patience.is_over:
                    raise
                waiting = toast_patience
            except ToolError as error:
                if is_late or (fresh and isinstance(error, _Ambiguous)):
                    if isinstance(error, _NoMatch) and (why := await self.why_unread(target)):
                        raise Missing(f"{error}\n{why}") from None
                    raise
            snapshot = await (waiting.look() if fresh else session.look())
            fresh = True

    def _described(self, aimed: Aimed, target: Target, snapshot: Snapshot) -> Aimed:
        self._acted_on.append(snapshot)
        if self._bench.actor == "pilot":
            titles = self.titles(snapshot)
            durable = titles.without_dialog_title(self.namer(snapshot).for_action(aimed.node, target))
            kept = self.facts_about(aimed.node, durable, snapshot) | titles.facts_about(durable[:-1])
            return replace(aimed, durable=written(durable), facts=kept)
        facts = self._recorded_facts(target)
        found = _within_reach(self.finder(snapshot).find(target)) if self._bench.facts else [aimed.node]
        if aimed.node not in found or (len(found) > 1 and not facts.keys() & {"wording", "key"}):
            now = self.namer(snapshot).for_action(aimed.node)
            return replace(aimed, relocated=written(now) if now != target else "")
        return aimed

    def _the_one(self, snapshot: Snapshot, target: Target, *, may_relocate: bool) -> Node:
        finder = self.finder(snapshot)
        found = finder.find(target) or _by_start_of_word(finder, target)
        if self._bench.actor == "pilot":
            found = _as_a_pilot_means_it(found, finder, target)
        matches = found = _within_reach(found)
        if facts := self._recorded_facts(target):
            found = as_recorded(found, target, facts, finder, self._own_values())
        elif len(found) > 1 and len(nearest := replace(finder, whole_cards=False).find(target)) == 1:
            found = nearest if nearest[0] in found else found
        if not found and may_relocate and (again := self.found_again(target, snapshot)):
            return again
        if matches and not found:
            shown = self._views.describe([line_around(node) for node in matches])
            raise _NoMatch(f"What matches now is not what was recorded, so nothing was done: {shown}")
        if not found:
            raise _NoMatch(f"Nothing matches on {heading_of(snapshot)}.{self.nearest(snapshot, target)}")
        if len(found) > 1:
            namer, views = self.namer(snapshot), self._views
            lines = [
                f"{views.ref(node)}: {written(namer.for_action(node))}, in {views.describe([line_around(node)])}"
                for node in found[:5]
            ]
            problem = f"The target is ambiguous: {len(found)} things match, so nothing was done."
            raise _Ambiguous("\n".join([problem, *lines]))
        return found[0]

    def nearest(self, snapshot: Snapshot, target: Target) -> str:
        """What comes closest to the first part of the target that finds nothing."""
        finder = self.finder(snapshot)
        at = next((at for at in range(len(target)) if not finder.find(target[: at + 1])), len(target) - 1)
        part = target[at]
        if part.kind == "ref":
            return " That ref is from an earlier page."
        inside = [node for scope in finder.find(target[:at]) for node in scope.descendants()] if at else snapshot.nodes
        roles = CONTROLS if part.kind in CONTROLS else {part.kind}
        alike = [node for node in inside if node.role in roles][:500]

        def likeness(node: Node) -> float:
            words = (node.name or node.text)[:100].lower()
            ratio = difflib.SequenceMatcher(None, (part.name or "").lower(), words).ratio()
            return ratio + 0.5 if node.role == part.kind else ratio

        closest = sorted(alike, key=likeness, reverse=True)[:4]
        return f" Nearest:\n{self._views.describe(closest, refs=True)}" if closest else ""

    async def why_unread(self, target: Target, text: str | None = None) -> str:
        """Says so if the words are in the document, in something that the page has put out of sight."""
        names = [part.name for part in target if part.kind not in ("css", "testid", "ref", "nth")]
        words = text or next(filter(None, reversed(names)), None)
        if not words or self._session.snapshot.says(words):
            return ""
        for frame in self._session.page.frames:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(1):
                    if problem := (await call(frame, "whyUnread", words)).get("problem"):
                        return f"{quoted(words)} is in the document, but it {problem}."
        return ""

    async def _reach(self, node: Node, target: Target, how: Json) -> tuple[float, float] | None:
        """None: the page has changed since it was read."""
        if target[-1].kind == "text":
            how = how | {"text": target[-1].name}
        holders = [above for above in node.ancestors() if above.role == "iframe"] if how.get("pointer") else []
        point, must_hover = (0.0, 0.0), False
        for element in (node, *holders):
            if element is node:
                asked = how
            else:
                asked = {"pointer": True, "fresh": True, "continuing": how.get("continuing"), "at": point}
            frame = self._session.reader.frame_of(element)
            try:
                found = await call(frame, "aim", asked | {"document": element.document, "id": element.id})
            except Error:
                return None
            if "stale" in found:
                return None
            if found.get("hover"):
                found, must_hover = found["hover"], True
            if "problem" in found:
                cover = self._views.short(found.get("words", ""))
                problem = _UnderToast if found.get("isToast") else Missing
                raise problem(f"{self._views.describe([node])} {found['problem']} {cover}".strip())
            point = found.get("x", 0), found.get("y", 0)
        if must_hover:
            await self._session.page.mouse.move(*point)
            return await self._reach(node, target, how | {"hovered": True, "fresh": True})
        return point


class _NoMatch(Missing):
    """The target finds nothing."""


class _UnderToast(Missing):
    """What covers the target will probably go by itself."""


class _Ambiguous(ToolError):
    """The target finds more than one thing."""


def _within_reach(found: list[Node]) -> list[Node]:
    """What an open dialog has put out of reach does not count, nor does a copy on a carousel's other slide."""
    in_dialog = [node for node in found if node.within("modal")]
    found = in_dialog or [node for node in found if not node.within("aside")] or found
    found = [node for node in found if "onHover" not in node.attributes] or found
    return [node for node in found if not node.within("cut") or _is_in_a_row(node)] or found


def _is_in_a_row(node: Node) -> bool:
    return any(above.role in ITEMS for above in node.ancestors())


def _by_start_of_word(finder: Finder, target: Target) -> list[Node]:
    """`textbox "User"` finds "Username". Never for a row, where "user1" would come to mean "user10"."""
    last = target[-1]
    if finder.exact or last.kind not in CONTROLS - {"link"} or not (last.name or "")[-1:].isalpha():
        return []
    start = re.compile(rf"\b{re.escape(str(last.name))}", re.IGNORECASE)
    return [node for node in finder.find((*target[:-1], Part(last.kind))) if start.search(node.name)]


def _as_a_pilot_means_it(found: list[Node], finder: Finder, target: Target) -> list[Node]:
    """A pilot names things on pages that it has not seen. What it hits is recorded under its true role."""
    last = target[-1]
    similar_roles = next((roles for roles in (PRESSABLE, FIELDS) if last.kind in roles), ())
    if not found and last.name:
        exact = replace(finder, exact=True)
        targets = ((*target[:-1], replace(last, kind=role)) for role in sorted(similar_roles))
        found = list(dict.fromkeys(node for similar in targets for node in exact.find(similar)))
    destinations = {node.attributes.get("href", "") for node in found}
    href = destinations.pop() if len(destinations) == 1 else ""
    is_one_link = href and href.startswith("http") and "#" not in href
    return found[:1] if is_one_link else found
