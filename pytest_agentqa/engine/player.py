"""Replays a recording through the real tools, and judges what it observes afresh."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from pytest_agentqa.core.guards import HELD_BACK
from pytest_agentqa.core.placeholders import fill, templated
from pytest_agentqa.core.receipt import Receipt, Step, without_refs
from pytest_agentqa.core.recording import RecordedCriterion, Recording, picture_path
from pytest_agentqa.core.result import Judgment
from pytest_agentqa.engine.behaviour import Behaviour
from pytest_agentqa.engine.by_checks import judge_by_checks
from pytest_agentqa.engine.judged import picture_change, pictures_taken, pictures_to_compare, text_digest
from pytest_agentqa.engine.toolbox import Toolbox
from pytest_agentqa.engine.verdict import between_actions, counts

_LEFTOVER = "Either the action is broken, or an earlier run left that data: reset it, or put {{unique}} in its name."

Heal = Callable[[int], Awaitable[int | None]]
"""Given the number of a broken step, repairs it and says at which step to go on."""
_FIRST_PAUSE = 0.25
_INPUT_STEPS = ("fill", "type", "select", "set_checked", "press")


class Player:
    """Replays one recording, and gives a Judgment of each criterion from what it sees now."""

    def __init__(self, recording: Recording, file: Path, toolbox: Toolbox) -> None:
        self.broken = ""
        """The step that could not be done, and why."""
        self.healed = False
        self.outdated: dict[str, str] = {}
        """By criterion: why its recorded judgment no longer counts."""
        self._file = file
        self._toolbox = toolbox
        self._receipts = toolbox.ledger.receipts
        self.played: dict[int, Receipt] = {}
        self._advisory = {criterion.id for criterion in toolbox.bench.case.criteria if criterion.advisory}
        self.hold_to(recording)

    def hold_to(self, recording: Recording) -> None:
        """It must have the steps that are played."""
        bench = self._toolbox.bench
        self.recording = recording
        self.behaviour = Behaviour(recording, self._receipts, self.played, bench.variables, bench.settings.is_noise)

    async def play(self, heal: Heal | None = None, *, past_differences: bool = False) -> None:
        """`past_differences`: only a failed check or step stops it, and not other behaviour."""
        stop_at_failure = not self._toolbox.bench.guards.auditing
        number = 1
        while number <= len(self.recording.steps):
            step = self.recording.steps[number - 1].step
            receipt = self.played[number] = await self._toolbox.call(
                step, "replay", self.recording.steps[number - 1].facts
            )
            failed = receipt.status == "failed" and self._is_required(receipt)
            if stop_at_failure and (failed or (not past_differences and self.behaviour.difference())):
                return
            if receipt.relocated and {write.kind for write in receipt.writes} & {*self.behaviour.new_writes()}:
                self.broken = f"Recorded step {number}, {step}, found {receipt.relocated}, which sent other writes."
                return
            if receipt.ok or receipt.check or not stop_at_failure:
                number += 1
            elif heal and receipt.status == "missing" and receipt.kind == "act" and (resumed := await heal(number)):
                self.behaviour.note_repair(range(number, resumed), self._receipts[self._receipts.index(receipt) + 1 :])
                number, self.healed = resumed, True
            else:
                self.broken = f"Recorded step {number}, {step}, could not be done: {without_refs(receipt.observed)}"
                return
        if stop_at_failure:
            await self._wait_for_timers()

    async def _wait_for_timers(self) -> None:
        """A write that a timer sends may come after the last check, and the next receipt has it."""
        left, pause = self._toolbox.bench.settings.wait, _FIRST_PAUSE
        while left > 0 and self.behaviour.awaits_a_timer():
            await asyncio.sleep(min(pause, left))
            await self._toolbox.call(Step(name="snapshot"), "host")
            left, pause = left - pause, pause * 2

    @property
    def held_a_write(self) -> bool:
        return self._toolbox.bench.guards.held_back > 0

    def sent_write(self, number: int) -> bool:
        """Whether this step's write reached the app. In an audit, that makes it a login."""
        receipt = self.played.get(number)
        return bool(receipt and receipt.writes and HELD_BACK not in receipt.observed)

    def relocations(self) -> dict[int, Step]:
        """By number: each step whose target was found again by its facts, as it would be recorded now."""
        moved = {}
        for number, receipt in self.played.items():
            if receipt.relocated:
                now = {"target": receipt.relocated, "text": receipt.durable.get("text")}
                now = {key: templated(value, self._toolbox.bench.variables) for key, value in now.items() if value}
                moved[number] = receipt.step.but(args=receipt.step.args | now)
        return moved

    def failed_check(self) -> str:
        """A recorded check that failed and has no required criterion to fail with it."""
        failed = (receipt for receipt in self.played.values() if receipt.status == "failed" and not receipt.criteria)
        return next((f"The recorded {receipt.step} did not hold: {receipt.observed}" for receipt in failed), "")

    def judgment(self, criterion: RecordedCriterion) -> Judgment | None:
        """None: its checks hold but don't cover it, and what was judged has changed, so an evaluator must look."""
        by_checks = judge_by_checks(criterion.id, self._receipts, effect=criterion.effect)
        if by_checks.answer == "contradicts":
            return by_checks
        if (
            criterion.proof == "contradiction"
            and self._needs_no_check(criterion)
            and (again := self._seen_again(criterion))
        ):
            return again.but(answer="contradicts", reason="What contradicted it was seen again.")
        if gap := self._gap(criterion):
            return Judgment(criterion=criterion.id, answer="insufficient", reason=gap)
        return by_checks if criterion.proof == "checks" else self._seen_again(criterion)

    def _needs_no_check(self, criterion: RecordedCriterion) -> bool:
        """A check that failed must fail again. Format 1 kept a quote beside it, and did not say which check it was."""
        has_checks = any(criterion.id in step.criteria for step in self.recording.steps)
        return bool(criterion.quote) and (self.recording.format > 1 or not has_checks)

    def _gap(self, criterion: RecordedCriterion) -> str:
        if criterion.proof in ("none", "contradiction"):
            return "The recording holds no proof of it."
        for number, recorded in enumerate(self.recording.steps, 1):
            if criterion.id not in recorded.criteria:
                continue
            receipt = self.played.get(number)
            if not (receipt and receipt.check):
                return f"The replay stopped at step {max(self.played, default=0)}, before this criterion's checks."
            # Before any action there is nothing to compare with.
            unchanged = recorded.must_change and receipt.check.held_before and not receipt.check.first_look
            if unchanged and not self._was_only_out_of_view(number, criterion):
                return f"Expected the action to make {recorded.step} true, but it was true already. {_LEFTOVER}"
            rests_on_writes = recorded.must_change and criterion.effect and not self._toolbox.bench.guards.auditing
            if rests_on_writes and (lost := self.behaviour.lost_write(number)):
                return lost
        return ""

    def _was_only_out_of_view(self, number: int, criterion: RecordedCriterion) -> bool:
        """What must be absent may have been on a later page all along, if another check shows this action's effect."""
        arguments = self.recording.steps[number - 1].step.args
        if "absent" not in arguments and arguments.get("count") != 0:
            return False
        return any(
            criterion.id in other.criteria and counts(other, self._receipts) and not other.check.held_before
            for other in between_actions(self.played[number], self._receipts)
            if other.check
        )

    def _seen_again(self, criterion: RecordedCriterion) -> Judgment | None:
        bench = self._toolbox.bench
        quote = bench.redact(fill(criterion.quote, bench.variables))
        own_code = [receipt for receipt in self._receipts if receipt.by in ("test", "setup")]
        places = own_code if criterion.step is None else filter(None, [self.played.get(criterion.step)])
        quoting = [receipt for receipt in places if receipt.shows(quote)]
        same = [
            receipt
            for receipt in quoting
            if not criterion.saw or text_digest(receipt, quote, bench.variables, self._receipts) == criterion.saw
        ]
        if not quoting:
            change = f'what the evaluator quoted, "{quote}", was not seen again'
        elif not same:
            change = f'the text around what the evaluator quoted, "{quote}", has changed'
        elif same[0].screenshots and not criterion.pictures:
            change = "it was judged from a screenshot, which this older recording did not keep"
        elif not (change := self._changed_picture(criterion)):
            reason = "Its checks held, and what the evaluator saw is the same."
            cited = {"receipt": same[0].id, "quote": quote, "effect": criterion.effect}
            return Judgment(criterion=criterion.id, answer="supports", reason=reason).but(**cited)
        self.outdated[criterion.id] = change
        return None

    def _changed_picture(self, criterion: RecordedCriterion) -> str:
        taken = pictures_taken(self._receipts, self._toolbox.ledger.folder())
        for number in criterion.pictures:
            kept = picture_path(self._file, number)
            if not kept.is_file():
                return f"its picture, {kept}, is missing (commit it with the recording)"
            if number > len(taken):
                return "the screenshot from which it was judged was not taken"
            now = taken[number]
            if change := picture_change(kept, now, criterion.volatile.get(number, ())):
                for name, content in pictures_to_compare(kept, now, criterion.volatile.get(number, ())).items():
                    self._toolbox.bench.keep(f"{name}-{number}.png", content)
                return f"the picture from which it was judged has changed ({change}; recorded: {kept}, now: {now})"
        return ""

    def _is_required(self, receipt: Receipt) -> bool:
        return not receipt.criteria or not self._advisory.issuperset(receipt.criteria)


def depending_on_writes(player: Player) -> list[tuple[RecordedCriterion, bool]]:
    """For an audit: each criterion that should need a write, and whether it passed without one."""
    criteria = [criterion for criterion in player.recording.criteria if _follows_a_write(criterion, player)]
    judged = ((criterion, player.judgment(criterion)) for criterion in criteria)
    return [(criterion, judgment is None or judgment.answer == "supports") for criterion, judgment in judged]


def _follows_a_write(criterion: RecordedCriterion, player: Player) -> bool:
    """A change seen after a write is taken for its effect, unless that write has been checked and a new task begun."""
    written = checked = moved_on = False
    for number, step in enumerate(player.recording.steps, 1):
        if step.sends:
            written, checked, moved_on = not player.sent_write(number), False, False
        elif criterion.id in step.criteria and step.must_change and written and not moved_on:
            return True
        elif step.criteria:
            checked = True
        elif step.do in _INPUT_STEPS:
            moved_on = checked
    return False
