"""How alike two JSON values are, from 0 to 1. Only equal values get 1."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any, TypeGuard

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import as_json

ALMOST = math.nextafter(1, 0)
MOST_UNMATCHED = 100
LONGEST_TEXT = 100_000
_ABSENT = object()


def equal(one: Any, other: Any) -> bool:
    """As JSON means it: 1 is 1.0, but neither is true or "1"."""
    return next(differences(one, other), None) is None


def differences(output: Any, expected: Any, path: str = "") -> Iterator[str]:
    if pairs := _pairs(output, expected):
        for key, got, wanted in pairs:
            yield from differences(got, wanted, f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}")
    elif output != expected or isinstance(output, bool) != isinstance(expected, bool):
        place = f"At {path.removeprefix('.')}: expected" if path else "Expected"
        yield f"{place} {_shown(expected)}, got {_shown(output)}."


def likeness(output: Any, expected: Any) -> float:
    if equal(output, expected):
        return 1
    if pairs := _pairs(output, expected):
        return min(ALMOST, fmean(likeness(got, wanted) for _, got, wanted in pairs))
    if isinstance(output, str) and isinstance(expected, str):
        return text_likeness(output, expected)
    if is_number(output) and is_number(expected):
        got, wanted = Fraction(output), Fraction(expected)
        return min(ALMOST, float(1 - abs(got - wanted) / (abs(got) + abs(wanted))))
    return 0


def text_likeness(output: str, expected: str) -> float:
    from rapidfuzz.distance import Levenshtein

    if min(len(output), len(expected)) > LONGEST_TEXT:
        raise UsageError(f"The texts differ, and are too long to measure: the limit is {LONGEST_TEXT:,} characters.")
    return Levenshtein.normalized_similarity(output, expected)


def unmatched(output: Sequence[Any], expected: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """What each has that the other lacks, counting repeats."""
    missing: dict[str, list[Any]] = {}
    for item in expected:
        missing.setdefault(_key(item), []).append(item)
    extra = []
    for item in output:
        if same := missing.get(_key(item)):
            same.pop()
        else:
            extra.append(item)
    return extra, [item for same in missing.values() for item in same]


def best_pairing(output: Sequence[Any], expected: Sequence[Any]) -> float:
    """The greatest sum of likenesses, with each item used once."""
    if not (output and expected) or max(len(output), len(expected)) > MOST_UNMATCHED:
        return 0
    gains = [[likeness(got, wanted) for wanted in expected] for got in output]
    if len(output) > len(expected):
        gains = [list(column) for column in zip(*gains, strict=True)]
    return math.fsum(gains[row][column] for column, row in _assignment(gains).items())


def _assignment(gains: Sequence[Sequence[float]]) -> dict[int, int]:
    """The row of each column that is used, by the Hungarian method. There are no more rows than columns."""
    row_of: dict[int, int] = {}
    prices = [0.0] * len(gains[0])
    for new_row, new_gains in enumerate(gains):
        # Dijkstra's search for the free column that loses least. A row that is displaced moves on to another.
        loss = [price - gain for price, gain in zip(prices, new_gains, strict=True)]
        displaced_from: dict[int, int] = {}
        waiting = set(range(len(prices)))
        while (column := min(waiting, key=loss.__getitem__)) in row_of:
            waiting.remove(column)
            own = gains[row_of[column]]
            for other in waiting:
                through = loss[column] + (own[column] - prices[column]) - (own[other] - prices[other])
                if through < loss[other]:
                    loss[other], displaced_from[other] = through, column
        for taken in row_of.keys() - waiting:
            prices[taken] += loss[column] - loss[taken]
        while column in displaced_from:
            row_of[column] = row_of[displaced_from[column]]
            column = displaced_from[column]
        row_of[column] = new_row
    return row_of


def is_number(value: Any) -> TypeGuard[int | float]:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _pairs(output: Any, expected: Any) -> list[tuple[str | int, Any, Any]]:
    if isinstance(output, list) and isinstance(expected, list):
        output, expected = dict(enumerate(output)), dict(enumerate(expected))
    if isinstance(output, dict) and isinstance(expected, dict):
        return [(key, output.get(key, _ABSENT), expected.get(key, _ABSENT)) for key in expected | output]
    return []


def _key(value: Any) -> str:
    if isinstance(value, dict):
        return repr(sorted((key, _key(item)) for key, item in value.items())).join("{}")
    if isinstance(value, list):
        return repr([_key(item) for item in value])
    return repr(Fraction(value)) if is_number(value) else as_json(value)


def _shown(value: Any) -> str:
    return "nothing" if value is _ABSENT else as_json(value)
