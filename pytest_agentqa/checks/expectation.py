"""What a check expects of an Output. Each part is tested by itself, and says what it saw."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Self

from pytest_agentqa.checks.nearest import nearest_in
from pytest_agentqa.checks.output import NOT_JSON, Output, entries, with_url_decoded, written
from pytest_agentqa.checks.places import Where, as_argument, has_its_breaks, keeps_its_breaks, places_with, where_found
from pytest_agentqa.checks.proof import LONGEST_LINE, Finding, all_hold, check_of, observation_of
from pytest_agentqa.checks.text import Phrase, claim, phrase, plain, unwanted
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext

Words = str | list[str] | None
_AROUND = 80
_PATH_INTO_A_ROW = re.compile(r"([\w.]*\[\d+\])\.\w+")
_NOTHING = Output("{}")
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W|ok(?:ay)?|done|success(?:ful(?:ly)?)?|status|result|true|accepted"
    r"|(?:sav|add|creat|updat|delet|remov)ed)*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expectation:
    bench: TrialContext
    text: Words = None
    absent: Words = None
    equals: str | None = None
    matches: str | None = None
    json: Json | None = None
    missing: Words = None
    numbers: Collection[str] = ()
    """Captured numbers. A {{name}} is always text, and still equals the number that it was taken from."""
    where: Sequence[Where] = ()
    row_names: Json | None = None
    """More values for `json`, which a recording adds to say which rows its paths are about."""

    def placed(self, output: Output) -> Self:
        """A pilot's text is tied to where it is in this output, and anyone else's to where the step says."""
        if self.bench.actor != "pilot":
            return replace(self, where=self.bench.where)
        asked, unique = self.bench.asked(), self.bench.variables["unique"]
        found = [
            where_found(words, places_with(words, output.places()), asked, unique) for words in listed_words(self.text)
        ]
        found = [
            where.but(lines=keeps_its_breaks(words, output.text, asked))
            for words, where in zip(listed_words(self.text), found, strict=True)
        ]
        return replace(self, where=found, row_names=self._row_names(output, asked))

    def _row_names(self, output: Output, asked: str) -> Json:
        """For a path into a list's row: the id or name by which the trial knows that row."""
        names = {}
        for row_path in {found[1] for path in self.json or () if (found := _PATH_INTO_A_ROW.fullmatch(path))}:
            row = output.at(row_path)[1]
            for key in ("id", "name", "title") if isinstance(row, dict) else ():
                value = row.get(key)
                captured = isinstance(value, int) and str(value) in self.numbers
                if (
                    isinstance(value, str | int)
                    and str(value).strip()
                    and not captured
                    and phrase(str(value)).search(asked)
                ):
                    names[f"{row_path}.{key}"] = value
        return {path: value for path, value in names.items() if path not in (self.json or ())}

    @property
    def durable(self) -> Json:
        return as_argument(self.where) | ({"json": self.row_names} if self.row_names else {})

    def findings(self, output: Output) -> list[Finding]:
        return [
            *self._of_text(output),
            *(self._value(output, path, expected) for path, expected in (self.json or {}).items()),
            *(self._missing(output, path) for path in listed_words(self.missing)),
        ]

    def _of_text(self, output: Output) -> Iterator[Finding]:
        for words, where in zip_longest(listed_words(self.text), self.where[: len(listed_words(self.text))]):
            yield replace(self._words(output, words, where or Where()), part=f"text {words}")
        for words in listed_words(self.absent):
            context = self._around(output, unwanted(words))
            yield Finding(
                not context,
                context or "what must be absent is not there",
                absence=True,
                lacks=words,
                undecided=not context and output.may_hide(words),
                part=f"absent {words}",
                found=f'"{context}"',
            )
        if self.equals is not None:
            wanted = Output(self.equals).text.strip()
            whole = output.shown(self.bench.redact, LONGEST_LINE)
            seen = f"the whole text is: {whole or '(nothing)'}"
            yield Finding(
                output.text.strip() == wanted,
                seen,
                absence=not wanted,
                acknowledgement=is_acknowledgement(wanted),
                expected=wanted,
                part="equals",
                found_value=output.text.strip() or None,
                found=f'"{whole}"' if whole else "nothing",
            )
        if self.matches is not None:
            pattern = regex(self.matches)
            found = pattern.search(output.text)
            # A match that is a piece of a secret would show that piece.
            safe = found and pattern.search(self.bench.redact(output.text))
            seen = "matched" if found else self._instead(output)
            if safe:
                seen = f"matched: {safe[0]}"
            yield Finding(
                bool(found),
                seen,
                absence=bool(pattern.search("")),
                acknowledgement=bool(found and is_acknowledgement(found[0])),
                expected=found and found[0],
                part="matches",
            )

    def _words(self, output: Output, words: str, where: Where) -> Finding:
        if not (context := self._around(output, claim(words))):
            near = nearest_in(self.bench.redact(output.text), self.bench.redact(words), where.under)
            return Finding(
                False,
                self._instead(output),
                expected=words,
                undecided=output.may_hide(words),
                found=near.found,
                found_value=near.value,
            )
        in_place = where.but(lines=False) == Where() or any(
            where.admits(words, place) for place in places_with(words, output.places())
        )
        if not in_place or (where.lines and not has_its_breaks(words, output.text)):
            return Finding(False, f"the words are there, but not {where}: {context}", expected=words)
        return Finding(True, context, acknowledgement=is_acknowledgement(words), expected=words)

    def _around(self, output: Output, wanted: Phrase) -> str:
        readings = output.readings(wanted.words)
        reading = next(filter(wanted.search, readings if wanted.as_claim else with_url_decoded(readings)), None)
        if reading is None:
            return ""
        reading = self.bench.redact(reading)
        if not (found := replace(wanted, words=self.bench.redact(wanted.words)).search(reading)):
            return "(within a secret)"
        return plain(reading[max(found.start() - _AROUND, 0) : found.end() + _AROUND])

    def _instead(self, output: Output) -> str:
        return f"no match in: {output.shown(self.bench.redact, LONGEST_LINE) or '(nothing)'}"

    def _value(self, output: Output, path: str, expected: Any) -> Finding:
        there, value = output.at(path)
        if not there:
            return Finding(False, f"{path} is missing; {self._shape(output)}", part=f"json {path}")
        constant, of_nothing = _NOTHING.at(path)
        none_found = "[?" in path and expected in ([], 0)
        absence = none_found or (constant and self._same(of_nothing, expected))
        return Finding(
            self._same(value, expected),
            f"{path} is {written(value)}",
            absence=absence,
            acknowledgement=is_acknowledgement(path if expected is True else written(expected)),
            expected=expected,
            exact=True,
            part=f"json {path}",
            found=written(value),
            found_value=value,
        )

    def _missing(self, output: Output, path: str) -> Finding:
        there, value = output.at(path)
        if output.json is NOT_JSON:
            return Finding(False, self._shape(output))
        # A projection such as rows[*].password gives an empty list where no row has the key.
        there = there and not (value == [] and re.search(r"\[[*?\]]|\*", path))
        return Finding(
            not there, f"{path} is {written(value) if there else 'missing'}", absence=True, part=f"missing {path}"
        )

    def _shape(self, output: Output) -> str:
        kind = "it is not JSON" if output.json is NOT_JSON else "the JSON is"
        return f"{kind}: {output.shown(self.bench.redact, 400) or '(nothing)'}"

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
    return any(map(phrase(expected, any_case=True).search, Output(sent).readings(expected)))


