"""Scores become Judgments, each citing the receipt in which the output was seen."""

import asyncio
import math
from collections.abc import Sequence

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.errors import AgentQAError, UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.core.text import clip
from pytest_agentqa.evals.figure import FIGURE
from pytest_agentqa.evals.scorers import built_in, figure
from pytest_agentqa.evals.scorers import user_scorer as own
from pytest_agentqa.evals.scorers.scorer import DryRun
from pytest_agentqa.evals.types import OWN_EVALUATOR, Entry, Evaluable, Evaluation, NamedData

_QUOTE_LENGTH = 400


async def judge_all(criteria: Sequence[Criterion], evidence: Evidence, judging: EvaluatorContext) -> list[Judgment]:
    """One that can't be judged is an error, unless it is advisory or another has failed the trial already."""
    if len(criteria) == 1 and not criteria[0].advisory:
        return [await _judge(criteria[0], evidence, judging)]
    found = await asyncio.gather(*(_judge(each, evidence, judging) for each in criteria), return_exceptions=True)
    paired = list(zip(criteria, found, strict=True))
    failed = any(
        isinstance(one, Judgment) and one.answer == "contradicts" and not each.advisory for each, one in paired
    )
    for each, one in paired:
        if isinstance(one, BaseException) and not ((failed or each.advisory) and isinstance(one, AgentQAError)):
            raise one
    return [one if isinstance(one, Judgment) else _unsettled(each, str(one)) for each, one in paired]


async def _judge(criterion: Criterion, evidence: Evidence, judging: EvaluatorContext) -> Judgment:
    entry: Entry | None = evidence.case.data.get("entry")
    # A stored entry comes back as a dict, and without its outputs.
    if not isinstance(entry, Entry) and (entry or criterion.evaluator != FIGURE):
        raise UsageError(f'The evaluator "{criterion.evaluator}" scores only an entry of a dataset, as it runs.')
    own_checks = [each for each in evidence.receipts if each.check and criterion.id in each.criteria]
    receipt = own_checks[-1] if entry else figure.latest_shown(own_checks)
    if receipt is None:
        return _unsettled(criterion, "No figure was shown for it.")
    cited = Judgment(criterion=criterion.id, answer="contradicts", receipt=receipt.id, quote=_quote(receipt))
    if not receipt.ok:
        return cited.but(reason=receipt.observed.partition("\n")[0], score=0.0)
    try:
        evaluation, threshold = await _evaluate(
            criterion, _evaluable(entry, judging) if entry else None, receipt, judging
        )
    except DryRun:
        return _unsettled(criterion, "This is a dry run, so no model was asked.")
    reason = clip(judging.bench.redact(evaluation.reasoning), 2000)
    if (score := evaluation.score) is None:
        return _unsettled(criterion, f"The evaluator is unsure. {reason}".strip())
    passed = score >= threshold
    if 0 < score < 1 or not reason:
        # Rounded down, so that what fails at 1 never reads as 1.
        shown = math.floor(score * 1000) / 1000
        reason = f"{reason} Score {shown:g}, {'at least' if passed else 'below'} the threshold {threshold:g}.".strip()
    return cited.but(answer="supports" if passed else "contradicts", reason=reason, score=float(score))


async def _evaluate(
    criterion: Criterion, evaluable: Evaluable | None, receipt: Receipt, judging: EvaluatorContext
) -> tuple[Evaluation, float]:
    if criterion.evaluator == FIGURE or evaluable is None:
        return await figure.FigureJudge.read(criterion.options).answer(criterion.text, evaluable, receipt, judging), 1
    if criterion.evaluator == OWN_EVALUATOR:
        scorer = await own.scorer_for(criterion.options, judging)
    else:
        scorer = built_in(criterion.evaluator).read(criterion.options)
    return await scorer.score(evaluable, judging), scorer.threshold


def _evaluable(entry: Entry, judging: EvaluatorContext) -> Evaluable:
    inputs = [NamedData("input_data", entry.input_data), *map(NamedData._make, entry.inputs.items())]
    return Evaluable(
        inputs, list(map(NamedData._make, judging.bench.outputs)), entry.expectation, entry.metadata, entry.description
    )


def _quote(receipt: Receipt) -> str:
    seen = receipt.observed.partition("\nstate")[0]
    limit = _QUOTE_LENGTH if receipt.ok else 4 * _QUOTE_LENGTH
    return seen if len(seen) <= limit else seen[:limit].rsplit(maxsplit=1)[0]


def _unsettled(criterion: Criterion, reason: str) -> Judgment:
    return Judgment(criterion=criterion.id, answer="insufficient", reason=reason)
