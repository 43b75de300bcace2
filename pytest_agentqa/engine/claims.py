"""What a criterion claims beyond what its checks sampled. A recording `keeps` it, and a replay holds to it.

Each is kept only where the criterion speaks of it, since any of them may also be true by chance.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_agentqa.checks.breakage import is_analytics
from pytest_agentqa.checks.lists import rows_in
from pytest_agentqa.checks.output import Output, as_text, entries
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.recording import Kept
from pytest_agentqa.engine.verdict import between_actions

_MOST_KEPT = 20
_NOTHING_HAPPENS = re.compile(
    r"\b(?:cancel(?:l?ing|s)?|declin(?:es?|ing)|discard(?:s|ing)?|refuses?|rejects?|prevents?)\b"
    r"|\b(?:is|are|be|gets?) (?:refused|rejected|blocked|prevented|discarded)"
    r"|\bnothing\b|\bwithout (?:sav|send|delet|chang)"
    r"|(?:\bnot|n['’]t|cannot|\bnever) (?:be )?(?:sav|add|creat|stor|sen[dt]|submit|delet|remov|chang|plac|book)",
    re.IGNORECASE,
)
_CLOSES = re.compile(r"\b(?:clos(?:e|es|ed|ing)|dismiss\w*|disappears?|goes away)\b", re.IGNORECASE)
_LEAVES_THE_REST = re.compile(
    r"\b(?:only|unchanged|untouched|alone|intact|the rest|others?|else|preserv\w+|keeps?|as it was)\b", re.IGNORECASE
)
_SAME_VALUES = re.compile(
    r"\b(?:same|unchanged|intact|whole|exactly|preserv\w+|as (?:typed|written|sent|given))\b", re.IGNORECASE
)
_PRIVACY = re.compile(r"privat|personal|sensitive|secret|confidential|leak|expos|reveal|public|\bPII\b", re.IGNORECASE)
_PRIVATE_FIELD = re.compile(
    r"birth|^dob$|address|street|post_?code|phone|mobile|e_?mail|passw|secret|token|api_?key|salt|^ssn$|passport"
    r"|salary|iban|card_?number|tax_?id|(?:^|_)ip(?:_|$)",
    re.IGNORECASE,
)
_MOVES_BY_ITSELF = re.compile(r"(?i:updated|modified|changed|edited|version|revision|etag|time|seen|token)|(?:_at|At)$")
_INPUT = ("json", "form", "input", "text", "stdin", "body")


def kept_by(receipt: Receipt, receipts: Sequence[Receipt], criteria: Mapping[str, str]) -> Kept:
    """`criteria`: the text of each that is proven, by id."""
    earlier = receipts[: receipts.index(receipt)]
    kept: Kept = {}
    if receipt.check and receipt.ok and (data := _data_of(receipt)) is not None:
        for name in receipt.criteria:
            if name in criteria and _speaks_for(name, receipt, receipts):
                kept |= rows_in(data).kept(criteria[name], _given(earlier))
                # A page's data is only its rows.
                kept |= () if receipt.url else _of_answer(data, criteria[name], receipt, receipts)
    claimed = " ".join(criteria[name] for name in _checked_next(receipt, receipts) if name in criteria)
    sent_nothing = receipt.step.name in ("click", "press") and all(
        write.by_timer or is_analytics(write.kind) for write in receipt.writes
    )
    if sent_nothing and _NOTHING_HAPPENS.search(claimed) and not _follows_a_write(earlier):
        kept["writes"] = "none"
    later = " ".join(criteria.get(name, "") for other in receipts[len(earlier) :] for name in other.criteria)
    if receipt.dialog == "closed" and _is_last_look(receipt, receipts) and _CLOSES.search(later):
        kept["dialog"] = "closed"
    return kept


def breaches(
    kept: Kept, receipt: Receipt, receipts: Sequence[Receipt], criterion: str, background: Sequence[str]
) -> dict[str, str]:
    """By what was kept: how it no longer holds, in words that follow "was recorded with"."""
    earlier = receipts[: receipts.index(receipt)]
    data = _data_of(receipt) if kept.keys() - {"writes", "dialog"} else None
    found = {}
    for kind, value in kept.items():
        listed = [value] if isinstance(value, str) else value
        if kind == "writes":
            new = [write for write in _writes(receipt) if write not in background]
            found[kind] = f"no write, as its criterion claims, and now sends {new[0]}" if new else ""
        elif kind == "dialog":
            found[kind] = "the dialog closed, and it now stays open" if receipt.dialog == "open" else ""
        elif data is None:
            continue
        elif kind == "private_fields":
            new = [name for name in _private_fields(data) if name not in listed]
            found[kind] = f"no such private field as it now has: {', '.join(new)}" if new else ""
        elif kind == "unchanged":
            before, now = _fields(_read_before(earlier)), _fields(data)
            changed = [name for name in listed if name in before and before[name] != now.get(name)]
            found[kind] = f"{changed[0]} left as it was, and the write now changes it" if changed else ""
        elif kind == "values":
            lost = [text for text in listed if text not in _values(data)]
            found[kind] = f'the value "{lost[0]}" as it was given, and now lacks it' if lost else ""
        elif listed:
            found[kind] = rows_in(data).breach(kind, listed, criterion)
    return {kind: how for kind, how in found.items() if how}


def _data_of(receipt: Receipt) -> Any:
    return receipt.data() if receipt.data else None


def _speaks_for(criterion: str, check: Receipt, receipts: Sequence[Receipt]) -> bool:
    """It is the criterion's last look at its data before the next action, and not only at how things stood at first."""
    own = [receipt for receipt in receipts if criterion in receipt.criteria and receipt.ok]
    beside = [receipt for receipt in between_actions(check, receipts) if receipt in own]
    shows_a_change = any(receipt.check and not receipt.check.held_before for receipt in beside)
    same = [receipt for receipt in beside if _data_of(receipt) == _data_of(check)]
    return check is same[-1] and (shows_a_change or own[-1] in beside)


