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
    """The test's own assert failed, or a replay met a new server or page error."""
    run_error: str = ""
    """It could not run."""
    interruption: str = ""
    """A guard or an unusable model was in the way. Only a full proof stands in spite of it."""
    incomplete: str = ""
    """The proof is incomplete, whatever its criteria say."""
    stale: str = ""
    recorded: bool = False
    healed: bool = False
    strict: bool = False


def decide(criteria: Sequence[CriterionResult], circumstances: Circumstances) -> tuple[Verdict, Outcome]:
    """A trial with no criteria is decided by its test's own checks, which reach here as `failure` or `incomplete`."""
    required = [each for each in criteria if not each.advisory]
    contradicted = bool(circumstances.failure) or any(each.verdict == "FAIL" for each in required)
    # What was only inferred can reveal a crash, and can neither carry a pass nor hold one back.
    stated = [each for each in required if each.source != "inferred_from_diff"]
    proven = all(each.verdict == "PASS" for each in stated) and (bool(stated) or not criteria)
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
    cited = [each.id for each in receipts if judgment and each.id == judgment.receipt and each.shows(judgment.quote)]
    verdict, reason = _weigh(judgment, own, receipts, confidence, quoted=bool(cited))
    return CriterionResult(
        id=criterion.id,
        text=criterion.text,
        source=criterion.source,
        advisory=criterion.advisory,
        verdict=verdict,
        reason=reason,
        receipts=tuple(dict.fromkeys(cited + [each.id for each in own])),
        quote=judgment.quote if judgment and cited else "",
        score=judgment.score if judgment else None,
    )


def checks_of(criterion_id: str, receipts: Sequence[Receipt]) -> list[Receipt]:
    return [each for each in receipts if each.check and criterion_id in each.criteria]


def counts(receipt: Receipt, receipts: Sequence[Receipt]) -> bool:
    """Whether a check held, and says something about the product."""
    check = receipt.check
    if not (check and check.held and receipt.ok) or check.own_input:
        return False
    return not check.bare_absence or any(
        each.check
        and each.check.held
        and not (each.check.bare_absence or each.check.own_input)
        and each.url == receipt.url
        for each in _same_scene(receipt, receipts)
    )


def _weigh(
    judgment: Judgment | None, own: Sequence[Receipt], receipts: Sequence[Receipt], confidence: float, *, quoted: bool
) -> tuple[Verdict, str]:
    if judgment is None:
        return "NOT_VERIFIED", "It was not judged."
    if judgment.answer == "insufficient":
        return "NOT_VERIFIED", judgment.reason or "The evidence does not settle it."
    if flaw := _flaw_in(judgment, receipts, confidence, quoted=quoted):
        return "NOT_VERIFIED", f"{flaw} It said: {judgment.reason}"
    if judgment.answer == "contradicts":
        return "FAIL", judgment.reason
    if gap := _gap_in_checks(judgment, own, receipts):
        return "NOT_VERIFIED", gap
    return "PASS", judgment.reason


def _flaw_in(judgment: Judgment, receipts: Sequence[Receipt], confidence: float, *, quoted: bool) -> str:
    """`quoted`: its quote is in the receipt that it cites."""
    if all(each.id != judgment.receipt for each in receipts):
        return f"The evaluator cited the receipt {judgment.receipt!r}, which does not exist."
    if not quoted:
        return f"The evaluator quoted {judgment.quote!r}, which is not in what {judgment.receipt} observed."
    if judgment.confidence < confidence:
        return f"The evaluator's confidence of {judgment.confidence:g} is below {confidence:g}."
    return ""


def _gap_in_checks(judgment: Judgment, own: Sequence[Receipt], receipts: Sequence[Receipt]) -> str:
    for each in own:
        excused = each.by == "pilot" and judgment.set_aside.get(each.id, "").strip()
        if each.check and not each.check.held and not excused:
            return f"The check {each.id} failed, and stands: {each.observed}"
    sound = [each for each in own if counts(each, receipts)]
    if not sound:
        return "No check of its own held." + (
            " Input read back, test runners and an absence with no proof of the right page don't count."
            if any(each.ok for each in own)
            else ""
        )
    if not judgment.effect:
        return ""
    changes = [each.check for each in sound if each.check and not each.check.held_before]
    if _is_about_an_action(judgment, sound, receipts):
        changes = [check for check in changes if not check.first_look]
    if not changes:
        return "Its checks held before the action too, so they show no effect of it."
    if all(check.only_accepted for check in changes):
        return "Its checks show only that a request was accepted. Check what came of it, as by reading it back."
    for each in sound:
        if write := _broken_write_before(each, receipts):
            answer = write.status or 'no answer (a long poll belongs in "read_only_requests")'
            return f"It rests on {write.method} {write.path}, which got {answer}."
    return ""


def _is_about_an_action(judgment: Judgment, sound: Sequence[Receipt], receipts: Sequence[Receipt]) -> bool:
    """Its checks or its quote go on past the first looks, or an action follows that no other criterion is about."""
    last = receipts.index(sound[-1])
    cited_at = next(at for at, each in enumerate(receipts) if each.id == judgment.receipt)
    checked = max(at for at, each in enumerate(receipts) if each.check and each.criteria)
    cites_later = any(each.kind == "act" for each in receipts[last : cited_at + 1])
    unclaimed = any(each.kind == "act" and each.ok and not each.only_looked for each in receipts[checked:])
    return cites_later or unclaimed or not all(each.check and each.check.first_look for each in sound)


def _broken_write_before(check: Receipt, receipts: Sequence[Receipt]) -> Write | None:
    """A write that broke and was not sent again with success."""
    latest: dict[tuple[str, str], Write] = {}
    for receipt in receipts[: receipts.index(check) + 1]:
        # Within one step a success does not excuse a failure: they may be two calls to one endpoint.
        for write in sorted(receipt.writes, key=lambda each: each.broke):
            if write.broke or (write.status or 0) < 400:
                latest[write.method, write.path] = write
    return next((write for write in latest.values() if write.broke), None)


def _same_scene(receipt: Receipt, receipts: Sequence[Receipt]) -> Sequence[Receipt]:
    """Its neighbours with no action between."""
    at = receipts.index(receipt)
    acts = [index for index, each in enumerate(receipts) if each.kind == "act"]
    start = max((index + 1 for index in acts if index < at), default=0)
    return receipts[start : min((index for index in acts if index > at), default=len(receipts))]
