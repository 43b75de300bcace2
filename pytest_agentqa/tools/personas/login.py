"""What makes a browser one persona's: cookies, storage and headers."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pytest_agentqa.core.toolset import TrialContext

_SHORTEST_HIDDEN = 12
_SHORTEST_CREDENTIAL = 6
_NAMES_A_CREDENTIAL = re.compile(r"sess|sid\b|token|auth|key|secret|jwt", re.IGNORECASE)
_MAIL_ADDRESS = re.compile(r'"?[\w.+-]+@[\w-]+(\.[\w-]+)+"?')
_TOKEN = re.compile(r"(?=[\w.+/=-]*\d)[\w.+/=-]{20,}")


@dataclass(frozen=True)
class Login:
    state: Any = field(default_factory=lambda: {"cookies": [], "origins": []}, repr=False)
    """Playwright's storage state."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)

    def hide(self, bench: TrialContext) -> None:
        values = [(f"cookie.{cookie['name']}", cookie["value"]) for cookie in self.state["cookies"]]
        values += [(f"header.{name}", value.rpartition(" ")[2]) for name, value in self.headers.items()]
        stored = [item for origin in self.state["origins"] for item in origin.get("localStorage", ())]
        values += [(f"storage.{item['name']}", token) for item in stored for token in _TOKEN.findall(item["value"])]
        databases = json.dumps([origin.get("indexedDB", []) for origin in self.state["origins"]])
        values += [("storage.indexedDB", token) for token in _TOKEN.findall(databases)]
        for name, value in values:
            if _is_private(name, value):
                bench.hide(name, value)


def _is_private(name: str, value: str) -> bool:
    """Mail addresses and most short values are ordinary words of a page."""
    if len(value) >= _SHORTEST_HIDDEN:
        return not _MAIL_ADDRESS.fullmatch(value)
    is_no_word = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= _SHORTEST_CREDENTIAL and bool(is_no_word and _NAMES_A_CREDENTIAL.search(name))
