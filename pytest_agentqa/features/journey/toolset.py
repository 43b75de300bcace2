"""The step that says which task is under way, and a locator that reaches only what a person could see."""

from pathlib import Path

from playwright.async_api import Error

from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.page.targets import Target
from pytest_agentqa.tools.browser.toolset import Browser

TASK = "journey.task"


class Journey(Toolset):
    name = "journey"
    guide = "Journey mode: typed addresses and hidden controls are refused. Use what the page shows."

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self._begun = False

    def begin(self) -> None:
        self._begun = True
        browser = self.bench.toolset(Browser)
        browser.on_start.append(self._keep_in_sight)
        if driver := browser.running:
            driver.locator = _InSight(self.bench, driver.session, driver.views)

    async def _keep_in_sight(self, driver: Driver) -> None:
        driver.locator = _InSight(self.bench, driver.session, driver.views)

    async def volunteers(self) -> bool:
        return self._begun

    @step("look")
    async def task(self, number: int) -> Observation:
        """put it before the actions of each task, counted from 1"""
        count = max(len(self.bench.case.scenario.tasks), 1)
        if not 1 <= number <= count:
            raise ToolError(f"The tasks are numbered from 1 to {count}.")
        return Observation(captured={TASK: str(number)})


class _InSight(Locator):
    async def aim(self, target: Target, *, usable: bool = True, **how: bool) -> Aimed:
        if self._bench.actor not in ("pilot", "replay") or not (how.get("pointer") or how.get("focus")):
            return await super().aim(target, usable=usable, **how)
        aimed = await super().aim(target, usable=usable, **how | {"pointer": True})
        # A control that shows itself under the pointer is not hidden.
        await self._session.page.mouse.move(aimed.x, aimed.y)
        script = Path(__file__).with_name("in_sight.js").read_text(encoding="utf-8")
        try:
            seen = await self._session.reader.frame_of(aimed.node).evaluate(script, aimed.node.id)
        except Error:
            raise Missing("It went away as the pointer reached it.") from None
        if not seen:
            raise ToolError("That control is invisible, and journey mode uses only what the page shows.")
        return aimed
