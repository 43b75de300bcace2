"""The app's description: reading it, and holding quotes to it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import PRIVATE, about_file, read_text
from pytest_agentqa.sources.mission import FEWEST_QUOTED_WORDS, is_in, quoted_words

MAX_CHARACTERS = 60_000
_LIKE_A_PATH = re.compile(r"\S*(/\S*|\.[A-Za-z]\w{0,7})")
_END_OF_CLAUSE = re.compile(r"[.!?;](?=\s|[A-Z]|$)|[\n。]|, (?=and |then |where |so )")


def read_about(given: Sequence[str]) -> str:
    """Each is a file's path, or the text itself."""
    about = "\n\n".join(filter(None, (_text_of(part).strip() for part in given)))
    if given and not about:
        raise UsageError("--about is empty. Give a file, or a few sentences on what the app is for.")
    if len(about) > MAX_CHARACTERS:
        raise UsageError(
            f"--about has {len(about):,} characters, and the limit is {MAX_CHARACTERS:,}. Give one part at a time."
        )
    return about


def _text_of(given: str) -> str:
    if os.path.exists(given):  # noqa: PTH110 - it may be no path at all
        with about_file(given):
            if PRIVATE.fullmatch(Path(given).name):
                raise UsageError("such a file holds secrets, and the description is sent to the model.")
            return read_text(Path(given))
    if _LIKE_A_PATH.fullmatch(given):
        raise UsageError(f"There is no file {given}. Give --about a file, or a few sentences on what the app is for.")
    return given


def problem_with_quote(quote: str, about: str) -> str:
    if not about:
        return 'There is no description to quote. Use "expected" or "observed".'
    if len(quoted_words(quote)) < FEWEST_QUOTED_WORDS:
        return f"A quoted criterion needs `quote`: at least {FEWEST_QUOTED_WORDS} words of the description."
    if not is_in(quote, about):
        return 'The quote is not in the description. Copy one unbroken passage exactly, or use "expected".'
    return ""


def unquoted_clauses(about: str, quotes: Sequence[str]) -> list[str]:
    clauses = (" ".join(clause.split()) for clause in _END_OF_CLAUSE.split(about))
    return [
        clause
        for clause in clauses
        if len(quoted_words(clause)) > FEWEST_QUOTED_WORDS and not any(_overlap(clause, quote) for quote in quotes)
    ]


def _overlap(clause: str, quote: str) -> bool:
    """A quote may begin in one clause and end in the next."""
    words = quoted_words(quote)
    ends = (words[:FEWEST_QUOTED_WORDS], words[-FEWEST_QUOTED_WORDS:])
    return is_in(clause, quote) or any(is_in(" ".join(end), clause) for end in ends)
