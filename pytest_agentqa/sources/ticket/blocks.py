"""Markdown or Jira's markup as a flat list of blocks: headings, labels, items, paragraphs, table rows and fences."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block, paragraph
from markdown_it.tree import SyntaxTreeNode

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.sources.ticket import step_tables, wording

LABEL_LEVEL = 7
_BULLET = re.compile(
    r"[•●◦○▪■‣·–—→➤]\s*|\(\d+\)\s+|[a-z]\)\s+|\d+[、．）]\s*"
    r"|-(?=[^\W\d]|\[)|\d+[.)](?=[A-Z])|\*(?=[A-Z][^*]*$)"  # With no space after them.
)
_BOLD_LABEL = re.compile(
    r"[^\w*\[(]{0,4}(\*\*?|__)(?P<title>[^*_\s][^*]{0,118}?)(?:[:：]\1|\1\s?[:：]|\1$)\s*(?P<rest>.*)"
)
_PLAIN_LABEL = re.compile(r"(?P<title>[^:：]{1,60})(?:[:：]\s*(?P<rest>.*))?")
_COMMENT = re.compile(r"(`+)[^`]*\1|<!--.*?(?:-->|\Z)", re.DOTALL)
_BREAK = re.compile(r"\s*<br ?/?>\s*")
_CELL_BORDER = re.compile(r"(?<!\\)\|\|?")
_MARKER = re.compile(r"<!--\s*(AC|DOD):(BEGIN|END)\s*-->")
_TAGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"<h([1-6])\b[^>]*>": lambda found: "#" * int(found[1]) + " ",
    r"<summary\b[^>]*>(?:<(?:b|strong)>)?(.*?)(?:</(?:b|strong)>)?</summary>": r"**\1**",
    r"</?(?:b|strong)>": "**",
    r"<li\b[^>]*>": "- ",
    r"</t[dh]>": " ",
    r"</?[a-z][^<>]*>": "",
}
_JIRA_SIGN = re.compile(r"^(?:h[1-6]\. |\{panel\b)", re.MULTILINE)
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_JIRA_HEADING = re.compile(r"\s*h([1-6])\.\s+(.*)")
_JIRA_PANEL = re.compile(r"\s*\{panel(?::(?:.*\|)?title=([^|}]*))?[^}]*\}\s*")
_JIRA_CODE = re.compile(r"\s*\{(?:code|noformat)(?::(\w*)[^}]*)?\}\s*")
_JIRA_ITEM = re.compile(r"\s*([*#]+|-)\s+(.*)")


@dataclass(frozen=True)
class Block:
    """One heading, list item, paragraph or the like."""

    kind: Literal["heading", "label", "item", "paragraph", "row", "fence", "rule", "marker"]
    text: str
    line: int
    level: int = LABEL_LEVEL
    ticked: bool | None = None
    info: str = ""
    """An item's number, a fence's language, or the label that a paragraph starts with."""
    cells: tuple[tuple[str, str], ...] = ()
    """A row's, each with its column's title."""

    @property
    def written(self) -> str:
        """As it appears in the text of a criterion or a story."""
        forms = {"item": "- {}", "fence": "```\n{}\n```", "label": "{}:", "heading": "#" * self.level + " {}"}
        text = self.text.replace("\n", "\n  ") if self.kind == "item" else self.text
        return forms.get(self.kind, "{}").format(text)


def blocks_of(text: str, *, in_jira: bool = False) -> list[Block]:
    if not (in_jira or _is_jira(text)):
        return list(_parsed(text, 0))
    origins, lines = zip(*_jira_as_markdown(text.split("\n")), strict=True)
    return [replace(block, line=origins[block.line - 1] + 1) for block in _parsed("\n".join(lines), 0)]


def loose_blocks(text: str, line: int) -> Iterator[Block]:
    """Lines that Markdown sees as one paragraph, cut where a bullet, an id, a scenario or a Given starts anew."""
    lines = [written.strip() for written in _uncommented(text).split("\n")]
    starts = [at for at, written in enumerate(lines) if at == 0 or _starts_anew(written, lines[0])]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        bullet = _BULLET.match(lines[start])
        ticked, words = wording.split_mark(_unwrapped(lines[start:end])[bullet.end() if bullet else 0 :])
        if bullet or ticked is not None:
            yield Block("item", words, line + start, ticked=ticked)
        elif words:
            label = _label(lines[start], opens_paragraph=False)
            yield Block("paragraph", words, line + start, info=label[0] if label else "")


@cache
def _parser() -> MarkdownIt:
    # Indented lists are meant as lists, and inline markup stays as it was written.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["code", "inline", "reference"])
    parser.block.ruler.before("paragraph", "label", _label_rule, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("list", "indented_list", _indented_list_rule)
    return parser


def _indented_list_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Its items stay each other's siblings, however far the whole list is indented."""
    if state.blkIndent or state.sCount[start] < 4:
        return False
    state.blkIndent = state.sCount[start]
    found = list_block(state, start, end, silent)
    state.blkIndent = 0
    return found


