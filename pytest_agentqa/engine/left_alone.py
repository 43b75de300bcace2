"""What a write left alone: the same answer or page, compared before and after it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_agentqa.checks.lists import rows_in
from pytest_agentqa.checks.output import as_text
from pytest_agentqa.core.receipt import Receipt

_MOVES_BY_ITSELF = re.compile(r"(?i:updated|modified|changed|edited|version|revision|etag|time|seen|token)|(?:_at|At)$")
_A_TIME = re.compile(r"\d:\d\d|\bago\b|\bjust now\b", re.IGNORECASE)
_PLACE_IN_LIST = re.compile(r"position|rank|index|order|sort", re.IGNORECASE)
_NAMES_A_ROW = ("id", "uuid", "key", "slug", "sku", "number", "email", "name", "title")


def steady_fields(check: Receipt, earlier: Sequence[Receipt]) -> list[str]:
    """Those that are as they were, and that have no reason to change by themselves."""
    before, now = _fields_before_and_now(check, earlier)
    same = [name for name in before if name in now and before[name] == now[name]]
    if check.fields:
        # One address may show one thing after another.
        is_same_thing = 2 * len(same) > len(before)
        same = [name for name in same if is_same_thing and not _A_TIME.search(now[name])]
    return [name for name in same if not _MOVES_BY_ITSELF.search(name)]


def changed_fields(names: Sequence[str], check: Receipt, earlier: Sequence[Receipt]) -> list[str]:
    before, now = _fields_before_and_now(check, earlier)
    return [name for name in names if name in before and before[name] != now.get(name)]


def rows_changed_alike(check: Receipt, earlier: Sequence[Receipt]) -> list[str]:
    """The names of the most rows that changed in one way. Rows that change in other ways may be other people's."""
    before, now = rows_in(_read_before(earlier)).rows, rows_in(data_of(check)).rows
    key = next((key for key in _NAMES_A_ROW if before and _tells_apart(key, before) and _tells_apart(key, now)), None)
    if key is None:
        return []
    by_name = {as_text(row[key]): _fields(row) for row in now}
    by_change: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    gone = []
    for row in before:
        if (name := as_text(row[key])) not in by_name:
            gone.append(name)
            continue
        for field, value in _fields(row).items():
            moves = _MOVES_BY_ITSELF.search(field) or _PLACE_IN_LIST.search(field)
            if not moves and (new := by_name[name].get(field)) != value:
                by_change[field, as_text(new)].append(name)
    # A row that a new one pushed off the page is not gone.
    return max([gone[: max(len(before) - len(now), 0)], *by_change.values()], key=len)


def data_of(receipt: Receipt) -> Any:
    return receipt.data() if receipt.data else None


def _tells_apart(key: str, rows: Sequence[Mapping[str, Any]]) -> bool:
    return len({as_text(row[key]) for row in rows if key in row}) == len(rows)


def _fields_before_and_now(check: Receipt, earlier: Sequence[Receipt]) -> tuple[dict[str, Any], dict[str, Any]]:
    if check.fields:
        return _shown_before(check, earlier), check.fields()
    return _fields(_read_before(earlier)), _fields(data_of(check))


def _shown_before(check: Receipt, earlier: Sequence[Receipt]) -> dict[str, str]:
    """The fields that this page last had before the latest write. An edit form in their place has none."""
    wrote = [at for at, receipt in enumerate(earlier) if receipt.kind == "act" and receipt.sent]
    views = reversed(earlier[: max(wrote, default=0)])
    return next(filter(None, (view.fields() for view in views if view.fields and view.url == check.url)), {})


def _read_before(earlier: Sequence[Receipt]) -> Any:
    """What the read that is checked gave when it was last made, if something was done in between."""
    steps = [receipt for receipt in earlier if receipt.kind == "act"]
    acted = False
    for receipt in reversed(steps[:-1]):
        if acted and receipt.step == steps[-1].step:
            return data_of(receipt)
        acted = acted or not receipt.only_looked
    return None


def _fields(data: Any, path: str = "") -> dict[str, Any]:
    """Of one thing. A list of other things is left out, since their rows come and go."""
    if isinstance(data, dict):
        return {name: value for key, inner in data.items() for name, value in _fields(inner, f"{path}.{key}").items()}
    is_rows = isinstance(data, list) and any(isinstance(item, dict) for item in data)
    return {path[1:]: data} if path and not is_rows else {}
