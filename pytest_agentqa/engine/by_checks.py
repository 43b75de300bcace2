"""Judgments that code alone can make, from the checks that it ran."""

from collections.abc import Sequence

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.receipt import Receipt, without_refs
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.engine.verdict import checks_of, counts

_QUOTE_LENGTH = 500


def judge_by_checks(criterion_id: str, receipts: Sequence[Receipt], *, effect: bool = False) -> Judgment:
    own = checks_of(criterion_id, receipts)
    if failed := next((receipt for receipt in own if receipt.status == "failed"), None):
        reason = f"{failed.step} did not hold."
        return _citing(failed, Judgment(criterion=criterion_id, answer="contradicts", reason=reason))
    if any(receipt.to_be_judged for receipt in own):
        return Judgment(criterion=criterion_id, answer="insufficient", reason="No evaluator has judged its picture.")
    sound = [receipt for receipt in own if counts(receipt, receipts) and receipt.shows(_quote_from(receipt))]
    if not sound:
        reason = "None of its checks proves anything." if own else "No check was run for it."
        return Judgment(criterion=criterion_id, answer="insufficient", reason=reason)
    judgment = Judgment(
        criterion=criterion_id, answer="supports", reason="Its checks held.", effect=effect, covered=True
    )
    return _citing(sound[-1], judgment)


def _citing(receipt: Receipt, judgment: Judgment) -> Judgment:
    return judgment.but(receipt=receipt.id, quote=_quote_from(receipt))


def _quote_from(receipt: Receipt) -> str:
    """Its longest stretch with no echo of input, in whole words."""
    stretches = [without_refs(receipt.observed)]
    for echo in receipt.own_input:
        stretches = [part for stretch in stretches for part in stretch.split(echo)]
    longest = max(stretches, key=len).strip()
    return longest if len(longest) <= _QUOTE_LENGTH else longest[:_QUOTE_LENGTH].rsplit(" ", 1)[0]


class ByChecks:
    """The evaluator named "checks": for criteria whose checks were written by code, not chosen by a pilot."""

    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext
    ) -> list[Judgment]:
        return [judge_by_checks(criterion.id, evidence.receipts) for criterion in criteria]


def pytest_agentqa_evaluators() -> dict[str, ByChecks]:
    return {"checks": ByChecks()}
