"""What a reader is shown of a page: all of it within a budget, one region, what matches, or what changed."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.text import clip
from pytest_agentqa.tools.browser.page.outline import DrawnRows, Outline, typed_echo
from pytest_agentqa.tools.browser.page.targets import quoted
from pytest_agentqa.tools.browser.page.tree import CONTROLS, ITEMS, MESSAGES, Node, Snapshot, squeeze

VIEW_CHARACTERS = 7000
_RUNS = (10, 5, 2)
_VALUE = re.compile(r' (?:typed|=) "(?:[^"\\]|\\.)*"')
_LINES_SHOWN = 20
_LONGEST_LINE = 600
_HOW_TO_UNFOLD = "[To see what is folded: find(text), or snapshot(target, page=1)]"


class Views:
    """Refs are handed out here. None is used twice in a trial, so an old one can't hit a new element."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._rows: DrawnRows = {}
        self._rows_of = ""
        self._refs: dict[tuple[str, int], str] = {}
        self._keys: dict[str, tuple[str, int]] = {}

    def ref(self, node: Node) -> str:
        if node.key not in self._refs:
            self._refs[node.key] = f"e{len(self._refs) + 1}"
            self._keys[self._refs[node.key]] = node.key
        return self._refs[node.key]

    def key_of(self, ref: str) -> tuple[str, int] | None:
        return self._keys.get(ref)

    def page(self, snapshot: Snapshot) -> str:
        if "view" not in snapshot.cache:
            snapshot.cache["view"] = self._within_budget(snapshot.root)
        lines = [heading_of(snapshot), snapshot.cache["view"] or "(the page is blank)", self.focus(snapshot)]
        return "\n".join(filter(None, lines))

    def focus(self, snapshot: Snapshot) -> str:
        nodes = (node for node in snapshot.nodes if node.key == snapshot.focus) if snapshot.focus else ()
        return next((f"focus: {self.label(node)}" for node in nodes), "")

    def label(self, node: Node) -> str:
        """Its role and first words, without its value or state."""
        words = self._redact(node.name or node.text)
        return f"{node.role or 'text'} {quoted(clip(words, 80))}" if words else node.role or "an element"

    def _within_budget(self, root: Node) -> str:
        for run in _RUNS:
            lines = Outline(self.ref, run).lines(root)
            if sum(map(len, lines)) + len(lines) <= VIEW_CHARACTERS:
                is_folded = any("folded]" in line for line in lines)
                return "\n".join([*lines, _HOW_TO_UNFOLD] if is_folded else lines)
        shown, *rest = self._pages([self.short(line) for line in lines])
        return "\n".join([*shown, f"[{sum(map(len, rest))} more lines folded]", _HOW_TO_UNFOLD])

    def region(self, node: Node, number: int) -> str:
        """Nothing folded, a page of text at a time."""
        whole = self._redact("\n".join(Outline(self.ref).lines(node))).split("\n")
        pages = self._pages(
            [line[at : at + VIEW_CHARACTERS] for line in whole for at in range(0, len(line), VIEW_CHARACTERS)]
        )
        if not 1 <= number <= len(pages):
            raise ToolError(f"It has {len(pages)} pages of text.")
        text = "\n".join(pages[number - 1])
        return f"{text}\n[page {number} of {len(pages)}]" if len(pages) > 1 else text

    def matching(self, snapshot: Snapshot, text: str) -> str:
        wanted = squeeze(text).casefold()
        found: dict[Node, None] = {}
        for node in snapshot.nodes:
            said = [str(node.attributes.get(name, "")) for name in ("name", "hint", "options")]
            here = wanted in node.text.casefold() and not any(wanted in child.text.casefold() for child in node.nodes)
            if here or wanted in " ".join(said).casefold():
                found[line_around(node)] = None
        lines = [self.short(Outline(self.ref).line(node), around=wanted) for node in list(found)[:_LINES_SHOWN]]
        shown = f", the first {len(lines)} shown" if len(found) > len(lines) else ""
        return "\n".join([f"{len(found)} found{shown}", *lines])

    def changes(self, before: Snapshot, after: Snapshot) -> list[str]:
        if before.root is after.root:
            return []
        old, new = self._all_lines(before), self._all_lines(after)
        added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
        # A field that was typed into has not gone.
        retyped = {_VALUE.sub("", line) for line in added if " typed " in line}
        removed = Counter(
            {line: count for line, count in removed.items() if not retyped or _VALUE.sub("", line) not in retyped}
        )
        lines = self._signed(added, "+") + self._signed(removed, "-")
        kept = _unique(old) & _unique(new)
        if [line for line in old if line in kept] != [line for line in new if line in kept]:
            lines.append("the order of things on the page changed")
        return lines

    def describe(self, nodes: Sequence[Node], *, around: str = "", refs: bool = False, most: int = 5) -> str:
        outline = Outline(self.ref if refs else None, _RUNS[0])
        lines = [self.short(outline.line(node) or node.role, around) for node in nodes[:most]]
        if len(nodes) > most:
            lines.append(f"and {len(nodes) - most} more")
        return "\n".join(lines)

    def short(self, line: str, around: str = "") -> str:
        if len(line) <= _LONGEST_LINE:
            return line
        line = self._redact(line)
        start = max(line.casefold().find(around.casefold()) - _LONGEST_LINE // 3, 0)
        return ("… " if start else "") + clip(line[start:], _LONGEST_LINE)

    def _all_lines(self, snapshot: Snapshot) -> list[str]:
        if "lines" not in snapshot.cache:
            self._rows = self._rows if snapshot.root.document == self._rows_of else {}
            self._rows_of = snapshot.root.document
            snapshot.cache["lines"] = [line.strip() for line in Outline(rows=self._rows).lines(snapshot.root)]
        lines: list[str] = snapshot.cache["lines"]
        return lines

    def _signed(self, surplus: Counter[str], sign: str) -> list[str]:
        most = _LINES_SHOWN if sign == "+" else _LINES_SHOWN // 2
        lines = [with_count(f"{sign} {self.short(line)}", count) for line, count in list(surplus.items())[:most]]
        if len(surplus) > most:
            lines.append(f"{sign} [{len(surplus) - most} more lines]")
        return lines

    def _pages(self, lines: Sequence[str]) -> list[list[str]]:
        pages: list[list[str]] = [[]]
        used = 0
        for line in lines:
            if used + len(line) > VIEW_CHARACTERS and pages[-1]:
                pages.append([])
                used = 0
            pages[-1].append(line)
            used += len(line) + 1
        return pages


def with_count(line: str, count: int) -> str:
    return f"{line} (×{count})" if count > 1 else line


def _unique(lines: Sequence[str]) -> set[str]:
    return {line for line, count in Counter(lines).items() if count == 1}


def heading_of(snapshot: Snapshot) -> str:
    status = f" (HTTP {snapshot.status})" if snapshot.status and snapshot.status != 200 else ""
    return f"page {snapshot.address}{status} {snapshot.title}".strip()


def line_around(node: Node) -> Node:
    """The row or control that a reader would take this to be part of."""
    line = (node, *node.ancestors())
    item = next((outer for outer in line if outer.role in ITEMS | MESSAGES and len(outer.text) < _LONGEST_LINE), None)
    return item or next((outer for outer in line if outer.role in CONTROLS or "inline" not in outer.attributes), node)


def messages_on(snapshot: Snapshot) -> list[Node]:
    marked = (node for node in snapshot.nodes if node.role in MESSAGES or "message" in node.attributes)
    return [node for node in marked if node.text and not (node.parent and node.parent.within("message"))]


def echoes_in(*snapshots: Snapshot) -> tuple[str, ...]:
    return tuple({typed_echo(node): None for snapshot in snapshots for node in snapshot.having("typed")})


def content_of(snapshot: Snapshot) -> str:
    """Without the navigation and footer around it, where the page says which part is its main one."""
    parts = [node for node in snapshot.nodes if node.role in ("main", "dialog", "alertdialog")]
    if not any(part.role == "main" for part in parts):
        parts = [snapshot.root]
    return "\n".join(line for part in parts for line in Outline().lines(part))


def state_of(snapshot: Snapshot) -> str:
    state = f"{snapshot.address} {snapshot.root.raw_text} {echoes_in(snapshot)}"
    return hashlib.sha256(state.encode(errors="replace")).hexdigest()[:12]