def _label_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A label ends the list above it, where Markdown would read it as the rest of the last item."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    if 0 < state.blkIndent <= state.sCount[start]:  # It is inside an item.
        return False
    if not (label := _label(_uncommented(line).strip(), opens_paragraph=not silent)):
        return False
    if silent:
        return True
    title, rest = label
    if rest and wording.meaning_of(title) not in ("criteria", "ready", "done", "spare"):
        return False  # A paragraph that starts with a label.
    token = state.push("label", "", 0)
    token.content, token.map, state.line = title, [start, start + 1], start + 1
    if rest:
        state.bMarks[start] += state.tShift[start] + max(line.rfind(rest), 0)
        state.tShift[start] = 0
        paragraph(state, start, end, silent)
    return True


def _label(line: str, *, opens_paragraph: bool) -> tuple[str, str] | None:
    """The title of "**Title:** rest", "Title:" or "TITLE", and the rest."""
    bold = _BOLD_LABEL.fullmatch(line)
    if not (found := bold or _PLAIN_LABEL.fullmatch(line)):
        return None
    title, rest = found["title"].strip(), found["rest"]
    if _starts_anew(line, "") or wording.step_of(line) or wording.BACKGROUND.match(line):
        return None
    meaning, colon = wording.meaning_of(title), bool(re.search("[:：]", line))
    if line.startswith("|") and not meaning:
        return None  # A table's row.
    styled = bool(bold) or title.isupper() or meaning in ("criteria", "ready", "done")
    if not opens_paragraph and (title[0].islower() or title.endswith(".") or not (styled or colon)):
        return None  # The last words of a wrapped line.
    if bold:
        titled = opens_paragraph or colon
    else:  # More words than these lead in to a list, and don't end one.
        titled = opens_paragraph and ((rest == "" and len(title.split()) <= 2) or (not rest and title.isupper()))
    return (title, rest or "") if titled or meaning or title == "Status" else None


def _starts_anew(line: str, first: str) -> bool:
    given = wording.step_of(line) == "given" and (line.lstrip("*_")[0].isupper() or wording.step_of(first) == "given")
    return bool(
        given
        or _BULLET.match(line)
        or wording.split_mark(line)[0] is not None
        or wording.split_id(line)[0]
        or wording.SCENARIO.match(line)
        or wording.CLAUSE_NUMBER.match(line)
    )


def _parsed(text: str, offset: int) -> Iterator[Block]:
    return _blocks(SyntaxTreeNode(_parser().parse(text)).children, offset)


def _blocks(nodes: Sequence[SyntaxTreeNode], offset: int) -> Iterator[Block]:
    for node in nodes:
        line = offset + (node.map or (0, 0))[0] + 1
        match node.type:
            case "heading":
                yield from _heading(node, line)
            case "label":
                yield Block("label", node.content, line)
            case "paragraph":
                yield from _paragraph(node.children[0].content, line)
            case "list_item":
                yield from _item(node, line, offset)
            case "table":
                yield from _rows(node, offset)
            case "fence":
                yield Block("fence", node.content.rstrip("\n"), line, info=node.info.strip().lower())
            case "html_block":
                yield from _html(node.content, line)
            case "hr":
                yield Block("rule", "", line)
            case _:
                yield from _blocks(node.children, offset)


def _heading(node: SyntaxTreeNode, line: int) -> Iterator[Block]:
    text = _uncommented(node.children[0].content).strip()
    if node.markup == "-" and ("\n" in text or _starts_anew(text, "") or wording.step_of(text)):
        # Steps with a rule right under them.
        yield from (*loose_blocks(text, line), Block("rule", "", line))
    else:
        yield Block("heading", wording.split_mark(text)[1], line, level=int(node.tag[1]))


def _item(node: SyntaxTreeNode, line: int, offset: int) -> Iterator[Block]:
    first, rest = node.children[:1], node.children[1:]
    title = first[0].children[0].content if first and first[0].type == "paragraph" else ""
    if rest and wording.meaning_of(title) in ("criteria", "ready", "done") and _label(title, opens_paragraph=True):
        yield from (Block("label", title.strip("*_:： "), line), *_blocks(rest, offset), Block("rule", "", line))
        return
    ticked, text = wording.split_mark(_text_in(node))
    yield Block("item", text, line, ticked=ticked, info=node.info)


def _text_in(node: SyntaxTreeNode) -> str:
    """With one kind of bullet and no boxes, so that neither changes a criterion."""
    if node.type in ("inline", "html_block", "label"):
        return _unwrapped([line.strip() for line in _uncommented(node.content).split("\n")])
    if node.type == "fence":
        return f"```\n{node.content}```"
    parts = [_text_in(child) for child in node.children]
    if node.type in ("bullet_list", "ordered_list"):
        parts = [
            Block("item", wording.split_mark(part)[1], 0).written
            for part in parts
            if part and not wording.is_struck(wording.split_mark(part)[1])
        ]
    return " | ".join(parts) if node.type == "tr" else "\n".join(filter(None, parts))


