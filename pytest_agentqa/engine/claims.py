"""What a criterion claims beyond what its checks sampled. A recording `keeps` it, and a replay holds to it.

Each is kept only where the criterion speaks of it, since any of them may also be true by chance.
"""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_agentqa.checks.breakage import is_analytics
from pytest_agentqa.checks.lists import rows_in
from pytest_agentqa.checks.output import Output, as_text, entries
from pytest_agentqa.core.placeholders import PLACEHOLDER, templated
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.recording import Kept
from pytest_agentqa.core.text import some_of
from pytest_agentqa.engine.left_alone import changed_fields, data_of, rows_changed_alike, steady_fields
from pytest_agentqa.engine.verdict import between_actions

_MOST_KEPT = 20
_LONGEST_KEPT = 200
_SHORTEST_PASSAGE = 20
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
_LEAVES_OTHER_ROWS = re.compile(
    r"\b(?:others?|else|the rest|(?:only|just) (?:that|this|the|one)|alone|untouched)\b", re.IGNORECASE
)
_ALL_OF = re.compile(r"\b(?:all|every)(?: of)?(?: the| my| their)? ([a-z]{3,}?)s?\b", re.IGNORECASE)
_TRACKING = re.compile(
    r"\b(?:no|not|never|without|stops?|\w+n['’]t)\b(?: \w+){0,3}? "
    r"(?:analytics|telemetry|trackers?|tracked|tracking (?:request|call|event|data|pixel))",
    re.IGNORECASE,
)
_KEEPS_ALIVE = re.compile(r"heartbeat|ping", re.IGNORECASE)
_SAME_VALUES = re.compile(
    r"\b(?:same|unchanged|intact|whole|in full|exactly|preserv\w+|as (?:typed|written|sent|given))\b", re.IGNORECASE
)
_PRIVACY = re.compile(r"privat|personal|sensitive|secret|confidential|leak|expos|reveal|public|\bPII\b", re.IGNORECASE)
_PRIVATE_FIELD = re.compile(
    r"birth|^dob$|address|street|post_?code|phone|mobile|e_?mail|passw|secret|token|api_?key|salt|^ssn$|passport"
    r"|salary|iban|card_?number|tax_?id|(?:^|_)ip(?:_|$)",
    re.IGNORECASE,
)
_INPUT = ("json", "form", "input", "text", "stdin", "body")


def kept_by(
    receipt: Receipt, receipts: Sequence[Receipt], criteria: Mapping[str, str], values: Mapping[str, str]
) -> Kept:
    """`criteria`: the text of each that is proven, by id. `values`: those of this run that become placeholders."""
    earlier = receipts[: receipts.index(receipt)]
    kept: Kept = {}
    if receipt.check and receipt.ok and (data := data_of(receipt)) is not None:
        for name in receipt.criteria:
            if name in criteria and _speaks_for(name, receipt, receipts):
                kept |= rows_in(data).kept(criteria[name], _given(earlier))
                kept |= _of_whole(data, criteria[name], receipt, earlier)
                # A page's data is only its rows.
                kept |= () if receipt.url else _of_answer(data, criteria[name], receipt, receipts, values)
    if receipt.ok and receipt.step.args.get("sent") and receipt.step.args.get("count") == 0:
        forbids_tracking = any(_TRACKING.search(criteria.get(name, "")) for name in receipt.criteria)
        if forbids_tracking and not _tracking([*earlier, receipt]):
            kept["tracking"] = "none"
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
    data = data_of(receipt) if kept.keys() - {"writes", "dialog", "tracking"} else None
    found = {}
    for kind, value in kept.items():
        listed = [value] if isinstance(value, str) else value
        if kind == "writes":
            new = [write for write in _writes(receipt) if write not in background]
            found[kind] = f"no write, as its criterion claims, and now sends {new[0]}" if new else ""
        elif kind == "dialog":
            found[kind] = "the dialog closed, and it now stays open" if receipt.dialog == "open" else ""
        elif kind == "tracking":
            new = _tracking([*earlier, receipt])
            found[kind] = f"no tracking, as its criterion claims, and the trial now sends {new[0]}" if new else ""
        elif kind == "whole_input" and data is not None:
            cut = [name for name, is_whole in _passages_in(data, earlier).items() if name in listed and not is_whole]
            found[kind] = f'the whole "{cut[0]}" that the trial gave, and now lacks some of it' if cut else ""
        elif data is not None and not isinstance(data, str):
            found[kind] = _breach_in_data(kind, listed, receipt, earlier, criterion)
    return {kind: how for kind, how in found.items() if how}


def _breach_in_data(kind: str, kept: Sequence[str], check: Receipt, earlier: Sequence[Receipt], criterion: str) -> str:
    data = data_of(check)
    if kind == "other_rows":
        rows = rows_changed_alike(check, earlier)
        return f"one row changed, and the write now changes {some_of(rows, 5)}" if len(rows) > 1 else ""
    if kind == "private_fields":
        new = [name for name in _private_fields(data) if name not in kept]
        return f"no such private field as it now has: {', '.join(new)}" if new else ""
    if not kept:
        return ""
    if kind == "row_for_each":
        stated = _stated_count(kept[0], earlier)
        is_short = isinstance(data, list) and len(data) < stated
        return f"a row for each {kept[0]}, and now has {len(data)} for {stated}" if is_short else ""
    if kind == "unchanged":
        changed = changed_fields(kept, check, earlier)
        return f"{changed[0]} left as it was, and the write now changes it" if changed else ""
    if kind == "values":
        lost = [text for text in kept if text not in _values(data)]
        return f'the value "{lost[0]}" as it was given, and now lacks it' if lost else ""
    return rows_in(data).breach(kind, kept, criterion)


