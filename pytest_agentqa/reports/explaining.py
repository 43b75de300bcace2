"""How one trial is put in words: the grounds of each criterion, its steps, and what its pilot found."""

from collections.abc import Sequence
from textwrap import indent

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import CriterionResult, Result, standing_of
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.sentences.evidence import in_words, values_at
from pytest_agentqa.sentences.steps import sentence_of
from pytest_agentqa.sentences.words import with_values

Labelled = list[tuple[str, str]]
_STEPS_SHOWN = 40
_RANKS = {"FAIL": 0, "PASS": 2}


def failed_first(criteria: Sequence[CriterionResult]) -> list[CriterionResult]:
    return sorted(criteria, key=lambda criterion: (criterion.advisory, _RANKS.get(criterion.verdict, 1)))


def grounds_of(criterion: CriterionResult, receipts: Sequence[Receipt]) -> Labelled:
    """Each label comes once at most: Failed, Shown or Did hold, Observed and Why."""
    if not (criterion.shown or criterion.mismatch):  # An earlier release's results have neither.
        criterion = in_words(criterion, receipts, {})
    own = [receipt for receipt in receipts if receipt.id in criterion.receipts]
    cites_a_check = not own or any(receipt.id == criterion.receipts[0] and receipt.check for receipt in own)
    told = criterion.mismatch or (criterion.shown and criterion.verdict != "FAIL" and cites_a_check)
    failed = (receipt.observed for receipt in own if not receipt.ok)
    # What code says of its own checks adds nothing to their sentences.
    only_repeats = told and criterion.reason.endswith((" did not hold.", "Its checks held."))
    grounds = {
        "Failed": criterion.mismatch,
        "Shown" if criterion.verdict == "PASS" else "Did hold": "\n".join(criterion.shown),
        "Observed": "" if told else criterion.quote or next(failed, ""),
        "Why": "" if only_repeats else criterion.reason,
    }
    return [(label, words) for label, words in grounds.items() if words]


def step_in_words(receipt: Receipt, receipts: Sequence[Receipt], result: Result) -> str:
    sentence = sentence_of(receipt.step)
    if "{{" in sentence:
        sentence = with_values(sentence, values_at(receipt, receipts, result.placeholders))
    return printable(clip(sentence, 500))


def opinion_of(result: Result) -> Labelled:
    """What its pilot said, where that is news: in a deep trial, in a mission, and beside anything but a pass."""
    details = result.details
    noticed = [("Noticed", str(details["noticed"]))] if details.get("noticed") else []
    if not ("recommend" in details or "changes" in details or result.outcome != "passed"):
        return noticed
    keys = {
        "As": "identity_headline",
        "Recommends": "recommend",
        "Says": "pilot_verdict",
        "Blockers": "pilot_blockers_summary",
    }
    return [(label, str(details[key])) for label, key in keys.items() if details.get(key)] + noticed


def friction_line(row: Json) -> str:
    kind = "praise" if row["category"] == "praise" else f"{row['severity']}, {row['category'].replace('_', ' ')}"
    place = f" on {row['url']}" if row["url"] else ""
    return f"Friction ({kind}){place}: {row['description']}"


def findings_of(result: Result) -> list[str]:
    """Lines that decide no verdict."""
    said = [
        f"The pilot {label.lower()}: {words}"
        for label, words in opinion_of(result)
        if label in ("Noticed", "Recommends", "Says")
    ]
    blockers = [f"Blockers: {words}" for label, words in opinion_of(result) if label == "Blockers"]
    return [clip(" ".join(line.split()), 1000) for line in (*said, *blockers, *map(friction_line, result.friction))]


def headline(result: Result) -> str:
    return f"{result.verdict}: {result.summary}"


def criteria_text(result: Result, receipts: Sequence[Receipt]) -> str:
    return "\n\n".join(_criterion(criterion, receipts) for criterion in failed_first(result.criteria))


def explanation(result: Result, receipts: Sequence[Receipt], *, with_code: bool = False) -> str:
    """A result that is not a pass, as plain text that needs nothing else beside it."""
    parts = [headline(result)]
    if receipts:
        earlier = [f"({len(receipts) - _STEPS_SHOWN} earlier steps)"] if len(receipts) > _STEPS_SHOWN else []
        cause = _action_before_failure(receipts)
        steps = []
        for receipt in receipts[-_STEPS_SHOWN:]:
            outcome = "" if receipt.outcome == "done" else f": {receipt.outcome}"
            steps.append(f"{receipt.id} {clip(step_in_words(receipt, receipts, result), 300)}{outcome}")
            if with_code:
                steps.append(f"    {clip(str(receipt.step), 300)}")
            if receipt is cause or (receipt.check and not receipt.ok):
                steps.append(indent(clip(receipt.news, 300 if receipt is cause else 1000), "    "))
        parts += [criteria_text(result, receipts), "Steps:\n" + indent("\n".join(earlier + steps), "  ")]
    return "\n\n".join(filter(None, [*parts, "\n".join([*result.notes, f"Rerun: {result.rerun}"])]))


def _action_before_failure(receipts: Sequence[Receipt]) -> Receipt | None:
    """What it caused, such as a refused write, is often why the check failed."""
    failed = max((at for at, receipt in enumerate(receipts) if receipt.status == "failed"), default=0)
    return next((receipt for receipt in reversed(receipts[:failed]) if receipt.kind == "act" and receipt.news), None)


def _criterion(criterion: CriterionResult, receipts: Sequence[Receipt]) -> str:
    lines = [
        f"  {label.lower() + ':':9} {indent(clip(text, 1000), ' ' * 12).lstrip()}"
        for label, text in [("Asked", criterion.text), *grounds_of(criterion, receipts)]
    ]
    return "\n".join([f"Criterion {criterion.id}{standing_of(criterion)}: {criterion.verdict}", *lines])
