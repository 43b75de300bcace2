"""Checks on the latest answer."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self
from urllib.parse import unquote_plus, urljoin

from pytest_agentqa.checks.captures import Captures
from pytest_agentqa.checks.expectation import Expectation
from pytest_agentqa.checks.places import Where, is_named
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.tools.http.exchange import Exchange, shown_header


@dataclass(frozen=True)
class Expected:
    status: int | list[int] | None
    header: Mapping[str, Any]
    content: Expectation
    schema: Callable[[Exchange], Json | None] | None
    own_schema: bool
    captures: Captures
    cookie: Sequence[Where] = ()
    """The cookie, by its name as `under`, that a check of Set-Cookie is about. It comes last in `where=`."""

    def placed(self, exchange: Exchange) -> Self:
        content = self.content.placed(exchange.body)
        wanted = next((str(value) for name, value in self.header.items() if name.lower() == "set-cookie"), None)
        if wanted is None:
            return replace(self, content=content)
        texts = len([content.text] if isinstance(content.text, str) else content.text or [])
        if content.bench.actor != "pilot":
            return replace(self, content=replace(content, where=content.where[:texts]), cookie=content.where[texts:])
        names = [_cookie_name(value) for value in exchange.headers.get_list("set-cookie") if _has(value, wanted)]
        named = [name for name in names if is_named(name, content.bench.asked())] or (names if len(names) == 1 else [])
        return replace(self, content=content, cookie=[Where(under=name) for name in named[:1]])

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
            )
        for name, wanted in self.header.items():
            values = exchange.headers.get_list(name)
            if self.cookie and name.lower() == "set-cookie":
                values = [value for value in values if _cookie_name(value) == self.cookie[0].under]
            seen = "; ".join(shown_header(name, each) for each in values) or f"there is no header {name}"
            if wanted is None or isinstance(wanted, bool):
                yield Finding(bool(values) == bool(wanted), seen, absence=not wanted, acknowledgement=True)
            else:
                has = partial(_leads_to, str(exchange.request.url)) if name.lower() == "location" else _has
                held = any(has(each, str(wanted)) for each in values)
                yield Finding(held, seen, acknowledgement=name.lower() == "content-type", expected=str(wanted))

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
    return bool(phrase(wanted, True).search(value)) if wanted.strip() else not value
