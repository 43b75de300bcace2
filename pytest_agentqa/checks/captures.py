"""Values that are carried from one step to a later one: captures, and credentials that the product hands out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_agentqa.checks.expectation import is_echo, regex
from pytest_agentqa.checks.output import NOT_JSON, Output, as_text, entries
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.checks.relations.captured import Captured, Taken, require_name
from pytest_agentqa.core.errors import Missing
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext

SHORTEST_CREDENTIAL = 12
CREDENTIAL = re.compile(r"(token|secret|passw(or)?d|api.?key|authorization|session.?id|jwt)$", re.IGNORECASE)
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")


def withhold(bench: TrialContext, name: str, value: str) -> None:
    """The value shows as {{hidden.NAME}} from now on, and a step can send it back under that name."""
    if len(value) >= SHORTEST_CREDENTIAL:
        name = re.sub(r"[^\w.-]", "_", name)
        bench.hide(name, value)
        bench.variables[f"hidden.{name}"] = value


def withhold_credentials(bench: TrialContext, output: Output, sent: str = "") -> None:
    """What the step itself `sent` was not handed out, and must stay in the step if that is to replay."""
    for key, value in entries(output.json) if output.json is not NOT_JSON else ():
        if isinstance(value, str) and (CREDENTIAL.search(key) or _WEB_TOKEN.fullmatch(value)):
            credential = value.removeprefix("Bearer ")
            if " " not in credential and credential not in sent:
                withhold(bench, key or "token", credential)


@dataclass(frozen=True)
class Source:
    """What a capture is taken from, and what that can prove."""

    output: Output
    earlier: Sequence[Output] = ()
    """The same thing before the latest action and the latest write."""
    sent: str = ""
    wrote: bool = False
    first_look: bool = False
    own_effect: bool = False
    is_no_proof: bool = False


class Captures:
    def __init__(self, bench: TrialContext) -> None:
        self.numbers = bench.numbers
        self._bench = bench
        self._taken: list[tuple[Output, str]] = []

    def with_echoes(self, findings: list[Finding], output: Output, sent: str, *, of_a_write: bool) -> list[Finding]:
        """Marks what only finds the step's own input, or a value that was captured from this very output."""
        taken = [value for source, value in self._taken if source is output]
        return [
            replace(finding, echo=True)
            if finding.expected in taken or is_echo(finding, sent, of_a_write=of_a_write)
            else finding
            for finding in findings
        ]

    def take(self, name: str, source: Source, path: str | None, pattern: str | None, *, every: bool) -> Observation:
        require_name(name)
        output = source.output
        if (taken := self._taken_from(output, path, pattern, every=every)) is None:
            raise Missing(f"That is not in: {output.shown(self._bench.redact, 600) or '(nothing)'}")
        exact = bool(path) and not pattern
        if isinstance(taken, str):
            if taken.isdecimal() or (path and not isinstance(output.at(path)[1], str)):
                self.numbers.add(taken)
            if CREDENTIAL.search(name):
                withhold(self._bench, name, taken)
            self._taken.append((output, taken))
        values = [taken] if isinstance(taken, str) else taken
        found = Finding(True, expected=output.at(path)[1] if path and exact else " ".join(values), exact=exact)
        captured = Captured(
            taken,
            self._bench.timeline.actions,
            (output, repr(taken), path),
            lambda: [self._taken_from(earlier, path, pattern, every=every) for earlier in source.earlier],
            first_look=source.first_look,
            own_effect=source.own_effect,
            own_input=source.is_no_proof or (bool(values) and is_echo(found, source.sent, of_a_write=source.wrote)),
        )
        self._bench.timeline.keep(name, captured)
        return observation_of_capture(self._bench, name)

    def _taken_from(self, output: Output, path: str | None, pattern: str | None, *, every: bool) -> Taken:
        there, found = output.at(path) if path else (True, output.text.strip())
        if not there or found is None:
            return None
        if not every:
            return next(self._groups(as_text(found), pattern), None) if pattern else as_text(found) or None
        if isinstance(found, list):
            texts = list(map(as_text, found))
        else:
            texts = [as_text(found)] if pattern else [line for line in as_text(found).split("\n") if line.strip()]
        return [value for text in texts for value in self._groups(text, pattern)] if pattern else texts

    def _groups(self, text: str, pattern: str) -> Iterator[str]:
        """Secrets are taken whole or not at all, since a piece of one would not be recognised later."""
        redacted = self._bench.redact(text)
        values = (found[found.lastindex or 0] for found in regex(pattern).finditer(text))
        return (value for value in values if value and self._bench.redact(value) in redacted)


def observation_of_capture(bench: TrialContext, name: str) -> Observation:
    value = as_text(bench.timeline.captures[name].taken)
    return Observation(observed=f"{{{{{name}}}}} is {clip(bench.redact(value), 900)}", captured={name: value})


async def check_that(bench: TrialContext, that: str) -> Observation:
    """`check(that=...)`. What evaluates it is imported by the first."""
    from pytest_agentqa.checks.relations.checking import check_relation

    return await check_relation(bench, that)
