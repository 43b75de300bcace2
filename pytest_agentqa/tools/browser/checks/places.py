"""Where words stand on a page: in which cell or line, under which column, term or heading, and in which row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.places import Place, places_with, spans_of
from pytest_agentqa.checks.text import claim, plain
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.tools.browser.page.targets import holders_of
from pytest_agentqa.tools.browser.page.tree import CELLS, CONTROLS, FIELDS, ITEMS, Node, Snapshot

_MOST_HOLDERS = 200
_TABLES = ("table", "grid", "treegrid")
_LONGEST_CARD = 600
_COMPLAINT = re.compile(r"required|valid|must|enter|blank|empty|too (?:short|long)|taken|match", re.IGNORECASE)


def places_in(nodes: Sequence[Node], words: str) -> Iterator[tuple[Node, Place]]:
    """Each with the innermost node that holds the words there."""
    for download in (node for node in nodes if node.role == "download"):
        yield from ((download, place) for place in places_with(words, Output(download.raw_text.strip()).places()))
    nodes = [node for node in nodes if node.role != "download"]
    inside = list(dict.fromkeys(inner for node in nodes for inner in (node, *node.descendants())))
    for holder in holders_of(claim(words), inside)[:_MOST_HOLDERS]:
        block = _block_around(holder)
        for value in dict.fromkeys([*lines_of(block, holder), *lines_of(holder, holder)]):
            if claim(words).search(value):
                yield from ((holder, found) for found in places_with(words, [_place(holder, value)]))
        lines = list(_lines_by_block(holder))
        for span in spans_of(words, [line for _, line in lines]):
            last = _place(*lines[span[-1]])
            yield holder, replace(last, value=" ".join(lines[at][1] for at in span), row=[])


def _place(holder: Node, value: str) -> Place:
    block = _block_around(holder)
    row = next(filter(_is_row, (holder, *holder.ancestors())), None)
    others = [line for line in lines_of(row, holder) if line != value] if row else []
    near = [*_field_before(block, value), *_header_above(block), *_beside(block, value), *_headings(holder)]
    return Place(value, _label(holder), others, near, struck=holder.within("struck"))


def _block_around(node: Node) -> Node:
    return next((block for block in (node, *node.ancestors()) if "inline" not in block.attributes), node)


def _lines_by_block(node: Node) -> Iterator[tuple[Node, str]]:
    if all("inline" in child.attributes for child in node.nodes):
        yield from ((node, line) for line in lines_of(node))
        return
    for child in node.children:
        if isinstance(child, str):
            yield from ((node, line) for line in map(plain, child.split("\n")) if line)
        else:
            yield from _lines_by_block(child)


def _field_before(block: Node, value: str) -> list[str]:
    """A complaint about input belongs to the field above it."""
    if not _COMPLAINT.search(value):
        return []
    for node in islice((block, *block.ancestors()), 3):
        earlier = [inner for sibling in _before(node)[-3:] for inner in (sibling, *sibling.descendants())]
        if fields := [field.name for field in earlier if field.role in FIELDS]:
            return fields[-1:]
    return []


def _header_above(cell: Node) -> list[str]:
    """In a table that is only laid out as one: a CSS grid, or like rows of blocks."""
    if not (row := cell.parent):
        return []
    at = row.nodes.index(cell)
    if (columns := row.attributes.get("columns")) and len(row.nodes) % columns == 0:
        return [row.nodes[at % columns].text] if at >= columns else []
    first = row.parent.nodes[0] if row.parent else row
    return [first.nodes[at].text] if first is not row and len(first.nodes) == len(row.nodes) > 1 else []


def _is_row(node: Node) -> bool:
    return (
        (node.role in ITEMS or "repeats" in node.attributes)
        and len(node.text) < _LONGEST_CARD
        and len(lines_of(node)) > 1
    )


def lines_of(node: Node, keeping: Node | None = None) -> list[str]:
    """Without the words on its buttons and fields, which are no part of a value, unless it is `keeping` one."""
    kept = {keeping, *keeping.ancestors()} if keeping else set()

    def text(part: Node | str) -> str:
        if isinstance(part, str):
            return part
        is_control = part.role in CONTROLS - {"link", "clickable"} or "label" in part.attributes
        if is_control and part is not node and part not in kept:
            return " "
        inner = "".join(map(text, part.children))
        return inner if "inline" in part.attributes else f"\n{inner}\n"

    return list(filter(None, map(plain, text(node).split("\n"))))


def _label(holder: Node) -> str:
    for node in (holder, *holder.ancestors()):
        if node.role in CELLS and node.parent:
            return _column_of(node, node.parent)
        if node.role == "definition":
            return next((term.text for term in reversed(_before(node)) if term.role == "term"), "")
    return ""


def _column_of(cell: Node, row: Node) -> str:
    """In a table with no header, the first of two cells names the second."""
    table = next((node for node in row.ancestors() if node.role in _TABLES), None)
    rows = takewhile(lambda other: other is not row, rows_of(table) if table else ())
    headers = [other.nodes for other in takewhile(is_header, rows) if len(other.nodes) == len(row.nodes)]
    if headers:
        return headers[-1][row.nodes.index(cell)].text
    return row.nodes[0].text if row.nodes[1:] == [cell] else ""


def column_under(header: Node, snapshot: Snapshot) -> list[Node]:
    """The cells of the table's body. A row that is one wide cell, as for "No results", has none."""
    row = next((node for node in header.ancestors() if node.role == "row"), header)
    tables = [node for node in snapshot.nodes if node.role in _TABLES]
    table = next((node for node in row.ancestors() if node in tables), None)
    if table is None or header not in (headers := cells_of(row)):
        raise ToolError("That header is in no table's row.")
    rows = list(rows_of(table))
    if all(map(is_header, rows)):  # A header that stays in view may be a table of its own.
        following = [other for below in tables[tables.index(table) + 1 :][:1] for other in rows_of(below)]
        rows = [] if any(map(is_header, following)) else following
    body = [cells_of(other) for other in rows if not (is_header(other) or "footer" in other.attributes)]
    column = [cells[headers.index(header)] for cells in body if len(cells) == len(headers)]
    if not column and any(len(cells) > 1 for cells in body):
        raise ToolError("The rows have more or fewer cells than the header. Capture the rows, with pattern=.")
    return column


def cells_of(row: Node) -> list[Node]:
    return [cell for child in row.nodes for cell in ([child] if child.role in CELLS else cells_of(child))]


def rows_of(node: Node) -> Iterator[Node]:
    for child in node.nodes:
        yield from [child] if child.role == "row" else rows_of(child)


def is_header(row: Node) -> bool:
    return "header" in row.attributes or any(cell.role == "columnheader" for cell in row.nodes)


def _beside(block: Node, value: str) -> list[str]:
    """In a small card a label may stand above or below its value. Elsewhere it comes before."""
    for node in (block, *block.ancestors()):
        if len(node.text) > _LONGEST_CARD:
            return [lines_of(sibling)[-1] for sibling in _before(block)[-1:] if lines_of(sibling)]
        if len(lines := lines_of(node)) > 1 and value in lines:
            at = lines.index(value)
            is_card = len(lines) <= 3 and node.role in ("", "group", *ITEMS) and node.parent and node.parent.parent
            return lines[:at] + lines[at + 1 :] if is_card else lines[:at][-1:]
        if node.role in ITEMS:
            break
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
