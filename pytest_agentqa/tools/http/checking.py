"""Checks on the latest answer."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any, Self
from urllib.parse import unquote_plus, urljoin

from pytest_agentqa.checks.captures import Captures
from pytest_agentqa.checks.expectation import Expectation
from pytest_agentqa.checks.places import Where, as_argument, is_named
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.tools.http.exchange import Exchange, shown_header

_FORBIDS_STORING = re.compile(r"\b(?:private|no-store)\b", re.IGNORECASE)
_SHARED_CACHE = re.compile(
    r"\b(?:no|not|never|\w+n['’]t)\b[^,.;\n]*\b(?:shared cache|CDN|prox(?:y|ies))", re.IGNORECASE
)


@dataclass(frozen=True)
class Expected:
    status: int | list[int] | None
    header: Mapping[str, Any]
    content: Expectation
    schema: Callable[[Exchange], Json | None] | None
    own_schema: bool
    captures: Captures
    header_where: Sequence[Where] = ()
    """For each header: whether the words are all of it, and which cookie it is `under`."""

    @property
    def durable(self) -> Json:
        """In `where=`, the headers' entries follow those of the texts."""
        return self.content.durable | as_argument([*self.content.where, *self.header_where])

    def placed(self, exchange: Exchange) -> Self:
        content = self.content.placed(exchange.body)
        if content.bench.actor == "pilot":
            found = [self._where_in_header(name, str(words), exchange) for name, words in self.header.items()]
            return replace(self, content=content, header_where=found)
        texts = len([content.text] if isinstance(content.text, str) else content.text or [])
        return replace(self, content=replace(content, where=content.where[:texts]), header_where=content.where[texts:])

    def _where_in_header(self, name: str, words: str, exchange: Exchange) -> Where:
        values = [value for value in exchange.headers.get_list(name) if _has(value, words)]
        if name.lower() != "set-cookie":
            # A charset may come and go, and a location is matched whole already.
            may_grow = name.lower() in ("content-type", "location")
            return Where(whole=not may_grow and _parts(words) in map(_parts, values))
        cookies = [_cookie_name(value) for value in values]
        named = [cookie for cookie in cookies if is_named(cookie, self.content.bench.asked()) or len(cookies) == 1]
        return Where(under=named[0] if named else "")

    def findings(self, exchange: Exchange) -> list[Finding]:
        if exchange.status is None:
            return [Finding(False, exchange.hops[-1])]
        sent = exchange.sent
        found = self.captures.with_echoes(
            self.content.findings(exchange.body), exchange.body, sent, of_a_write=bool(exchange.writes)
        )
        address = unquote_plus(str(exchange.request.url))
        found = [*self._of_head(exchange), *self.captures.with_echoes(found, exchange.body, address, of_a_write=False)]
        if self.schema:
            from pytest_agentqa.checks.schemas import against

            schema = self.schema(exchange)
            undocumented = Finding(False, f"the OpenAPI document does not allow for status {exchange.status} here")
            found.append(
                undocumented
                if schema is None
                else against(schema, exchange.body, self.content.bench.redact, own=self.own_schema)
            )
        return found

    def _of_head(self, exchange: Exchange) -> Iterator[Finding]:
        if self.status is not None:
            allowed = self.status if isinstance(self.status, list) else [self.status]
            accepted = (exchange.status or 0) < 400
            # That there is something at an address of this run's own is more than an acknowledgement.
            found_at = exchange.request.url.path if (exchange.status or 0) < 300 and not exchange.writes else None
            yield Finding(
                exchange.status in allowed,
                f"status {exchange.status}",
                acknowledgement=accepted and not self._is_own(found_at),
                expected=found_at,
                part="status",
                found=str(exchange.status),
            )
        for (name, wanted), where in zip(self.header.items(), chain(self.header_where, repeat(Where())), strict=False):
            values = exchange.headers.get_list(name)
            if where.under:
                values = [value for value in values if _cookie_name(value) == where.under]
            seen = "; ".join(shown_header(name, value) for value in values) or f"there is no header {name}"
            if wanted is None or isinstance(wanted, bool):
                yield Finding(bool(values) == bool(wanted), seen, absence=not wanted, acknowledgement=True)
            else:
                has = partial(_leads_to, str(exchange.request.url)) if name.lower() == "location" else _has
                held = any(has(value, str(wanted)) for value in values)
                held = held and (not where.whole or _parts(", ".join(values)) == _parts(str(wanted)))
                if held and (overruled := self._overruled_by(name, str(wanted), exchange)):
                    held, seen = False, f"{seen}, but a CDN obeys {overruled}"
                is_type = name.lower() == "content-type"
                yield Finding(held, seen, acknowledgement=is_type, expected=str(wanted), part=f"header {name}")

    def _overruled_by(self, name: str, wanted: str, exchange: Exchange) -> str:
        """A site may mean to cache in its CDN and not in browsers, so the trial must speak of shared caches."""
        forbids = name.lower() == "cache-control" and _FORBIDS_STORING.search(wanted)
        if not (forbids and _SHARED_CACHE.search(self.content.bench.asked())):
            return ""
        for other, value in exchange.headers.items():
            is_for_cdn = other.endswith("cdn-cache-control") or other == "surrogate-control"
            if is_for_cdn and re.search(r"max-?age=[1-9]", value) and not _FORBIDS_STORING.search(value):
                return shown_header(other, value)
        return ""

    def _is_own(self, path: str | None) -> bool:
        return self.content.bench.variables["unique"] in (path or "").lower()


def _leads_to(asked: str, location: str, wanted: str) -> bool:
    """The app's origin, the query and the fragment may be left out. /login?next=/desk does not lead to /desk."""
    at_home = origin_of(urljoin(asked, location)) == origin_of(asked)
    local = (re.sub(r"^(https?:)?//[^/?#]*", "", location) or "/") if at_home else location
    return any(wanted in (form, form.partition("#")[0], re.split("[?#]", form)[0]) for form in (location, local))


def _cookie_name(header: str) -> str:
    return header.partition("=")[0].strip()


def _has(value: str, wanted: str) -> bool:
    if re.search(r"\bno-store\b", value) and re.search(r"max-?age=[1-9]|public|immutable", wanted):
        return "no-store" in wanted  # It overrules every other caching directive.
    if not wanted.strip():
        return not value
    return bool(phrase(wanted, any_case=True).search(value)) or _parts(wanted) <= _parts(value)


def _parts(header: str) -> set[str]:
    """A header's list has no order."""
    return {part.strip().casefold() for part in header.split(",")}
