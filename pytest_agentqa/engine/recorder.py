"""Receipts become a Recording: lasting targets, placeholders for this run's values, no detours."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from urllib.parse import urlsplit

from pytest_agentqa.checks.breakage import is_analytics
from pytest_agentqa.core.case import Case, Criterion
from pytest_agentqa.core.dates import dates_in
from pytest_agentqa.core.placeholders import CLOCK_START, UNIQUE_VALUE, days_in, fill, templated, today_of
from pytest_agentqa.core.receipt import PICTURE_TAKEN, Artifact, Receipt, Step, Write, general_path, writes_by_step
from pytest_agentqa.core.recording import FORMAT, RecordedCriterion, RecordedStep, Recording
from pytest_agentqa.core.result import Judgment
from pytest_agentqa.engine.behaviour import general_fault, is_carried
from pytest_agentqa.engine.claims import kept_by
from pytest_agentqa.engine.judged import pictured, text_digest
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.verdict import checks_of

_SHORTEST_CARRIED = 4
_ABOUT_TODAY = re.compile(r"\b(today|current date)\b(?!\s*[+-]\s*\d)", re.IGNORECASE)
_BACKING_OUT = re.compile(r'button|\w+ ~?"(?:cancel|no|keep|discard|close|dismiss|never ?mind)\b', re.IGNORECASE)
_OWN_CODE = ("test", "setup")


def record(
    case: Case,
    trial_id: str,
    receipts: Sequence[Receipt],
    judgments: Mapping[str, Judgment],
    variables: Mapping[str, str],
    *,
    reproduction: bool = False,
) -> tuple[Recording, dict[int, Artifact]]:
    """With the pictures that belong beside it, by number. `judgments`: only those that decided a criterion."""
    writes = writes_by_step(receipts)
    receipts = [receipt.but(writes=tuple(writes[receipt.id])) for receipt in receipts]
    judgments = {name: _on_its_picture(judgment, receipts) for name, judgment in judgments.items()}
    by_sight = {name: judgment for name, judgment in judgments.items() if _rests_on_sight(judgment, receipts)}
    shots = {name: pictured(judgment, receipts) for name, judgment in by_sight.items()}
    quoted = {judgment.receipt for judgment in by_sight.values()} | {
        shot.id for pictured_steps in shots.values() for shot in pictured_steps
    }
    receipts = [
        _as_look(receipt) if receipt.id in quoted and _is_dropped_check(receipt, judgments) else receipt
        for receipt in receipts
    ]
    kept = _without_detours([receipt for receipt in receipts if _belongs(receipt, judgments, quoted)], quoted)
    asked = case.model_dump_json()
    captured = {name for receipt in receipts for name in receipt.captured}
    values = {name: value for name, value in variables.items() if name not in captured}
    proven = {
        criterion.id: criterion.text
        for criterion in case.criteria
        if criterion.id in judgments and not (reproduction or criterion.advisory)
    }
    steps = []
    typed: list[str] = []
    autosaves: set[str] = set()
    for receipt in kept:
        carried = [templated(value, values) for value in typed if is_carried(fill(value, variables), [receipt])]
        steps.append(
            _recorded_step(receipt, values | _dates(receipt, receipts, asked, variables)).but(
                carries=tuple(dict.fromkeys(carried)),
                keeps=map_strings(kept_by(receipt, kept, proven, values), partial(templated, values=values)),
            )
        )
        autosaves |= {
            templated(kind, values) for kind in _autosaves(receipt, [fill(value, variables) for value in typed])
        }
        typed = [] if carried else typed + _typed_in(receipt)
        values |= {name: value for name, value in receipt.captured.items() if value not in asked}
    numbers = {receipt.id: number for number, receipt in enumerate(kept, 1)}
    # A replay takes again the screenshots that are kept, and those of the test's own code.
    replayed = [receipt for receipt in receipts if receipt.id in numbers or receipt.by in _OWN_CODE]
    retaken = [receipt.id for receipt in replayed if receipt.screenshots]
    criteria = []
    for criterion in case.criteria:
        recorded = _recorded_criterion(criterion, judgments.get(criterion.id))
        if judgment := by_sight.get(criterion.id):
            cited = next(receipt for receipt in receipts if receipt.id == judgment.receipt)
            recorded = recorded.but(
                proof="judgment" if judgment.answer == "supports" else "contradiction",
                quote=templated(judgment.quote, values | _dates(cited, receipts, asked, variables, judgment.quote)),
                step=numbers.get(cited.id),
                saw="" if cited.screenshots else text_digest(cited, judgment.quote, variables, replayed),
                pictures=tuple(retaken.index(shot.id) + 1 for shot in shots[criterion.id]),
            )
        criteria.append(recorded)
    dropped = (receipt for receipt in receipts if receipt.id not in numbers and receipt.by not in _OWN_CODE)
    recording = Recording(
        format=FORMAT,
        trial=trial_id,
        digest=case.digest,
        criteria=tuple(criteria),
        steps=tuple(steps),
        known_faults=tuple(
            sorted({general_fault(fault, variables) for receipt in receipts for fault in receipt.faults})
        ),
        known_refusals=tuple(
            sorted({general_fault(refusal, variables) for receipt in receipts for refusal in receipt.refusals})
        ),
        background=tuple(sorted({write.kind for receipt in dropped for write in receipt.writes} | autosaves)),
        reproduction=reproduction,
    )
    return recording, {
        retaken.index(shot.id) + 1: shot.picture_to_compare
        for pictured_steps in shots.values()
        for shot in pictured_steps
    }


def _dates(
    receipt: Receipt, receipts: Sequence[Receipt], asked: str, variables: Mapping[str, str], quote: str = ""
) -> dict[str, str]:
    """The dates in this step that move with the calendar. One that the trial spells out, or a seed's, is fixed."""
    if CLOCK_START in variables:
        return {}
    today = today_of(variables)
    so_far = receipts[: receipts.index(receipt) + 1]
    offsets = days_in(f"{asked} {[earlier.step.args for earlier in so_far]}")
    made_something = any(earlier.writes or earlier.step.name == "fill" for earlier in so_far)
    was_there = (
        receipt.check and receipt.check.held_before and not any(map(_is_own, (receipt.step.args, receipt.durable)))
    )
    if _ABOUT_TODAY.search(asked) or (made_something and not was_there):
        offsets.add(0)
    seen = "\n".join(f"{other.observed}\n{other.view}" for other in receipts)
    dates = dates_in(f"{receipt.step.args} {receipt.durable} {quote}", offsets, today, seen=seen)
    return {name: written for name, written in dates.items() if written not in asked}


