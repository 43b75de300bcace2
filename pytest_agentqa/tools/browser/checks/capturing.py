"""Takes values from the page: one, or a list such as a table's column. Only what a person could see is taken."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace

from playwright.async_api import Error

from pytest_agentqa.checks.captures import observation_of_capture
from pytest_agentqa.checks.expectation import regex
from pytest_agentqa.checks.relations.captured import Captured, Taken, require_name
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.checking import ACTED_ON
from pytest_agentqa.tools.browser.checks.expectation import is_no_page
from pytest_agentqa.tools.browser.checks.places import column_under
from pytest_agentqa.tools.browser.checks.sight import Sight
from pytest_agentqa.tools.browser.checks.sweeping import sweep
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import Part, Target, innermost, selectors_in, written
from pytest_agentqa.tools.browser.page.tree import Node, Snapshot, squeeze
from pytest_agentqa.tools.browser.page.views import Views, heading_of
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session


@dataclass(frozen=True)
class Request:
    name: str
    target: Target
    pattern: str | None
    every: bool


@dataclass(frozen=True)
class Piece:
    node: Node
    text: str
    span: tuple[int, int] | None = None
    """Where it stands in the node's raw text. None for a field's value or an icon's name."""


class Capturer:
    def __init__(self, bench: TrialContext, session: Session, locator: Locator, views: Views) -> None:
        self._bench = bench
        self._session = session
        self._locator = locator
        self._views = views

    async def capture(self, request: Request) -> Observation:
        require_name(request.name)
        if request.every and not (request.target or request.pattern):
            raise ToolError("every=True needs a target, a pattern or both.")
        if retitled := self._locator.retitled(self._session.snapshot):
            request = replace(request, target=retitled.target(request.target))
        target = await (self._take_all(request) if request.every else self._take_one(request))
        seen = observation_of_capture(self._bench, request.name)
        if not target or self._bench.actor != "pilot":
            return seen.but(relocated=written(target) if retitled else "")
        titles = self._locator.titles(self._session.snapshot)
        target = titles.without_dialog_title(target)
        # What is taken from a heading is data.
        facts = {} if target[-1].kind in ("heading", "text") else titles.facts_about(target)
        return seen.but(durable={"target": written(target)}, facts=facts)

    async def _take_one(self, request: Request) -> Target:
        """Returns the target to record."""
        target = request.target
        if target == (Part("clipboard"),):
            return await self._take_copied(request)
        node = (await self._locator.aim(target, usable=False, continuing=True)).node if target else None
        snapshot = await self._session.look(recent=True)
        node = node and next((again for again in snapshot.nodes if again.key == node.key), node)
        if not (value := self._value(request, snapshot, node)):
            raise Missing(f"The pattern is not in: {self._views.short(_text_of(snapshot, node))}")
        await self._require_shown(target, value, node or snapshot.root)
        if node and self._bench.actor == "pilot":
            target = self._lasting(target, snapshot, node, value)

        def taken_from(earlier: Snapshot) -> Taken:
            same = [old for old in earlier.nodes if old.key == node.key] if node else []
            nodes = same or self._locator.finder(earlier).find(target)
            return self._value(request, earlier, nodes[0] if nodes else None) if nodes or not target else None

        typed = bool(node and "typed" in node.attributes)
        await self._keep(replace(request, target=target), value, taken_from, source=node and node.key, typed=typed)
        return target

    async def _take_copied(self, request: Request) -> Target:
        snapshot = await self._session.look(recent=True)
        clipboard = next((node for node in snapshot.passing if node.role == "clipboard"), None)
        if not clipboard:
            raise Missing("The latest action copied nothing.")
        if not (value := self._value(request, snapshot, clipboard)):
            raise Missing(f"The pattern is not in: {self._views.short(_text_of(snapshot, clipboard))}")
        await self._keep(request, value, lambda earlier: None, source="clipboard", typed=False)
        return request.target

    async def _take_all(self, request: Request) -> Target:
        self._locator.use_selectors(request.target)
        snapshot = await self._session.look(settle=True)
        if is_no_page(snapshot):
            raise Missing(f"{heading_of(snapshot)} is blank or an error page.")
        if self._bench.actor == "pilot":
            request = replace(request, target=self._lasting_for_all(request.target, snapshot))
        drawn = self._pieces(request, snapshot)
        pieces = await self._shown(drawn)
        with suppress(Error):
            scopes = self._locator.finder(snapshot).find(request.target[:-1]) or [snapshot.root]
            if swept := await sweep(self._session, scopes, lambda stop: False):
                whole = self._pieces(request, swept.whole)
                pieces = whole if len(whole) > len(drawn) else pieces
        texts = [self._bench.redact(piece.text) for piece in pieces]

        def taken_from(earlier: Snapshot) -> Taken:
            # An earlier page can't be asked what showed, or scrolled through.
            with suppress(ToolError):
                before = [piece.text for piece in self._pieces(request, earlier)]
                return texts if before == [piece.text for piece in drawn] else before
            return None

        typed = bool(pieces) and all("typed" in piece.node.attributes for piece in pieces)
        source = tuple((piece.node.key, piece.span) for piece in drawn)
        await self._keep(request, texts, taken_from, source=source, typed=typed)
        return request.target

    async def _keep(
        self,
        request: Request,
        taken: str | list[str],
        taken_from: Callable[[Snapshot], Taken],
        *,
        source: Hashable,
        typed: bool,
    ) -> None:
        timeline, session = self._bench.timeline, self._session
        sighting, turn = timeline.note(session.snapshot.key, session.snapshot), session.traffic.fetches.turn
        actions = timeline.actions

        def earlier() -> list[Taken]:
            # A page that was not asked about this selector may have had the same.
            return [
                taken_from(page) if set(selectors_in(request.target)) <= set(page.selectors) else taken
                for page in sighting.earlier(ACTED_ON)
            ]

        async def again() -> None:
            if session.traffic.fetches.turn is turn and timeline.actions == actions:
                await self.capture(request)

        locale = (await call(session.page.main_frame, "locale"))["locale"]
        captured = Captured(taken, actions, (source, request.pattern), earlier, locale, sighting.first_look)
        timeline.keep(request.name, replace(captured, own_input=typed, again=again))

    def _value(self, request: Request, snapshot: Snapshot, node: Node | None) -> str | None:
        found = regex(request.pattern or ".+").search(self._bench.redact(_text_of(snapshot, node)))
        return found[found.lastindex or 0] if found else None

    def _pieces(self, request: Request, snapshot: Snapshot) -> list[Piece]:
        nodes = self._locator.finder(snapshot).find(request.target) if request.target else [snapshot.root]
        headers = [above for node in nodes for above in (node, *node.ancestors()) if above.role == "columnheader"]
        if len(headers) == len(nodes) == 1 and any(part.name for part in request.target):
            nodes = column_under(headers[0], snapshot)
        if not request.pattern:
            return list(map(_whole, nodes))
        pattern = regex(request.pattern)
        return [piece for node in innermost(nodes) for piece in self._without_secrets(_matches(pattern, node), node)]

    def _without_secrets(self, pieces: list[Piece], node: Node) -> list[Piece]:
        """A part of one would not be recognised later."""
        redacted = self._bench.redact(node.text)
        return pieces if redacted == node.text else [piece for piece in pieces if piece.text in redacted]

    async def _shown(self, pieces: list[Piece]) -> list[Piece]:
        sight = Sight(self._session.reader)
        while True:
            problems = [sight.problem_in(piece.node, piece.span) if piece.text else "" for piece in pieces]
            if not await sight.ask():
                break
        if pieces and all(problems):
            raise Missing(f"What would be captured can't be seen: {problems[0]}.")
        return [piece for piece, problem in zip(pieces, problems, strict=True) if not problem]

    async def _require_shown(self, target: Target, value: str, node: Node) -> None:
        patience = Patience(self._session, self._bench.settings.wait)
        while problem := await Sight(self._session.reader).problem_with(node, value, is_target=bool(target)):
            if patience.is_over:
                raise Missing(f"What would be captured can't be seen: {problem}.")
            snapshot = await patience.look()
            node = next((again for again in snapshot.nodes if again.key == node.key), node if target else snapshot.root)

    def _lasting(self, target: Target, snapshot: Snapshot, node: Node, value: str) -> Target:
        """It must not be named by the very value that changes, unless the trial itself names that."""
        namer = self._locator.namer(snapshot)
        by_ref = any(part.kind == "ref" for part in target)
        *scope, last = said = namer.for_action(node) if by_ref else namer.as_said(target)
        name = last.name if last.name and last.kind not in ("css", "testid", "nth") else ""
        numbers = [word for word in name.split() if any(map(str.isdigit, word)) and (word in value or value in word)]
        changing = numbers or ([value] if by_ref and value in name else [])
        if not changing or phrase(name).search(self._bench.asked()):
            return said
        rest = max(re.split("|".join(map(re.escape, changing)), name), key=len).strip()
        loose = (*scope, Part(last.kind, rest, loose=True) if rest else Part(last.kind))
        if (rest or last.kind != "text") and self._locator.finder(snapshot).find(loose) == [node]:
            return loose
        raise ToolError(
            "That target names the value itself, so it would not be found once that changes. "
            r'Go by its label, as in pattern=r"Total:? (\S+)".'
        )

    def _lasting_for_all(self, target: Target, snapshot: Snapshot) -> Target:
        namer, finder = self._locator.namer(snapshot), self._locator.finder(snapshot)
        if target and target[0].kind == "ref" and (nodes := finder.find(target[:1])):
            target = namer.for_action(nodes[0]) + target[1:]
        said = namer.as_said(target)
        if said and said[-1].name and said[-1].kind == "columnheader":  # Its arrow comes and goes.
            bare = (*said[:-1], Part("columnheader", re.sub(r"^\W+|[^\w)]+$", "", said[-1].name), loose=True))
            return bare if finder.find(bare) == finder.find(said) else said
        return said


