"""Words that run over several elements are split where those end, and some things may stand in a gap."""

import re
from collections.abc import Iterator

from pytest_agentqa.tools.browser.checks.expectation import Expectation, Gaps
from pytest_agentqa.tools.browser.page.cards import is_card, title_of
from pytest_agentqa.tools.browser.page.targets import Finder
from pytest_agentqa.tools.browser.page.tree import CELLS, ITEMS, Node, Snapshot, without

_ABOUT_ORDER = re.compile(
    r"\b(?:re)?(?:sort|order(?:ed|ing)\b|arrang)|\border of\b|in \w* ?order|scending|\w+est first", re.IGNORECASE
)
_ABOUT_WHICH = re.compile(r"\b(?:only|filter|search|top|exactly|next to|adjacent|directly|mov(?:e|ing))", re.IGNORECASE)
_FEWEST_PIECES = 3
"""Two may be a label and its value."""
_MOST_BLOCKS = 30


def gaps_in_a_replay(asked: str) -> Gaps:
    """Other rows say nothing against an order. They do against a claim of which rows there are."""
    return "rows" if _ABOUT_ORDER.search(asked) and not _ABOUT_WHICH.search(asked) else "a line"


def in_the_gaps(expected: Expectation, snapshot: Snapshot) -> list[Node]:
    """What must be left out of the page for the words to be found, if it is of a kind that may be."""
    wanted = expected.wanted
    if not wanted or " " not in wanted.words or expected.about_absence or wanted.search(snapshot.root.raw_text):
        return []
    choices = _choices(expected, snapshot)
    return next((nodes for nodes in choices if nodes and wanted.search(without(snapshot, nodes).root.raw_text)), [])


def _choices(expected: Expectation, snapshot: Snapshot) -> Iterator[list[Node]]:
    words = expected.text or ""
    yield (buttons := _other_buttons(words, snapshot))
    if expected.gaps:
        yield from ([*buttons, line] for line in _other_lines(expected, snapshot))
    if expected.gaps == "rows":
        yield [*buttons, *_other_rows(words, snapshot)]


def _other_buttons(words: str, snapshot: Snapshot) -> list[Node]:
    """None if the words are themselves a row of buttons, where one more is a difference."""
    buttons = [node for node in snapshot.nodes if node.role == "button" and node.text]
    mentioned = {node.text for node in buttons if node.text in words}
    if set(words.split()) <= {"|", *" ".join(mentioned).split()}:
        return []
    return [node for node in buttons if node.text not in mentioned]


def _other_lines(expected: Expectation, snapshot: Snapshot) -> list[Node]:
    """Within the one row or card that is named: a badge or a cell, and never a number."""
    last, words = expected.target[-1] if expected.target else None, expected.text or ""
    if not (last and last.name and last.kind in ITEMS | {"group"}):
        return []
    records = Finder(snapshot, exact=True).find(expected.target)
    inside = records[0].descendants() if len(records) == 1 else []
    lines = [
        node for node in inside if node.text and (node.role in CELLS or not any(inner.text for inner in node.nodes))
    ]
    lines = [node for node in lines if "inline" not in node.attributes]
    if len(lines) > _MOST_BLOCKS or len({node.text for node in lines if node.text in words}) < _FEWEST_PIECES:
        return []
    return [node for node in lines if node.text not in words and not any(map(str.isdigit, node.text))]


def _other_rows(words: str, snapshot: Snapshot) -> list[Node]:
    """Those beside two or more that the words name."""
    rows = [node for node in snapshot.nodes if node.text and (node.role in ITEMS or is_card(node))]
    named = [row for row in rows if (title_of(row) or row.pieces[0]) in words]
    lists = [row.parent for row in named]
    return [row for row in rows if row not in named and lists.count(row.parent) > 1]
