"""What each persona got at each address, and what is wrong with that."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.settings import ANONYMOUS, Persona
from pytest_agentqa.core.text import clip, plural, some_of
from pytest_agentqa.features.coverage.findings import Finding, Findings
from pytest_agentqa.features.coverage.inventory import Inventory, address_of, matches
from pytest_agentqa.tools.personas.probe import PageResult
from pytest_agentqa.tools.personas.words import LOGIN_WORDS

_MOST_NAMED = 5
_HOME_PAGE = re.compile(r"(/[a-z]{2}(-[A-Za-z]{2})?(?=/))?/(#!?/)?(home/?|index(\.\w+)?)?")


@dataclass(frozen=True)
class Visit:
    status: Literal["reached", "denied", "missing", "broken"]
    http_status: int
    detail: str = ""
    unexpected: bool = False


def _visit_of(result: PageResult) -> Visit:
    code = result.status
    if result.failure or code >= 500:
        return Visit("broken", code, result.failure or f"HTTP {code}")
    if result.refusal:
        return Visit("denied", code, result.refusal)
    if result.absence:
        return Visit("missing", code, result.absence)
    # 405: it is there, for another method.
    if code >= 400 and code != 405:
        return Visit("broken", code, f"HTTP {code}")
    if result.faults or (result.empty and code != 405):
        detail = clip("; ".join(result.faults), 300) or "empty page"
        if result.held_back:
            detail += '; if its own POST only reads, list that in "read_only_requests"'
        return Visit("broken", code, detail)
    return Visit("reached", code, f"redirected to {result.url.partition('?')[0]}" if result.moved else "")


class Table:
    """A row for each address, and a column for each persona."""

    def __init__(
        self,
        inventory: Inventory,
        results: Mapping[str, Mapping[str, PageResult]],
        personas: Mapping[str, Persona],
        doubts: Mapping[str, str],
        known: list[Finding],
    ) -> None:
        """`doubts`: for each persona whose login could not be verified, why not."""
        self._doubts = doubts
        self.findings = Findings((result for visits in results.values() for result in visits.values()), known)
        self.inventory = inventory
        self._personas = personas
        starts = [address for address, entry in inventory.entries.items() if "start" in entry.sources]
        landings = [results[ANONYMOUS][start].url for start in starts if ANONYMOUS in results]
        self._entrances = {*starts, *map(address_of, landings)}
        self._rows = {
            address: self._row(address, {name: results[name][address] for name in personas})
            for address in sorted(inventory.entries)
        }

    def _row(self, address: str, results: Mapping[str, PageResult]) -> dict[str, Visit]:
        row = {name: _visit_of(result) for name, result in results.items()}
        there = any(visit.status == "reached" and not results[name].moved for name, visit in row.items())
        for name, visit in row.items():
            # Some apps keep people out with a 404, or by sending them elsewhere. Their own links must work, though.
            hidden = visit.status == "missing" and not self.inventory.entries[address].linked_from.get(name)
            sent_away = visit.status == "reached" and self._is_sent_away(address, results[name])
            if there and (hidden or sent_away):
                visit = replace(visit, status="denied")
            row[name] = replace(visit, unexpected=self._is_unexpected(name, address, visit, results[name]))
        return row

    def _is_sent_away(self, address: str, result: PageResult) -> bool:
        """An entrance sends each persona on to a home of their own, and keeps nobody out by that."""
        is_entrance = address in self._entrances or _HOME_PAGE.fullmatch(address) or LOGIN_WORDS.search(address)
        return result.moved and not (is_entrance or self._is_led_in(address, result))

    def _is_led_in(self, address: str, result: PageResult) -> bool:
        """Being led on from /admin to /admin/start is being let in."""
        below = self.inventory.is_own(result.url) and address_of(result.url).startswith(f"{address.rstrip('/')}/")
        return below and address != "/"

    def _is_unexpected(self, name: str, address: str, visit: Visit, result: PageResult) -> bool:
        if visit.status == "denied":
            return self._expectation(name, address) == "allowed"
        shown = address_of(result.url) if self.inventory.is_own(result.url) else ""
        led_in = self._is_led_in(address, result)
        expected = self._expectation(name, shown) or (self._expectation(name, address) if led_in else "")
        return visit.status == "reached" and expected == "denied"

    def _expectation(self, name: str, address: str) -> str:
        """The longest glob that matches decides, and a denial wins a tie."""
        persona = self._personas[name]
        rules = [(glob, kind) for kind in ("allowed", "denied") for glob in getattr(persona, kind)]
        if name in self._doubts and persona.verify_url:
            rules.append((address_of(persona.verify_url), "allowed"))
        return max(((len(glob), kind) for glob, kind in rules if matches(address, [glob])), default=(0, ""))[1]

    def problems(self, kind: str) -> list[str]:
        """`kind`: missing, broken, unexpected or inaccessible."""
        if kind == "inaccessible":
            return self.findings.problems()
        lines = []
        for address, row in self._rows.items():
            found = {
                name: visit
                for name, visit in row.items()
                if visit.status == kind or (kind == "unexpected" and visit.unexpected)
            }
            if found:
                lines.append(f"{address} {_describe(found, kind)}; {self._found_at(address)}")
        return lines

    def _found_at(self, address: str) -> str:
        pages = self._linking(address)
        sources = ", ".join(self.inventory.entries[address].sources)
        return f"linked from {some_of(pages, _MOST_NAMED)}" if pages else f"found by: {sources}"

    def _linking(self, address: str) -> list[str]:
        return sorted({page for pages in self.inventory.entries[address].linked_from.values() for page in pages})

    def why_incomplete(self) -> str:
        """Why finding no problem would prove too little."""
        if self.inventory.overflowed:
            return 'The app has more pages than "coverage_pages" allows. Raise it, or list some in "coverage_skip".'
        if not any(visit.status == "reached" for row in self._rows.values() for visit in row.values()):
            return "No page was reached. Declare a persona who may see some."
        for name, persona in self._personas.items():
            for glob in (*persona.allowed, *persona.denied):
                if not any(matches(address, [glob]) for address in self._rows):
                    return f'No page that was visited matches "{glob}", which the persona "{name}" declares.'
        return next(iter(self._doubts.values()), "")

    def shows_login_of(self, name: str) -> bool:
        """Whether the persona reached a page that is closed to a visitor."""
        return any(row[name].status == "reached" and row[ANONYMOUS].status == "denied" for row in self._rows.values())

    def counts(self) -> dict[str, dict[str, int]]:
        return {name: dict(Counter(row[name].status for row in self._rows.values())) for name in self._personas}

    def totals(self) -> str:
        lines = [
            f"{name}: " + ", ".join(f"{count} {status}" for status, count in counts.items())
            for name, counts in self.counts().items()
        ]
        left = f"{len(self.inventory.skipped)} skipped, {len(self.inventory.unsampled)} more of the same patterns"
        return "\n".join([f"{plural(len(self._rows), 'page')} visited; {left}", *lines])

    def as_text(self, most: int) -> str:
        """The rows that are wrong come first."""

        def is_fine(address: str) -> bool:
            visits = self._rows[address].values()
            return all(visit.status in ("reached", "denied") and not visit.unexpected for visit in visits)

        rows = [
            [clip(address, 60), *map(_cell, self._rows[address].values())]
            for address in sorted(self._rows, key=lambda address: (is_fine(address), "?" in address))[:most]
        ]
        rows.insert(0, ["page", *self._personas])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if len(self._rows) > most:
            lines.append(f"({len(self._rows) - most} more in the report)")
        return "\n".join(lines)

    def as_json(self) -> Json:
        pages = [
            {
                "url": address,
                "sources": self.inventory.entries[address].sources,
                "linked_from": self._linking(address),
                "visits": {name: asdict(visit) for name, visit in row.items()},
            }
            for address, row in self._rows.items()
        ]
        skipped = [{"url": address, "reason": reason} for address, reason in sorted(self.inventory.skipped.items())]
        unsampled = len(self.inventory.unsampled)
        return {
            "personas": list(self._personas),
            "pages": pages,
            "skipped": skipped,
            "unsampled": unsampled,
            "complete": not self.inventory.overflowed,
            "counts": self.counts(),
        }


def _cell(visit: Visit) -> str:
    return f"{visit.status}!" if visit.unexpected else visit.status


def _describe(visits: Mapping[str, Visit], kind: str) -> str:
    if kind == "unexpected":
        access = (f"{'open' if visit.status == 'reached' else 'closed'} to {name}" for name, visit in visits.items())
        return f"is {' and '.join(access)}, against what is declared"
    details = "; ".join(dict.fromkeys(visit.detail for visit in visits.values()))
    return f"is {kind} for {', '.join(visits)} ({details})"
