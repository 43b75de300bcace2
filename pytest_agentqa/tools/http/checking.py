"""Checks on the latest answer."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote_plus

from pytest_agentqa.checks.captures import Captures
from pytest_agentqa.checks.expectation import Expectation, Finding, is_in
from pytest_agentqa.checks.output import Output, entries
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.tools.http.exchange import Exchange, shown_header


@dataclass(frozen=True)
class Expected:
    status: int | list[int] | None
    header: Mapping[str, Any]
    content: Expectation
    schema: Callable[[Exchange], Json | None] | None
    captures: Captures

    def findings(self, exchange: Exchange) -> list[Finding]:
        if exchange.status is None:
            return [Finding(False, exchange.hops[-1])]
        found = [*self._of_head(exchange)]
        found += [replace(each, echo=self._is_echo(each, exchange)) for each in self.content.findings(exchange.body)]
        if self.schema:
            from pytest_agentqa.checks.schemas import against

            schema = self.schema(exchange)
            undocumented = Finding(False, f"the OpenAPI document does not allow for status {exchange.status} here")
            found.append(undocumented if schema is None else against(schema, exchange.body, self.content.redact))
        return found

    def _of_head(self, exchange: Exchange) -> Iterator[Finding]:
        if self.status is not None:
            allowed = self.status if isinstance(self.status, list) else [self.status]
            yield Finding(exchange.status in allowed, f"status {exchange.status}")
        for name, wanted in self.header.items():
            values = exchange.headers.get_list(name)
            seen = "; ".join(shown_header(name, each) for each in values) or f"there is no header {name}"
            if wanted is None or isinstance(wanted, bool):
                yield Finding(bool(values) == bool(wanted), seen, absence=not wanted)
            else:
                has = _leads_to if name.lower() == "location" else _has
                held = any(has(each, str(wanted)) for each in values)
                yield Finding(held, seen, expected=str(wanted))

    def _is_echo(self, finding: Finding, exchange: Exchange) -> bool:
        """Loose text may come from the request anywhere. A JSON value is an echo only in the answer to a write."""
        if finding.absence or finding.expected is None:
            return False
        if self.captures.came_from(exchange.body, finding.expected):
            return True
        sent = exchange.sent
        if not finding.exact:
            return is_in(finding.expected, sent) or is_in(finding.expected, unquote_plus(str(exchange.request.url)))
        values = [value for _, value in entries(Output(sent).json)]
        return bool(exchange.writes) and all(
            value in values or is_in(value, sent) for _, value in entries(finding.expected)
        )


def _leads_to(location: str, wanted: str) -> bool:
    """Its origin, query and fragment may be left out. A part won't do: /login?next=/desk does not lead to /desk."""
    local = re.sub(r"^(https?:)?//[^/?#]*", "", location)
    return any(wanted in (each, each.partition("#")[0], re.split("[?#]", each)[0]) for each in (location, local or "/"))


def _has(value: str, wanted: str) -> bool:
    return bool(phrase(wanted, True).search(value)) if wanted.strip() else not value
