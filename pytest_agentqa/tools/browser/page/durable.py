"""Targets that will find the same thing on a later run: by role, name and nearest meaningful container."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pytest_agentqa.tools.browser.page.targets import Finder, Part, Target
from pytest_agentqa.tools.browser.page.tree import CONTROLS, ITEMS, MESSAGES, Node, Snapshot

_LANDMARKS = frozenset({"main", "navigation", "banner", "contentinfo", "complementary", "search", "dialog", "iframe"})
_CONTAINERS = _LANDMARKS | {"form", "region", "group", "table", "list", "menu", "tabpanel", "toolbar", "alertdialog"}
_PERIPHERY = frozenset({"navigation", "banner", "contentinfo", "complementary"})
_CONSENT = re.compile(r"cookie|consent", re.IGNORECASE)
_LONGEST_KEY = 80
_LONGEST_CARD = 600
_CARD_DEPTH = 5


class Namer:
    def __init__(self, snapshot: Snapshot, own_values: Iterable[str]) -> None:
        """`own_values`: what marks data as this trial's own, such as its {{unique}}."""
        self._snapshot = snapshot
        self._exact = Finder(snapshot, exact=True, passing=True)
        self._own = [value for value in own_values if len(value) > 2]

    def for_action(self, node: Node, asked: Target = ()) -> Target:
        """The frames around it are always named, so that an exported test knows where to look."""
        target = self._in_own_words(node, asked)
        frames = [Part("iframe", above.name or None) for above in node.ancestors() if above.role == "iframe"]
        framed = (*reversed(frames), *target)
        return framed if frames and self._exact.find(framed) == [node] else target

    def _in_own_words(self, node: Node, asked: Target) -> Target:
        """The pilot's own words where they last, since it knows which of a row's cells identifies it."""
        if any(part.kind in ("ref", "css", "nth") for part in asked) or not asked:
            return self._worked_out(node, asked)
        said = self.as_said(asked, node)
        in_unnamed_item = (
            len(said) == 1 and (self._item_part(node) or self._own_card(node)) and not self._is_own(said[0].name or "")
        )
        if self._exact.find(said) == [node] and not in_unnamed_item:
            return said
        return self._worked_out(node, asked)

    def as_said(self, asked: Target, node: Node | None = None) -> Target:
        """Each name is marked loose if it needed to be, and else must match whole from now on."""
        said: Target = ()
        for index, part in enumerate(asked):
            if node and index == len(asked) - 1 and part.kind not in ("text", "testid", "css", "nth") and node.role:
                part = replace(part, kind=node.role)
                if node.name and not any(map(str.isdigit, node.name.replace(part.name or "", ""))):
                    part = Part(node.role, node.name if len(node.name) <= _LONGEST_KEY else part.name)
            named = part.name is not None and part.kind not in ("css", "testid", "nth")
            said += (replace(part, loose=True) if named and not self._exact.find((*said, part)) else part,)
        return said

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

    def _worked_out(self, node: Node, asked: Target) -> Target:
        own = self._own_part(node)
        item = self._item_part(node)
        base = (item, own) if item else (own,)
        for candidate in self._candidates(node, base, asked):
            if self._exact.find(candidate) == [node]:
                return candidate
        matches = self._exact.find(base)
        return (*base, Part("nth", str(matches.index(node) + 1))) if node in matches else base

    def _candidates(self, node: Node, base: Target, asked: Target) -> Iterator[Target]:
        """The most lasting first."""
        if len(base) == 1 and (card := self._own_card(node)):
            yield card, *base
        yield base
        if node.role in CONTROLS and not node.name:
            yield *base[:-1], Part(node.role, "")
        containers = [Part(above.role, above.name or None) for above in node.ancestors() if above.role in _CONTAINERS]
        yield from ((container, *base) for container in containers)
        yield from ((card, base[-1]) for card in self._card_parts(node))
        yield from ((outer, inner, *base) for at, inner in enumerate(containers) for outer in containers[at + 1 :])
        yield (Part("testid", node.attributes.get("testid", "")),)
        if asked and all(part.kind != "ref" for part in asked):
            yield asked

    def _own_part(self, node: Node) -> Part:
        if node.role in ITEMS:
            return next(self._keyed(node.role, node, None), Part(node.role))
        if not node.role and "scrolls" in node.attributes:
            return Part("area")
        if not node.role:
            return Part("text", next(iter(node.pieces), node.text))
        if len(node.name) > _LONGEST_KEY:
            return Part(node.role, node.name[:_LONGEST_KEY].rpartition(" ")[0], loose=True)
        return Part(node.role, node.name or None)

    def _item_part(self, node: Node) -> Part | None:
        """The row around a control is named even while it is the only one: a later run may find more."""
        item = next((above for above in node.ancestors() if above.role in ITEMS), None)
        if item is None or (node.role == "link" and node.name in item.pieces[:1]) or self._is_own(node.name):
            return None
        return next(self._keyed(item.role, item, node), None)

    def _own_card(self, node: Node) -> Part | None:
        """A card of this trial's own data will have others like it beside it on a later run."""
        cards = self._card_parts(node) if node.role == "button" and self._is_own(self._snapshot.root.text) else ()
        return next((card for card in cards if self._is_own(str(card.name))), None)

    def _card_parts(self, node: Node) -> Iterator[Part]:
        for above in list(node.ancestors())[:_CARD_DEPTH]:
            if above.role in ("", "group", "paragraph") and len(above.text) <= _LONGEST_CARD:
                yield from self._keyed("group", above, node)

    def _keyed(self, role: str, item: Node, control: Node | None) -> Iterator[Part]:
        actions = {node.text for node in item.descendants() if node.role in CONTROLS - {"link"} or node is control}
        keys = [piece for piece in item.pieces if piece not in actions and len(piece) <= _LONGEST_KEY][:12]
        for key in sorted(keys, key=lambda piece: (not self._is_own(piece), any(map(str.isdigit, piece)))):
            if self._exact.find((Part(role, key),)) == [item]:
                yield Part(role, key)

    def _is_own(self, text: str) -> bool:
        return any(value in text for value in self._own)


def is_consent(node: Node) -> bool:
    """A control of a cookie banner, which comes and goes."""
    banners = (above for above in node.ancestors() if above.role in ("dialog", "alertdialog", "region", "banner"))
    return any(
        len(banner.text) < 1000 and _CONSENT.search(banner.name or banner.text) and "accept" in banner.text.lower()
        for banner in banners
    )


def _prominence(holder: Node) -> tuple[bool, bool, bool]:
    roles = {node.role for node in (holder, *holder.ancestors())}
    # A message is weaker proof than the data that it speaks of.
    return (
        bool(roles & _PERIPHERY),
        bool(roles & MESSAGES) or holder.within("message"),
        not roles & (ITEMS | {"heading"}),
    )