def _speaks_for(criterion: str, check: Receipt, receipts: Sequence[Receipt]) -> bool:
    """It is the criterion's last look at its data before the next action, and not only at how things stood at first."""
    own = [receipt for receipt in receipts if criterion in receipt.criteria and receipt.ok]
    beside = [receipt for receipt in between_actions(check, receipts) if receipt in own]
    shows_a_change = any(receipt.check and not receipt.check.held_before for receipt in beside)
    same = [receipt for receipt in beside if data_of(receipt) == data_of(check)]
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


def _of_whole(
    data: Any, criterion: str, check: Receipt, earlier: Sequence[Receipt]
) -> Iterator[tuple[str, str | list[str]]]:
    """For a page and an answer alike."""
    if _LEAVES_THE_REST.search(criterion) and (unchanged := steady_fields(check, earlier)):
        yield "unchanged", unchanged[:_MOST_KEPT]
    # A list on a page or in an answer may have further pages. A file has none.
    is_file = "attachment" in check.step.args or str(check.step.args.get("target", "")).startswith("download")
    for thing in _ALL_OF.findall(criterion) if is_file and isinstance(data, list) else ():
        if 1 < len(data) == _stated_count(thing, earlier):
            yield "row_for_each", thing.lower()


def _stated_count(thing: str, earlier: Sequence[Receipt]) -> int:
    """As in "12 orders", on the latest page that says so. 0 if none does, or if it has several such numbers."""
    pattern = re.compile(rf"(?<![\w.,])(\d+(?:,\d{{3}})*) {re.escape(thing)}s\b", re.IGNORECASE)
    pages = (receipt.content() for receipt in reversed(earlier) if receipt.content)
    numbers = set(next(filter(None, map(pattern.findall, pages)), ()))
    return int(numbers.pop().replace(",", "")) if len(numbers) == 1 else 0


def _tracking(receipts: Sequence[Receipt]) -> list[str]:
    """From the trial's first choice on, if it makes one."""
    start = next((at for at, receipt in enumerate(receipts) if receipt.step.name in ("click", "press")), 0)
    kinds = (write.kind for receipt in receipts[start:] for write in receipt.writes)
    return [kind for kind in kinds if is_analytics(kind) and not _KEEPS_ALIVE.search(kind)]


def _inputs(earlier: Sequence[Receipt]) -> Iterator[tuple[str, str]]:
    """Each value that an action gave, with the name of its field."""
    for arguments in (receipt.step.args for receipt in earlier if receipt.kind == "act"):
        for key in (key for key in _INPUT if key in arguments):
            given = Output(arguments[key]).data if isinstance(arguments[key], str) else arguments[key]
            plain = ((name, value) for name, value in entries(given, key) if not isinstance(value, bool | None))
            yield from ((name, as_text(value)) for name, value in plain)


def _passages_in(data: Any, earlier: Sequence[Receipt]) -> dict[str, bool]:
    """By field: whether each longer text given in it is there in full, however it is wrapped or escaped."""
    there = _letters(" ".join(_values(data)))
    whole: dict[str, bool] = {}
    for name, text in _inputs(earlier):
        if len(PLACEHOLDER.sub("", text)) >= _SHORTEST_PASSAGE:
            pieces = PLACEHOLDER.sub("\0", text).split("\0")
            whole[name] = whole.get(name, True) and all(_letters(piece) in there for piece in pieces)
    return whole


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", html.unescape(text))


def _of_answer(
    data: Any, criterion: str, check: Receipt, receipts: Sequence[Receipt], own: Mapping[str, str]
) -> Iterator[tuple[str, str | list[str]]]:
    earlier = receipts[: receipts.index(check)]
    if _SAME_VALUES.search(criterion):
        found = set() if isinstance(data, str) else {templated(text, own) for text in _values(data)}
        inputs = [(name, templated(text, own)) for name, text in _inputs(earlier)]
        given = dict.fromkeys(text for _, text in inputs)
        if values := [text for text in given if text in found and 2 < len(text) < _LONGEST_KEPT][:_MOST_KEPT]:
            yield "values", values
        # What is too long to repeat, or stands among other words, is known by its field.
        others = {name for name, text in inputs if text not in values}
        if whole := [name for name, is_whole in _passages_in(data, earlier).items() if is_whole and name in others]:
            yield "whole_input", whole[:_MOST_KEPT]
    if isinstance(data, str):
        return
    if _LEAVES_OTHER_ROWS.search(criterion) and len(rows_changed_alike(check, earlier)) == 1:
        yield "other_rows", "unchanged"
    checked = (other.step.args for other in between_actions(check, receipts) if other.check)
    if _PRIVACY.search(criterion) and any({"absent", "missing"} & arguments.keys() for arguments in checked):
        yield "private_fields", _private_fields(data)


def _values(data: Any) -> list[str]:
    return [as_text(value) for _, value in entries(data) if not isinstance(value, bool | None)]


def _private_fields(data: Any) -> list[str]:
    """A flag such as email_verified gives nothing away. One that is empty here may be filled for other data."""
    return sorted(
        {name for name, value in entries(data) if _PRIVATE_FIELD.search(name) and not isinstance(value, bool)}
    )
