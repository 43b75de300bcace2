"""Where words stand on a page: in which cell or line, under which column, term or heading, and in which row."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from pytest_agentqa.checks.places import Place, places_with
from pytest_agentqa.checks.text import claim, plain
from pytest_agentqa.tools.browser.targets import holders_of
from pytest_agentqa.tools.browser.tree import CELLS, CONTROLS, ITEMS, Node

_MOST_HOLDERS = 200
_TABLES = ("table", "grid", "treegrid")
_LONGEST_CARD = 600


def places_in(nodes: Sequence[Node], words: str) -> Iterator[tuple[Node, Place]]:
    """Each with the innermost node that holds the words there."""
    inside = list(dict.fromkeys(inner for node in nodes for inner in (node, *node.descendants())))
    for holder in holders_of(claim(words), inside)[:_MOST_HOLDERS]:
        block = next((node for node in (holder, *holder.ancestors()) if "inline" not in node.attributes), holder)
        row = next(filter(_is_row, (holder, *holder.ancestors())), None)
        for value in dict.fromkeys([*_lines(block, holder), *_lines(holder, holder)]):
            others = [line for line in _lines(row, holder) if line != value] if row else []
            place = Place(value, _label(holder), others, [*_beside(block, value), *_headings(holder)])
            yield from ((holder, found) for found in places_with(words, [place]))


def _is_row(node: Node) -> bool:
    return (
        (node.role in ITEMS or "repeats" in node.attributes)
        and len(node.text) < _LONGEST_CARD
        and len(_lines(node)) > 1
    )


def _lines(node: Node, keeping: Node | None = None) -> list[str]:
    """Without the words on its buttons and fields, which are no part of a value, unless it is `keeping` one."""
    kept = {keeping, *keeping.ancestors()} if keeping else set()

    def text(part: Node | str) -> str:
        if isinstance(part, str):
            return part
        if part.role in CONTROLS - {"link", "clickable"} and part is not node and part not in kept:
            return " "
        inner = "".join(map(text, part.children))
        return inner if "inline" in part.attributes else f"\n{inner}\n"

    return list(filter(None, map(plain, text(node).split("\n"))))


def _label(holder: Node) -> str:
    for node in (holder, *holder.ancestors()):
        if node.role in CELLS and node.parent:
            return _column_of(node, node.parent)
        siblings = node.parent.nodes if node.parent else []
        if any("term" in sibling.attributes for sibling in siblings) and "term" not in node.attributes:
            return next((term.text for term in reversed(_before(node)) if "term" in term.attributes), "")
    return ""


def _column_of(cell: Node, row: Node) -> str:
    """In a table with no header, the first of two cells names the second."""
    table = next((node for node in row.ancestors() if node.role in _TABLES), None)
    rows = takewhile(lambda other: other is not row, _rows_of(table) if table else ())
    headers = [other.nodes for other in takewhile(_is_header, rows) if len(other.nodes) == len(row.nodes)]
    if headers:
        return headers[-1][row.nodes.index(cell)].text
    return row.nodes[0].text if row.nodes[1:] == [cell] else ""


def _rows_of(node: Node) -> Iterator[Node]:
    for child in node.nodes:
        yield from [child] if child.role == "row" else _rows_of(child)


def _is_header(row: Node) -> bool:
    return "header" in row.attributes or any(cell.role == "columnheader" for cell in row.nodes)


def _beside(block: Node, value: str) -> list[str]:
    """In a small card a label may stand above or below its value. Elsewhere it comes before."""
    for node in (block, *block.ancestors()):
        if len(node.text) > _LONGEST_CARD:
            return [_lines(sibling)[-1] for sibling in _before(block)[-1:] if _lines(sibling)]
        if len(lines := _lines(node)) > 1 and value in lines:
            at = lines.index(value)
            return lines[:at] + lines[at + 1 :] if len(lines) <= 3 else lines[:at][-1:]
        block = node
    return []


def _headings(holder: Node) -> list[str]:
    """Of the sections that it is in, from the inside out. A neighbouring card's title is none of them."""
    found = []
    for node in (holder, *holder.ancestors()):
        for sibling in reversed(_before(node)):
            is_card = sibling.role in ITEMS or "repeats" in sibling.attributes
            inner = sibling.descendants() if len(sibling.text) < 100 and not is_card else []
            if heading := next((part for part in (sibling, *inner) if part.role == "heading"), None):
                found.append(heading.text)
                break
    return found


def _before(node: Node) -> list[Node]:
    return list(takewhile(lambda sibling: sibling is not node, node.parent.nodes)) if node.parent else []
