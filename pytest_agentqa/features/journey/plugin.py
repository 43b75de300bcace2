"""Holds a journey to what the page shows, and reports the actions that each task took."""

from functools import partial
from pathlib import Path

import pytest
from playwright.async_api import Error

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Actor, Observation, Step
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.engine.steps import StepDefinition
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.journey.keys import JourneyKeys
from pytest_agentqa.features.journey.settings import JourneySettings
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.page.targets import Target
from pytest_agentqa.tools.browser.toolset import Browser

TASK = "journey.task"
_ACTORS = ("pilot", "replay")
_UNCOUNTED_STEPS = ("open", "on_dialog", "persona.switch")


class Journey(Toolset):
    name = "journey"
    guide = "Journey mode: typed addresses and hidden controls are refused. Use what the page shows."

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self._begun = False

    def begin(self) -> None:
        self._begun = True
        browser = self.bench.toolset(Browser)
        browser.on_start.append(self._use_visible_only)
        if driver := browser.running:
            driver.locator = _VisibleOnlyLocator(self.bench, driver.session, driver.views)

    async def _use_visible_only(self, driver: Driver) -> None:
        driver.locator = _VisibleOnlyLocator(self.bench, driver.session, driver.views)

    async def volunteers(self) -> bool:
        return self._begun

    @step("look")
    async def task(self, number: int) -> Observation:
        """put it before the actions of each task, counted from 1"""
        count = max(len(self.bench.case.scenario.tasks), 1)
        if not 1 <= number <= count:
            raise ToolError(f"The tasks are numbered from 1 to {count}.")
        return Observation(captured={TASK: str(number)})


class _VisibleOnlyLocator(Locator):
    async def aim(self, target: Target, *, usable: bool = True, **how: bool) -> Aimed:
        if self._bench.actor not in _ACTORS or not (how.get("pointer") or how.get("focus")):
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


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Journey]


def _is_journey(trial: Trial) -> bool:
    if not trial.case.criteria or trial.case.script is not None:
        return False
    return trial.bench.settings.get(JourneySettings).journey or trial.case.scenario.get(JourneyKeys).mode == "journey"


def pytest_agentqa_before_trial(trial: Trial) -> None:
    if _is_journey(trial):
        trial.bench.toolset(Journey).begin()
        trial.toolbox.rules.append(partial(_rule, trial))


def _rule(trial: Trial, definition: StepDefinition, step: Step, by: Actor) -> None:
    if by not in _ACTORS:
        return
    if definition.spec.address and not _is_opening(trial, step, by):
        raise ToolError("Journey mode allows no typed address. Use a link or button that the page shows.")
    unnamed = len(trial.case.scenario.tasks) > 1 and TASK not in trial.bench.variables
    if by == "pilot" and definition.spec.kind == "act" and unnamed and trial.runner.mode == "live":
        raise ToolError(f"First say which task this is for, as in {TASK}(1).")


def _is_opening(trial: Trial, step: Step, by: Actor) -> bool:
    """The start page is opened for the pilot, so that is the first step of a recording."""
    first = by == "replay" and not any(receipt.by == "replay" for receipt in trial.ledger.receipts)
    start = trial.case.scenario.starting_url or ""
    return first and step.name == "open" and trial.bench.fill(step.args.get("path", "")) == trial.bench.fill(start)


@pytest.hookimpl(trylast=True)  # That runs it before a project's verifier, which may read the details.
def pytest_agentqa_after_trial(trial: Trial) -> None:
    if not _is_journey(trial):
        return
    tasks = trial.case.scenario.tasks
    receipts = [receipt for receipt in trial.ledger.receipts if receipt.by in _ACTORS]
    # A recording that was not made as a journey doesn't say where one task ends.
    marked = len(tasks) == 1 or any(TASK in receipt.captured for receipt in receipts)
    names = tasks if tasks and marked else ("All",)
    rows: list[Json] = [{"task": name, "actions": 0, "receipts": []} for name in names]
    row = rows[0]
    for receipt in receipts:
        if TASK in receipt.captured:
            row = rows[int(receipt.captured[TASK]) - 1]
        if receipt.kind == "act" and receipt.status == "done" and receipt.step.name not in _UNCOUNTED_STEPS:
            row["actions"] += 1
            row["receipts"].append(receipt.id)
    trial.details["journey"] = rows
