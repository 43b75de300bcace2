"""The conformance rules for a server's tools."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.tools.browser.checks.expectation import is_no_page
from pytest_agentqa.tools.browser.session import Session
from pytest_agentqa.tools.mcp.app.connection import Connection
from pytest_agentqa.tools.mcp.app.protocol import ServerTool
from pytest_agentqa.tools.mcp.app.view import ViewCall
from pytest_agentqa.tools.mcp.rules import (
    CLOCK_TICK_SECONDS,
    DECLARED_RULE,
    INPUT_RULE,
    Rules,
    bad_inputs,
    broken,
    held,
    may_call,
    other_readers,
    valid_input,
)
from pytest_agentqa.tools.mcp.tool import Answer

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.app.toolset import App

_PICTURES = ("img", "canvas", "video")


def server_rules(tool: ServerTool, tools: Sequence[ServerTool], settings: Settings) -> dict[str, str]:
    called = may_call(tool, settings)
    watched = called and tool.read_only and other_readers(tool, tools)
    shows = ", shows something" if called else ""
    rules = [
        ("declared", DECLARED_RULE, True),
        ("read_only", "The server's other read-only tools show no write by it.", watched),
        ("input", INPUT_RULE, called and bad_inputs(tool, settings)),
        ("view", f"Its view shakes hands{shows} and stays within its CSP.", tool.view_uri),
    ]
    return {name: text for name, text, applies in rules if applies}


class ServerRules(Rules[ServerTool]):
    def __init__(self, toolset: "App", connection: Connection) -> None:
        super().__init__(toolset.bench)
        self._toolset = toolset
        self._host = toolset.host
        self._connection = connection

    async def tools(self) -> list[ServerTool]:
        return await self._connection.tools()

    async def ask(self, tool: ServerTool, input: Json) -> Answer | None:
        call = self._toolset.calls.begin(tool, input)
        await self._host.call(self._connection, tool, call)
        return call.answer

    async def rule_declared(self, tool: ServerTool) -> Observation:
        return broken(tool.flaw) if tool.flaw else await super().rule_declared(tool)

    async def rule_read_only(self, tool: ServerTool) -> Observation:
        """A server's writes can't be watched, but its other read-only tools can tell of them."""
        others = other_readers(tool, await self.tools())
        earlier, before = await self._answers(others), await self._answers(others)
        answer = await self.ask(tool, valid_input(tool, self.settings))
        after = await self._answers(others)
        if changed := [name for name in before if earlier[name] == before[name] != after[name]]:
            await asyncio.sleep(CLOCK_TICK_SECONDS)
            later = await self._answers(others)
            if name := next((other for other in changed if after[other] == later[other]), None):
                was, now = self.describe(before[name]), self.describe(after[name])
                return broken(
                    f"{tool.name} is marked read-only, and wrote. Before it, {name} {was}\nAfter it, {name} {now}"
                )
        return self.if_refused(tool, answer) or held(
            f"The answers of {', '.join(before)} show no write by {tool.name}."
        )

    async def rule_view(self, tool: ServerTool) -> Observation:
        resource, input = await self._host.resource(self._connection, tool), valid_input(tool, self.settings)
        called = may_call(tool, self.settings)
        result: Json | str = "The tool was not called, since it may write."
        said, call = Observation(), self._toolset.calls.begin(tool, input)
        if called:
            result, said = await self._host.call(self._connection, tool, call)
        seen = await self._host.show(
            self._connection, ViewCall(tool, resource, input, result), said, partial(may_call, settings=self.settings)
        )
        assert self._host.host_page
        driver = self._host.host_page.driver
        if called and not seen.breaches and not await self._shows_something(driver.session):
            seen = seen.but(faults=(*seen.faults, "The view shows nothing."))
        late = await driver.observer.observe(Observation())
        found = (*seen.breaches, *late.breaches, *seen.faults, *late.faults)
        if problems := [problem for problem in found if not self.settings.is_noise(problem)]:
            verdict = broken("\n".join(problems))
        else:
            verdict = (self.if_refused(tool, call.answer) if called else None) or held(
                "It shook hands, within its CSP."
            )
        return verdict.but(view=seen.view, artifacts=seen.artifacts)

    async def _answers(self, tools: list[ServerTool]) -> dict[str, Answer | None]:
        return {tool.name: await self.ask(tool, {}) for tool in tools}

    async def _shows_something(self, session: Session) -> bool:
        deadline = asyncio.get_running_loop().time() + self.settings.wait
        while True:
            snapshot = await session.look(wait=0.05)
            if not is_no_page(snapshot) or any(node.role in _PICTURES for node in snapshot.nodes):
                return True
            if asyncio.get_running_loop().time() > deadline:
                return False
