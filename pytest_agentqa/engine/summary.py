"""A Result in a sentence or two: why, and what to try."""

from collections.abc import Sequence

from pytest_agentqa.core.result import CriterionResult, Mode, Outcome, Verdict
from pytest_agentqa.engine.verdict import Circumstances

_NOTHING_REQUIRED = "All its criteria are advisory, opinions or inferred, so nothing can be proven. Add a required one."


def summarise(
    verdict: Verdict,
    outcome: Outcome,
    mode: Mode,
    criteria: Sequence[CriterionResult],
    circumstances: Circumstances,
    *,
    last_step: str,
    pilot_stopped: str,
    record_command: str,
) -> str:
    """`last_step`: what went wrong in the step at which it stopped, if that is no criterion's check."""
    required = [criterion for criterion in criteria if not criterion.advisory]
    if verdict == "PASS" and outcome == "failed":
        return "It passed only after healing, which strict mode forbids. Review and commit the new recording."
    if verdict == "PASS":
        return _count(required) + _opinions(criteria) if criteria else "Its checks and asserts held."
    if outcome == "error":
        return could_not_run(circumstances.interruption or circumstances.run_error)
    if verdict == "STALE":
        return circumstances.stale
    if verdict == "FAIL":
        reasons = [criterion.mismatch or _about(criterion) for criterion in required if criterion.verdict == "FAIL"]
        unsaid = (reason for reason in reasons if not circumstances.failure.startswith(reason))
        stale = circumstances.stale and f"Stale: {circumstances.stale}"
        return "\n".join(filter(None, [*dict.fromkeys(unsaid), last_step, circumstances.failure, stale]))
    unproven = [_about(criterion) for criterion in required if criterion.verdict != "PASS"]
    why = circumstances.incomplete or " ".join(filter(None, [pilot_stopped, *unproven])) or _NOTHING_REQUIRED
    if circumstances.recorded and mode in ("replay", "none"):
        why = "\n".join(filter(None, [last_step, why]))
        return f"The recording no longer fits. {why}\nTo record it again: {record_command}"
    written_by_hand = any(criterion.source in ("trial", "ticket", "user_request", "plan") for criterion in required)
    if written_by_hand and mode != "replay" and not (circumstances.incomplete or pilot_stopped):
        why += " Say in the criteria what must be seen, give the app the data they need, or try a more capable model."
    return f"Undecided. {why}"


def could_not_run(reason: str) -> str:
    return f"Could not run. {reason}"


def _count(required: Sequence[CriterionResult]) -> str:
    stated = [criterion for criterion in required if criterion.source != "inferred_from_diff"]
    count = f"{sum(criterion.verdict == 'PASS' for criterion in stated)} of {len(stated)} criteria proven."
    inferred = len(required) - len(stated)
    return f"{count} {inferred} more, only inferred, not counted." if inferred else count


def _opinions(criteria: Sequence[CriterionResult]) -> str:
    ids = [criterion.id for criterion in criteria if criterion.opinion]
    return f" Not counted, as opinions or instructions: {', '.join(ids)}." if ids else ""


def _about(criterion: CriterionResult) -> str:
    return f"Criterion {criterion.id}: {criterion.reason}"
