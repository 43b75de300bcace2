"""The steps of `qa_webmcp`. What does their work is imported once there is a page to ask."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import step
from pytest_agentqa.tools.browser.page.tree import BLANK
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.mcp.caller import ToolCaller

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.page.tab import PageTool, Tab

_VIEW_CHARACTERS = 5000


class WebMcp(ToolCaller):
    name = "webmcp"
    guide = (
        "Call the page's WebMCP tools only where the task is about them or an agent; they don't prove its controls. "
        "Only errors and read-only tools' answers are evidence: prove an effect on the page."
    )

    _tab: "Tab | None" = None

    @property
    def tab(self) -> "Tab":
        from pytest_agentqa.tools.mcp.page.tab import Tab

        driver = self.bench.toolset(Browser).running
        if driver is None or driver.session.snapshot is BLANK:
            raise ToolError("No page is open. Begin with the browser's open().")
        if self._tab is None or self._tab.driver is not driver:
            self._tab = Tab(self.bench, driver, self.calls)
        return self._tab

    async def volunteers(self) -> bool:
        return not self.bench.case.scenario.tools and bool(await self._tools_now())

    async def opening(self) -> list[Step]:
        named = self.bench.case.scenario.tools
        return await self.bench.toolset(Browser).opening() if named and Browser.name not in named else []

    async def view(self) -> str:
        tools = await self._tools_now()
        return f"WebMCP tools here:\n{clip(self.calls.entries(tools), _VIEW_CHARACTERS)}" if tools else ""

    async def close(self) -> None:
        if self._tab:
            await self._tab.close()

    async def offered(self) -> list["PageTool"]:
        return await self.tab.tools()

    @step("look")
    async def tools(self) -> Observation:
        tools = await self.offered()
        return self.calls.listing(tools, tools)

    # A tool is a way round the page's controls, so healing may not take it.
    @step(address=True)
    async def call(self, name: str, input: Json | None = None) -> Observation:
        return await self.tab.call(name, input or {})

    @step("check", offered=False)
    async def conforms(self, name: str, rule: Literal["declared", "read_only", "effect", "input"]) -> Observation:
        from pytest_agentqa.tools.mcp.page.rules import PageRules

        return await PageRules(self).run(name, rule)

    async def _tools_now(self) -> list["PageTool"]:
        """With no wait, and no complaint about a page that has no WebMCP."""
        with suppress(ToolError, HarnessError):
            return await self.tab.tools(lambda tools: True)
        return []
