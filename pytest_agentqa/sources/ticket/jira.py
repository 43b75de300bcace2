"""Jira's wiki markup, written again as Markdown."""

import re
from collections.abc import Iterator, Sequence

from pytest_agentqa.sources.ticket.step_tables import is_keyword

_SIGN = re.compile(r"^(?:h[1-6]\. |\{panel\b)", re.MULTILINE)
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"\s*h([1-6])\.\s+(.*)")
_PANEL = re.compile(r"\s*\{panel(?::(?:.*\|)?title=([^|}]*))?[^}]*\}\s*")
_CODE = re.compile(r"\s*\{(?:code|noformat)(?::(\w*)[^}]*)?\}\s*")
_ITEM = re.compile(r"\s*([*#]+|-)\s+(.*)")


def is_jira(text: str) -> bool:
    """Markdown may quote some of it in a fence."""
    return bool(_SIGN.search(text) and _SIGN.search(_FENCED.sub("", text)))


def as_markdown(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each line with the index of the one that it came from."""
    in_code = False
    for at, line in enumerate(lines):
        if found := _CODE.fullmatch(line):
            in_code = not in_code
            yield at, f"```{found[1] or ''}"
        elif in_code:
            yield at, line
        elif found := _HEADING.fullmatch(line):
            yield at, f"{'#' * int(found[1])} {found[2]}"
        elif found := _PANEL.fullmatch(line):
            yield at, f"## {found[1] or ''}"
        elif found := _ITEM.fullmatch(line):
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
    return is_keyword(first) and not any(map(is_keyword, others))
