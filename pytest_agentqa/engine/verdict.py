"""The rules by which a verdict is earned. Pure: receipts and judgments in, verdict out."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.receipt import Receipt, Write
from pytest_agentqa.core.result import CriterionResult, Judgment, Outcome, Verdict


@dataclass(frozen=True)
class Circumstances:
    """What is known of a trial beside its criteria."""

    failure: str = ""
    """The product is wrong, whatever the criteria say: an assert failed, say, or a replay met a new error."""
    run_error: str = ""
    """It could not run."""
    interruption: str = ""
    """A guard or an unusable model was in the way. Only a full proof counts in spite of it."""
    incomplete: str = ""
    """The proof is incomplete, whatever its criteria say."""
    stale: str = ""
    """What changed during the run."""
    recorded: bool = False
    """It was proven before, so being undecided now is red."""
    healed: bool = False
    strict: bool = False


def decide(criteria: Sequence[CriterionResult], circumstances: Circumstances) -> tuple[Verdict, Outcome]:
    """A trial with no criteria is decided by its test's own checks, which reach here as `failure` or `incomplete`."""
    required = [criterion for criterion in criteria if not criterion.advisory]
    contradicted = bool(circumstances.failure) or any(criterion.verdict == "FAIL" for criterion in required)
    # What was only inferred can reveal a crash, and can neither carry a pass nor hold one back.
    stated = [criterion for criterion in required if criterion.source != "inferred_from_diff"]
    proven = all(criterion.verdict == "PASS" for criterion in stated) and (bool(stated) or not criteria)
    proven = proven and not (contradicted or circumstances.incomplete or circumstances.run_error)
    unsettled: Outcome = "failed" if circumstances.strict else "xfailed"

    if circumstances.interruption and not proven:
        return "NOT_VERIFIED", "error"
    if contradicted:
        return "FAIL", "failed"
    if circumstances.run_error:
        return "NOT_VERIFIED", "error"
    if circumstances.recorded and not proven:
        return "NOT_VERIFIED", "failed"
    if circumstances.stale:
        return "STALE", unsettled
    if not proven:
        return "NOT_VERIFIED", unsettled
    return "PASS", "failed" if circumstances.healed and circumstances.strict else "passed"


def decide_criterion(
    criterion: Criterion, judgment: Judgment | None, receipts: Sequence[Receipt], confidence: float
) -> CriterionResult:
    own = checks_of(criterion.id, receipts)
    cited = [
        receipt.id
        for receipt in receipts
        if judgment and receipt.id == judgment.receipt and receipt.shows(judgment.quote)
    ]
    verdict, reason = _weigh(judgment, own, receipts, confidence, quoted=bool(cited))
    if criterion.opinion:
        verdict, reason = "NOT_VERIFIED", "It is an opinion or an instruction, which no check can prove."
    return CriterionResult(
        id=criterion.id,
        text=criterion.text,
        source=criterion.source,
        advisory=criterion.advisory,
        opinion=criterion.opinion,
        verdict=verdict,
        reason=reason,
        receipts=tuple(dict.fromkeys(cited + [receipt.id for receipt in own])),
        quote=judgment.quote if judgment and cited else "",
        score=judgment.score if judgment else None,
    )


def checks_of(criterion_id: str, receipts: Sequence[Receipt]) -> list[Receipt]:
    return [receipt for receipt in receipts if receipt.check and criterion_id in receipt.criteria]


def counts(receipt: Receipt, receipts: Sequence[Receipt]) -> bool:
    """Whether a check held, and says something about the product."""
    check = receipt.check
    if not (check and check.held and receipt.ok) or check.own_input:
        return False
    return not check.bare_absence or any(
        other.check
        and other.check.held
        and not (other.check.bare_absence or other.check.own_input)
        and other.url == receipt.url
        for other in between_actions(receipt, receipts)
    )


def _weigh(
    judgment: Judgment | None, own: Sequence[Receipt], receipts: Sequence[Receipt], confidence: float, *, quoted: bool
) -> tuple[Verdict, str]:
    if judgment is None:
        return "NOT_VERIFIED", "It was not judged."
    if judgment.answer == "insufficient":
        return "NOT_VERIFIED", judgment.reason or "The evidence does not settle it."
    # That a recorded check now fails is code's finding, and needs no quote.
    failed_again = [receipt.id for receipt in own if receipt.by == "replay" and receipt.status == "failed"]
    quoted = quoted or (judgment.answer == "contradicts" and judgment.receipt in failed_again)
    if flaw := _flaw_in(judgment, receipts, confidence, quoted=quoted):
        return "NOT_VERIFIED", f"{flaw} It said: {judgment.reason}"
    if judgment.answer == "contradicts":
        return "FAIL", judgment.reason
    if gap := _gap_in_checks(judgment, own, receipts):
        return "NOT_VERIFIED", gap
    return "PASS", judgment.reason