def is_acknowledgement(words: str) -> bool:
    return bool(_ACKNOWLEDGEMENT.fullmatch(words))


def is_echo(finding: Finding, sent: str, *, of_a_write: bool) -> bool:
    """Loose text may come from the input anywhere. A JSON value is an echo only in the answer to a write."""
    if finding.absence or finding.expected is None:
        return False
    if not finding.exact:
        return is_in(finding.expected, sent)
    given = [value for _, value in entries(Output(sent).json)]
    return of_a_write and all(value in given or is_in(value, sent) for _, value in entries(finding.expected))


def check_output(
    bench: TrialContext,
    key: Hashable,
    seen: str,
    *,
    text: Words = None,
    absent: Words = None,
    equals: str | None = None,
    matches: str | None = None,
    json: Json | None = None,
    missing: Words = None,
) -> Observation:
    """A whole check, for a toolset of your own that has read some text or JSON. `key` names what it read."""
    output = Output(seen)
    expected = Expectation(bench, text, absent, equals, matches, json, missing).placed(output)
    findings = expected.findings(output)
    sighting = bench.timeline.note(key, output)
    check = check_of(bench, sighting, findings, lambda earlier: all_hold(expected.findings(earlier)))
    return observation_of(bench, str(key), findings, check).but(durable=expected.durable, data=lambda: output.data)


def listed_words(words: Words) -> list[str]:
    listed = [words] if isinstance(words, str) else words or []
    if not all(part.strip() for part in listed):
        raise ToolError("Empty text can't be looked for. To expect no output, give equals=''.")
    return listed
