"""Markdown in which other people's text stays text, and which fits its reader's limit."""

import re
from collections.abc import Iterable, Sequence

from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.reports.wording import GROUPS, duration, state_of, title, totals

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub notifies a name and links an address whatever is escaped, but not across a word joiner.
_ACTIVE = re.compile(r"(?<!\w)@(?=\w)|(?<=\w):(?=//)|(?<=\bwww)(?=\.)")
_USUAL_OUTCOMES = {"PASS": "passed", "FAIL": "failed", "PENDING": "skipped", "SKIPPED": "skipped"}
_SIGNS = {"passed": "✅", "failed": "❌", "error": "🚫", "xfailed": "⚠️", "skipped": "⏭️"}


def text(words: str, limit: int = 500) -> str:
    """On one line, so that it fits a table's cell too."""
    flat = clip(" ".join(printable(words).split()), limit)
    escaped = _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", flat))
    return _ACTIVE.sub("\\g<0>\u2060", escaped)


def fenced(words: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", words))])
    return f"{fence}text\n{printable(words)}\n{fence}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))


def verdict_of(result: Result) -> str:
    """With pytest's outcome, where the verdict alone does not tell it."""
    words = f"{_SIGNS[result.outcome]} {result.verdict}" + (", flaky" if result.flaky else "")
    if result.outcome == _USUAL_OUTCOMES.get(result.verdict, "xfailed"):
        return words
    return f"{words} ({'expected' if result.outcome == 'xfailed' else GROUPS[state_of(result)]})"


def opening(run: Run) -> str:
    return f"## Agent QA: {run.verdict}\n\n**{title(run)}** in {duration(run.seconds)}. {totals(run)}."


def fitting(blocks: Iterable[str], room: int) -> list[str]:
    """The first blocks that fit in `room` characters. Later ones are not even made."""
    kept = []
    for block in blocks:
        room -= len(block) + 2
        if room < 0:
            break
        kept.append(block)
    return kept


def left_out(count: int) -> str:
    return f"{count:,} more are in report.html and report.json." if count > 0 else ""


def document(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