def _flaw_in(judgment: Judgment, receipts: Sequence[Receipt], confidence: float, *, quoted: bool) -> str:
    """`quoted`: its quote is in the receipt that it cites."""
    if not (cited := next((receipt for receipt in receipts if receipt.id == judgment.receipt), None)):
        return f"The evaluator cited the receipt {judgment.receipt!r}, which does not exist."
    if not quoted and cited.but(own_input=()).shows(judgment.quote):
        return f"The evaluator quoted {judgment.quote!r}, which in {cited.id} is the tester's doing, not the product's."
    if not quoted:
        return f"The evaluator quoted {judgment.quote!r}, which is not in what {judgment.receipt} observed."
    if judgment.confidence < confidence:
        return (
            f'The evaluator\'s confidence of {judgment.confidence:g} is below the "confidence" setting, {confidence:g}.'
        )
    return ""


def _gap_in_checks(judgment: Judgment, own: Sequence[Receipt], receipts: Sequence[Receipt]) -> str:
    for receipt in own:
        excused = receipt.by == "pilot" and judgment.set_aside.get(receipt.id, "").strip()
        if receipt.check and not receipt.check.held and not excused:
            return f"Check {receipt.id} failed: {receipt.observed}"
    if proofs := [receipt for receipt in own if counts(receipt, receipts)]:
        return _gap_in_effect(judgment, proofs, receipts) if judgment.effect else ""
    if held := [receipt.check for receipt in own if receipt.ok and receipt.check]:
        if all(check.bare_absence for check in held):
            return "Its checks show only an absence with no other check beside it that holds, which proves nothing."
        return "None of its checks proves anything. Typed text read back and a test runner's output don't count."
    return "None of its checks held." if own else "No check was run for it."


def _gap_in_effect(judgment: Judgment, proofs: Sequence[Receipt], receipts: Sequence[Receipt]) -> str:
    """For a criterion about what an action changes."""
    changes = [proof.check for proof in proofs if proof.check and not proof.check.held_before]
    if _is_about_an_action(judgment, proofs, receipts):
        changes = [check for check in changes if not check.first_look]
    if not changes:
        return "Its checks were true before the action too, so they show no effect of it."
    if all(check.only_accepted for check in changes):
        return "Its checks show only that a request was accepted. Read the same thing before and after it."
    for proof in proofs:
        if write := _broken_write_before(proof, receipts):
            answer = write.status or 'no answer (a long poll belongs in "read_only_requests")'
            return f"It depends on {write.method} {write.path}, which got {answer}."
    return ""


def _is_about_an_action(judgment: Judgment, proofs: Sequence[Receipt], receipts: Sequence[Receipt]) -> bool:
    """Its checks or its quote go on past the first looks, or an action follows that no other criterion is about."""
    last = receipts.index(proofs[-1])
    cited_at = next(at for at, receipt in enumerate(receipts) if receipt.id == judgment.receipt)
    checked = max(at for at, receipt in enumerate(receipts) if receipt.check and receipt.criteria)
    cites_later = any(receipt.kind == "act" for receipt in receipts[last : cited_at + 1])
    unclaimed = any(receipt.kind == "act" and receipt.ok and not receipt.only_looked for receipt in receipts[checked:])
    return cites_later or unclaimed or not all(receipt.check and receipt.check.first_look for receipt in proofs)


def _broken_write_before(check: Receipt, receipts: Sequence[Receipt]) -> Write | None:
    """A write that broke and was not sent again with success."""
    latest: dict[tuple[str, str], Write] = {}
    for receipt in receipts[: receipts.index(check) + 1]:
        # Within one step a success does not excuse a failure: they may be two calls to one endpoint.
        for write in sorted(receipt.writes, key=lambda sent: sent.broke):
            if write.broke or (write.status or 0) < 400:
                latest[write.method, write.path] = write
    # One that was still under way at the check has its answer in a later step, before any other action.
    neighbours = between_actions(check, receipts)
    later = [write for receipt in neighbours[neighbours.index(check) + 1 :] for write in receipt.writes]
    for key, write in latest.items():
        answers = [other.status for other in later if (other.method, other.path) == key and other.status]
        if write.broke and not (write.status is None and answers and max(answers) < 400):
            return write
    return None


def between_actions(receipt: Receipt, receipts: Sequence[Receipt]) -> Sequence[Receipt]:
    """Its neighbours with no action between."""
    at = receipts.index(receipt)
    acts = [index for index, receipt in enumerate(receipts) if receipt.kind == "act"]
    start = max((index + 1 for index in acts if index < at), default=0)
    return receipts[start : min((index for index in acts if index > at), default=len(receipts))]
