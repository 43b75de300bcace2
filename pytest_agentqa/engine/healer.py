"""Lets the pilot replace a recorded step whose target is gone. It can't touch a check or repeat a write."""

import re
import sys
from collections import Counter
from collections.abc import Sequence

from pytest_agentqa.checks.text import is_quoted
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.model import Model
from pytest_agentqa.core.receipt import Actor, Receipt, Step
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.engine.briefing import render
from pytest_agentqa.engine.pilot import Pilot
from pytest_agentqa.engine.pilot_tools import PilotTool, tool_schema
from pytest_agentqa.engine.recorder import lasting_step
from pytest_agentqa.engine.repairs import Repair, SharedRepairs
from pytest_agentqa.engine.steps import StepDefinition
from pytest_agentqa.engine.toolbox import Toolbox

MAX_REPAIRS = 5


class Resume(PilotTool):
    schema = tool_schema(
        "resume", "Hand back to the recording.", {"at": {"type": "integer", "description": "The next step to replay"}}
    )
    ends = True

    def __init__(self, earliest: int, latest: int) -> None:
        self.at: int | None = None
        self._allowed = range(earliest, latest + 1)

    def use(self, arguments: Json, receipts: Sequence[Receipt], unseen: Sequence[Receipt]) -> str:
        at = arguments.get("at")
        if at is not None and at not in self._allowed:
            raise ToolError(f"`at` must be from {self._allowed[0]} to {self._allowed[-1]}: no check may be skipped.")
        self.at = at and int(at)
        return "Resumed."


class Healer:
    """Tries a repair that another trial has proven, and else asks the model. `finish` must follow."""

    def __init__(self, recording: Recording, toolbox: Toolbox, model: Model, shared: SharedRepairs) -> None:
        self.asked_the_model = False
        self._shared = shared
        self._has_the_lock = False
        self._found: list[Repair] = []
        self._steps = recording.steps
        self._background = recording.background
        self._toolbox = toolbox
        self._model = model
        self._repairs = 0

    async def __call__(self, number: int) -> int | None:
        self._repairs += 1
        if self._repairs > MAX_REPAIRS:
            return None
        if _only_what_the_page_offers not in self._toolbox.rules:
            self._toolbox.rules.append(_only_what_the_page_offers)
            # The quota outlasts the repair, so that a resumed step can't redo what the pilot did ahead of it.
            self._toolbox.bench.guards.write_quota = self._quota()
        if not self._has_the_lock:
            await self._shared.lock.acquire()
            self._has_the_lock = True
        if await self._reuse(self._steps[number - 1].step):
            return number + 1
        return await self._ask(number)

    async def finish(self, *, proven: bool) -> None:
        if proven and self._found:
            self._shared.add(self._found)
        if self._has_the_lock:
            await self._shared.lock.release()

    async def _reuse(self, broken: Step) -> bool:
        # Where the trial quotes the control's words, only an evaluator can say that other words will do.
        names = re.findall(r'"([^"]+)"', str(broken.args.get("target", "")).rpartition(" >> ")[2])
        if any(is_quoted(name, self._toolbox.bench.asked()) for name in names):
            return False
        for repair in self._shared.fitting(broken):
            for step in repair.steps:
                if not (await self._toolbox.call(step, "pilot")).ok:
                    break
            else:
                return True
        return False

    async def _ask(self, number: int) -> int | None:
        self.asked_the_model = True
        receipts = self._toolbox.ledger.receipts
        before = len(receipts)
        remaining = [recorded.step for recorded in self._steps[number - 1 :]]
        kinds = [self._toolbox.registry.definition(step.name).spec.kind for step in remaining]
        resume = Resume(number, number + next((at for at, kind in enumerate(kinds) if kind != "act"), len(kinds)))
        orders = render("healing.md.j2", number=number, remaining=remaining)
        await Pilot(self._toolbox, self._model, [resume]).run(orders, opening=False)
        done = [receipt for receipt in receipts[before:] if receipt.ok and receipt.kind == "act"]
        if resume.at == number + 1 and done and not any(receipt.writes for receipt in done[:-1]):
            steps = (lasting_step(receipt, self._toolbox.bench.variables) for receipt in done)
            self._found.append(Repair(broken=remaining[0], steps=tuple(steps)))
        return resume.at

    def _quota(self) -> Counter[str]:
        not_recorded = (receipt for receipt in self._toolbox.ledger.receipts if receipt.by in ("test", "setup"))
        background = Counter(dict.fromkeys(map(self._toolbox.bench.fill, self._background), sys.maxsize))
        return (
            background
            + Counter(self._toolbox.bench.fill(kind) for recorded in self._steps for kind in recorded.accepted)
            + Counter(write.kind for receipt in not_recorded for write in receipt.writes)
        )


def _only_what_the_page_offers(definition: StepDefinition, step: Step, by: Actor) -> None:
    if by == "pilot" and definition.spec.address:
        raise ToolError("A repair may not type an address. Use what the page offers, or give up.")
    if by == "pilot" and definition.spec.kind == "check":
        raise ToolError("The recorded checks run as they are, after you resume.")
