"""What the two toolsets share: the steps that look at a list of tools or at a tool's answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import Toolset, step

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.calls import Calls
    from pytest_agentqa.tools.mcp.tool import Tool


class ToolCaller(Toolset):
    @cached_property
    def calls(self) -> Calls:
        from pytest_agentqa.tools.mcp.calls import Calls

        return Calls(self.bench, self.name)

    async def offered(self) -> Sequence[Tool]:
        """The tools that an agent may call now."""
        raise NotImplementedError

    @step("check")
    async def check(
        self,
        text: str | list[str] | None = None,
        *,
        absent: str | list[str] | None = None,
        json: Json | None = None,
        error: bool = False,
        tool: str | None = None,
        that: str | None = None,
    ) -> Observation:
        """the last call's answer (json= exact values by JMESPath), or with tool= its entry in the list"""
        from pytest_agentqa.checks.captures import check_that

        if that is not None:
            return await check_that(self.bench, that)
        if tool is None:
            return self.calls.check(text, absent, json, error=error)
        return self.calls.check_entry(await self.offered(), tool, text, absent)

    @step("look")
    async def capture(
        self, name: str, path: str | None = None, pattern: str | None = None, every: bool = False
    ) -> Observation:
        return self.calls.capture(name, path, pattern, every=every)
