"""What a check expects, as a pure function of a snapshot, so that it can also be asked of the page before an action."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote, urlsplit

from pytest_agentqa.checks.places import Where, has_its_breaks
from pytest_agentqa.checks.text import Phrase, claim, unwanted
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.tools.browser.checks.places import places_in
from pytest_agentqa.tools.browser.page.targets import Finder, Target, holders_of
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, ITEMS, Node, Snapshot, squeeze

Gaps = Literal["", "a line", "rows"]

PRESSABLE = frozenset({"button", "link", "menuitem"})
_YES_OR_NO = {"true": True, "checked": True, "on": True, "false": False, "unchecked": False, "off": False}


@dataclass(frozen=True)
class Finding:
    held: bool
    nodes: Sequence[Node] = ()
    """What matched, or what stands in the way of an absence."""
    count: int = 0
    misplaced: bool = False
    """The words are there, but not where they must be."""


@dataclass(frozen=True)
class Expectation:
    target: Target = ()
    text: str | None = None
    absent: bool | str = False
    count: int | None = None
    value: str | bool | None = None
    url: str | None = None
    enabled: bool | None = None
    where: Where = Where()
    ignoring_typing: bool = False
    """Ask of the values that the page itself had put in its fields."""
    gaps: Gaps = ""
    """What, beside buttons, may stand between the pieces of its text."""

    def __post_init__(self) -> None:
        if any(isinstance(words, str) and not words.strip() for words in (self.text, self.absent, self.url)):
            raise ToolError("A check for empty text would hold anywhere.")
        if not self.target and (self.value is not None or self.enabled is not None):
            raise ToolError("value= and enabled= need a target.")
        if not (self.target or self.text) and (
            self.absent is True or self.count is not None or not (self.url or self.absent)
        ):
            raise ToolError("A check needs a target, text= or url=.")

    @property
    def wants_none(self) -> bool:
        return self.absent is True or self.count == 0

    @property
    def about_absence(self) -> bool:
        return self.wants_none or bool(self.absent)

    @property
    def is_only_presence(self) -> bool:
        return self == Expectation(self.target, url=self.url, where=self.where) if self.target else False

    @property
    def absent_words(self) -> str:
        if isinstance(self.absent, str):
            return self.absent
        names = [part.name for part in self.target if part.name]
        return (self.text or (names[-1] if names else "")) if self.wants_none else ""

    @property
    def wanted(self) -> Phrase | None:
        if not self.text:
            return None
        return unwanted(self.text) if self.wants_none else claim(self.text)

    @property
    def placed_words(self) -> str | None:
        """The words whose place a recording keeps: its text, or else the name of the link or item that it looks for."""
        last = self.target[-1] if self.target else None
        if self.text or not last or self.about_absence:
            return self.text
        return last.name if last.kind in {"link", "text", "cell", *ITEMS} else None

    def test(self, finder: Finder) -> Finding:
        snapshot = finder.snapshot
        # Whatever might be the unwanted thing counts as it, and a toast that has gone is gone.
        finder = replace(
            finder, exact=finder.exact and not self.wants_none, passing=not self.wants_none and self.count is None
        )
        matches = self._matches(finder)
        if matches and (placed_words := self.placed_words) and str(self.where):
            placed = [
                node for node, place in places_in(matches, placed_words) if self.where.admits(placed_words, place)
            ]
            if self.where.lines and not any(has_its_breaks(placed_words, node.raw_text) for node in matches):
                placed = []
            if not finder.shown(list(dict.fromkeys(placed))):
                return Finding(False, matches, misplaced=not placed)
        nodes = finder.shown(matches)
        count = self._count(snapshot, matches, nodes)
        held = bool(nodes) if self.count is None else count == self.count
        held = not nodes if self.wants_none else held
        if held and isinstance(self.absent, str):
            scopes = nodes if self.target else [snapshot.root]
            words = unwanted(self.absent)
            found = holders_of(words, [inner for scope in scopes for inner in (scope, *scope.descendants())])
            fields = (scope for scope in scopes if scope.role in FIELDS)
            if found := found or [field for field in fields if words.search(self._words_of(field, with_typing=True))]:
                return Finding(False, found)
        if (self.about_absence or not (self.target or self.text)) and is_no_page(snapshot):
            return Finding(False)
        held = held and (self.url is None or is_at(snapshot, self.url))
        return Finding(held, nodes if self.target or self.text else (), count)

    def _count(self, snapshot: Snapshot, matches: list[Node], shown: list[Node]) -> int:
        """With a target, its matches. With only text, each time that the words stand on the page."""
        if self.target or not (wanted := self.wanted):
            return len(shown)
        everywhere, *unseen = (
            sum(1 for _ in wanted.finditer(node.raw_text)) for node in (snapshot.root, *set(matches) - set(shown))
        )
        return everywhere - sum(unseen)

    def is_anchored(self, finder: Finder) -> bool:
        """Whether, beside any absence, it shows something that tells this page from others."""
        if not self.about_absence or (self.url and not finder.snapshot.refused):
            return True
        if not self.wants_none:
            return bool(self.text) or any(part.name for part in self.target)
        scope = self.target if self.text else self.target[:-1]
        return any(part.name for part in scope) and bool(finder.find(scope))

    def _matches(self, finder: Finder) -> list[Node]:
        snapshot = finder.snapshot
        wanted = self.wanted
        if not self.target:
            everywhere = [snapshot.root, *snapshot.nodes, *(snapshot.passing if finder.passing else ())]
            return holders_of(wanted, everywhere) if wanted else [snapshot.root]
        nodes = finder.find(self.target)
        if self.where.any_role:
            *scope, last = self.target
            others = ((*scope, replace(last, kind=role)) for role in sorted(PRESSABLE - {last.kind}))
            nodes += [node for target in others for node in replace(finder, exact=True).find(target)]
        if self.where.out_of:
            nodes = [node for node in nodes if node.attributes.get("max") == self.where.out_of]
        if wanted:
            nodes = [node for node in nodes if wanted.search(self._words_of(node, with_typing=self.wants_none))]
        if self.value is not None:
            nodes = [node for node in nodes if _has_value(node, self.value, self.ignoring_typing)]
        if self.enabled is not None:
            nodes = [
                node for node in nodes if node.attributes.keys().isdisjoint(("disabled", "unusable")) == self.enabled
            ]
        return nodes

    def _words_of(self, node: Node, *, with_typing: bool) -> str:
        """A field that is the target also says its value. What was typed there can only spoil an absence."""
        attributes = node.attributes
        if node.role not in FIELDS or attributes.get("type") == "password":
            return node.raw_text
        value = attributes.get("value", "")
        if "typed" in attributes and self.ignoring_typing:
            value = attributes["typed"]
        elif "typed" in attributes and not with_typing:
            value = ""
        return f"{node.raw_text}\n{value}"


def is_no_page(snapshot: Snapshot) -> bool:
    """Everything is absent from a blank page or a server's error page."""
    blank = not snapshot.root.text and not any(node.role in CONTROLS for node in snapshot.nodes)
    return blank or (snapshot.status or 0) >= 500


