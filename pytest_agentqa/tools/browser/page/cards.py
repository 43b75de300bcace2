"""What a person sees as belonging together, whatever the markup: a card and its title, a field and its label."""

import re
from collections.abc import Iterator
from itertools import islice

from pytest_agentqa.tools.browser.page.tree import CELLS, CONTROLS, FIELDS, ITEMS, TOGGLES, Node, squeeze

LONGEST_CARD = 600
LONGEST_TITLE = 80
_LONGEST_CAPTION = 50
_LONGEST_LABEL = 100
_CAPTION_DEPTH = 3
_SIBLINGS_COMPARED = 12
_WORDY = re.compile(r"[^\W\d_]{2}")
_COUNT = re.compile(r"\d[\d.,]*[kKM+]?")
_INITIALS = re.compile(r"[A-Z]{1,3}")


def is_card(node: Node) -> bool:
    """A box, or one of several like blocks, that has a title and something more."""
    if node.role not in ("", "group") or "name" in node.attributes or not _stands_apart(node):
        return False
    title = title_of(node) or value_in(node) if len(node.text) <= LONGEST_CARD else ""
    return bool(title) and (title != node.text or bool(_controls_in(node)))


def cards_around(node: Node) -> Iterator[Node]:
    """From the inside out."""
    return filter(is_card, node.ancestors())


def title_of(block: Node) -> str:
    """Its heading, or else its first bold line, or else its first line that is no badge. An inner card's is not it."""
    lines = [(holder, line) for holder, line in _own_lines(block) if _WORDY.search(line)]

    def rank(holder: Node, line: str) -> tuple[bool, ...]:
        is_badge = (holder is not block and "boxed" in holder.attributes) or bool(_INITIALS.fullmatch(line))
        return holder.role != "heading", is_badge, "bold" not in holder.attributes

    title = min(lines, key=lambda pair: rank(*pair))[1] if lines else ""
    return title if len(title) <= LONGEST_TITLE else ""


def value_in(block: Node) -> str:
    """What the page has put in its first text field, which is all the title that an editable row has."""
    field = next((node for node in (block, *block.descendants()) if node.role == "textbox"), None)
    if field is None or field.attributes.get("type") == "password":
        return ""
    value = squeeze(field.attributes.get("typed", field.attributes.get("value", "")))
    return value if _WORDY.search(value) and len(value) <= LONGEST_TITLE else ""


def is_titled_control(node: Node) -> bool:
    """A whole card that is one link or button."""
    if node.role not in CONTROLS - FIELDS or "name" in node.attributes or "\n" not in node.raw_text.strip():
        return False
    return title_of(node) not in ("", node.name)


def is_a_counted_icon(node: Node) -> bool:
    """Such as a heart with its number of likes, which is known by the heart."""
    return "icon" in node.attributes and node.name == node.text and bool(_COUNT.fullmatch(node.text))


def is_record(card: Node) -> bool:
    """One of a list, whose title is data. A section, whose title may be reworded, holds cards of its own."""
    inner = (node for node in card.descendants() if is_card(node))
    return _is_one_of_many(card) and not any(map(_is_one_of_many, inner))


def _is_one_of_many(block: Node) -> bool:
    """A block beside it offers one of the same controls, as the records of a list do."""
    own = {_likeness(control) for control in _controls_in(block)}
    return any(own & {_likeness(control) for control in _controls_in(other)} for other in _siblings(block))


def card_around(node: Node) -> Node | None:
    """In a list made of plain blocks, the one that joins this text to its controls. It never reaches a neighbour's."""
    for block in (node, *node.ancestors()):
        others = (inner for inner in block.descendants() if inner is not node)
        if block.role not in CONTROLS and any(inner.role in CONTROLS for inner in others):
            return block if block.parent and block.role in ("", "group", "paragraph") else None
        if "repeats" in block.attributes and len(block.nodes) > 1:
            return block
    return None


def caption_of(control: Node, *, only_a_label: bool = False) -> str:
    """The words that stand by a field as its label would, though nothing ties them to it.

    `only_a_label`: not the first words of a long text or a list, which other data would change.
    """
    node = control
    for around in islice(control.ancestors(), _CAPTION_DEPTH):
        at = around.children.index(node)
        before, after = around.children[:at][::-1], around.children[at + 1 :]
        shared = any(other.role in FIELDS | TOGGLES and other is not control for other in _controls_in(around))
        sides = [before, after] if not shared else [after if control.role in TOGGLES else before]
        for side in sides:
            caption, whole = _first_caption(control, side)
            if caption:
                is_too_long = len(caption) > _LONGEST_CAPTION or (only_a_label and len(whole) > _LONGEST_LABEL)
                return "" if is_too_long else caption
        if around.role in CELLS:
            return _header_of(around)
        if shared or around.role in ITEMS | {"form", "dialog", "main"}:
            break
        node = around
    return ""


def _header_of(cell: Node) -> str:
    table = next((above for above in cell.ancestors() if above.role in ("table", "grid")), None)
    first = next((row for row in table.nodes if row.role == "row"), None) if table else None
    if not (first and cell.parent) or len(first.nodes) != len(cell.parent.nodes):
        return ""
    header = first.nodes[cell.parent.nodes.index(cell)]
    return header.text if header.role == "columnheader" else ""


def _first_caption(control: Node, neighbours: list[Node | str]) -> tuple[str, str]:
    """With all the text of what holds it."""
    # A switch may have a heading for its label. Above a field, one is the title of the page or section.
    barriers = CONTROLS | {"heading"} if control.role in FIELDS else CONTROLS
    for neighbour in neighbours:
        if isinstance(neighbour, str):
            words = squeeze(neighbour)
        elif any(inner.role in barriers for inner in (neighbour, *neighbour.descendants())):
            break
        else:
            words = title_of(neighbour)
        if _WORDY.search(words):
            return words, words if isinstance(neighbour, str) else neighbour.text
    return "", ""


def _stands_apart(node: Node) -> bool:
    if "boxed" in node.attributes:
        return True
    if "repeats" not in node.attributes or len(node.text) > LONGEST_CARD:
        return False
    # A form's rows repeat too, and their fields have names of their own.
    return any(control.role not in FIELDS for control in _controls_in(node)) and _is_one_of_many(node)


def _own_lines(block: Node) -> Iterator[tuple[Node, str]]:
    if block.role == "heading":
        yield block, block.text
        return
    run = ""
    for child in (*block.children, None):
        if isinstance(child, str):
            run += child
        elif child and "inline" in child.attributes and child.role in ("", "link", "clickable"):
            run += child.raw_text
        else:
            yield from ((block, line) for line in map(squeeze, run.split("\n")) if line)
            run = ""
            if child and not _speaks_for_itself(child):
                yield from _own_lines(child)


def _speaks_for_itself(node: Node) -> bool:
    if node.role in ITEMS or node.role in CONTROLS - {"link", "clickable"} or "label" in node.attributes:
        return True
    return len(node.children) > 1 and is_card(node)


def _controls_in(block: Node) -> list[Node]:
    return [node for node in block.descendants() if node.role in CONTROLS and "aside" not in node.attributes]


def _likeness(control: Node) -> tuple[str, str]:
    is_worded = control.role not in TOGGLES and _WORDY.search(control.name)
    return control.role, control.name if is_worded else control.attributes.get("icon", "")


def _siblings(block: Node) -> Iterator[Node]:
    others = (other for other in (block.parent.children if block.parent else ()) if isinstance(other, Node))
    return islice((other for other in others if other is not block and other.role == block.role), _SIBLINGS_COMPARED)
