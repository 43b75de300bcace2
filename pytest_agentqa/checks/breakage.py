"""Signs that a product is broken though its status codes are fine. A replay fails on one that its recording lacks."""

import re
from collections.abc import Iterable
from typing import Any

SAYING = ", saying: "
"""Comes before the product's own words, which may be reworded without making the sign a new one."""
_UNRENDERED = re.compile(
    r"(?<![\w./-])(?:NaN|Invalid Date|\[object Object\])(?![\w-])"
    r"|\{\{\s*(?!secret\.|hidden\.)[\w.]+\s*\}\}|\$\{[\w.]+\}"
    r"|(?<![\w./-])(?<!is )(?<!of )undefined(?![\w-]| (?:behavio|variable|method|name|reference|symbol))"
)
_TROUBLE = re.compile(
    r"\b(?:error|failed|failure|could(?: not|n['’]t)|can(?:not|['’]t)|unable to|went wrong|try again|denied|forbidden"
    r"|unauthori[sz]ed|invalid|unavailable|declined|rejected)\b",
    re.IGNORECASE,
)
_NOTHING_TO_SHOW = re.compile(
    r"(?:(?:sorry|oops)\W+)?(?:no (?:\w+ )?(?:results|matches)\b.{0,60}|nothing (?:was )?found.{0,40}"
    r"|something went wrong.{0,60}|(?:failed|unable) to load.{0,60}|could(?: not|n['’]t) load.{0,60})",
    re.IGNORECASE,
)


def unrendered_in(text: str) -> list[str]:
    """What a template or a script leaves in place of a value."""
    found = dict.fromkeys(match[0] for match in _UNRENDERED.finditer(text))
    return [f"{'a placeholder' if '{' in value else value} in place of a value{SAYING}{value}" for value in found]


def trouble_in(messages: Iterable[str], lines: Iterable[str]) -> list[str]:
    """`messages`: a page's alerts and toasts. Among its other `lines`, only a whole one counts."""
    found = [message for message in messages if _TROUBLE.search(message)]
    found += [line for line in lines if _NOTHING_TO_SHOW.fullmatch(line)]
    return [f"an error message on the page{SAYING}{found[0][:200]}"] if found else []


def error_in_body(body: Any) -> str:
    """What a JSON answer says went wrong, as GraphQL and many other APIs do under status 200."""
    if not isinstance(body, dict):
        return ""
    if problem := body.get("errors") or body.get("error"):
        return str(problem)[:200] if not isinstance(problem, int) or problem is True else ""
    failed = body.get("ok") is False or body.get("success") is False or body.get("status") == "error"
    return str(body.get("message", "it failed"))[:200] if failed else ""