def is_at(snapshot: Snapshot, pattern: str) -> bool:
    """By whole path, with or without query and fragment, so that /login?next=/orders is not /orders."""
    parts = urlsplit(snapshot.url)
    spellings = [
        snapshot.url,
        snapshot.address,
        parts.path,
        f"{parts.path}?{parts.query}",
        f"?{parts.query}",
        f"#{parts.fragment}",
    ]
    if not re.match(r"[/?#*]|https?:", pattern):
        pattern = f"**/{pattern}"
    wanted = re.escape(unquote(pattern).rstrip("/")).replace(r"\*\*", "[^?#]*").replace(r"\*", "[^/?#]*")
    return any(re.fullmatch(wanted, unquote(spelling).rstrip("/")) for spelling in spellings)


def _has_value(node: Node, wanted: str | bool, ignoring_typing: bool) -> bool:
    attributes = node.attributes
    if "value" in attributes and not (isinstance(wanted, bool) and "expanded" in attributes):
        value = attributes["typed" if ignoring_typing and "typed" in attributes else "value"]
        if "\n" in str(wanted).strip():
            return list(map(squeeze, str(wanted).strip().splitlines())) == list(
                map(squeeze, value.strip().splitlines())
            )
        value = squeeze(value)
        return squeeze(str(wanted)) in (
            value,
            *(code for label, code in attributes.get("options", ()) if label == value),
        )
    state = next(
        (attributes[state] for state in ("checked", "selected", "pressed", "expanded") if state in attributes), None
    )
    return (state or False) == _YES_OR_NO.get(str(wanted).lower()) and node.role in CONTROLS
