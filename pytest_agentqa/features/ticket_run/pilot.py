"""One conversation that works in a spare browser and in each criterion's own."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import HarnessError, ToolError
from pytest_agentqa.core.model import image_part, text_part
from pytest_agentqa.core.receipt import Receipt, Step
from pytest_agentqa.core.toolset import StepSpec
from pytest_agentqa.engine.chat import Chat
from pytest_agentqa.engine.pilot import ACT, Pilot
from pytest_agentqa.engine.pilot_steps import Batch, PilotSteps, account_of, later_steps, whole_lines
from pytest_agentqa.engine.pilot_tools import SubmitVerdict, needs_more, tool_schema
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.ticket_run.seen_lines import SeenLines

_ACT = tool_schema(
    "act",
    ACT["function"]["description"],
    {"criterion": {"type": "string"}, "restart": {"type": "boolean"}} | ACT["function"]["parameters"]["properties"],
    ["steps"],
)
_MOST_CHANGES = 3
_KEPT_OF_EVENTS = 900
_MOST_IMAGES = 3
_REF = re.compile(r"\s*e\d+\b")


@dataclass
class Attempt:
    """A criterion's latest trial."""

    trial: Trial
    steps: PilotSteps = field(init=False)
    earlier_failures: list[str] = field(default_factory=list)
    """The checks that failed before it was started over, which the evaluator must know of."""
    has_refs: bool = False
    writes_seen: int = 0
    """How many batches of the whole conversation had written, when its own last one ended."""

    @property
    def receipts(self) -> list[Receipt]:
        return self.trial.ledger.receipts

    @property
    def unique(self) -> str:
        return self.trial.bench.variables["unique"]

    @property
    def has_evidence(self) -> bool:
        return any(receipt.check or receipt.screenshots for receipt in self.receipts) or bool(
            self.trial.inputs.circumstances().failure
        )


