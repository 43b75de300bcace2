"""Whether a check rests on a request that failed or has not been answered.

The browser can't say which request fills which list. So a request counts, unless something shows that it is unrelated.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_agentqa.tools.browser.network.fetches import Fetch
from pytest_agentqa.tools.browser.network.requests import is_for_a_page, last_hop, route_of, same_route
from pytest_agentqa.tools.browser.page.tree import CELLS, ITEMS, Node, Snapshot

_SUBSCRIPTION = re.compile(
    r"(?<![a-z])((long-?)?poll(ing)?|subscribe|listen|socket\.io|sockjs|signalr|cometd|message-bus|mercure|hmr|livereload)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_GRAPHQL_SUBSCRIPTION = re.compile(rb'"query"\s*:\s*"(\s|\\n)*subscription\b')
_BESIDE_THE_CONTENT = re.compile(
    r"/(me|whoami|(current[-_]?)?user|userinfo|session|auth|refresh|token|csrf|profile|account"
    r"|analytics|telemetry|metrics|track|collect|ping|heartbeat|health|version|flags|config"
    r"|events|updates|changes|notifications|wait|watch|live)(\.\w+)?/?$",
    re.IGNORECASE,
)
_QUERY = re.compile(r"/(graphql|search|query|list|filter)/?$", re.IGNORECASE)
_ONE_THING_IS_GONE = re.compile(r"(404|410) from GET \S*/[^/]*\d[^/]*/?")
_LISTS = frozenset({"list", "table", "grid", "treegrid", "feed"})
_AROUND_THE_CONTENT = frozenset({"navigation", "banner", "contentinfo", "complementary"})


def is_subscription(fetch: Fetch) -> bool:
    body = fetch.request.post_data_buffer or b""
    return fetch.polls or bool(_SUBSCRIPTION.search(fetch.path) or _GRAPHQL_SUBSCRIPTION.search(body))


def is_the_page_itself(fetch: Fetch) -> bool:
    """Its document, its script, or the HTML that Turbo or the like will swap in."""
    request = fetch.request
    asks_for_html = "text/html" in request.headers.get("accept", "") or "hx-request" in request.headers
    return request.resource_type == "script" or is_for_a_page(request) or (asks_for_html and fetch.by_action)


@dataclass(frozen=True)
class Relevance:
    snapshot: Snapshot
    scopes: Sequence[Node]
    """Where the check looks."""
    ended: Sequence[Fetch]
    changed: bool
    """The check holds, and did not before the action."""
    counted: bool
    """It is a count, and found something to count."""

    def is_beside_the_content(self, fetch: Fetch) -> bool:
        """Who is logged in, telemetry and the like, unless that is just what this page is about."""
        if "next-router-prefetch" in fetch.request.headers:
            return True
        return bool(_BESIDE_THE_CONTENT.search(fetch.path)) and (self._got_its_data or not self._names(fetch))

    def lacks(self, failed: Fetch, *, in_this_turn: bool) -> bool:
        """Whether an absence may be due to this failure."""
        refused_change = failed.is_write and failed.by_action and not _QUERY.search(failed.path)
        if refused_change or is_for_a_page(failed.request) or _ONE_THING_IS_GONE.fullmatch(failed.problem):
            return False
        if self.is_beside_the_content(failed) or (self.changed and not in_this_turn):
            return False
        if failed.request.redirected_to and same_route(last_hop(failed.request).url, self.snapshot.url):
            return False  # The page followed it, as Turbo does.
        refreshes = failed.by_action and not (failed.turn.new_route or failed.habitual)
        return refreshes or self._names(failed) or not self._has_its_list

    def awaits(self, slow: Fetch, *, about_absence: bool) -> bool:
        """Whether a request that is still unanswered is the page's data, as against a long poll."""
        if self.is_beside_the_content(slow):
            return False
        if is_the_page_itself(slow):
            return True
        if slow.path in slow.turn.got:
            return False
        if slow.by_action and (slow.is_write or not self.changed):
            return True
        return self._names(slow) or (about_absence and not self._has_its_list)

    @cached_property
    def _has_its_list(self) -> bool:
        content = [node for scope in self.scopes for node in (scope, *scope.descendants()) if _is_content(node)]
        lists = [node for node in content if node.role in _LISTS]
        filled = all(any(map(_is_item, node.descendants())) for node in lists) and any(map(_is_item, content))
        return self.counted or filled or self._got_its_data

    @cached_property
    def _got_its_data(self) -> bool:
        data = (fetch for fetch in self.ended if not (fetch.problem or fetch.is_write or is_for_a_page(fetch.request)))
        return any(map(self._names, data))

    def _names(self, fetch: Fetch) -> bool:
        """The page's address or a heading says what the request is for, as "Your orders" does of /api/orders."""
        segments = [segment for segment in fetch.path.split("/") if _words(segment)]
        return bool(segments and _words(segments[-1]) & self._subjects)

    @cached_property
    def _subjects(self) -> set[str]:
        titles = (node.name for node in self.snapshot.nodes if node.role in _LISTS | {"heading"})
        return _words(" ".join([route_of(self.snapshot.url), *titles])) - {"api", "html", "json", "php"}


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\b[^\W\d]{3,}\b", text.lower().replace("_", " "))}


def _is_content(node: Node) -> bool:
    return not any(above.role in _AROUND_THE_CONTENT for above in node.ancestors())


def _is_item(node: Node) -> bool:
    """A table's header is none, nor is a row with one cell, which says "No results" or the like."""
    if node.role == "row":
        cells = [cell for cell in node.descendants() if cell.role in CELLS - {"columnheader"}]
        header = any(cell.role == "columnheader" for cell in node.descendants())
        return len(cells) > 1 or (bool(cells) and not header and _columns(node) == 1)
    return node.role in ITEMS and bool(node.text)


def _columns(row: Node) -> int:
    return max(len(sibling.nodes) for sibling in (row.parent.nodes if row.parent else [row]))
