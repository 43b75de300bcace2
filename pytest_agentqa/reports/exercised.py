"""Which of the app's pages, forms and write requests a run's trials exercise. `agentqa discover` works that out."""

import json
from collections.abc import Sequence
from pathlib import Path

from pytest_agentqa.core.data import Json

EXERCISED_FILE = "exercised.json"
_KINDS = {"page": "pages", "form": "forms", "write": "write requests"}


def exercised_in(folder: Path) -> list[Json]:
    """Each row has a `kind`, a `name` and its `trials`. Those with none come first."""
    path = folder / EXERCISED_FILE
    rows = json.loads(path.read_bytes()) if path.is_file() else []
    return sorted(rows, key=lambda row: (bool(row["trials"]), list(_KINDS).index(row["kind"])))


def shares_of(rows: Sequence[Json]) -> str:
    shares = []
    for kind, name in _KINDS.items():
        if used := [bool(row["trials"]) for row in rows if row["kind"] == kind]:
            shares.append(f"{sum(used)} of {len(used)} {name}")
    return f"Passing trials exercise {', '.join(shares)}." if shares else ""