class TicketPilot(Pilot):
    TURNS_OF_SECOND_LOOK = 3

    def __init__(self, spare: Trial, begin: Callable[[str], Awaitable[Trial]]) -> None:
        """`spare` has all the criteria. `begin` gives a new trial of one of them."""
        self.attempts: dict[str, Attempt] = {}
        self.settled: set[str] = set()
        """The criteria that have been decided."""
        self.submit = _SubmitAll(spare, self.attempts)
        super().__init__(spare.toolbox, spare.models.get("pilot"), [self.submit])
        self._tools[0] = _ACT
        self._begin = begin
        self._names = [criterion.id for criterion in spare.case.criteria]
        self._seen = SeenLines()
        self._uniques = {spare.bench.variables["unique"]}
        self._writing_batches = 0
        self._pictures: list[tuple[str, Json]] = []
        self._to_look_at_again: set[str] = set()
        self._forgotten: set[str] = set()
        """The criteria whose steps need no longer be in the conversation."""

    async def look_again(self, missing: Mapping[str, str]) -> None:
        """The steps of a criterion that had seemed done are told again."""
        if self._chat:
            self._chat.forget(self.settled)
        told = dict(missing)
        for name in missing.keys() & self._forgotten:
            attempt = self.attempts[name]
            steps = (receipt.headline for receipt in attempt.receipts if receipt.by == "pilot")
            told[name] += attempt.trial.bench.redact(f"\n Its steps so far: {'; '.join(steps)}")
        self._to_look_at_again = set(missing)
        await super().look_again(told)

    async def _act(self, steps: list[Any], arguments: Json) -> str:
        name = str(arguments.get("criterion") or "")
        if not name:
            return await self._explore(steps)
        if name not in self._names:
            raise ToolError(f'There is no criterion "{name}". {nearest(name, self._names)}')
        if name in self.settled:
            raise ToolError(f"{name} is decided.")
        self.submit.unfinished.add(name)
        self.submit.was_asked = False
        self._forgotten.discard(name)
        attempt = await self._attempt(name, restart=bool(arguments.get("restart")))
        try:
            if not attempt.steps.offered:
                await attempt.steps.open()
            batch = await attempt.steps.run(steps)
        except HarnessError as error:
            attempt.trial.inputs.record_run_error(str(error))
            raise ToolError(f"{name} could not run. {error}") from None
        self._note(name, batch, attempt.trial.ledger.folder)
        attempt.writes_seen = self._writing_batches
        if not batch.stopped:
            self.submit.unfinished.remove(name)
        return attempt.trial.bench.redact(f"{name}:\n{await self._account(attempt, batch)}")

    async def _explore(self, steps: list[Any]) -> str:
        """After each action, the pilot is shown what it has not seen before."""
        lines = []
        for number, written in enumerate(steps, 1):
            batch = await self._steps.run([written])
            self._note("the spare session's", batch, self._toolbox.ledger.folder)
            for receipt in batch.receipts:
                lines += await self._explored(receipt)
            if batch.stopped and not any(map(_was_only_a_guess, batch.receipts)):
                lines += [batch.remark, later_steps(len(steps) - number)]
                break
        return "\n".join(filter(None, lines)) or 'Give "steps", a list of calls.'

    async def _explored(self, receipt: Receipt) -> list[str]:
        if receipt.url is None or not receipt.ok:
            return [account_of([receipt])]
        if receipt.kind != "act":
            self._seen.new_in(receipt.view)
            return [account_of([receipt]), receipt.view]
        # A ref is of no use in another browser.
        named = f" on {receipt.durable['target']}" if _has_ref(receipt.step) and "target" in receipt.durable else ""
        new = list(filter(None, map(self._seen.new_in, await self._steps.views())))
        events = _events(receipt, with_changes=not new).split("\n")
        told = (line for line in events if not any(view.startswith(line) for view in new))
        return [receipt.title + named, *told, *new]

    async def _attempt(self, name: str, *, restart: bool) -> Attempt:
        earlier = self.attempts.get(name)
        if earlier and not restart:
            if earlier.writes_seen < self._writing_batches:
                raise ToolError(f"Other steps have changed the app's data. Send all of {name}'s, with restart=True.")
            return earlier
        self.attempts.pop(name, None)  # Its evidence is moved away, even if the next can't begin.
        attempt = self.attempts[name] = Attempt(await self._begin(name))
        self._uniques.add(attempt.unique)
        attempt.trial.toolbox.on_step = lambda doing: self._toolbox.on_step(f"{name}: {doing}")
        attempt.steps = PilotSteps(attempt.trial.toolbox, partial(self._fit_for, attempt))
        if earlier and self._chat:
            self._chat.forget([name])
        if earlier:
            known = earlier.trial.inputs.circumstances()
            attempt.trial.inputs.record_failure(known.failure)
            attempt.trial.inputs.record_interruption(known.interruption)
            failed = (receipt for receipt in earlier.receipts if receipt.status == "failed")
            attempt.earlier_failures = [
                *earlier.earlier_failures,
                *(account_of([check], own=False) for check in failed),
            ]
        return attempt

    def _fit_for(self, attempt: Attempt, step: Step, spec: StepSpec) -> Step:
        if _has_ref(step) and not attempt.has_refs:
            raise ToolError("That ref is from another browser. Give the role and name.")
        if any(unique in str(step.args).lower() for unique in self._uniques - {attempt.unique}):
            raise ToolError("That names another session's data. Make this criterion's own, with {{unique}}.")
        if attempt.steps.taken >= attempt.trial.case.scenario.max_steps and spec.kind != "check":
            raise ToolError(f"A criterion may take {attempt.steps.taken} steps (max_steps), and this one has.")
        return super()._within_limits(step, spec)

    def _within_limits(self, step: Step, spec: StepSpec) -> Step:
        if spec.kind == "check":
            raise ToolError("A check counts only in a criterion's own session: act(criterion=ID, steps=[...]).")
        return super()._within_limits(step, spec)

    def _note(self, name: str, batch: Batch, folder: Callable[[], Path]) -> None:
        self._unseen += batch.receipts
        self._writing_batches += any(receipt.writes or receipt.changes_files for receipt in batch.receipts)
        for receipt in batch.receipts:
            for shot in receipt.screenshots if _is_asked_picture(receipt) else ():
                picture = image_part((folder() / shot.path).read_bytes(), shot.media_type)
                self._pictures.append((f"{name} {receipt.id}", picture))

    async def _account(self, attempt: Attempt, batch: Batch) -> str:
        """Steps that went as planned are told in brief."""
        lines = []
        for receipt in batch.receipts:
            if not receipt.ok or receipt.kind == "look" or receipt.url is None:
                lines += [account_of([receipt]), receipt.view if receipt.kind == "look" else ""]
                attempt.has_refs |= receipt.kind == "look"
                self._seen.new_in(receipt.view if receipt.kind == "look" else "")
            elif receipt.check:
                lines.append(receipt.title)
            elif receipt.captured or receipt is batch.receipts[-1]:
                lines += [receipt.title, _events(receipt, with_changes=True)]
        if batch.stopped or not (batch.receipts and batch.receipts[-1].check):
            new = list(filter(None, map(self._seen.new_in, await attempt.steps.views())))
            lines += new
            attempt.has_refs |= bool(new)
        return "\n".join(filter(None, [*lines, batch.remark]))

    async def _bring_up_to_date(self, chat: Chat) -> None:
        """What it has seen stays, since it plans every criterion from that."""
        await self._tell_of_new_steps(chat)
        if not self.attempts:
            for view in filter(None, map(self._seen.new_in, await self._steps.views())):
                chat.say(self._fit_to_send(view))
        self._forget_those_done(chat)
        open_to_steps = {name: attempt for name, attempt in self.attempts.items() if name not in self.settled}
        behind = [name for name, attempt in open_to_steps.items() if attempt.writes_seen < self._writing_batches]
        restart = [f"The app's data has changed, so these can only restart: {', '.join(behind)}"] if behind else []
        chat.mention(*map(text_part, [*restart, *self._nudges()]))
        if shown := dict(self._pictures[-_MOST_IMAGES:]):
            chat.mention(text_part(f"The pictures, in order: {', '.join(shown)}"), *shown.values())
        self._pictures = []
        self.submit.unfinished.clear()

    def _forget_those_done(self, chat: Chat) -> None:
        left = self.attempts.keys() - self._forgotten - self.settled - self.submit.unfinished
        if done := [name for name in self._names if name in left and self._is_done(name)]:
            self._forgotten.update(done)
            chat.forget(done)
            chat.say(f"Done: {', '.join(done)}")

    def _is_done(self, name: str) -> bool:
        """The pilot has submitted it with no surprise still to read, or has read that its checks held and moved on."""
        receipts = self.attempts[name].receipts
        unread = [receipt for receipt in receipts if receipt in self._unseen]
        if name in self._to_look_at_again or self.submit.doubt_about(name, self._unseen):
            return False
        if self.submit.was_asked:
            return all(receipt.ok and not _is_asked_picture(receipt) for receipt in unread)
        return not unread and bool(receipts[-1].check) and all(receipt.ok for receipt in receipts)


