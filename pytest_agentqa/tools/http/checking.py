"""Checks on the latest answer."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_plus

from pytest_agentqa.checks.captures import Captures
from pytest_agentqa.checks.expectation import Expectation
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.tools.http.exchange import Exchange, shown_header


@dataclass(frozen=True)
class Expected:
    status: int | list[int] | None
    header: Mapping[str, Any]
    content: Expectation
    schema: Callable[[Exchange], Json | None] | None
    own_schema: bool
    captures: Captures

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
            seen = "; ".join(shown_header(name, each) for each in values) or f"there is no header {name}"
            if wanted is None or isinstance(wanted, bool):
                yield Finding(bool(values) == bool(wanted), seen, absence=not wanted, acknowledgement=True)
            else:
                has = _leads_to if name.lower() == "location" else _has
                held = any(has(each, str(wanted)) for each in values)
                yield Finding(held, seen, acknowledgement=name.lower() == "content-type", expected=str(wanted))

    def _is_own(self, path: str | None) -> bool:
        return self.content.bench.variables["unique"] in (path or "").lower()


def _leads_to(location: str, wanted: str) -> bool:
    """Its origin, query and fragment may be left out. A part won't do: /login?next=/desk does not lead to /desk."""
    local = re.sub(r"^(https?:)?//[^/?#]*", "", location)
    return any(wanted in (each, each.partition("#")[0], re.split("[?#]", each)[0]) for each in (location, local or "/"))


def _has(value: str, wanted: str) -> bool:
    return bool(phrase(wanted, True).search(value)) if wanted.strip() else not value