def _rows(table: SyntaxTreeNode, offset: int) -> Iterator[Block]:
    rows = [row for part in table.children for row in part.children]
    lines = [offset + (row.map or (0, 0))[0] + 1 for row in rows]
    grid = [[_BREAK.sub(" ", _text_in(cell)) for cell in row.children] for row in rows]
    if scenarios := step_tables.scenarios_in(grid):
        yield from (Block("item", text, lines[at]) for at, text in scenarios)
        return
    titles = [_text_in(cell) for cell in rows[0].children]
    for line, cells in zip(lines[1:], grid[1:], strict=True):
        yield Block("row", " | ".join(cells), line, cells=tuple(zip(titles, cells, strict=True)))


def _paragraph(text: str, line: int) -> Iterator[Block]:
    """To Markdown, a table with no header is a paragraph."""
    lines = [written.strip() for written in text.split("\n")]
    rows = [at for at, written in enumerate(lines) if written.startswith("|")]
    grid = [[_BREAK.sub(" ", cell).strip() for cell in _CELL_BORDER.split(lines[at])[1:]] for at in rows]
    if not (scenarios := step_tables.scenarios_in(grid)):
        yield from loose_blocks(text, line)
        return
    yield from loose_blocks("\n".join(lines[: rows[0]]), line)
    yield from (Block("item", words, line + rows[at]) for at, words in scenarios)
    after = [written for written in lines[rows[0] :] if not written.startswith("|")]
    yield from loose_blocks("\n".join(after), line + rows[-1] + 1)


def _html(text: str, line: int) -> Iterator[Block]:
    if found := _MARKER.match(text.strip()):
        yield Block("marker", found[1] if found[2] == "BEGIN" else "", line)
        return
    if text.rfind("<!--") > text.rfind("-->"):
        raise UsageError(f"the comment that opens near line {line} is never closed, and hides the rest. Add a -->.")
    last = line + text.rstrip().count("\n")
    text = re.sub(r"(?<=>)(?=<(?:li|h[1-6]|p)\b)|(?<=</h\d>)(?=.)", "\n", _uncommented(text))
    for tag, replacement in _TAGS.items():
        text = re.sub(tag, replacement, text, flags=re.IGNORECASE)
    # With no "<" left at a line's start, this is not HTML a second time.
    for block in _parsed(re.sub(r"(?m)^[ \t]*<", "‹", html.unescape(text)), line - 1):
        yield replace(block, line=min(block.line, last))


def _uncommented(text: str) -> str:
    """Line numbers stay as they are."""
    return _COMMENT.sub(lambda found: found[0] if found[1] else "\n" * found[0].count("\n"), text)


def _unwrapped(lines: Sequence[str]) -> str:
    """Wrapped lines are joined. Steps keep a line each."""
    steps = [bool(wording.step_of(line)) and line.lstrip("*_")[0].isupper() for line in lines]
    joined = "".join(("\n" if step else " ") + line for line, step in zip(lines, steps, strict=True) if line)
    return joined.strip().replace("\t", " ")


def _is_jira(text: str) -> bool:
    """Markdown may quote some of it in a fence."""
    return bool(_JIRA_SIGN.search(text) and _JIRA_SIGN.search(_FENCED.sub("", text)))


def _jira_as_markdown(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each line with the index of the one that it came from."""
    in_code = False
    for at, line in enumerate(lines):
        if found := _JIRA_CODE.fullmatch(line):
            in_code = not in_code
            yield at, f"```{found[1] or ''}"
        elif in_code:
            yield at, line
        elif found := _JIRA_HEADING.fullmatch(line):
            yield at, f"{'#' * int(found[1])} {found[2]}"
        elif found := _JIRA_PANEL.fullmatch(line):
            yield at, f"## {found[1] or ''}"
        elif found := _JIRA_ITEM.fullmatch(line):
            yield at, f"{'  ' * (len(found[1]) - 1)}- {found[2]}"
        elif line.startswith("||") and _is_a_step(line):
            yield at, line.replace("||", "|")
        elif line.startswith("||"):
            yield from ((at, ""), (at, line.replace("||", "|")), (at, "|-" * (line.rstrip().count("||") - 1) + "|"))
        else:
            yield at, "***" if line.strip() == "----" else line


def _is_a_step(row: str) -> bool:
    """As in "||Given|a cart|", where the header is the first column."""
    first, *others = re.split(r"\|+", row.strip("| "))
    return step_tables.is_keyword(first) and not any(map(step_tables.is_keyword, others))
