"""The title of a page, section or dialog only says where a step is, so it may be reworded. A record's title is data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pytest_agentqa.checks.text import is_quoted, phrase
from pytest_agentqa.core.receipt import general_path
from pytest_agentqa.tools.browser.page.cards import LONGEST_TITLE, cards_around, is_card, is_record
from pytest_agentqa.tools.browser.page.targets import Finder, Target, plain
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, ITEMS, PRESSABLE, TOGGLES, Node, Snapshot
from pytest_agentqa.tools.browser.page.wording import lasting_words, said_to_be_empty, says_otherwise

TITLE_FACTS = ("title", "title_at", "title_over", "other_titles", "earlier_titles")
_DIALOGS = ("dialog", "alertdialog")
_APART = (*_DIALOGS, "navigation", "banner", "contentinfo", "complementary")
_ABOUT_TITLES = re.compile(r"head(?:ing|line|er)|titled|(?:page|dialog|section|window)(?:'s)? title", re.IGNORECASE)
_ABOUT_NAMES = re.compile(r"\b(?:name|title)s?\b", re.IGNORECASE)
_SAYS_AN_OUTCOME = re.compile(
    r"\b(?:no|not|nothing|empty|success\w*|thanks?|errors?|fail\w*|wrong|sorry|oops|congrat\w*|invalid|complete|done"
    r"|sent|paid|unavailable|required|untitled|unknown|null|undefined|\w+day)\b|n['’]t\b|ed\W*$|[!:,\"“\d]",
    re.IGNORECASE,
)
_MOST_TITLES = 8
_KEPT_UNDER = 3
_MOST_LOOKED_AT = 60


@dataclass(frozen=True)
class Retitled:
    old: str
    new: str

    def target(self, target: Target) -> Target:
        return tuple(
            replace(part, name=self.new) if part.kind not in CONTROLS and _has(self.old, part.name) else part
            for part in target
        )

    def text(self, text: str | None) -> str | None:
        return self.new if _has(self.old, text) else text and text.replace(self.old, self.new)


@dataclass(frozen=True)
class Titles:
    snapshot: Snapshot
    earlier: Sequence[Snapshot]
    """Pages that the trial has acted on. What they show as data is data here too."""
    asked: str
    own: Sequence[str]

    def without_dialog_title(self, target: Target, *, is_all_that_is_checked: bool = False) -> Target:
        """Only one dialog is open at a time. If that it shows is the whole check, it must be a form or a question."""
        finder = Finder(self.snapshot, exact=True)
        for at, part in enumerate(target):
            if part.kind not in _DIALOGS or not part.name:
                continue
            bare = (*target[:at], replace(part, name=None, loose=False))
            found = finder.find(bare)
            if (
                len(found) != 1
                or not _has(found[0].name, part.name)
                or not self._is_incidental(found[0].name, found[0])
            ):
                continue
            if at < len(target) - 1 or not is_all_that_is_checked or _asks_something(found[0]):
                return (*bare, *target[at + 1 :])
        return target

    def of_dialogs_in(self, scope: Node) -> list[Node]:
        """The incidental titles of the forms and questions that it holds."""
        dialogs = (node for node in (scope, *scope.descendants()) if node.role in _DIALOGS and _asks_something(node))
        return [
            node
            for dialog in dialogs
            for node in dialog.descendants()
            if node.role == "heading" and node.text == dialog.name and self._is_incidental(node.text, node)
        ]

    def facts_about(
        self, target: Target, text: str | None = None, *, is_all_that_is_checked: bool = False
    ) -> dict[str, str]:
        """Of the incidental heading that the step rests on, if there is one."""
        for heading, is_the_subject in self._headings_in(target, text, is_all_that_is_checked):
            if self._only_says_empty(heading):
                return {"title": heading.text, "title_at": self._place(heading)}
            if not self._is_a_title(heading) or len(alike := self._titles_like(heading)) > _MOST_TITLES:
                continue
            following = islice(_under(heading, self.snapshot), _MOST_LOOKED_AT)
            under = (words for node, words in following if node.role in CONTROLS or not _heads_a_record(node))
            over = list(dict.fromkeys(under))[:_KEPT_UNDER]
            if is_the_subject and not (over and self._may_be_any_words(heading)):
                continue
            facts = {
                "title": self._words(heading),
                "title_at": self._place(heading),
                "title_over": " | ".join(over),
                "other_titles": " | ".join(self._words(other) for other in alike if other is not heading),
                "earlier_titles": " | ".join(sorted(self._earlier_titles(heading) - set(map(self._words, alike)))),
            }
            return {name: fact for name, fact in facts.items() if fact}
        return {}

    def retitled(self, facts: Mapping[str, str]) -> Retitled | None:
        """The recorded title has gone, and another stands in its place, among the same titles and over the same."""
        old, headings = facts.get("title"), self._headings
        if not old or any(plain(self._words(heading)) == plain(old) for heading in headings):
            return None
        if empty := said_to_be_empty(old):
            same = (other for other in filter(self._only_says_empty, headings) if said_to_be_empty(other.text) == empty)
            heading = next((other for other in same if self._place(other) == facts.get("title_at")), None)
            return Retitled(old, heading.text) if heading else None
        placed = (heading for heading in headings if self._is_a_title(heading))
        heading = next((heading for heading in placed if self._place(heading) == facts.get("title_at")), None)
        if not heading:
            return None
        new, others, over = self._words(heading), _listed(facts, "other_titles"), _listed(facts, "title_over")
        if new in _listed(facts, "earlier_titles"):
            return None
        if new in others or says_otherwise(old, new) or (others and others.isdisjoint(map(self._words, headings))):
            return None
        if over and over.isdisjoint(words for _, words in _under(heading, self.snapshot)):
            return None
        return Retitled(old, new)

    def _headings_in(self, target: Target, text: str | None, is_all: bool) -> Iterator[tuple[Node, bool]]:
        """Each with whether the step is about the heading itself, and not about what stands under it."""
        finder = Finder(self.snapshot, exact=True)
        for at, part in enumerate(target):
            if part.name and part.kind not in CONTROLS | ITEMS:
                blocks = finder.find(target[: at + 1])
                for heading in self._headings if len(blocks) == 1 else ():
                    if _has(self._words(heading), part.name) and blocks[0] in (heading, *heading.ancestors()):
                        yield heading, blocks[0] is heading or (at == len(target) - 1 and is_all)
        for heading in self._headings if text else ():
            if _has(self._words(heading), text) and len(list(phrase(str(text)).finditer(self.snapshot.root.text))) == 1:
                yield heading, True

    def _may_be_any_words(self, heading: Node) -> bool:
        """The page of one record, or a box by itself, may be headed by a name that was seen nowhere else."""
        if _dialog_around(heading):
            return True
        is_of_one_record = "*" in general_path(self.snapshot.path)
        return not (is_of_one_record or _ABOUT_NAMES.search(self.asked) or _is_one_of_several(heading))

    @cached_property
    def _headings(self) -> list[Node]:
        return [node for node in self.snapshot.nodes if node.role == "heading" and not node.within("aside")]

    def _titles_like(self, heading: Node) -> list[Node]:
        alike = (other for other in self._headings if _kind_of(other) == _kind_of(heading))
        # A section that is empty for now looks like a record.
        return [other for other in alike if not _heads_a_record(other) or _are_side_by_side(heading, other)]

    def _earlier_titles(self, heading: Node) -> set[str]:
        """Those of its level that this address showed before. One that comes back is no rewording."""
        pages = (page for page in self.earlier if page.path == self.snapshot.path)
        alike = (node for page in pages for node in page.having("level") if _kind_of(node) == _kind_of(heading))
        return {self._words(node) for node in alike if not _heads_a_record(node)}

    def _place(self, heading: Node) -> str:
        alike = self._titles_like(heading)
        return f"{_kind_of(heading)}, {alike.index(heading) + 1} of {len(alike)}, on {general_path(self.snapshot.path)}"

    def _words(self, heading: Node) -> str:
        return lasting_words(heading.text, self.own)

    def _is_a_title(self, heading: Node) -> bool:
        return not _heads_a_record(heading) and self._is_incidental(self._words(heading), heading)

    def _only_says_empty(self, heading: Node) -> bool:
        title = heading.text
        is_plain = title == self._words(heading) and not _heads_a_record(heading)
        return bool(said_to_be_empty(title)) and is_plain and not self._is_asked_for(title)

    def _is_asked_for(self, title: str) -> bool:
        asked = self.asked
        return bool(is_quoted(title, asked) or phrase(title).search(asked) or _ABOUT_TITLES.search(asked))

    def _is_incidental(self, title: str, node: Node) -> bool:
        if not 0 < len(title) <= LONGEST_TITLE or _SAYS_AN_OUTCOME.search(title) or self._is_asked_for(title):
            return False
        data = {*self.own, *(words for page in (self.snapshot, *self.earlier) for words in _data_on(page))}
        if not _dialog_around(node):  # It may say which of the page's tabs or filters is chosen.
            data |= {control.name for control in self.snapshot.nodes if _is_a_choice(control)}
        folded = title.casefold()
        return not any(len(words) > 2 and words.casefold() in folded and _has(title, words) for words in data)


def _has(title: str, words: str | None) -> bool:
    return bool(words and words.strip() and phrase(words, any_case=True).search(title))


def _listed(facts: Mapping[str, str], name: str) -> set[str]:
    return set(filter(None, facts.get(name, "").split(" | ")))


def _level(node: Node) -> str:
    return str(node.attributes.get("level", ""))


def _kind_of(heading: Node) -> str:
    around = next((above.role for above in heading.ancestors() if above.role in _APART), "")
    return f"{around} level {_level(heading)}".strip()


def _dialog_around(node: Node) -> Node | None:
    return next((above for above in (node, *node.ancestors()) if above.role in _DIALOGS), None)


def _asks_something(dialog: Node) -> bool:
    controls = [node for node in dialog.descendants() if node.role in CONTROLS and plain(node.name) != "close"]
    return any(node.role in FIELDS for node in controls) or len(controls) > 1


def _are_side_by_side(heading: Node, other: Node) -> bool:
    own, its = (next(cards_around(node), None) for node in (heading, other))
    return bool(own and its and own.parent is its.parent)


def _is_one_of_several(heading: Node) -> bool:
    return any("repeats" in card.attributes for card in cards_around(heading))


def _heads_a_record(node: Node) -> bool:
    if any(above.role in ITEMS | CONTROLS for above in node.ancestors()):
        return True
    card = next(cards_around(node), None)
    if not card or _dialog_around(card) is not _dialog_around(node):
        return False
    if _level(node) in ("1", "2") and any(is_card(inner) and _has_a_heading(inner) for inner in card.descendants()):
        return False  # A section, though it may hold only one card for now.
    # Like boxes that hold neither boxes nor fields of their own are a list, whatever controls they have.
    holds_more = any(inner.role in FIELDS | TOGGLES or is_card(inner) for inner in card.descendants())
    return is_record(card) or ("repeats" in card.attributes and not holds_more)


def _has_a_heading(card: Node) -> bool:
    return any(node.role == "heading" for node in card.descendants())


def _in_navigation(node: Node) -> bool:
    return any(above.role in ("navigation", "banner", "contentinfo") for above in node.ancestors())


def _is_a_choice(node: Node) -> bool:
    is_a_way_on = node.role == "link" or "submits" in node.attributes or _in_navigation(node)
    return node.role in PRESSABLE | TOGGLES and not is_a_way_on


def _data_on(page: Snapshot) -> set[str]:
    """What is typed or chosen, and what rows and cards are called."""
    if "data" not in page.cache:
        found = page.cache["data"] = set()
        for node in page.nodes:
            if node.role in FIELDS | {"option"}:
                found.add(str(node.attributes.get("value") or node.text))
            elif node.role in ITEMS and not _in_navigation(node) and not _is_a_link(node):
                found.update(node.pieces[:4])
            elif node.role == "heading" and _heads_a_record(node):
                found.add(node.text)
    data: set[str] = page.cache["data"]
    return data


def _is_a_link(item: Node) -> bool:
    """As a menu's entries are. A record's own address has its id or slug."""
    links = (node for node in item.descendants() if node.role == "link" and node.text == item.text)
    return any(not re.search(r"/.|\d", link.attributes.get("href", "").split("/", 3)[-1]) for link in links)


def _under(heading: Node, snapshot: Snapshot) -> Iterator[tuple[Node, str]]:
    """The controls, titles and sentences that follow it, with the words that tell one page from another."""
    dialog = _dialog_around(heading)
    for node in snapshot.nodes[snapshot.nodes.index(heading) + 1 :]:
        is_labelled = node.role in FIELDS and "name" in node.attributes
        if not (is_labelled or node.role in PRESSABLE | {"heading", "paragraph"}):
            continue
        words = node.name or node.text
        is_plain = (
            0 < len(words) <= LONGEST_TITLE
            and not re.search(r"[\d|]", words)
            and plain(words) not in ("close", "cancel")
        )
        if is_plain and _dialog_around(node) is dialog and not (node.within("aside") or _in_navigation(node)):
            yield node, words