def _is_last_look(receipt: Receipt, receipts: Sequence[Receipt]) -> bool:
    following = receipts[receipts.index(receipt) + 1 :]
    return not (following and following[0].kind != "act" and following[0].dialog)


def _checked_next(action: Receipt, receipts: Sequence[Receipt]) -> Iterator[str]:
    """The criteria whose last checks follow this action, with nothing between that could change anything."""
    following = receipts[receipts.index(action) + 1 :]
    end = next((at for at, later in enumerate(following) if later.kind == "act" and not later.only_looked), None)
    still_to_come = {name for later in following[end:] for name in later.criteria} if end is not None else set()
    yield from (name for later in following[:end] for name in later.criteria if name not in still_to_come)


def _follows_a_write(earlier: Sequence[Receipt]) -> bool:
    """Then the step only leads to where that write's outcome is seen."""
    actions = [other for other in earlier if other.kind == "act" and not other.only_looked]
    return bool(actions and actions[-1].step.name in ("click", "press") and actions[-1].writes)


def _writes(action: Receipt) -> list[str]:
    return [write.kind for write in action.writes if not (write.refused or write.by_timer or is_analytics(write.kind))]


def _given(earlier: Sequence[Receipt]) -> dict[str, str]:
    """What the actions since the last check chose, typed or asked for, by the name of its field."""
    given: dict[str, str] = {}
    for receipt in reversed(earlier):
        if receipt.check and given:
            break
        if receipt.kind != "act":
            continue
        arguments = receipt.step.args
        target = str(receipt.durable.get("target") or arguments.get("target", "")).rpartition(" >> ")[2]
        own = {
            name: as_text(value)
            for name, value in entries(
                {key: arguments.get(key) for key in ("query", "input", "json") if key in arguments}
            )
        }
        own |= dict(parse_qsl(urlsplit(str(arguments.get("path", ""))).query))
        words = [part for word in arguments.get("argv", ()) for part in str(word).split("=", 1)]
        own |= {option: value for option, value in pairwise(words) if option.startswith("--")}
        if target:
            own[target] = as_text(arguments.get("value") or arguments.get("option") or target.partition(" ")[2])
        given = own | given
    return given


def _of_answer(
    data: Any, criterion: str, check: Receipt, receipts: Sequence[Receipt]
) -> Iterator[tuple[str, list[str]]]:
    earlier = receipts[: receipts.index(check)]
    if _LEAVES_THE_REST.search(criterion):
        before, now = _fields(_read_before(earlier)), _fields(data)
        same = (name for name in before if name in now and before[name] == now[name])
        if unchanged := [name for name in same if not _MOVES_BY_ITSELF.search(name)]:
            yield "unchanged", unchanged[:_MOST_KEPT]
    if _SAME_VALUES.search(criterion):
        actions = (receipt.step.args for receipt in earlier if receipt.kind == "act")
        inputs = (arguments[key] for arguments in actions for key in _INPUT if key in arguments)
        given = (text for value in inputs for text in _values(Output(value).data if isinstance(value, str) else value))
        found = set(_values(data))
        if values := [text for text in dict.fromkeys(given) if text in found and 2 < len(text) < 200]:
            yield "values", values[:_MOST_KEPT]
    checked = (other.step.args for other in between_actions(check, receipts) if other.check)
    if _PRIVACY.search(criterion) and any({"absent", "missing"} & arguments.keys() for arguments in checked):
        yield "private_fields", _private_fields(data)


def _read_before(earlier: Sequence[Receipt]) -> Any:
    """What the read that is checked gave when it was last made, if something was done in between."""
    steps = [receipt for receipt in earlier if receipt.kind == "act"]
    acted = False
    for receipt in reversed(steps[:-1]):
        if acted and receipt.step == steps[-1].step:
            return _data_of(receipt)
        acted = acted or not receipt.only_looked
    return None


def _fields(data: Any, path: str = "") -> dict[str, Any]:
    """Of one thing. A list of other things is left out, since their rows come and go."""
    if isinstance(data, dict):
        return {name: value for key, inner in data.items() for name, value in _fields(inner, f"{path}.{key}").items()}
    is_rows = isinstance(data, list) and any(isinstance(item, dict) for item in data)
    return {path[1:]: data} if path and not is_rows else {}


def _values(data: Any) -> list[str]:
    return [as_text(value) for _, value in entries(data) if not isinstance(value, bool | None)]


def _private_fields(data: Any) -> list[str]:
    """A flag such as email_verified gives nothing away. One that is empty here may be filled for other data."""
    return sorted(
        {name for name, value in entries(data) if _PRIVATE_FIELD.search(name) and not isinstance(value, bool)}
    )
