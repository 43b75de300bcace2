"""Targets that will find the same thing on a later run: by role, name and nearest meaningful container."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pytest_agentqa.checks.places import is_named
from pytest_agentqa.checks.text import is_quoted
from pytest_agentqa.tools.browser.page.cards import (
    LONGEST_CARD,
    LONGEST_TITLE,
    caption_of,
    cards_around,
    is_a_counted_icon,
    is_card,
    is_record,
    is_titled_control,
    title_of,
    value_in,
)
from pytest_agentqa.tools.browser.page.targets import Finder, Part, Target
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, ITEMS, MESSAGES, PRESSABLE, Node, Snapshot
from pytest_agentqa.tools.browser.page.wording import lasting_words, without_numbers

_LANDMARKS = frozenset({"main", "navigation", "banner", "contentinfo", "complementary", "search", "dialog", "iframe"})
_CONTAINERS = _LANDMARKS | {"form", "region", "group", "table", "list", "menu", "tabpanel", "toolbar", "alertdialog"}
_PERIPHERY = frozenset({"navigation", "banner", "contentinfo", "complementary"})
_CONSENT = re.compile(r"cookie|consent", re.IGNORECASE)
_ORDINALS = {
    "1": "first|1st|top|topmost",
    "2": "second|2nd",
    "3": "third|3rd",
    "4": "fourth|4th",
    "5": "fifth|5th",
    "-1": "last|bottom|final",
}
_ABOUT_ORDER = re.compile(
    r"sort|order|first|last|top|bottom|above|below|before|after|next|previous|rank|position|sequen|chrono|alphab|\bpin"
    r"|mov(?:e|ing)|drag|arrang|swap|recent|priorit|pag(?:es|in)|\w{2}est\b|most|least|scending",
    re.IGNORECASE,
)
_IN_ENGLISH = re.compile(r"\b(?:the|should|must|can|with|its?|and)\b", re.IGNORECASE)
_NAME_OR_ID = re.compile(r"[^\W\d_]|^\d+$")
_NUMBERED = re.compile(r"(?P<word>[^\W\d_]+ )?#?\d\d?[.):]?")
_DAYS_OF_A_MONTH = 28
_CARD_DEPTH = 5


class Namer:
    def __init__(self, snapshot: Snapshot, own_values: Iterable[str], asked: str = "") -> None:
        """`own_values`: what marks data as this trial's own, such as its {{unique}}. `asked`: the trial's words."""
        self._snapshot = snapshot
        self._exact = Finder(snapshot, exact=True, passing=True)
        self._own = [value for value in own_values if len(value) > 2]
        self._trial_words = asked

    def for_action(self, node: Node, asked: Target = ()) -> Target:
        """The frames around it are always named, so that an exported test knows where to look."""
        target = self._in_own_words(node, asked)
        frames = [Part("iframe", above.name or None) for above in node.ancestors() if above.role == "iframe"]
        framed = (*reversed(frames), *target)
        return framed if frames and self._finds(framed, node) else target

    def is_by_position(self, target: Target) -> bool:
        """Whether the trial itself speaks of each position in the target, as in "the first result"."""
        ordinals = [_ORDINALS.get(str(part.name), "\0") for part in target if part.kind == "nth"]
        return bool(ordinals) and all(
            re.search(rf"\bthe (?:{words})\b(?![ -](?:name|time))", self._trial_words, re.IGNORECASE)
            for words in ordinals
        )

    def _in_own_words(self, node: Node, asked: Target) -> Target:
        """The pilot's own words where they last, since it knows which of a row's cells identifies it."""
        if not asked or any(part.kind in ("ref", "css") for part in asked):
            return self._worked_out(node, asked)
        if any(map(self._is_by_number, (asked[: at + 1] for at in range(len(asked))))):
            return self._worked_out(node, ())
        if any(part.kind == "nth" for part in asked):
            by_position = self.is_by_position(asked) and self._finds(self.as_said(asked), node)
            return self.as_said(asked) if by_position else self._worked_out(node, asked)
        scope: Target = ()
        for part in self.as_said(asked[:-1]):
            scope += (self._lasting_scope(scope, part, node),)
        in_a_record = self._item_part(node) or self._record_card(node)
        for own in self._said_parts(scope, asked[-1], node):
            if (scope or not in_a_record or self._is_own(own.name or "")) and self._finds((*scope, own), node):
                return (*scope, own)
        return self._worked_out(node, asked)

    def as_said(self, asked: Target) -> Target:
        """Each name is marked loose if it needed to be, and else must match whole from now on."""
        said: Target = ()
        for part in asked:
            said += (self._loose_if_need_be(said, part),)
        return said

    def without_position(self, target: Target, text: str | None) -> Target:
        """For a check. A field is named by its label, and a row by its title, unless its place may be the claim."""
        at = next((at for at, part in enumerate(target) if part.kind == "nth"), None)
        if at is None or _ABOUT_ORDER.search(self._trial_words) or not _IN_ENGLISH.search(self._trial_words):
            return target
        for node in self._exact.find(target[: at + 1]):
            is_a_row = node.role in ITEMS or is_card(node)
            if not (is_a_row or node.role in FIELDS):
                continue
            named = self._worked_out(node, ())
            # "The first row is Al's" says something that "Al's row is Al's" does not.
            key = named[-1].name or ""
            claimed = " ".join(filter(None, [text, *(part.name for part in target[at + 1 :])]))
            says_which = is_a_row and (not claimed or is_named(key, claimed) or is_named(claimed, key))
            if key and not (says_which or named[-1].by == "showing" or any(part.kind == "nth" for part in named)):
                return (*named, *target[at + 1 :])
        return target

    def for_text(self, holders: Sequence[Node]) -> Target:
        """Where text was found, so that the same words elsewhere, as in a footer, won't do on a later run."""
        holder = min(holders, key=_prominence)
        if "passing" in holder.attributes:
            return (Part("download"),) if holder.role == "download" else ()
        line = [holder, *holder.ancestors()]
        kind = next((node for node in line if node.role in ITEMS | MESSAGES | {"heading"}), None)
        landmark = next((node for node in line if node.role in _LANDMARKS), None)
        if not (kind or landmark):
            kind = next((node for node in line if node.role in _CONTAINERS | {"paragraph"}), None)
        # A toast may have gone by the time of the check, and then stands in no landmark.
        scopes = [kind] if kind and kind.role in MESSAGES else [landmark, kind]
        return () if holder.within("message") and not kind else tuple(Part(scope.role) for scope in scopes if scope)

    def _is_by_number(self, scope: Target) -> bool:
        part = scope[-1]
        blocks = self._exact.find(self.as_said(scope)) if part.name and part.kind in ITEMS | {"group"} else []
        return any(self._is_a_position(str(part.name), block) for block in blocks)

    def _is_a_position(self, key: str, item: Node) -> bool:
        """Such as "4", or "Question 4" on a card that is filled in: another card gets that number when one is added."""
        if not (found := _NUMBERED.fullmatch(key)) or is_named(key, self._trial_words):
            return False
        if found["word"]:
            return any(node.role == "textbox" for node in item.descendants())
        return not item.parent or len(item.parent.nodes) < _DAYS_OF_A_MONTH or item.role in ITEMS

    def _finds(self, target: Target, node: Node) -> bool:
        return self._exact.find(target) == [node]

    def _loose_if_need_be(self, scope: Target, part: Part) -> Part:
        named = part.name is not None and part.kind not in ("css", "testid", "nth")
        return replace(part, loose=True) if named and not self._exact.find((*scope, part)) else part

    def _lasting_scope(self, outer: Target, part: Part, node: Node) -> Part:
        """A row or card that the pilot named by all its text, or with an id or a time, gets a lasting key."""
        blocks = [block for block in self._exact.find((*outer, part)) if block in node.ancestors()]
        if not (part.name and blocks) or part.kind not in _CONTAINERS | ITEMS:
            return part
        spans_lines = not any(part.name.casefold() in piece.casefold() for piece in blocks[0].pieces)
        if part.kind in ITEMS | {"group"} and not blocks[0].name and (spans_lines or not self._lasting(part.name)):
            return next(self._keyed(part.kind, blocks[0], node), part)
        lasting = next(self._named(part.kind, part.name))
        return lasting if self._exact.find((*outer, lasting)) == blocks else part

    def _said_parts(self, scope: Target, said: Part, node: Node) -> Iterator[Part]:
        """The last part of the pilot's target, under the node's true role."""
        if said.kind == "testid":
            yield said
        elif said.kind == "text" or not node.role:
            is_text = said.kind == "text" and said.name
            for part in self._named("text", str(said.name)) if is_text else [said]:
                yield self._loose_if_need_be(scope, part)
        else:
            said = replace(said, kind=node.role)
            if node.role not in ITEMS and (node.name or node.role in CONTROLS) and not _leaves_a_number(said, node):
                yield from self._own_parts(node, scoped=bool(scope))
            yield self._loose_if_need_be(scope, said)

    def _worked_out(self, node: Node, asked: Target) -> Target:
        record = self._item_part(node) or self._record_card(node)
        scope = (record,) if record else ()
        # A bare box, such as a slider's track, is known only by the pilot's selector.
        selectors = [part for part in asked if part.kind in ("css", "testid")]
        parts = list(self._own_parts(node, scoped=bool(scope))) or selectors[-1:] or [Part("css", "*")]
        if asked and asked[-1].kind == node.role and _leaves_a_number(asked[-1], node):
            parts.insert(0, replace(asked[-1], loose=True))
        for candidate in self._candidates(node, scope, parts, asked):
            if self._finds(candidate, node):
                return candidate
        titled = scope or tuple(islice((part for card in cards_around(node) for part in self._titled(card)), 1))
        # A place is counted within the dialog or form, so that the page's own rows can't move it.
        boxes = (Part(above.role) for above in node.ancestors() if above.role in ("dialog", "alertdialog", "form"))
        titled = titled or tuple(islice((box for box in boxes if len(self._exact.find((box,))) == 1), 1))
        for base in ((*titled, parts[0]), (*scope, parts[0]), (Part(node.role) if node.role else parts[0],)):
            if node in (matches := self._exact.find(base)):
                return (*base, Part("nth", str(matches.index(node) + 1)))
        return (*scope, parts[0])

    def _candidates(self, node: Node, scope: Target, parts: Sequence[Part], asked: Target) -> Iterator[Target]:
        """The most lasting first."""
        yield from ((*scope, part) for part in parts)
        around = [above for above in node.ancestors() if above.role in _CONTAINERS]
        containers = [Part(above.role, above.name or None) for above in around]
        # A dialog is the only one, whatever its title comes to be.
        dialogs = [Part(above.role) for above in around if above.role in ("dialog", "alertdialog")]
        sections = [part for card in list(cards_around(node))[1:] if scope for part in self._titled(card)]
        holders = [Part(above.role, above.name) for above in node.ancestors() if above.role in PRESSABLE and above.name]
        for outer in (*holders, *dialogs, *containers, *sections):
            yield from ((outer, *scope, part) for part in parts)
        yield from ((card, part) for card in self._card_parts(node) for part in parts)
        for at, inner in enumerate(containers):
            yield from ((outer, inner, *scope, parts[0]) for outer in containers[at + 1 :])
        yield (Part("testid", node.attributes.get("testid", "")),)
        if asked and all(part.kind not in ("ref", "nth") for part in asked):
            yield asked

    def _own_parts(self, node: Node, *, scoped: bool) -> Iterator[Part]:
        """What it could be called, the most lasting first. `scoped`: its row or card is named."""
        role = node.role
        if role in ITEMS or is_card(node):
            yield from self._keyed(role or "group", node, None)
        if not role and "scrolls" in node.attributes:
            yield Part("area")
        elif not role and node.text:
            yield from self._named("text", title_of(node) or next(iter(node.pieces), node.text))
        elif node.name:
            if is_a_counted_icon(node) and not is_named(node.name, self._trial_words):
                yield Part(role, node.attributes["icon"], by="icon")
            yield from self._titled(node) if is_titled_control(node) else ()
            yield from self._named(role, node.name)
        if role in CONTROLS:
            yield from self._by_looks(node, scoped=scoped)
        if role and not node.name:
            yield Part(role)
            yield Part(role, "")

    def _by_looks(self, node: Node, *, scoped: bool) -> Iterator[Part]:
        role = node.role
        if role in PRESSABLE:
            if not node.text and ("icon" in node.attributes or not node.name):
                yield Part(role, node.attributes.get("icon", ""), by="icon")
        else:
            if scoped and not node.name:
                yield Part(role)
            if caption := caption_of(node):
                bare = caption if self._is_own(caption) else without_numbers(caption)
                if bare:  # Otherwise it is only a count, such as "4 items", which other data would change.
                    yield from (Part(role, words.rstrip(":* "), by="beside") for words in (bare, caption))
        if node.text and node.text != node.name and len(shown := title_of(node) or node.text) <= LONGEST_TITLE:
            yield Part(role, shown, by="showing")
        if role == "textbox" and (value := value_in(node)):
            yield Part(role, value, by="showing")

    def _named(self, kind: str, name: str) -> Iterator[Part]:
        """Without an id, time, count or greeting, and then, should that find others too, with it."""
        lasting = self._lasting(name)
        if len(lasting) > LONGEST_TITLE:
            yield Part(kind, lasting[:LONGEST_TITLE].rpartition(" ")[0], loose=True)
        elif lasting and lasting != name:
            yield Part(kind, lasting, loose=True)
        yield Part(kind, name)

    def _lasting(self, name: str) -> str:
        lasting = lasting_words(name, self._own)
        if lasting == name:
            return name
        is_asked_for = is_named(name, self._trial_words) or is_quoted(name.replace(lasting, ""), self._trial_words)
        return name if is_asked_for else lasting

    def _item_part(self, node: Node) -> Part | None:
        """The row around a control is named even while it is the only one: a later run may find more."""
        item = next((above for above in node.ancestors() if above.role in ITEMS), None)
        if item is None or (node.role == "link" and node.name in item.pieces[:1]) or self._is_own(node.name):
            return None
        return next(self._keyed(item.role, item, node), None)

    def _record_card(self, node: Node) -> Part | None:
        """A card among others like it. One of this trial's own data will be so on a later run."""
        if self._is_own(node.name or node.text) or is_titled_control(node):
            return None
        if node.role in CONTROLS - FIELDS - {"link"} and self._is_own(self._snapshot.root.text):
            own = (card for card in self._card_parts(node, nearest=True) if self._is_own(str(card.name)))
            if card := next(own, None):
                return card
        for above in node.ancestors():
            is_listed = is_titled_control(above) or (is_card(above) and is_record(above))
            if is_listed and title_of(above) != (node.text or None) and (parts := list(self._titled(above))):
                return next((part for part in parts if self._finds((part,), above)), parts[-1])
        return None

    def _titled(self, card: Node) -> Iterator[Part]:
        if card.role in CONTROLS:
            yield from (replace(part, by="showing") for part in self._named(card.role, title_of(card)))
        elif not (title := title_of(card)):
            yield Part("group", value_in(card), by="showing")
        elif self._is_a_position(title, card):
            yield from (part for part in self._keyed("group", card, None) if part.by)
        elif self._lasting(title):
            yield from self._named("group", title)

    def _card_parts(self, node: Node, *, nearest: bool = False) -> Iterator[Part]:
        cards = list(cards_around(node))[: 1 if nearest else None]
        for above in dict.fromkeys([*cards, *list(node.ancestors())[:_CARD_DEPTH]]):
            if above.role in ("", "group", "paragraph") and len(above.text) <= LONGEST_CARD:
                yield from self._keyed("group", above, node)

    def _keyed(self, role: str, item: Node, control: Node | None) -> Iterator[Part]:
        actions = {node.text for node in item.descendants() if node.role in CONTROLS - {"link"} or node is control}
        title = title_of(item)
        pieces = [piece for piece in item.pieces if piece not in actions and len(piece) <= LONGEST_TITLE][:12]

        def rank(key: str) -> tuple[bool, ...]:
            return not self._is_own(key), not self._lasting(key), key != title, any(map(str.isdigit, key))

        for key in sorted(dict.fromkeys(filter(None, [title, *pieces])), key=rank):
            # What is nothing but a time or an amount will not be there again.
            if (_NAME_OR_ID.search(self._lasting(key)) or key.startswith("#")) and not self._is_a_position(key, item):
                yield from (part for part in self._named(role, key) if self._finds((part,), item))
        if (value := value_in(item)) and self._finds((by_value := Part(role, value, by="showing"),), item):
            yield by_value

    def _is_own(self, text: str) -> bool:
        return any(value in text for value in self._own)


def is_consent(node: Node) -> bool:
    """A control of a cookie banner, which comes and goes."""
    banners = (above for above in node.ancestors() if above.role in ("dialog", "alertdialog", "region", "banner"))
    return any(
        len(banner.text) < 1000 and _CONSENT.search(banner.name or banner.text) and "accept" in banner.text.lower()
        for banner in banners
    )


def _leaves_a_number(said: Part, node: Node) -> bool:
    """As "Closed" does of "2 Closed"."""
    left_out = node.name.replace(said.name or "", "")
    return bool(said.name) and any(map(str.isdigit, left_out)) and title_of(node) != said.name


def _prominence(holder: Node) -> tuple[bool, bool, bool]:
    roles = {node.role for node in (holder, *holder.ancestors())}
    # A message is weaker proof than the data that it speaks of.
    return (
        bool(roles & _PERIPHERY),
        bool(roles & MESSAGES) or holder.within("message"),
        not roles & (ITEMS | {"heading"}),
    )
