"""The one owner of what a trial's verdict is decided from."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import CriterionResult, Judgment
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine.verdict import Circumstances, counts, decide_criterion

_NEVER_AWAITED = "A step under `.aio` was never awaited, so it did not run. Put `await` before it."
_NOT_COVERED = "It holds, but your checks cover only part of it, so other data would need a new judgment."
_NO_STEPS = "The trial has no criteria and took no step. Give it criteria, or use a qa_* fixture."
_STORED_NAMES = {"run_error": "obstacle", "interruption": "hindrance", "incomplete": "doubt"}
"""The keys that a run's case.json has."""


class VerdictInputs:
    """Nothing here can make a trial pass. Of each kind of reason, the first that is not empty is kept."""

    def __init__(self, case: Case, receipts: Sequence[Receipt], settings: Settings, guards: Guards) -> None:
        self._case = case
        self._receipts = receipts
        self._settings = settings
        self._guards = guards
        self._judgments: dict[str, Judgment] = {}
        self._recorded = Circumstances()
        self._evaluator_error = ""
        self._steps_not_awaited = 0

    def record_failure(self, reason: str) -> None:
        """The product is wrong, whatever the criteria say."""
        self._recorded = replace(self._recorded, failure=self._recorded.failure or reason)

    def record_run_error(self, reason: str) -> None:
        """The trial could not run. A failure that it had found by then still counts."""
        self._recorded = replace(self._recorded, run_error=self._recorded.run_error or reason)

    def record_evaluator_error(self, reason: str) -> None:
        """A run error that `agentqa evaluate` can clear, since the evidence is whole."""
        self._evaluator_error = self._evaluator_error or reason

    def record_interruption(self, reason: str) -> None:
        """Something other than the product was in the way. Only a full proof counts in spite of it."""
        self._recorded = replace(self._recorded, interruption=self._recorded.interruption or reason)

    def record_incomplete(self, reason: str) -> None:
        """The proof has a gap, whatever the criteria say."""
        self._recorded = replace(self._recorded, incomplete=self._recorded.incomplete or reason)

    def record_stale(self, reason: str) -> None:
        self._recorded = replace(self._recorded, stale=self._recorded.stale or reason)

    def record_has_recording(self) -> None:
        self._recorded = replace(self._recorded, recorded=True)

    def record_healed(self) -> None:
        self._recorded = replace(self._recorded, healed=True)

    def record_judgment(self, judgment: Judgment) -> None:
        """It replaces an earlier one of the same criterion."""
        self._judgments[judgment.criterion] = judgment

    def record_step_to_await(self) -> None:
        self._steps_not_awaited += 1

    def record_step_awaited(self) -> None:
        self._steps_not_awaited -= 1

    @property
    def judgments(self) -> dict[str, Judgment]:
        return dict(self._judgments)

    @property
    def failure(self) -> str:
        return self._recorded.failure

    @property
    def run_error(self) -> str:
        return self._recorded.run_error or self._evaluator_error

    def criteria(self) -> list[CriterionResult]:
        return [
            decide_criterion(criterion, self._judgments.get(criterion.id), self._receipts, self._settings.confidence)
            for criterion in self._case.criteria
        ]

    def undecided(self) -> dict[str, str]:
        """What each required criterion lacks, if more evidence could settle it or let it replay by its checks alone."""
        known = self.circumstances()
        if known.run_error or known.interruption:
            return {}
        for_a_model = {criterion.id for criterion in self._case.criteria if criterion.evaluator == "evidence"}
        has_pictures = any(receipt.screenshots for receipt in self._receipts)
        missing = {}
        for criterion in self.criteria():
            if criterion.advisory or criterion.id not in for_a_model:
                continue
            judgment = self._judgments.get(criterion.id)
            to_do = judgment.to_do if judgment else None
            is_unsure = judgment and (
                judgment.answer == "insufficient" or judgment.confidence < self._settings.confidence
            )
            if criterion.verdict == "NOT_VERIFIED" and not (is_unsure and to_do == ""):
                missing[criterion.id] = f"{criterion.reason} {to_do or ''}".strip()
            elif criterion.verdict == "PASS" and judgment and not (judgment.covered or has_pictures or to_do == ""):
                missing[criterion.id] = f"{_NOT_COVERED} {to_do or criterion.reason}"
        return missing

    def circumstances(self) -> Circumstances:
        """What was recorded, with what the receipts show by themselves."""
        known = self._recorded
        # A test's own step raises when it is blocked or breaches a protocol, and is the test's to handle.
        not_the_tests = [receipt for receipt in self._receipts if receipt.by != "test"]
        blocked = next((receipt for receipt in not_the_tests if receipt.status == "blocked"), None)
        if blocked and not known.interruption and self._guards.write_quota is None:
            known = replace(known, interruption=f"A guard blocked {blocked.step}: {blocked.observed}")
        if breached := next((receipt for receipt in not_the_tests if receipt.breaches), None):
            known = replace(known, failure=f"{breached.step} failed: {breached.breaches[0]}")
        run_error = self.run_error or (_NEVER_AWAITED if self._steps_not_awaited else "")
        if not self._case.criteria:
            run_error = run_error or ("" if self._receipts else _NO_STEPS)
            known = replace(known, incomplete=known.incomplete or _gap_in_own_checks(self._receipts))
        return replace(known, run_error=run_error, strict=known.strict or self._settings.strict)

    def to_store(self) -> Json:
        return {_STORED_NAMES.get(name, name): value for name, value in asdict(self._recorded).items() if value}

    def restore(self, stored: Json) -> None:
        names = {stored_name: name for name, stored_name in _STORED_NAMES.items()}
        self._recorded = Circumstances(**{names.get(key, key): value for key, value in stored.items()})


def _gap_in_own_checks(receipts: Sequence[Receipt]) -> str:
    """For a test with no criteria, whose failed checks raise: what keeps the rest from being a proof."""
    for at, receipt in enumerate(receipts):
        held_later = [later for later in receipts[at:] if later.check and later.ok]
        expected = any(str(later.step.args.get("status", "")).startswith("5") for later in held_later)
        server_error = next((fault for fault in receipt.faults if re.match(r"5\d\d ", fault)), None)
        if server_error and not expected and (not held_later or any(write.broke for write in receipt.writes)):
            return f'It went on over a server error: {server_error}. If that is intended, list it in "ignore_errors".'
    checks = [(receipt, receipt.check) for receipt in receipts if receipt.check]
    held = [(receipt, check) for receipt, check in checks if receipt.ok]
    if checks and not held:
        return "None of its checks held, and the test went on regardless. Don't catch StepFailed."
    if held and all(check.own_input for _, check in held):
        return "Its checks only find its own input, or look at something other than the product. Check the result."
    for receipt, check in held:
        if check.bare_absence and not counts(receipt, receipts):
            return f"{receipt.step} shows only an absence. Add a check of something that must be there."
    return ""
