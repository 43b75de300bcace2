"""The evaluator behind every scorer. Scores become Judgments, each citing the receipt that holds the output."""

import asyncio
import math
from collections.abc import Sequence

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.errors import AgentQAError, UsageError
from pytest_agentqa.core.extensions import Evaluator, EvaluatorContext
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.core.text import clip
from pytest_agentqa.evals.figure import FIGURE
from pytest_agentqa.evals.scorers import figure, matchers, rubric, statements, user_scorer
from pytest_agentqa.evals.scorers.scorer import DryRun, Scorer, Unscored
from pytest_agentqa.evals.types import OWN_EVALUATOR, Entry, Evaluable, Evaluation, NamedData

_SCORERS: list[type[Scorer]] = [
    matchers.EmbeddingSimilarity,
    matchers.ExactMatch,
    matchers.JSONDiff,
    matchers.LevenshteinMatch,
    matchers.ListContains,
    matchers.NumericDiff,
    matchers.ValidJSON,
    statements.AnswerCorrectness,
    statements.AnswerRelevancy,
    statements.ContextRelevancy,
    statements.Faithfulness,
]
BUILT_IN = {scorer.__name__: scorer for scorer in _SCORERS} | rubric.RUBRICS
_QUOTE_LENGTH = 400


def pytest_agentqa_evaluators() -> dict[str, Evaluator]:
    return dict.fromkeys([*BUILT_IN, OWN_EVALUATOR, FIGURE], ScoreEvaluator())


class ScoreEvaluator:
    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext
    ) -> list[Judgment]:
        """A criterion that can't be judged is an error, unless it is advisory or another has failed the trial."""
        jobs = (_judge(criterion, evidence, context) for criterion in criteria)
        outcomes = list(zip(criteria, await asyncio.gather(*jobs, return_exceptions=True), strict=True))
        failed = any(
            isinstance(outcome, Judgment) and outcome.answer == "contradicts" and not criterion.advisory
            for criterion, outcome in outcomes
        )
        judgments = []
        for criterion, outcome in outcomes:
            if isinstance(outcome, Judgment):
                judgments.append(outcome)
            elif isinstance(outcome, AgentQAError) and (failed or criterion.advisory):
                judgments.append(_undecided(criterion, str(outcome)))
            else:
                raise outcome
        return judgments


async def _judge(criterion: Criterion, evidence: Evidence, context: EvaluatorContext) -> Judgment:
    entry: Entry | None = evidence.case.data.get("entry")
    # A stored entry comes back as a dict, and without its outputs.
    if not isinstance(entry, Entry) and (entry or criterion.evaluator != FIGURE):
        raise UsageError(f'The evaluator "{criterion.evaluator}" scores only an entry of a dataset, as it runs.')
    own_checks = [receipt for receipt in evidence.receipts if receipt.check and criterion.id in receipt.criteria]
    receipt = own_checks[-1] if entry else figure.latest_shown(own_checks)
    if receipt is None:
        return _undecided(criterion, "No figure was shown for it.")
    cited = Judgment(criterion=criterion.id, answer="contradicts", receipt=receipt.id, quote=_quote(receipt))
    if not receipt.ok:
        return cited.but(reason=receipt.observed.partition("\n")[0], score=0.0)
    try:
        evaluation, threshold = await _evaluate(
            criterion, _evaluable(entry, context) if entry else None, receipt, context
        )
    except DryRun:
        return _undecided(criterion, "This is a dry run, so no model was asked.")
    except Unscored as answer:
        return _undecided(criterion, clip(context.bench.redact(str(answer)), 2000))
    reason = clip(context.bench.redact(evaluation.reasoning), 2000)
    if (score := evaluation.score) is None:
        return _undecided(criterion, f"The evaluator is unsure. {reason}".strip())
    passed = score >= threshold
    if 0 < score < 1 or not reason:
        # Rounded down, so that what fails at 1 never reads as 1.
        shown = math.floor(score * 1000) / 1000
        reason = f"{reason} Score {shown:g}, {'at least' if passed else 'below'} the threshold {threshold:g}.".strip()
    return cited.but(answer="supports" if passed else "contradicts", reason=reason, score=float(score))


async def _evaluate(
    criterion: Criterion, evaluable: Evaluable | None, receipt: Receipt, context: EvaluatorContext
) -> tuple[Evaluation, float]:
    if criterion.evaluator == FIGURE or evaluable is None:
        return await figure.FigureJudge.read(criterion.options).answer(criterion.text, evaluable, receipt, context), 1
    if criterion.evaluator == OWN_EVALUATOR:
        scorer = await user_scorer.scorer_for(criterion.options, context)
    else:
        scorer = BUILT_IN[criterion.evaluator].read(criterion.options)
    return await scorer.score(evaluable, context), scorer.threshold


def _evaluable(entry: Entry, context: EvaluatorContext) -> Evaluable:
    inputs = [NamedData("input_data", entry.input_data), *map(NamedData._make, entry.inputs.items())]
    outputs = list(map(NamedData._make, context.bench.outputs))
    return Evaluable(inputs, outputs, entry.expectation, entry.metadata, entry.description)


def _quote(receipt: Receipt) -> str:
    seen = receipt.observed.partition("\nstate")[0]
    limit = _QUOTE_LENGTH if receipt.ok else 4 * _QUOTE_LENGTH
    return seen if len(seen) <= limit else seen[:limit].rsplit(maxsplit=1)[0]


def _undecided(criterion: Criterion, reason: str) -> Judgment:
    return Judgment(criterion=criterion.id, answer="insufficient", reason=reason)
