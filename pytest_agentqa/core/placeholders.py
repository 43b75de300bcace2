"""How {{placeholders}} are written."""

import re

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
ISO_DATE = "%Y-%m-%d"
_DATE = re.compile(r"today(?:\s*([+-]\s*\d{1,4}))?(?::(.+))?")


def date_in(name: str) -> tuple[int, str] | None:
    """For a name such as `today+3:%d.%m.`: the days from today, and the format."""
    found = _DATE.fullmatch(name)
    return (int("".join((found[1] or "0").split())), found[2] or ISO_DATE) if found else None
