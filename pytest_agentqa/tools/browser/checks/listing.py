"""A page's lists and labelled values as data, so that a recording can keep an order or what a write left alone."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pytest_agentqa.checks.text import CURRENCY, MINUS
from pytest_agentqa.core.data import Json
from pytest_agentqa.tools.browser.checks.places import cells_of, is_header, lines_of, rows_of
from pytest_agentqa.tools.browser.page.tree import ITEMS, Node, Snapshot

_TABLES = ("table", "grid", "treegrid")
_AMOUNT = re.compile(rf"{MINUS}?{CURRENCY} ?\d[\d.,]*(?<![.,])|{MINUS}?\d[\d.,]*(?: \d{{3}}[\d.,]*)* ?{CURRENCY}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|(?:\d\d? \w{3,9}|\b\w{3,9} \d\d?,) \d{4}")


def rows_around(nodes: Sequence[Node]) -> list[Json]:
    """Of the table or list that is, or holds, the first of them."""
    for node in (nodes[0], *nodes[0].ancestors()) if nodes else ():
        if node.role in _TABLES:
            return _of_table(node)
        if node.role == "list":
            return [_of_card(item) for item in node.nodes if item.role in ITEMS]
        is_card = node.role in ITEMS - {"row"} or "repeats" in node.attributes
        if is_card and node.parent and not any(above.role in _TABLES for above in node.ancestors()):
            like = [
                other
                for other in node.parent.nodes
                if other.role == node.role and (other.role or "repeats" in other.attributes)
            ]
            if len(like) > 1:
                return list(map(_of_card, like))
    return []


def fields_on(snapshot: Snapshot) -> dict[str, str]:
    """Each term with its definition, and each row's header with its one cell. A label that recurs is a list's."""
    pairs = []
    for node in snapshot.nodes:
        for label, value in pairwise(node.nodes):
            is_labelled_row = label.role == "rowheader" and len(node.nodes) == 2
            if is_labelled_row or (label.role, value.role) == ("term", "definition"):
                pairs.append((label.text, _words(value)))
    times = Counter(label for label, _ in pairs)
    return {label: value for label, value in pairs if label and times[label] == 1}


def _of_table(table: Node) -> list[Json]:
    """A row of another width is a group's title or a note."""
    rows = [row for row in rows_of(table) if "footer" not in row.attributes]
    body = [cells_of(row) for row in rows if not is_header(row)]
    if not body:
        return []
    width = Counter(map(len, body)).most_common(1)[0][0]
    headers = [cells_of(row) for row in rows if is_header(row) and len(cells_of(row)) == width]
    names = [re.sub(r"^\W+|\W+$", "", cell.text) for cell in headers[-1]] if headers else [""] * width
    return [
        {name or f"#{at}": _words(cell) for at, (name, cell) in enumerate(zip(names, cells, strict=True))}
        for cells in body
        if len(cells) == width
    ]


def _of_card(card: Node) -> Json:
    """It has no labels, so its one amount and its one date are known by their form."""
    lines, words = lines_of(card), _words(card)
    found = {"amount": _AMOUNT.findall(words), "date": _DATE.findall(words)}
    known = {name: values[0] for name, values in found.items() if len(values) == 1}
    return known | {f"#{at}": line for at, line in enumerate(lines)}


def _words(node: Node) -> str:
    """Without an old price that is crossed out."""
    words = " ".join(lines_of(node))
    for struck in (inner for inner in node.descendants() if "struck" in inner.attributes):
        words = words.replace(struck.text, "", 1)
    return words.strip()