def _is_own(arguments: object) -> bool:
    return "{{unique" in str(arguments) or bool(UNIQUE_VALUE.search(str(arguments)))


def _autosaves(receipt: Receipt, typed: Sequence[str]) -> set[str]:
    """What a timer sent, with nothing that was typed, beside the write that the action sent at once."""
    if all(write.by_timer or is_analytics(write.kind) for write in receipt.writes):
        return set()
    requests = [receipt.but(sent=pair) for pair in zip(receipt.sent[::2], receipt.sent[1::2], strict=False)]
    carrying = {urlsplit(one.sent[0]).path for one in requests if any(is_carried(value, [one]) for value in typed)}
    at_once = {write.kind for write in receipt.writes if not write.by_timer}
    return {write.kind for write in receipt.writes if write.by_timer and write.path not in carrying} - at_once


def _typed_in(receipt: Receipt) -> list[str]:
    """A short value may be in a request by chance."""
    value = str(receipt.step.args.get("value", "")) if receipt.step.name == "fill" else ""
    return [value] if len(value) >= _SHORTEST_CARRIED and "{{secret." not in value and "{{totp." not in value else []


def _on_its_picture(judgment: Judgment, receipts: Sequence[Receipt]) -> Judgment:
    """A check of looks is never enough by itself. If the rest is covered, the judgment rests on the picture alone."""
    looks = [receipt for receipt in checks_of(judgment.criterion, receipts) if receipt.to_be_judged]
    if looks and (judgment.covered or any(receipt.id == judgment.receipt for receipt in looks)):
        return judgment.but(receipt=looks[-1].id, quote=PICTURE_TAKEN)
    return judgment


def _rests_on_sight(judgment: Judgment, receipts: Sequence[Receipt]) -> bool:
    """Whether no check can stand for it in a replay. A failed check reproduces by failing again."""
    if judgment.answer == "contradicts":
        failed = (receipt for receipt in checks_of(judgment.criterion, receipts) if receipt.status == "failed")
        return all(receipt.id in judgment.set_aside for receipt in failed)
    return not judgment.covered or any(receipt.id == judgment.receipt and receipt.screenshots for receipt in receipts)


def _is_dropped_check(receipt: Receipt, judgments: Mapping[str, Judgment]) -> bool:
    return receipt.step.name == "check" and receipt.by == "pilot" and not _belongs(receipt, judgments, set())


def _as_look(receipt: Receipt) -> Receipt:
    """The page that a mistaken check saw can still be what the evaluator quoted."""
    return receipt.but(step=Step(name="snapshot"), kind="look", status="done", check=None, criteria=(), durable={})


