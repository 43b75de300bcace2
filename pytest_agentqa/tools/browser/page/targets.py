"""The target language, and how a target finds its nodes: `row "Alice" >> button "Delete"`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pytest_agentqa.checks.text import Phrase, phrase
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.tools.browser.page.cards import (
    caption_of,
    card_around,
    is_a_counted_icon,
    is_card,
    title_of,
    value_in,
)
from pytest_agentqa.tools.browser.page.tree import (
    CELLS,
    CONTROLS,
    FIELDS,
    NAMED_BY_CONTENT,
    TOGGLES,
    Node,
    Snapshot,
    squeeze,
)
from pytest_agentqa.tools.browser.page.wording import without_numbers

_PART = re.compile(
    r"""\s*(?:nth[= ](?P<nth>-?[1-9]\d*) | (?P<ref>e\d+) |
    (?P<kind>[a-z]+)(?:(?:\s+(?P<by>icon|beside|showing))?
    \s*(?P<loose>~)?(?P<quote>["'])(?P<name>(?:\\.|(?!(?P=quote)).)*)(?P=quote))?(?:\s+e\d+)?
    )\s*(?:>>(?!\s*$)|$)""",
    re.VERBOSE | re.DOTALL,
)
_NEEDS_NAME = ("text", "label", "testid", "css")
_ALSO = {"cell": CELLS, "dialog": {"alertdialog"}, "table": {"grid"}, "textbox": {"searchbox"}}
_OTHER_ROLES = """alert alertdialog area application article banner blockquote canvas caption code complementary
contentinfo definition dialog download feed figure form grid group iframe img list listitem log main marquee math menu
menubar meter navigation note paragraph progressbar radiogroup region row scrollbar search separator status table
tablist tabpanel term time timer toolbar tree treegrid video"""
KINDS = CONTROLS | NAMED_BY_CONTENT | {*_OTHER_ROLES.split(), *_NEEDS_NAME}


@dataclass(frozen=True)
class Part:
    kind: str
    """A role, or one of text, label, testid, css, ref and nth."""
    name: str | None = None
    loose: bool = False
    """Written `~"name"`: part of the name is enough, even in a replay."""
    by: str = ""
    """For a control that its name does not identify: `name` is its icon, the words beside it, or those it shows."""

    def __str__(self) -> str:
        if self.kind in ("ref", "nth"):
            return f"nth={self.name}" if self.kind == "nth" else str(self.name)
        mark = "~" if self.loose else ""
        kind = f"{self.kind} {self.by}" if self.by else self.kind
        return kind if self.name is None else f"{kind} {mark}{quoted(self.name)}"


Target = tuple[Part, ...]


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def written(target: Iterable[Part]) -> str:
    return " >> ".join(map(str, target))


def parse(text: str) -> Target:
    parts: list[Part] = []
    at = 0
    while at < len(text) or not parts:
        found = _PART.match(text, at)
        if not found and re.match(r"\s*nth[= ]0", text[at:]):
            raise ToolError("nth counts from 1.")
        if not found or (found["kind"] in _NEEDS_NAME and not found["name"]) or (found["kind"] or "text") not in KINDS:
            raise ToolError(
                'That is no target. Write a ref (e12), a role, role "name", text "...", label "...", testid "..." '
                'or css "...", and narrow with >>.'
            )
        if found["kind"]:
            name = found["name"] and re.sub(r"""\\(["'\\])""", r"\1", found["name"])
            parts.append(Part(found["kind"], name, bool(found["loose"]), found["by"] or ""))
        else:
            parts.append(Part("nth" if found["nth"] else "ref", found["nth"] or found["ref"]))
        at = found.end()
    return tuple(parts)


def is_target(text: str) -> bool:
    """A bare role such as "row" is as likely an ordinary word, and is taken for one."""
    try:
        return any(part.name and part.kind != "ref" for part in parse(text))
    except ToolError:
        return False


def selectors_in(target: Target) -> list[str]:
    return [str(part.name) for part in target if part.kind == "css"]


def plain(name: str) -> str:
    return squeeze(name).rstrip(":* ").casefold()


@dataclass(frozen=True)
class Finder:
    snapshot: Snapshot
    refs: Callable[[str], tuple[str, int] | None] = lambda ref: None
    exact: bool = False
    """In a replay a name must match whole, so that "Save" never comes to mean "Save and add another"."""
    passing: bool = False
    shown: Callable[[list[Node]], list[Node]] = lambda nodes: nodes
    """Keeps those of a check's matches that a person could see."""
    whole_cards: bool = True
    """If not, a card's title finds only the smallest block that joins it to a control."""

    def find(self, target: Target) -> list[Node]:
        found: list[Node] | None = None
        for part in target:
            if part.kind == "nth":
                index = int(str(part.name))
                found = (found or [])[index - (index > 0) :][:1] if abs(index) <= len(found or []) else []
            elif found is None:
                found = self._match(part, self.snapshot.nodes + list(self.snapshot.passing if self.passing else ()))
            else:
                inside = (node for scope in found for node in _searchable(scope, part))
                found = self._match(part, list(dict.fromkeys(inside)))
        return found or []

    def _match(self, part: Part, nodes: Sequence[Node]) -> list[Node]:
        name = part.name
        if part.kind == "ref":
            key = self.refs(str(name))
            return [node for node in nodes if node.key == key]
        if part.kind == "css":
            return [node for node in nodes if name in node.attributes.get("css", ())]
        if part.kind == "testid":
            return [node for node in nodes if node.attributes.get("testid") == name]
        if part.kind == "area":
            return [node for node in nodes if "scrolls" in node.attributes and not node.role]
        if part.kind == "text":
            return self._by_text(part, nodes)
        if part.kind == "label":
            labelled = [node for node in nodes if node.role in FIELDS or (node.role and "name" in node.attributes)]
            controls = [node for node in labelled if node.role in CONTROLS]
            return self._by_name(part, controls) or self._by_name(part, labelled)
        roles = {part.kind, *_ALSO.get(part.kind, ())}
        candidates = [node for node in nodes if node.role in roles]
        if name is None:
            return candidates or (list(filter(is_card, nodes)) if part.kind == "group" else [])
        if part.by:
            return self._by_looks(part, list(filter(is_card, nodes)) if part.kind == "group" else candidates)
        found = self._by_name(part, candidates)
        return self._cards(part, nodes) if part.kind == "group" and not any(node.name for node in found) else found

    def _cards(self, part: Part, nodes: Sequence[Node]) -> list[Node]:
        """Those with this title, or else the blocks that join these words to a control."""
        scope, holders, words = set(nodes), self._by_text(part, nodes), phrase(str(part.name), any_case=True)

        def titled_by(holder: Node) -> Node | None:
            card = next(filter(is_card, (holder, *holder.ancestors())), None)
            return card if card and words.search(title := title_of(card)) and title in holder.text else None

        for around in (titled_by, card_around) if self.whole_cards else (card_around,):
            if cards := [card for card in dict.fromkeys(map(around, holders)) if card and card in scope]:
                return cards
        return []

    def _by_looks(self, part: Part, nodes: Sequence[Node]) -> list[Node]:
        def spellings(node: Node) -> list[str]:
            if part.by == "icon":
                return [] if node.text and not is_a_counted_icon(node) else [node.attributes.get("icon", "")]
            if part.by == "showing":
                return [node.text, title_of(node), value_in(node)]
            caption = "" if "aside" in node.attributes else caption_of(node)
            return [caption, without_numbers(caption)]

        if not part.name:
            return [node for node in nodes if not (node.name or any(spellings(node)))]
        words = {node: spellings(node) for node in nodes}
        whole = [node for node in nodes if plain(str(part.name)) in map(plain, filter(None, words[node]))]
        if part.loose or not (whole or self.exact):
            whole = [node for node in nodes if any(map(phrase(str(part.name), any_case=True).search, words[node]))]
        return innermost(whole)

    def _by_name(self, part: Part, nodes: Sequence[Node]) -> list[Node]:
        name = squeeze(str(part.name))
        if not name:
            return [node for node in nodes if not node.name]
        bare = plain(name)
        tiers: list[Callable[[Node], object]] = [
            lambda node: node.name == name,
            lambda node: bare in (plain(node.name), plain(node.attributes.get("hint", "\0"))),
            lambda node: _holds(node, bare) and bare in map(plain, [node.text, *node.pieces]),
            # Recordings of format 1 ran a label's blocks together.
            lambda node: _is_run_together(name, node.attributes.get("name", "")),
        ]
        if part.loose or not (self.exact or any(map(tiers[0], nodes))):
            partial = phrase(name, any_case=True)
            tiers += [
                lambda node: partial.search(node.name) or (_holds(node, bare) and partial.search(node.text)),
                lambda node: node.role in CONTROLS and partial.search(node.text or _drawn_as(node)),
                lambda node: node.role in CONTROLS and not self.exact and partial.search(_unlabelled(node)),
            ]
        if part.loose:
            return innermost([node for node in nodes if any(tier(node) for tier in tiers)])
        return innermost(next((found for tier in tiers if (found := list(filter(tier, nodes)))), []))

    def _by_text(self, part: Part, nodes: Sequence[Node]) -> list[Node]:
        words = squeeze(str(part.name))
        letters = words.partition(" | ")[0].casefold()
        holders = holders_of(phrase(words, any_case=True), [node for node in nodes if letters in node.text.casefold()])
        whole = [node for node in holders if words == node.text or words in node.pieces]
        if part.loose or not (whole or self.exact):
            return holders
        return whole


def holders_of(pattern: Phrase, nodes: Sequence[Node]) -> list[Node]:
    return innermost([node for node in nodes if node.children and pattern.search(node.raw_text)])


def innermost(nodes: list[Node]) -> list[Node]:
    outer = {above for node in nodes for above in node.ancestors()}
    return [node for node in nodes if node not in outer]


def _is_run_together(name: str, label: str) -> bool:
    return len(name) < len(label) and name.replace(" ", "") == label.replace(" ", "")


def _drawn_as(control: Node) -> str:
    """For one with no words: its icon, and the classes that it is drawn by."""
    attributes = control.attributes
    return f"{attributes.get('icon', '')} {attributes['classes']}" if "classes" in attributes else ""


def _unlabelled(control: Node) -> str:
    return "" if "name" in control.attributes or control.role not in FIELDS | TOGGLES else caption_of(control)


def _holds(node: Node, words: str) -> bool:
    """What holds other things, such as a row, is also known by the text in it."""
    return node.role not in CONTROLS and node.role != "heading" and words.partition(" | ")[0] in node.text.casefold()


def _searchable(scope: Node, part: Part) -> list[Node]:
    return [scope, *scope.descendants()] if part.kind == "text" else scope.descendants()
