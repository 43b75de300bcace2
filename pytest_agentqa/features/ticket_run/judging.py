"""Has several criteria judged in one request. Each judgment may rest only on its own trial's receipts."""

import asyncio
import re
from collections.abc import Sequence
from itertools import takewhile

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.receipt import MOST_JUDGED_CHECKS, Receipt, shown_to_evaluator
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.evaluators.evidence import EvidenceJudge
from pytest_agentqa.evaluators.evidence_text import MAX_CHARACTERS, evidence_text
from pytest_agentqa.features.ticket_run.pilot import Attempt

_RECEIPT = re.compile(r"\br(\d+)\b")


def as_one_case(cases: Sequence[Case]) -> Case:
    """The story is told once, and what is left of each one's background goes with its criterion."""
    lines = zip(*(case.context.split("\n") for case in cases), strict=False)
    common = "\n".join(same[0] for same in takewhile(lambda line: len(set(line)) == 1, lines))
    criteria = [
        criterion.but(
            text=f"{criterion.text} ({own})" if (own := case.context[len(common) :].strip()) else criterion.text
        )
        for case in cases
        for criterion in case.criteria
    ]
    return cases[0].but(context=common, criteria=tuple(criteria))


async def judge_together(attempts: Sequence[Attempt], spare: Trial) -> None:
    await asyncio.gather(*(_judge(request, spare) for request in _requests(attempts)))


def _requests(attempts: Sequence[Attempt]) -> list[list[Attempt]]:
    """As few as can hold all the evidence that each would get alone."""
    requests: list[list[Attempt]] = []
    for attempt in attempts:
        if requests and _fits([*requests[-1], attempt]):
            requests[-1].append(attempt)
        else:
            requests.append([attempt])
    return requests


def _fits(attempts: Sequence[Attempt]) -> bool:
    evidence = _joined(attempts)
    pictured = [receipt for receipt in evidence.receipts if receipt.screenshots]
    if len(shown_to_evaluator(evidence.receipts)) < len(pictured) or len(pictured) > MOST_JUDGED_CHECKS:
        return False
    return len(evidence_text(evidence.case.criteria, evidence, (1,))) <= MAX_CHARACTERS


def _joined(attempts: Sequence[Attempt]) -> Evidence:
    parts = [_redacted(attempt.trial) for attempt in attempts]
    receipts: list[Receipt] = []
    for attempt, part in zip(attempts, parts, strict=True):
        folder, start = attempt.trial.ledger.folder(), len(receipts)
        for number, receipt in enumerate(part.receipts, start + 1):
            artifacts = tuple(artifact.but(path=str(folder / artifact.path)) for artifact in receipt.artifacts)
            receipts.append(receipt.but(id=f"r{number}", artifacts=artifacts))
    case = as_one_case(
        [_with_earlier_failures(part.case, attempt) for attempt, part in zip(attempts, parts, strict=True)]
    )
    return Evidence(case=case, receipts=tuple(receipts))


def _redacted(trial: Trial) -> Evidence:
    """Only its own trial knows the tokens that it met."""
    evidence, redact = trial.runner.evidence(), trial.bench.redact
    criteria = tuple(criterion.but(text=redact(criterion.text)) for criterion in evidence.case.criteria)
    receipts = tuple(
        receipt.but(
            step=receipt.step.but(args=map_strings(receipt.step.args, redact)),
            observed=redact(receipt.observed),
            view=redact(receipt.view),
        )
        for receipt in evidence.receipts
    )
    return Evidence(case=evidence.case.but(criteria=criteria), receipts=receipts)


def _with_earlier_failures(case: Case, attempt: Attempt) -> Case:
    if not attempt.earlier_failures:
        return case
    failures = _RECEIPT.sub("", "\n".join(attempt.earlier_failures))
    (criterion,) = case.criteria
    told = f"{criterion.text}\n(The tester started over after these checks failed:\n{failures})"
    return case.but(criteria=(criterion.but(text=told),))


async def _judge(attempts: Sequence[Attempt], spare: Trial) -> None:
    evidence, bench = _joined(attempts), spare.bench
    spare.toolbox.on_step("waiting for the evaluator")
    context = EvaluatorContext(spare.models, bench.settings, bench.root, spare.ledger.folder(), bench)
    try:
        judgments = await EvidenceJudge().judge(evidence.case.criteria, evidence, context)
    except HarnessError as error:
        for attempt in attempts:
            attempt.trial.inputs.record_evaluator_error(str(error))
        return
    by_criterion, start = {judgment.criterion: judgment for judgment in judgments}, 0
    for attempt in attempts:
        judgment = by_criterion[attempt.trial.case.criteria[0].id]
        attempt.trial.inputs.record_judgment(_renumbered(judgment, start, len(attempt.receipts)))
        start += len(attempt.receipts)


def _renumbered(judgment: Judgment, start: int, count: int) -> Judgment:
    """Another trial's receipt gets a name that none of this one's has, so the verdict's rules refuse it."""

    def own(text: str) -> str:
        return _RECEIPT.sub(
            lambda found: (
                f"r{int(found[1]) - start}" if start < int(found[1]) <= start + count else "another trial's receipt"
            ),
            text,
        )

    set_aside = {own(receipt): reason for receipt, reason in judgment.set_aside.items()}
    to_do = judgment.to_do and own(judgment.to_do)
    return judgment.but(receipt=own(judgment.receipt), reason=own(judgment.reason), set_aside=set_aside, to_do=to_do)
