"""The tools of the tab in front: waited for, called under the guards, and observed."""

import asyncio
import time
from collections.abc import Callable

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.mcp.caller import no_such_tool
from pytest_agentqa.tools.mcp.calls import Call, Calls
from pytest_agentqa.tools.mcp.page.invoking import Invoker
from pytest_agentqa.tools.mcp.page.listing import PageTool, tools_on
from pytest_agentqa.tools.mcp.tool import Answer, NoAnswer

_NO_EFFECT = "nothing on the page changed, and no write was sent"
_POLL_SECONDS = 0.05
_FORM_SECONDS = 0.1


class Tab:
    def __init__(self, bench: TrialContext, driver: Driver, calls: Calls) -> None:
        self.driver = driver
        self._bench = bench
        self._calls = calls
        self._invoker = Invoker()
        self._awaited: list[asyncio.Task[Answer]] = []

    async def tools(self, enough: Callable[[list[PageTool]], bool] = bool) -> list[PageTool]:
        """Waits for tools that are registered late."""
        deadline = time.monotonic() + self._bench.settings.wait
        while not enough(tools := await tools_on(self.driver.session.page)) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return tools

    async def call(self, name: str, input: Json) -> Observation:
        self._calls.latest = None
        tools = await self.tools(lambda tools: any(tool.name == name for tool in tools))
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            return Observation(status="failed", observed=no_such_tool(name, tools))
        self._bench.guards.check_origin(tool.address)
        tool.check_allowed(self._bench.settings)
        call, own = self._calls.begin(tool, input), Observation()

        async def invoke() -> Observation:
            nonlocal own
            own = await self._invoke(tool, call)
            return own

        seen = await self.driver.act(invoke, only_looks=bool(tool.read_only))
        if tool.read_only and seen.writes:
            sent = ", ".join(dict.fromkeys(f"{write.method} {write.path}" for write in seen.writes))
            breach = (
                f'{name} is marked read-only, and sent {sent}. If that only reads, list it in "read_only_requests".'
            )
            return seen.but(breaches=(*seen.breaches, breach))
        return seen.but(observed=f"{seen.observed}\n{_NO_EFFECT}") if seen.observed == own.observed else seen

    async def _invoke(self, tool: PageTool, call: Call) -> Observation:
        started, limit = asyncio.Event(), self._bench.settings.tool_timeout
        task = asyncio.create_task(self._invoker.call(tool, call.input, started))
        self._awaited.append(task)
        if tool.waits_for_submit:
            await started.wait()
        await asyncio.wait([task], timeout=_FORM_SECONDS if tool.waits_for_submit else limit)
        if not task.done() and tool.waits_for_submit:
            task.add_done_callback(lambda _: self._answer_later(call, task))
            return Observation(observed="It filled in its form, and answers once the form is submitted.")
        if task.cancel():
            await asyncio.wait([task])
            late = f'It gave no answer in {limit:g} s ("tool_timeout"), and was cancelled.'
            return Observation(status="failed", observed=late)
        try:
            self._calls.answer(call, task.result())
        except NoAnswer as error:
            return Observation(status="failed", observed=str(error))
        return self._calls.account_of(call)

    def _answer_later(self, call: Call, task: asyncio.Task[Answer]) -> None:
        if not (task.cancelled() or task.exception()):
            self._calls.answer(call, task.result())
            self.driver.session.traffic.happened.remarks.append(f"the tool {call.tool.name} has answered")

    async def close(self) -> None:
        for task in self._awaited:
            task.cancel()
        await asyncio.gather(*self._awaited, return_exceptions=True)
