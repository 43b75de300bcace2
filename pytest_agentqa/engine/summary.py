"""A Result in a sentence or two: why, and what to try."""

from collections.abc import Sequence

from pytest_agentqa.core.result import CriterionResult, Outcome, Verdict
from pytest_agentqa.engine.verdict import Circumstances


def summarise(
    verdict: Verdict,
    outcome: Outcome,
    criteria: Sequence[CriterionResult],
    facts: Circumstances,
    cut_short: str,
    fly_again: str,
) -> str:
    required = [each for each in criteria if not each.advisory]
    if verdict == "PASS":
        if outcome == "failed":
            return "It passed only after healing, which strict mode forbids. Review and commit the new recording."
        return _count(required) if criteria else "Its checks and asserts held."
    if outcome == "error":
        return facts.hindrance or facts.obstacle
    if verdict == "STALE":
        return facts.stale
    if verdict == "FAIL":
        reasons = [_about(each) for each in required if each.verdict == "FAIL"]
        return " ".join(filter(None, [*reasons, facts.failure, facts.stale and f"Stale: {facts.stale}"]))
    unproven = [_about(each) for each in required if each.verdict != "PASS"]
    nothing_gates = "It has no required, stated criterion, so nothing can be proven."
    why = facts.doubt or " ".join(filter(None, [cut_short, *unproven])) or nothing_gates
    if facts.recorded:
        return f"{why}\nIf the change is intended, fly it again: {fly_again}"
    advice = "Try criteria that say what must be seen, or a more capable model."
    flown = any(each.source in ("trial", "ticket", "user_request", "plan") for each in required)
    return why if facts.doubt or cut_short or not flown else f"{why} {advice}"


def _count(required: Sequence[CriterionResult]) -> str:
    stated = [criterion for criterion in required if criterion.source != "inferred_from_diff"]
    count = f"{sum(criterion.verdict == 'PASS' for criterion in stated)} of {len(stated)} criteria proven."
    inferred = len(required) - len(stated)
    return f"{count} {inferred} more, only inferred, not counted." if inferred else count


def _about(criterion: CriterionResult) -> str:
    return f"Criterion {criterion.id}: {criterion.reason}"
