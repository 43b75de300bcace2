"""Receipts in plain words: what a criterion's checks showed, and what a failed one expected and found."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from pytest_agentqa.core.receipt import Receipt, Step, without_refs
from pytest_agentqa.core.result import CriterionResult
from pytest_agentqa.sentences.claims import claims_of, told
from pytest_agentqa.sentences.steps import after, sentence_of
from pytest_agentqa.sentences.words import capitalised, joined, shortened, with_values

_NOT_AS_EXPECTED = "NOT as expected; seen: "
_CHOICES = ("set_checked", "select")
_LONGEST_FOUND = 240


def in_words(criterion: CriterionResult, receipts: Sequence[Receipt], values: Mapping[str, str]) -> CriterionResult:
    """With `shown` and `mismatch`. What is scored has no checks to tell of, only an output."""
    if criterion.source == "dataset" or criterion.score is not None:
        return criterion
    own = [receipt for receipt in receipts if criterion.id in receipt.criteria]
    held = [receipt for receipt in own if receipt.ok and receipt.check and not receipt.check.own_input]
    if criterion.verdict != "PASS":  # A check of looks only takes the picture. It is the judgment that holds or not.
        held = [receipt for receipt in held if "looks" not in receipt.step.args]
    failed = [receipt for receipt in own if receipt.check and not receipt.ok and criterion.verdict != "PASS"]
    # Of a pilot's failed checks, the one that the evaluator cited is listed first.
    cited = [receipt for receipt in failed if receipt.id in criterion.receipts[:1]]
    if criterion.source == "rule":  # Our own checks for these say it all in what they observe.
        return criterion.but(mismatch=failed[0].observed.partition("\n")[0] if failed else "")
    return criterion.but(
        shown=tuple(_shown_by(held, receipts, values)),
        mismatch=mismatch_of((cited or failed)[0], receipts, values) if failed else "",
    )


def _shown_by(held: Sequence[Receipt], receipts: Sequence[Receipt], values: Mapping[str, str]) -> list[str]:
    """A sentence for each moment at which some of these checks held."""
    sentences = []
    for action, group in groupby(held, lambda check: _action_before(check, receipts)):
        checks = list(group)
        known = values_at(checks[0], receipts, values)
        if claims := [claim for check in checks for claim in claims_of(check.step)]:
            is_start = action and action.step == Step(name="open")
            moment = _moment(action, receipts) if action and not is_start else ""
            sentence = ", ".join(filter(None, [moment, told(claims)]))
            read = [check.observed.replace("\n", "; ") for check in checks if "that" in check.step.args]
            related = f" ({shortened('; '.join(read), _LONGEST_FOUND)})" if read else ""
            sentences.append(f"{with_values(capitalised(sentence), known)}{related}.")
        sentences += [
            f"{with_values(sentence_of(check.step), known)} held: {shortened(_observed(check), _LONGEST_FOUND)}"
            for check in checks
            if not claims_of(check.step)
        ]
    return list(dict.fromkeys(sentences))


def _moment(action: Receipt, receipts: Sequence[Receipt]) -> str:
    """With the choice that led straight to it, as a filter's does to a search."""
    choices = [step.step for step in _before(action, receipts)[-1:] if step.step.name in _CHOICES and step.ok]
    moments = [after(step).removeprefix("after ") for step in (*choices, action.step)]
    return moments[-1] and f"after {joined(moments)}"


def mismatch_of(failed: Receipt, receipts: Sequence[Receipt], values: Mapping[str, str]) -> str:
    """Such as "Total paid: expected $77.00, found $82.00"."""
    known = values_at(failed, receipts, values)
    if not failed.found and failed.observed.startswith("Expected "):  # It is worded that way already.
        said = (line for line in _observed(failed).split("\n") if line.startswith("Expected "))
        return shortened(" ".join(said), _LONGEST_FOUND)
    found = failed.found or shortened(_first_finding(_observed(failed)), _LONGEST_FOUND)
    if not (claims := claims_of(failed.step)):
        return f"{with_values(sentence_of(failed.step), known)} did not hold: {found}"
    at_fault = [claim for claim in claims if claim.part and with_values(claim.part, known) == failed.failed_part]
    first, *others = at_fault or claims
    # What the subject does not cover is named in full.
    expected = [first.expected] + [
        claim.expected if claim.subject == first.subject or claim.part == "url" else f"{claim.subject} {claim.expected}"
        for claim in others
    ]
    opening = with_values(f"{capitalised(first.subject)}: expected {joined(expected)}", known)
    return f"{opening}, found {found}" if failed.found else f"{opening}. Found: {found}"


def ending_of(receipts: Sequence[Receipt], values: Mapping[str, str]) -> str:
    """What went wrong in the last step of a test or a replay, which stop there. A pilot may just try something."""
    if not receipts or (failed := receipts[-1]).by == "pilot" or failed.status not in ("failed", "missing"):
        return ""
    if failed.check:
        return "" if failed.criteria else mismatch_of(failed, receipts, values)
    if failed.status != "missing":
        return ""
    sentence = with_values(sentence_of(failed.step), values_at(failed, receipts, values))
    page = next((receipt.url for receipt in reversed(_before(failed, receipts)) if receipt.url), "")
    return f"Could not {sentence[0].lower()}{sentence[1:]}" + (f" (on {page})." if page else ".")


def values_at(receipt: Receipt, receipts: Sequence[Receipt], values: Mapping[str, str]) -> dict[str, str]:
    """A name may be captured again later."""
    captured = {name: value for earlier in _before(receipt, receipts) for name, value in earlier.captured.items()}
    return {**values, **captured}


def _before(receipt: Receipt, receipts: Sequence[Receipt]) -> Sequence[Receipt]:
    return receipts[: next(at for at, other in enumerate(receipts) if other.id == receipt.id)]


def _action_before(check: Receipt, receipts: Sequence[Receipt]) -> Receipt | None:
    earlier = reversed(_before(check, receipts))
    return next((receipt for receipt in earlier if receipt.kind == "act" and receipt.status == "done"), None)


def _observed(receipt: Receipt) -> str:
    # Only a page has refs. In a program's output, e4 is text.
    return receipt.observed if receipt.url is None else without_refs(receipt.observed)


def _first_finding(observed: str) -> str:
    return observed.partition(_NOT_AS_EXPECTED)[2].partition("\n")[0] or observed
