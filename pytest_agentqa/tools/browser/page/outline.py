"""A tree as lines of text: tables as rows, long runs folded with their true count."""

from collections.abc import Callable, Iterator
from itertools import groupby

from pytest_agentqa.core.text import plural
from pytest_agentqa.tools.browser.page.cards import is_a_counted_icon, is_card, title_of
from pytest_agentqa.tools.browser.page.targets import quoted
from pytest_agentqa.tools.browser.page.tree import CELLS, CONTROLS, NAMED_BY_CONTENT, PRESSABLE, Node, squeeze

_STATES = ("disabled", "readonly", "selected", "pressed", "current", "scrolls")
_ONE_LINE = frozenset({"row", "listitem", "alert", "status", "tooltip"})
_SILENT = frozenset({"", "paragraph", "list", "form", "group", "figure", "separator", "term", "definition"}) | CELLS
_LONGEST_ONE_LINE = 400
_OPTIONS_SHOWN = 12
MASK = "••••••"

DrawnRows = dict[tuple[str, int], tuple[object, list[str]]]


def typed_echo(node: Node) -> str:
    return f"typed {quoted(_value(node))}"


def _value(node: Node) -> str:
    return MASK if node.attributes.get("type") == "password" else squeeze(node.attributes["value"])


class Outline:
    def __init__(
        self, ref: Callable[[Node], str] | None = None, run: int | None = None, rows: DrawnRows | None = None
    ) -> None:
        """`run`: like siblings shown before the rest are folded. `rows`: spares drawing unchanged ones."""
        self._rows = rows
        self._ref = ref
        self._run = run

    def lines(self, node: Node) -> list[str]:
        if self._rows is None or node.role != "row":
            return self._drawn(node)
        if node.key not in self._rows or self._rows[node.key][0] != node.raw:
            self._rows[node.key] = node.raw, self._drawn(node)
        return self._rows[node.key][1]

    def _drawn(self, node: Node) -> list[str]:
        if _is_hidden_twin(node):
            return []
        if self._is_leaf(node):
            return [self._leaf(node)]
        if self._is_backdrop(node):
            return ["[the page behind the dialog is folded]"]
        head = self._head(node)
        inner = self._inner(node)
        if not head and len(inner) > 1 and is_card(node) and not (node.parent and node.parent.role in _ONE_LINE):
            head, inner = _titled(node, inner)
        only_a_control = node.role == "listitem" and len(node.nodes) == 1 and node.nodes[0].role in CONTROLS
        if not head or (only_a_control and node.nodes[0].text == node.text):
            return inner
        if not inner and self._ref and node.role == "region":
            return []
        if not inner:
            return [head] if node.role == "iframe" or (node.name and "aside" not in node.attributes) else []
        if len(inner) == 1 or (node.role in _ONE_LINE and sum(map(len, inner)) < _LONGEST_ONE_LINE):
            return [f"{head}: {' '.join(map(str.strip, inner))}"]
        return [f"{head}:", *(f" {line}" for line in inner)]

    def line(self, node: Node) -> str:
        return " ".join(map(str.strip, self.lines(node)))

    def _inner(self, node: Node) -> list[str]:
        if node.role == "row":
            return [" | ".join(map(self._cell, _cells_of(node)))]
        lines, run = [], ""
        for child in self._folded(node):
            if isinstance(child, str):
                run += child
            elif "label" in child.attributes and self._ref:
                # The label's words are in its control's name.
                run += "".join(f" {self._leaf(inner)} " for inner in child.descendants() if inner.role in CONTROLS)
            elif self._is_leaf(child) and "inline" in child.attributes and not _is_hidden_twin(child):
                run += f" {self._leaf(child)} "
            elif "inline" in child.attributes and not self._head(child):
                run += child.raw_text if not child.nodes else " " + "\n".join(self._inner(child)) + " "
                run += self._strike_mark(child)
            else:
                lines += _text_lines(run) + self.lines(child)
                run = ""
        lines += _text_lines(run + (self._strike_mark(node) if "inline" not in node.attributes and run.strip() else ""))
        name = node.attributes.get("name", "")
        captioned = node.role not in CELLS and lines[:1] in ([name], [f"heading {quoted(name)}"])
        return lines[1:] if captioned else lines

    def _strike_mark(self, node: Node) -> str:
        return " [struck out] " if "struck" in node.attributes and node.text else ""

    def _cell(self, cell: Node) -> str:
        simple = len(cell.children) == 1 and isinstance(cell.children[0], str)
        return cell.text if simple and cell.role in CELLS else self.line(cell)

    def _folded(self, node: Node) -> Iterator[Node | str]:
        if self._run is None or len(node.children) <= self._run:
            yield from node.children
            return
        solid = [child for child in node.children if isinstance(child, Node) or child.strip()]
        for kind, group in groupby(solid, lambda child: child.role if isinstance(child, Node) else None):
            alike = list(group)
            # Folding a few saves less than the look that it may cost.
            if kind is None or len(alike) <= 2 * self._run:
                yield from (f" {child} " if isinstance(child, str) else child for child in alike)
            else:
                marker = f"\n[{len(alike) - self._run - 1:,} more folded]\n"
                yield from (*alike[: self._run], marker, alike[-1])

    def _is_backdrop(self, node: Node) -> bool:
        return self._run is not None and "aside" in node.attributes and len(node.text) > _LONGEST_ONE_LINE

    def _is_leaf(self, node: Node) -> bool:
        if node.role in ("img", "canvas", "video", "progressbar", "meter"):
            return not node.text
        named = node.role in CONTROLS or node.role == "heading"
        return named and not any(inner.role in CONTROLS for inner in node.descendants())

    def _head(self, node: Node) -> str:
        is_unnamed = not node.attributes.get("name") or node.role in CELLS
        if node.role in _SILENT and is_unnamed and "scrolls" not in node.attributes:
            is_message = "message" in node.attributes and not (node.parent and node.parent.within("message"))
            return "message" if is_message else ""
        if node.role in CONTROLS:
            return self._leaf(node, with_text=False)
        name = node.attributes.get("name", "") if node.role in NAMED_BY_CONTENT else node.name
        rows = sum(child.role == "row" and not _is_header(child) for child in node.nodes)
        count = f"({plural(rows, 'data row')})" if rows else ""
        words = [node.role or "area", name and quoted(name), count, *self._states(node)]
        return " ".join(filter(None, [*words, self._ref(node) if self._ref and "scrolls" in node.attributes else ""]))

    def _leaf(self, node: Node, *, with_text: bool = True) -> str:
        attributes = node.attributes
        said_inside = not with_text and "name" not in attributes and node.role in PRESSABLE and node.text
        words = [node.role, quoted(node.name) if node.name and not said_inside else ""]
        if node.role in PRESSABLE and "icon" in attributes and (not node.name or is_a_counted_icon(node)):
            words.append(f"icon {quoted(attributes['icon'])}")
        if with_text and node.text and node.text not in node.name and node.text != attributes.get("value"):
            words.append(f"showing {quoted(node.text)}")
        if attributes.get("type") not in (None, "text", "search", "email", "number"):
            words.append(f"type={attributes['type']}")
        if attributes.get("value"):
            words.append(typed_echo(node) if "typed" in attributes else f"= {quoted(_value(node))}")
        if with_text and (options := attributes.get("options")):
            shown = options if self._run is None else options[:_OPTIONS_SHOWN]
            more = f", {len(options) - len(shown)} more folded" if len(shown) < len(options) else ""
            words.append(f"[options: {', '.join(label for label, _ in shown)}{more}]")
        words += self._states(node)
        return " ".join(filter(None, [*words, self._ref(node) if self._ref and node.role in CONTROLS else ""]))

    def _states(self, node: Node) -> list[str]:
        attributes = node.attributes
        if not attributes:
            return []
        states = [state for state in _STATES if attributes.get(state)]
        if checked := attributes.get("checked"):
            states.append("checked" if checked is True else "partly checked")
        if "struck" in attributes and self._is_leaf(node):
            states.append("struck out")
        if "onHover" in attributes:
            states.append("on hover")
        if "expanded" in attributes:
            states.append("expanded" if attributes["expanded"] else "collapsed")
        if invalid := attributes.get("invalid"):
            states.append("invalid" if invalid is True else f"invalid: {invalid}")
        return [f"[{state}]" for state in states]


