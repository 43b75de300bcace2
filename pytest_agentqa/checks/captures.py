"""Values that are carried from one step to a later one: captures, and credentials that the product hands out."""

import re
from dataclasses import replace

from pytest_agentqa.checks.expectation import is_echo, regex
from pytest_agentqa.checks.output import NOT_JSON, Output, entries, written
from pytest_agentqa.checks.proof import Finding
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext

SHORTEST_CREDENTIAL = 12
CREDENTIAL = re.compile(r"(token|secret|passw(or)?d|api.?key|authorization|session.?id|jwt)$", re.IGNORECASE)
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")
_RESERVED = ("unique", "url", "today", "workspace")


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


class Captures:
    def __init__(self, bench: TrialContext) -> None:
        self.numbers: set[str] = set()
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

    def take(self, name: str, output: Output, path: str | None, pattern: str | None) -> Observation:
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or name in _RESERVED:
            raise ToolError(f"The name must be one word, and none of: {', '.join(_RESERVED)}.")
        there, found = output.at(path) if path else (True, output.text.strip())
        value = found if isinstance(found, str) else written(found)
        if there and pattern:
            value = self._group(value, pattern)
        if not there or found is None or not value:
            raise Missing(f"That is not in: {output.shown(self._bench.redact, 600) or '(nothing)'}")
        if not isinstance(found, str) or value.isdecimal():
            self.numbers.add(value)
        if CREDENTIAL.search(name):
            withhold(self._bench, name, value)
        self._taken.append((output, value))
        observed = f"{{{{{name}}}}} is {clip(self._bench.redact(value), 300)}"
        return Observation(observed=observed, captured={name: value})

    def _group(self, text: str, pattern: str) -> str:
        """Secrets are taken whole or not at all, since a piece of one would not be recognised later."""
        found = regex(pattern).search(text)
        value = (found and found[found.lastindex or 0]) or ""
        return value if self._bench.redact(value) in self._bench.redact(text) else ""
