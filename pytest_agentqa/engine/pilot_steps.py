"""Runs the steps that a pilot writes in one trial, and tells it what came of them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.receipt import Receipt, Step
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import StepSpec, Toolset
from pytest_agentqa.engine.toolbox import Toolbox

_KEPT = {"act": 700, "check": 500, "look": 3000}
_KEPT_OF_LAST = 4000
_MOST_GONE = 3


@dataclass(frozen=True)
class Batch:
    """What came of one `act`."""

    receipts: list[Receipt]
    stopped: bool
    remark: str
    """Why it stopped, where no receipt says, and how many steps were left."""


class PilotSteps:
    def __init__(self, toolbox: Toolbox, vet: Callable[[Step, StepSpec], Step]) -> None:
        """`vet` sees each step before it runs, and raises ToolError to refuse it."""
        self.offered: list[Toolset] = []
        self.taken = 0
        """Checks don't count."""
        self._toolbox = toolbox
        self._bench = toolbox.bench
        self._vet = vet

    async def open(self) -> None:
        await self.offer()
        for toolset in self.offered:
            for step in await toolset.opening():
                await self._toolbox.call(step, "host")
        await self.offer()

    async def offer(self) -> None:
        kinds, named = self._toolbox.registry.toolsets, self._bench.case.scenario.tools
        for name in named:
            if name not in kinds:
                raise UsageError(f'"tools" names "{name}", which is no toolset. {nearest(name, kinds)}')
        for name, kind in kinds.items():
            toolset = self._bench.toolset(kind)
            if toolset not in self.offered and (name in named or await toolset.volunteers()):
                self.offered.append(toolset)

    async def views(self) -> list[str]:
        try:
            async with asyncio.timeout(self._bench.settings.step_timeout):
                return [await toolset.view() for toolset in self.offered]
        except (ToolError, TimeoutError) as error:
            return [f"There is no view: {str(error) or 'it took too long'}"]

    async def run(self, steps: Sequence[Any]) -> Batch:
        """It stops at a step that could not be done. A check that fails is a finding, and the rest go on."""
        receipts: list[Receipt] = []
        for number, written in enumerate(steps, 1):
            left = later_steps(len(steps) - number)
            try:
                receipts.append(await self._step(written))
            except ToolError as error:
                return Batch(receipts, True, f"{clip(str(written), 80)} was not run. {error}\n{left}".strip())
            if not (receipts[-1].ok or receipts[-1].check) or receipts[-1].breaches:
                return Batch(receipts, True, left)
        return Batch(receipts, not steps, "" if steps else 'Give "steps", a list of calls.')

    async def _step(self, written: Any) -> Receipt:
        registry = self._toolbox.registry
        step = registry.read(written)
        definition = registry.definition(step.name)
        if not (definition.spec.offered and any(type(toolset) is definition.toolset for toolset in self.offered)):
            raise ToolError(f"The step {step.name} is not offered in this trial.")
        step = self._vet(step, definition.spec)
        self.taken += definition.spec.kind != "check"
        return await self._toolbox.call(step, "pilot")


def later_steps(count: int) -> str:
    return f"The {count} later steps were not run." if count else ""


def account_of(receipts: Sequence[Receipt], *, own: bool = True) -> str:
    """Receipts without their views. The pilot knows its `own` steps, so they are not spelled out again."""
    lines = []
    for receipt in receipts:
        # A tool with no page to view has only this to show, and the last step is the one to act on.
        limit = _KEPT_OF_LAST if receipt is receipts[-1] or receipt.url is None else _KEPT[receipt.kind]
        lines += [receipt.title if own else receipt.headline, whole_lines(_news_of(receipt), limit)]
    return "\n".join(filter(None, lines))


def _news_of(receipt: Receipt) -> str:
    """The view shows what a page has now, so little is told of what it has lost."""
    lines = receipt.news.split("\n")
    gone = [at for at, line in enumerate(lines) if line.startswith("- ") and receipt.url is not None]
    if len(gone) > _MOST_GONE + 1:
        lines[gone[_MOST_GONE] : gone[-1] + 1] = ["- [more]"]
    return "\n".join(lines)


def whole_lines(text: str, limit: int) -> str:
    """Both ends. A cut inside a line could join what came to what went."""
    if len(text) <= limit:
        return text
    head = text[: limit * 2 // 3].rpartition("\n")[0]
    tail = text[-(limit // 3) :].partition("\n")[2]
    return (
        f"{head}\n[{len(text) - len(head) - len(tail)} characters cut]\n{tail}" if head and tail else clip(text, limit)
    )