def _belongs(receipt: Receipt, judgments: Mapping[str, Judgment], quoted: set[str]) -> bool:
    if receipt.by in _OWN_CODE:
        return False
    if receipt.breaches:
        return True
    if receipt.check:
        mine = [judgments[criterion_id] for criterion_id in receipt.criteria if criterion_id in judgments]
        standing = any(judgment.answer == "contradicts" and receipt.id not in judgment.set_aside for judgment in mine)
        return (receipt.ok and (bool(mine) or receipt.by == "replay" or not receipt.check.bare_absence)) or standing
    if receipt.id in quoted:
        return True
    return (receipt.ok or bool(receipt.writes)) and (receipt.kind == "act" or bool(receipt.captured))


def _without_detours(receipts: list[Receipt], quoted: set[str]) -> list[Receipt]:
    """Drops each run of plain moves from page to page that ends where it began."""
    for start, origin in enumerate(receipts):
        for end in range(start + 1, len(receipts)):
            move, before = receipts[end], receipts[end - 1]
            plain = move.kind == "act" and move.by == "pilot" and not (move.writes or move.captured or move.artifacts)
            plain = plain and "new" not in move.step.args  # A new session may look the same, and is not.
            if not plain or move.id in quoted or not move.url or move.url == before.url or _is_a_cancel(move):
                break
            # A later check may need the page seen on the way as its "before".
            passed = {_page(receipt) for receipt in receipts[start + 1 : end]}
            needed = any(receipt.check and _page(receipt) in passed - {_page(origin)} for receipt in receipts[end:])
            if move.state and move.state == origin.state and not needed and not _just_changed(receipts[: start + 1]):
                return _without_detours(receipts[: start + 1] + receipts[end + 1 :], quoted)
    return receipts


def _is_a_cancel(move: Receipt) -> bool:
    """To begin something and back out ends where it began, which is what such a trial is to show."""
    target = str(move.durable.get("target") or move.step.args.get("target", "")).rpartition(" >> ")[2]
    return move.step.name == "press" or bool(_BACKING_OUT.match(target))


def _just_changed(receipts: Sequence[Receipt]) -> bool:
    """Leaving a page that was worked on and coming back is how a pilot proves that the work was saved."""
    acts = [receipt for receipt in receipts if receipt.kind == "act"]
    return len(acts) > 1 and acts[-1].url == acts[-2].url


def _page(receipt: Receipt) -> str:
    return urlsplit(receipt.url or "").path


def lasting_step(receipt: Receipt, values: Mapping[str, str]) -> Step:
    return _recorded_step(receipt, values).step


def _recorded_step(receipt: Receipt, values: Mapping[str, str]) -> RecordedStep:
    args = dict(receipt.step.args)
    lasting = {"opens": receipt.durable.get("opens")} if receipt.by == "replay" else receipt.durable
    for key, value in lasting.items():
        args[key] = args[key] | value if isinstance(value, dict) and isinstance(args.get(key), dict) else value
    args = {key: value for key, value in args.items() if value is not None and key != "criterion"}
    args = dict(sorted(args.items(), key=lambda pair: pair[0] != "target"))
    if receipt.by != "replay":
        # In `total == 100`, the number is no stand-in for a capture that happens to equal it.
        own = {name: value for name, value in values.items() if name.startswith(("unique", "today"))}
        args = {
            key: map_strings(value, partial(templated, values=own if key == "that" else values))
            for key, value in args.items()
        }
    if receipt.criteria:
        args["criterion"] = receipt.criteria[0] if len(receipt.criteria) == 1 else list(receipt.criteria)
    return RecordedStep(
        do=receipt.step.name,
        must_change=bool(receipt.check and receipt.check.held and not receipt.check.held_before),
        sends=tuple(sorted(_sent(write, values) for write in receipt.writes)),
        by_timer=tuple(sorted({_sent(write, values) for write in receipt.writes if write.by_timer})),
        changes_files=receipt.changes_files,
        ends=receipt.ending,
        redirects=templated(general_path(receipt.redirected_to), values),
        facts={name: templated(fact, values) for name, fact in receipt.facts.items()},
        **args,
    )


def _sent(write: Write, values: Mapping[str, str]) -> str:
    # Ids go first, so that one which happens to equal a captured value is not taken for it.
    kind = templated(write.kind, values)
    return f"{kind} {write.status}" if write.refused else kind


def _recorded_criterion(criterion: Criterion, judgment: Judgment | None) -> RecordedCriterion:
    recorded = RecordedCriterion(id=criterion.id, text=" ".join(criterion.text.split()), proof="none")
    if judgment is None:
        return recorded
    return recorded.but(proof="checks" if judgment.answer == "supports" else "contradiction", effect=judgment.effect)