def _text_of(snapshot: Snapshot, node: Node | None) -> str:
    if node is None:
        return f"{snapshot.address} {snapshot.root.text}"
    return str(node.attributes.get("value") or node.text)


def _whole(node: Node) -> Piece:
    """A cell that holds only a field or an icon has its value or name."""
    fields = [inner for inner in (node, *node.descendants()) if inner.attributes.get("value")]
    if len(fields) == 1 and (fields[0] is node or not any(map(str.isalnum, node.text))):
        is_password = fields[0].attributes.get("type") == "password"
        return Piece(fields[0], "" if is_password else squeeze(fields[0].attributes["value"]))
    if not node.text:
        return Piece(node, node.name)
    return Piece(node, squeeze(_without_old_amounts(node)) or node.text, (0, len(node.raw_text)))


def _matches(pattern: re.Pattern[str], node: Node) -> list[Piece]:
    """Each block is a line. If the pattern finds nothing so, it is tried on them as one."""
    raw = _without_old_amounts(node)
    kept = list(re.finditer(r"\S|\s+", raw))
    lines = "".join("\n" if "\n" in part[0] else part[0].strip() or " " for part in kept)
    for text in (lines, lines.replace("\n", " ")):
        spans = [found.span(found.lastindex or 0) for found in pattern.finditer(text)]
        if pieces := [
            Piece(node, squeeze(text[start:end]), (kept[start].start(), kept[end - 1].end()))
            for start, end in spans
            if text[start:end].strip()
        ]:
            return pieces
    return []


def _without_old_amounts(node: Node) -> str:
    """Its raw text, with a price that is crossed out made blank."""
    if "struck" in node.attributes and re.search(r"\d", node.text) and not re.search(r"[^\W\d]{4}", node.text):
        return re.sub(r"\S", " ", node.raw_text)
    inner = "".join(child if isinstance(child, str) else _without_old_amounts(child) for child in node.children)
    gap = node.raw_text[: (len(node.raw_text) - len(inner)) // 2]
    return f"{gap}{inner}{gap}"
