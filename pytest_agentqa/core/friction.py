"""What got in a persona's way: when two remarks are the same one, and which of them are work for the product."""

import re
from collections.abc import Iterable
from typing import Literal, get_args

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import general_path
from pytest_agentqa.core.result import Result

Category = Literal["bug", "missing", "confusion", "story_gap", "aesthetic", "praise", "other"]
Severity = Literal["low", "medium", "high"]
Ownership = Literal["product", "seed", "rbac_expected", "harness", "framework", "unclear"]

_ACTIONABLE = ("bug", "missing", "confusion", "story_gap")
_FILLERS = {"a", "an", "and", "are", "at", "for", "i", "in", "is", "it", "my", "of", "on", "the", "this", "to", "with"}
_SAME_WORDS = 0.25
_FEWEST_SHARED = 3
_A_NAME = 2


def merged(rows: Iterable[Json]) -> list[Json]:
    """Like rows become the worst of them, with a count. The worst come first."""
    kept: list[Json] = []
    for row in sorted(rows, key=_importance, reverse=True):
        twin = next((earlier for earlier in kept if _alike(earlier, row)), None)
        if twin is None:
            kept.append(dict(row))
            continue
        twin["similar_count"] += row["similar_count"]
        twin["blocks_pilot"] |= row["blocks_pilot"]
        twin["evidence"] = twin["evidence"] or row["evidence"]
        twin["screenshot"] = twin.get("screenshot") or row.get("screenshot", "")
        for key in twin.keys() & {"receipts", "trials"}:
            twin[key] = list(dict.fromkeys([*twin[key], *row[key]]))
    return kept


def across(results: Iterable[Result]) -> list[Json]:
    """Receipts are numbered within a trial, so each row names its trials in their place.

    A screenshot's path then starts at the run's folder.
    """
    return merged(
        {key: value for key, value in row.items() if key != "receipts"}
        | {"trials": [result.id], "screenshot": f"{result.folder}/{row['screenshot']}" if row.get("screenshot") else ""}
        for result in results
        for row in result.friction
    )


def with_seeds(rows: list[Json]) -> Json:
    return {"friction": rows, "auto_seed": seeds(rows), "auto_seed_framework": seeds(rows, ("product", "framework"))}


def seeds(rows: Iterable[Json], owners: tuple[Ownership, ...] = ("product",)) -> list[Json]:
    return [
        row
        for row in rows
        if row["ownership"] in owners and row["severity"] != "low" and row["category"] in _ACTIONABLE
        if row["evidence"] or row.get("screenshot")
    ]


def _importance(row: Json) -> tuple[bool, int, bool, bool]:
    return (
        row["category"] != "praise",
        get_args(Severity).index(row["severity"]),
        row["blocks_pilot"],
        bool(row["evidence"]),
    )


def _alike(one: Json, other: Json) -> bool:
    """When unsure, they are not: a duplicate costs a glance, and a wrong merge loses a fault."""
    if _kind(one) != _kind(other):
        return False
    these, those = _words(one["description"]), _words(other["description"])
    if these <= those or those <= these:
        return len(these & those) >= min(len(these | those), _FEWEST_SHARED)
    own, others = (_names(row["description"]) - words for row, words in ((one, those), (other, these)))
    # "Save is dead" and "Delete is dead" differ in just the word that matters.
    if (own and others) or max(len(these - those), len(those - these)) <= _A_NAME:
        return False
    return _same_evidence(one, other) and len(these & those) / len(these | those) >= _SAME_WORDS


def _same_evidence(one: Json, other: Json) -> bool:
    """Pilots quote more or less of one passage. A screenshot says too little, as it may show many faults."""
    shorter, longer = sorted((_words(row["evidence"]) for row in (one, other)), key=len)
    return bool(shorter) and shorter <= longer and len(shorter) >= min(len(longer), _FEWEST_SHARED)


def _kind(row: Json) -> tuple[str, str, str]:
    """Pilots file one fault under different categories, but praise or taste is never a defect."""
    page = general_path(row["url"]).rstrip("/")
    return "defect" if row["category"] in _ACTIONABLE else row["category"], row["ownership"], page


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - _FILLERS


def _names(text: str) -> set[str]:
    """Words that are quoted or have a capital, as the names of controls do."""
    return _words(" ".join(re.findall(r"\"[^\"]+\"|(?<!\w)'[^']+'|(?<=\w )[A-Z]\w+", text)))
