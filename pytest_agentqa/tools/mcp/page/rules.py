"""The conformance rules for a page's tools."""

import asyncio
import re
from typing import TYPE_CHECKING

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.mcp.page.tab import PageTool
from pytest_agentqa.tools.mcp.rules import (
    CLOCK_TICK_SECONDS,
    DECLARED_RULE,
    INPUT_RULE,
    Rules,
    bad_inputs,
    broken,
    held,
    may_call,
    valid_input,
)
from pytest_agentqa.tools.mcp.tool import Answer

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.page.toolset import WebMcp

_STORAGE = "() => { try { return JSON.stringify([{...localStorage}, {...sessionStorage}]) } catch { return '' } }"


def page_rules(tool: PageTool, settings: Settings) -> dict[str, str]:
    called = may_call(tool, settings) and not tool.waits_for_submit
    rules = [
        ("declared", DECLARED_RULE, True),
        ("read_only", "It leaves the page unchanged and sends no write.", called and tool.read_only),
        ("effect", "It changes the page or sends a write.", called and not tool.read_only),
        # The browser itself checks a form's input.
        ("input", INPUT_RULE, called and not tool.is_form and bad_inputs(tool, settings)),
    ]
    return {name: text for name, text, applies in rules if applies}


class PageRules(Rules[PageTool]):
    def __init__(self, toolset: "WebMcp") -> None:
        super().__init__(toolset.bench)
        self._toolset = toolset
        self._seen = Observation()

    async def tools(self) -> list[PageTool]:
        return await self._toolset.offered()

    async def ask(self, tool: PageTool, input: Json) -> Answer | None:
        self._seen = await self._toolset.call(tool.name, input)
        if self._seen.status == "blocked":
            raise Blocked(self._seen.observed.partition("\n")[0])
        return self._toolset.calls.latest.answer if self._toolset.calls.latest else None

    async def rule_input(self, tool: PageTool) -> Observation:
        """On a fresh page, since an earlier call may have left this one."""
        await self._toolset.bench.toolset(Browser).open(self._toolset.bench.case.scenario.starting_url or "")
        return await super().rule_input(tool)

    async def rule_read_only(self, tool: PageTool) -> Observation:
        answer, changes = await self._work(tool)
        if self._seen.breaches:
            return held("It did nothing else.").but(breaches=self._seen.breaches)
        if changes:
            return broken(f"{tool.name} is marked read-only, and changed the page:\n{changes}")
        return self.if_refused(tool, answer) or held(f"{tool.name} left the page as it was, and sent no write.")

    async def rule_effect(self, tool: PageTool) -> Observation:
        answer, changes = await self._work(tool)
        if crash := next((write for write in self._seen.writes if write.broke), None):
            return broken(f"{tool.name} sent {crash.method} {crash.path}, which got {crash.status or 'no answer'}.")
        landed = [write.kind for write in self._seen.writes if (write.status or 0) < 400]
        if changes or landed:
            return self.if_refused(tool, answer) or held(changes or f"{tool.name} sent {', '.join(landed)}.")
        return self.if_refused(tool, answer) or broken(
            f"{tool.name} {self.describe(answer)}, but nothing on the page changed and the server took no write. "
            "If it only reads, mark it with readOnlyHint."
        )

    async def _work(self, tool: PageTool) -> tuple[Answer | None, str]:
        driver = self._toolset.tab.driver
        before, stored = await driver.session.look(), await driver.session.page.evaluate(_STORAGE)
        answer = await self.ask(tool, valid_input(tool, self.settings))
        after = await driver.session.look()
        changes = driver.views.changes(before, after)
        if changes:
            await asyncio.sleep(CLOCK_TICK_SECONDS)
            ticking = set(map(_shape, driver.views.changes(after, await driver.session.look())))
            changes = [line for line in changes if not (re.search(r"\d", line) and _shape(line) in ticking)]
        if after.url != before.url:
            changes.append(f"it went to {after.address}")
        if stored != await driver.session.page.evaluate(_STORAGE):
            changes.append("its storage changed")
        return answer, "\n".join(changes)


def _shape(line: str) -> str:
    """A clock's line has the same shape at every tick."""
    return re.sub(r"\d+", "0", line)
