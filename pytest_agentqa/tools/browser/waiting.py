"""A page's own signs that it is not ready, for work that settling can't see, such as a job on the server."""

import re

from pytest_agentqa.tools.browser.expectation import Expectation
from pytest_agentqa.tools.browser.tree import Snapshot

_WORDS = ("loading", "running", "saving", "processing", "please wait")
_SIGN = re.compile(rf"({'|'.join(_WORDS)})\b[\w ]{{0,20}}(\.\.\.|…)|loading", re.IGNORECASE)
_NEARLY_BLANK = 25
_SHELL = frozenset({"", "link", "banner", "main", "navigation", "contentinfo", "region", "status", "log"})
"""What an app draws before it has its content."""


def signs_of_work(snapshot: Snapshot) -> set[object]:
    if "signs" not in snapshot.cache:
        bars = (each for each in snapshot.nodes if each.role == "progressbar" and not each.attributes.get("value"))
        named = (each for each in snapshot.having("name") if _SIGN.fullmatch(each.name))
        # Most pages have no such word, and then no node need be asked for its text.
        worded = snapshot.nodes if any(map(snapshot.says, _WORDS)) else ()
        saying = (each for each in worded if len(each.children) == 1 and _SIGN.fullmatch(each.text))
        snapshot.cache["signs"] = {each.key for each in (*snapshot.having("busy"), *bars, *named, *saying)}
    empty = len(snapshot.root.text) < _NEARLY_BLANK and all(each.role in _SHELL for each in snapshot.nodes)
    signs: set[object] = snapshot.cache["signs"]
    return signs | ({snapshot.root.document} if empty and snapshot.scripted else set())


def is_about_work(expected: Expectation) -> bool:
    """A check for a spinner or the like is about a page that has not arrived yet."""
    words = [expected.text, *(part.name for part in expected.target)]
    spinner = any(part.kind == "progressbar" for part in expected.target)
    return spinner or any(word.lower().startswith(_WORDS) for word in words if word)
