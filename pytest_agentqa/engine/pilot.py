"""The loop in which a model works the product."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.model import Model, Reply, ToolCall, image_part, text_part
from pytest_agentqa.core.receipt import Receipt, Step
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.core.toolset import StepSpec
from pytest_agentqa.engine.briefing import briefing, further_rules, render, rules
from pytest_agentqa.engine.chat import Chat
from pytest_agentqa.engine.pilot_steps import PilotSteps, account_of
from pytest_agentqa.engine.pilot_tools import PilotTool, tool_schema
from pytest_agentqa.engine.steps import manual
from pytest_agentqa.engine.toolbox import Toolbox

ACT = tool_schema(
    "act",
    """Run steps in order. Each is a Python call, such as click('button "Save"').""",
    {"steps": {"type": "array", "items": {"type": "string"}}},
    ["steps"],
)
MORE_HELP = tool_schema(
    "more_help",
    "How to check an order, sum, count, look, message or request, and to use dates, secrets, unnamed controls and "
    "other sessions. If you will need it, call it beside your first `act`.",
    {},
)
PATIENCE = 3
_WRAP_UP = 0.8
_SHARE_OF_CACHED = 0.1  # About what a provider bills for a token that it reads from its cache.


@dataclass(frozen=True)
class Ending:
    why: str = ""
    """Empty when the pilot itself ended the run."""
    unusable: bool = False


class Pilot:
    """Asks the model for steps and runs them, until it submits or a limit is reached."""

    TURNS_OF_SECOND_LOOK = 2

    def __init__(self, toolbox: Toolbox, model: Model, pilot_tools: Sequence[PilotTool]) -> None:
        self._toolbox = toolbox
        self._bench = toolbox.bench
        self._receipts = toolbox.ledger.receipts
        self._model = model
        self._pilot_tools = {tool.schema["function"]["name"]: tool for tool in pilot_tools}
        self._tools = [ACT, *(tool.schema for tool in pilot_tools)]
        self._has_all_rules = True
        self._steps = PilotSteps(toolbox, self._within_limits)
        self._unseen: list[Receipt] = []
        self._call_failed = False
        self._finished = False
        self._turns = self._tokens = self._useless_turns = 0
        self._repeats: Counter[str] = Counter()
        self._last_words = ""
        self._reserved = [name for name, tool in self._pilot_tools.items() if tool.reserved]
        self._over = False
        self._chat: Chat | None = None
        self._last_tokens = 0
        self._started = time.monotonic()

    async def run(self, orders: str = "", *, opening: bool = True) -> Ending:
        case = self._bench.case
        if len(case.criteria) == 1 and not (case.scenario.is_deep or orders):
            # It may well do without the further rules, which would be sent with every turn.
            self._has_all_rules = False
            self._tools.append(MORE_HELP)
        task = asyncio.ensure_future(asyncio.to_thread(briefing, self._bench))  # Drawn up while the first page loads.
        await (self._steps.open() if opening else self._steps.offer())
        chat = self._chat = self._new_chat(await task, orders)
        while not (ending := self._ending()):
            await self._bring_up_to_date(chat)
            await self._turn(chat)
        if self._reserved and ending.why and not ending.unusable:
            self._over = True
            chat.say(f"The trial is over, and no more steps will run. Call `{self._reserved[0]}` now.")
            await self._turn(chat)
        return ending

    async def look_again(self, missing: Mapping[str, str]) -> None:
        """After it has submitted: a little more time for the criteria that are undecided, each with what it lacks."""
        if not (self._chat and self._finished) or self._reserved:
            return
        self._chat.say(self._bench.redact(render("second_look.md.j2", missing=missing)))
        self._chat.say(self._rules_not_yet_told())
        self._finished = False
        for turn in range(1, self.TURNS_OF_SECOND_LOOK + 1):
            if not self._ending():
                await self._bring_up_to_date(self._chat)
                if turn == self.TURNS_OF_SECOND_LOOK:  # Else a check that was only a try would be its evidence.
                    self._chat.mention(text_part("This is your last turn. Each check that you run now is judged."))
                await self._turn(self._chat)

    async def _turn(self, chat: Chat) -> None:
        self._toolbox.on_step("waiting for the pilot")
        # The tools never change: they come before the messages, in a provider's cache and under its signatures.
        reply = await self._model.complete(chat.messages, self._tools)
        self._started += reply.waited
        self._last_tokens = reply.usage.tokens - round(reply.usage.cached_tokens * (1 - _SHARE_OF_CACHED))
        self._tokens += self._last_tokens
        await self._take_turn(reply, chat)

    def _new_chat(self, task: str, orders: str) -> Chat:
        offered = self._steps.offered
        further = [further_rules(offered)] if self._has_all_rules else []
        system = "\n".join([rules(), "Steps:", *(manual(type(toolset)) for toolset in offered), *further])
        so_far = f"Done so far:\n{account_of(self._receipts, own=False)}" if self._receipts else ""
        return Chat(system, self._bench.redact("\n\n".join(filter(None, [task, so_far, orders]))))

    async def _tell_of_new_steps(self, chat: Chat) -> None:
        briefed = len(self._steps.offered)
        await self._steps.offer()
        for toolset in self._steps.offered[briefed:]:
            chat.say(f"More steps:\n{manual(type(toolset))}\n{toolset.further_guide}".strip())

    def _rules_not_yet_told(self) -> str:
        told, self._has_all_rules = self._has_all_rules, True
        return "" if told else further_rules(self._steps.offered)

    async def _bring_up_to_date(self, chat: Chat) -> None:
        await self._tell_of_new_steps(chat)
        if self._call_failed or not all(receipt.ok for receipt in self._unseen):
            chat.say(self._rules_not_yet_told())
        views = await self._steps.views()
        looks = [
            f"{receipt.id}:\n{receipt.view}"
            for receipt in self._unseen
            if receipt.kind == "look" and receipt.view and receipt.view not in views
        ]
        chat.mention(*(text_part(self._fit_to_send(look)) for look in looks))
        chat.show([self._fit_to_send(view) for view in views])
        chat.mention(*map(text_part, self._nudges()), *self._images())

    def _fit_to_send(self, text: str) -> str:
        return self._bench.redact(printable(text))

    def _nudges(self) -> list[str]:
        nudges = []
        if self._spent()[1] >= _WRAP_UP:
            nudges.append("Your budget is nearly spent: run your checks and finish.")
        if max(self._repeats.values(), default=0) > 1:
            nudges.append("You are repeating yourself. Try another way, or finish.")
        return nudges

    def _images(self) -> list[Json]:
        folder = self._toolbox.ledger.folder
        shots = [shot for receipt in self._unseen for shot in receipt.screenshots]
        return [image_part((folder() / shot.path).read_bytes(), shot.media_type) for shot in shots[-2:]]

    async def _take_turn(self, reply: Reply, chat: Chat) -> None:
        self._turns += 1
        self._unseen, self._call_failed = [], False
        chat.add_reply(reply.message)
        useful = False
        for call in reply.calls:
            try:
                answer = await self._answer(call)
                useful = useful or call.name in self._pilot_tools
            except ToolError as error:
                answer = str(error)
            chat.answer(call.id, self._bench.redact(answer), about=str(call.arguments.get("criterion", "")))
        if not reply.calls:
            chat.say("Words change nothing here. Call `act`, or finish with your other tool.")
        self._useless_turns = 0 if useful or self._unseen else self._useless_turns + 1
        self._last_words = reply.text or " ".join(f"{call.name}({call.arguments})" for call in reply.calls)
        if self._unseen:
            self._repeats[str([(receipt.step, receipt.observed, receipt.state) for receipt in self._unseen])] += 1

    async def _answer(self, call: ToolCall) -> str:
        if call.problem:
            self._call_failed = True
            raise ToolError(f"The arguments could not be read: {call.problem}")
        if self._over and call.name not in self._reserved:
            raise ToolError("The trial is over.")
        if call.name == "more_help":
            return self._rules_not_yet_told() or "You have all the help that there is."
        if self._finished or self._call_failed:
            raise ToolError(f"{call.name} was not run, because of what came before it. Send it again if it still fits.")
        if pilot_tool := self._pilot_tools.get(call.name):
            answer = pilot_tool.use(call.arguments, self._receipts, self._unseen)
            self._finished = pilot_tool.ends
            return answer
        steps = call.arguments.get("steps", []) if call.name == "act" else [call.arguments | {"do": call.name}]
        return await self._act(steps if isinstance(steps, list) else [steps], call.arguments)

    async def _act(self, steps: list[Any], arguments: Json) -> str:
        batch = await self._steps.run(steps)
        self._unseen += batch.receipts
        self._call_failed = batch.stopped
        return f"{account_of(batch.receipts)}\n{batch.remark}".strip()

    def _within_limits(self, step: Step, spec: StepSpec) -> Step:
        limit, share = self._spent()
        # Checks go on to the end of the turn: they only look, and without them the actions prove nothing.
        if share >= 1 and spec.kind != "check":
            raise ToolError(f"The limit in {limit} is reached.")
        return step

    def _spent(self) -> tuple[str, float]:
        scenario = self._bench.case.scenario
        shares = {
            "max_steps": max(self._steps.taken, self._turns - 1) / scenario.max_steps,
            "token_budget": (self._tokens + (2 * self._last_tokens if self._reserved else 0)) / scenario.token_budget,
            "time_budget_seconds": (time.monotonic() - self._started) / scenario.time_budget_seconds,
        }
        return max(shares.items(), key=lambda pair: pair[1])

    def _ending(self) -> Ending | None:
        limit, share = self._spent()
        if self._finished:
            return Ending()
        if self._useless_turns >= PATIENCE:
            return Ending(
                f"The model {self._model.name} made no usable tool call in {PATIENCE} replies running. Choose a "
                f"model that can call tools with --agent-qa-model. It last said: {clip(self._last_words, 200)!r}",
                unusable=True,
            )
        if max(self._repeats.values(), default=0) >= PATIENCE:
            return Ending("The pilot was stopped for going in circles. Make the tasks more specific.")
        if share >= 1:
            return Ending(f"The pilot was stopped at the limit in {limit}. Raise it, or split the scenario.")
        return None