def _is_hidden_twin(node: Node) -> bool:
    """The native list that a library keeps beside the one that it draws, for the form's sake."""
    if not ("aside" in node.attributes and "options" in node.attributes and node.parent):
        return False
    return any(other.role == "combobox" and "options" not in other.attributes for other in node.parent.nodes)


def _titled(card: Node, lines: list[str]) -> tuple[str, list[str]]:
    """A card's head and lines. Its title is said once, and in its place if other words stand above it."""
    title = title_of(card)
    at = next((at for at, line in enumerate(lines) if line in (title, f"heading {quoted(title)}")), None)
    if at is None or not card.text.startswith(title):
        return "group", lines
    return f"group {quoted(title)}", lines[:at] + lines[at + 1 :]


def _cells_of(row: Node) -> Iterator[Node]:
    """A grid may wrap its pinned and its scrolling columns in boxes of their own."""
    for child in row.nodes:
        is_wrapper = not child.role and child.nodes and all(inner.role in CELLS for inner in child.nodes)
        yield from child.nodes if is_wrapper else [child]


def _is_header(row: Node) -> bool:
    return "header" in row.attributes or all(
        isinstance(cell, str) or cell.role == "columnheader" for cell in row.children
    )


def _text_lines(run: str) -> list[str]:
    return [line for raw in run.split("\n") if (line := " ".join(raw.split()))]
