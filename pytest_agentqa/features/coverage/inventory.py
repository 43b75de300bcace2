"""The addresses to visit: a few of each pattern, and none that would log out or change something."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

from pytest_agentqa.core.action_words import LOGOUT_WORDS, WRITE_WORDS
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.features.coverage.settings import CoverageSettings

_TEMPLATE = re.compile(r"[{<*]|/:\w")
_ID = re.compile(r"(?<![^/=])(?=[\w-]*\d)(?:[\da-fA-F-]{8,}|\w{16,})(?![^/&])|\d+")
_REPEATED = re.compile(r"((?:/[^/]+){1,4}?)\1+(?=/|$)")
_WORD = re.compile(r"[^\W\d]+(?:[-/.][^\W\d]+)*")
_LONGEST = 2000
_FAMILY_FACTOR = 10
"""How many times the usual sample is taken of addresses that differ in a word, not a number."""


@dataclass
class Entry:
    address: str
    sources: list[str] = field(default_factory=list)
    linked_from: dict[str, list[str]] = field(default_factory=dict)
    """The pages that link to it, for each persona who sees such a link."""


def address_of(url: str) -> str:
    """Without its origin, and without a fragment that is no route."""
    parts = urlsplit(url)
    route = parts.fragment if parts.fragment.startswith(("/", "!/")) else ""
    path = quote(parts.path or "/", safe="/%:@!$&'()*+,;=~[]|^{}<>")
    return parts._replace(scheme="", netloc="", path=path, fragment=route).geturl()


def matches(address: str, globs: Iterable[str]) -> bool:
    path = unquote(address.partition("?")[0])
    spellings = (unquote(address), path.rstrip("/"), f"{path.rstrip('/')}/")
    # In an address, ? and [ are only themselves.
    literal = [re.sub(r"[?\[]", r"[\g<0>]", glob) for glob in globs]
    return any(fnmatchcase(spelling, glob) for spelling in spellings for glob in literal)


def pattern_of(address: str) -> str:
    path, _, query = address.partition("?")
    pairs = sorted(set(parse_qsl(query, keep_blank_values=True)))
    pattern = _REPEATED.sub(r"\1", _ID.sub("#", path))
    if len(pairs) > 1:  # Most often filters, whose combinations have no end.
        return f"{pattern}?*"
    key, value = pairs[0] if pairs else ("", "")
    # A plain word may name a page, as in index.php?page=about.
    wanted = f"{key}={value}" if _WORD.fullmatch(value) else key
    return f"{pattern}?{_ID.sub('#', wanted)}" if wanted else pattern


def _family_of(address: str) -> str:
    path, has_query, _ = pattern_of(address).partition("?")
    if has_query:
        return f"{path}?"
    parent = path.rstrip("/").rpartition("/")[0]
    return f"{parent}/*" if "/" in parent else path


class Inventory:
    """The addresses found so far: those to visit, and those left out."""

    def __init__(self, app_url: str, settings: CoverageSettings) -> None:
        self.entries: dict[str, Entry] = {}
        self.skipped: dict[str, str] = {}
        self.overflowed = False
        self._app_url = app_url
        self._settings = settings
        self.unsampled: set[str] = set()
        self._taken: Counter[tuple[str, str]] = Counter()

    def url_of(self, address: str) -> str:
        return origin_of(self._app_url) + address

    def is_own(self, url: str) -> bool:
        return origin_of(url) == origin_of(self._app_url)

    def add(self, url: str, source: str, *, words: str = "", page: str = "", persona: str = "") -> None:
        """A link also gives its `words`, the `page` that it is on and the `persona` who sees it there."""
        try:
            url = urljoin(self._app_url, url)
        except ValueError:
            return
        if not self.is_own(url) or len(url) > _LONGEST:
            return
        address = address_of(url)
        if address not in self.entries and not self._admits(address, source, words, persona):
            return
        entry = self.entries.setdefault(address, Entry(address))
        if source not in entry.sources:
            entry.sources.append(source)
        if page and page != address and page not in entry.linked_from.setdefault(persona, []):
            entry.linked_from[persona].append(page)

    def _admits(self, address: str, source: str, words: str, persona: str) -> bool:
        if address in self.skipped or address in self.unsampled:
            return False
        if reason := self._reason_to_skip(address, source, words):
            self.skipped[address] = reason
            return False
        samples = self._settings.coverage_samples
        limits = {
            (persona, f"family {_family_of(address)}"): samples * _FAMILY_FACTOR,
            (persona, pattern_of(address)): samples,
        }
        if source in ("link", "sitemap") and any(self._taken[key] >= limit for key, limit in limits.items()):
            self.unsampled.add(address)
            return False
        if len(self.entries) >= self._settings.coverage_pages:
            self.overflowed = True
            return False
        self._taken.update(limits.keys())
        return True

    def _reason_to_skip(self, address: str, source: str, words: str) -> str:
        if matches(address, self._settings.coverage_skip):
            return 'it is in "coverage_skip"'
        if LOGOUT_WORDS.search(unquote(address)) or LOGOUT_WORDS.match(words):
            return "it would log out"
        if source in ("openapi", "route") and _TEMPLATE.search(address):
            return "it needs a parameter"
        wanted = source in ("start", "declared") or matches(address, self._settings.coverage_safe)
        if not wanted and (WRITE_WORDS.search(unquote(address)) or WRITE_WORDS.match(words)):
            return 'it may change something; if not, add it to "coverage_safe"'
        return ""