def _events(receipt: Receipt, *, with_changes: bool) -> str:
    """Its messages, writes and errors, and a few of the lines that came and went."""
    lines = list(dict.fromkeys(receipt.news.split("\n")))
    changes = [[line for line in lines if line.startswith(sign)][:_MOST_CHANGES] for sign in ("+ ", "- ")]
    events = [line for line in lines if not line.startswith(("+ ", "- ", "focus: "))]
    return whole_lines("\n".join([*changes[0], *changes[1], *events] if with_changes else events), _KEPT_OF_EVENTS)


def _was_only_a_guess(receipt: Receipt) -> bool:
    """In exploring, optional=True covers a control that is there and can't be used."""
    return receipt.status == "refused" and bool(receipt.step.args.get("optional"))


def _is_asked_picture(receipt: Receipt) -> bool:
    """That of a check is for the evaluator."""
    return bool(receipt.screenshots) and not receipt.to_be_judged


def _has_ref(step: Step) -> bool:
    return any(_REF.match(str(step.args.get(key, ""))) for key in ("target", "source"))


class _SubmitAll(SubmitVerdict):
    def __init__(self, spare: Trial, attempts: dict[str, Attempt]) -> None:
        super().__init__(spare.case)
        self.unfinished: set[str] = set()
        """The criteria whose steps of this turn did not all run."""
        self.was_asked = False
        self._attempts = attempts

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        self.was_asked = True
        names = [criterion.id for criterion in self._case.criteria]
        problems = {name: "" if self._reminded else self.doubt_about(name, unseen) for name in names}
        problems |= dict.fromkeys(self.unfinished, "not all its steps ran")
        if listed := "; ".join(f"{name}: {problem}" for name, problem in problems.items() if problem):
            self._reminded = True
            raise ToolError(
                f"Not submitted. {listed}. "
                "Correct what was your own mistake; where the product is wrong, leave it. Then submit again."
            )
        return self.accept(arguments)

    def doubt_about(self, name: str, unseen: Sequence[Receipt]) -> str:
        receipts = self._attempts[name].receipts if name in self._attempts else []
        checks = [receipt for receipt in receipts if receipt.check]
        return "no check counts yet, or none shows a change" if needs_more(checks, receipts, unseen) else ""
