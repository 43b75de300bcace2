"""What a check expects of an Output. Each part is tested by itself, and says what it saw."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_agentqa.checks.output import NOT_JSON, Output, written
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import clip

Words = str | list[str] | None
_AROUND = 80
_LONGEST_LINE = 600
_NOTHING = Output("{}")


@dataclass(frozen=True)
class Finding:
    held: bool
    seen: str
    absence: bool = False
    """It would hold of an empty answer too."""
    expected: Any = None
    """What the part looks for, by which an echo of the input is known."""
    exact: bool = False
    """It is a value at a JSON path, as against words anywhere."""
    echo: bool = False
    undecided: bool = False
    """The words were not found in what can't be read, which shows neither that they are there nor that they are not."""


@dataclass(frozen=True)
class Expectation:
    redact: Callable[[str], str]
    text: Words = None
    absent: Words = None
    equals: str | None = None
    matches: str | None = None
    json: Json | None = None
    missing: Words = None
    numbers: Collection[str] = field(default=())
    """Captured numbers. A {{name}} is always text, and still equals the number that it was taken from."""

    def findings(self, output: Output) -> list[Finding]:
        return [
            *self._of_text(output),
            *(self._value(output, path, expected) for path, expected in (self.json or {}).items()),
            *(self._missing(output, path) for path in _listed(self.missing)),
        ]

    def _of_text(self, output: Output) -> Iterator[Finding]:
        for words in _listed(self.text):
            context = self._around(output, words, any_case=False)
            yield Finding(
                bool(context),
                context or self._instead(output),
                expected=words,
                undecided=not context and output.may_hide(words),
            )
        for words in _listed(self.absent):
            context = self._around(output, words, any_case=True)
            yield Finding(
                not context,
                context or "what must be absent is not there",
                absence=True,
                undecided=not context and output.may_hide(words),
            )
        if self.equals is not None:
            wanted = Output(self.equals).text.strip()
            seen = f"the whole text is: {output.shown(self.redact, _LONGEST_LINE) or '(nothing)'}"
            yield Finding(output.text.strip() == wanted, seen, absence=not wanted, expected=wanted)
        if self.matches is not None:
            pattern = regex(self.matches)
            found = pattern.search(output.text)
            # A match that is a piece of a secret would show that piece.
            safe = found and pattern.search(self.redact(output.text))
            seen = f"matched: {safe[0]}" if safe else "matched" if found else self._instead(output)
            yield Finding(bool(found), seen, absence=bool(pattern.search("")), expected=found and found[0])

    def _around(self, output: Output, words: str, *, any_case: bool) -> str:
        pattern = phrase(words, any_case)
        reading = next((each for each in output.readings if pattern.search(each)), None)
        if reading is None:
            return ""
        reading = self.redact(reading)
        found = phrase(self.redact(words), any_case).search(reading)
        return reading[max(found.start() - _AROUND, 0) : found.end() + _AROUND] if found else "(within a secret)"

    def _instead(self, output: Output) -> str:
        return f"no match in: {output.shown(self.redact, _LONGEST_LINE) or '(nothing)'}"

    def _value(self, output: Output, path: str, expected: Any) -> Finding:
        there, value = output.at(path)
        if not there:
            return Finding(False, f"{path} is missing; {self._shape(output)}")
        constant, of_nothing = _NOTHING.at(path)
        none_found = "[?" in path and expected in ([], 0)
        absence = none_found or (constant and self._same(of_nothing, expected))
        return Finding(self._same(value, expected), f"{path} is {written(value)}", absence, expected, exact=True)

    def _missing(self, output: Output, path: str) -> Finding:
        there, value = output.at(path)
        if output.json is NOT_JSON:
            return Finding(False, self._shape(output))
        # A projection such as rows[*].password gives an empty list where no row has the key.
        there = there and not (value == [] and re.search(r"\[[*?\]]|\*", path))
        return Finding(not there, f"{path} is {written(value) if there else 'missing'}", absence=True)

    def _shape(self, output: Output) -> str:
        kind = "it is not JSON" if output.json is NOT_JSON else "the JSON is"
        return f"{kind}: {output.shown(self.redact, 400) or '(nothing)'}"

    def _same(self, value: Any, expected: Any) -> bool:
        """As JSON compares: true is not 1, and "1" is not 1."""
        if isinstance(value, dict) and isinstance(expected, dict):
            return value.keys() == expected.keys() and all(self._same(value[key], expected[key]) for key in value)
        if isinstance(value, list) and isinstance(expected, list):
            return len(value) == len(expected) and all(map(self._same, value, expected))
        if isinstance(expected, str) and not isinstance(value, str):
            return expected in self.numbers and written(value) == expected
        return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


def regex(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ToolError(f"The pattern is not a regular expression: {error}") from None


def is_in(expected: Any, sent: str) -> bool:
    if not (isinstance(expected, str) and expected.strip()):
        return False
    return any(map(phrase(expected, True).search, Output(sent).readings))


def all_hold(findings: Sequence[Finding]) -> bool:
    return all(each.held for each in findings)


def report(
    subject: str,
    findings: Sequence[Finding],
    redact: Callable[[str], str],
    *,
    held_before: bool,
    first_look: bool = False,
    no_proof: str = "",
) -> Observation:
    """`no_proof`: why nothing that this check finds is about the product."""
    if not findings:
        raise ToolError("Say what the check expects.")
    if any(each.undecided for each in findings):
        raise ToolError("It is not UTF-8 text, so words can't be looked for in it. Have a program print it.")
    held = all_hold(findings)
    lines = [
        ("" if each.held else "NOT as expected; seen: ")
        + clip(redact(each.seen), _LONGEST_LINE)
        + " (also in the input)" * (each.echo and each.held)
        for each in findings
    ]
    own_input = bool(no_proof) or all(each.echo for each in findings)
    observed = "\n".join(filter(None, [f"{clip(redact(subject), 200)}:", *lines, no_proof]))
    bare = all(each.absence or each.echo for each in findings) and not own_input
    return Observation(
        observed=observed,
        check=Check(
            held=held, held_before=held and held_before, bare_absence=bare, own_input=own_input, first_look=first_look
        ),
        own_input=(observed,) if no_proof or (own_input and held) else (),
    )


def _listed(words: Words) -> list[str]:
    listed = [words] if isinstance(words, str) else words or []
    if not all(each.strip() for each in listed):
        raise ToolError("Empty text can't be looked for. To expect no output, give equals=''.")
    return listed
