"""Starts the page's clock at the scenario's moment, and offers the step that moves it on."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from playwright.async_api import Error

from pytest_agentqa.core.context_options import zone_named
from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.placeholders import CLOCK_START, NOW
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.clock.keys import ClockKeys
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.toolset import Browser

_MOST_DAYS = 3660


class Clock(Toolset):
    name = "clock"

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self._ahead = timedelta()
        """Of the real time."""

    def start_at(self, moment: datetime) -> None:
        self._ahead = moment - datetime.now(UTC)
        self.bench.variables[CLOCK_START] = moment.isoformat()
        self._note_the_time()
        self.bench.toolset(Browser).on_start.append(partial(self._begin, moment))

    async def _begin(self, moment: datetime, driver: Driver) -> None:
        """However long its setup took, the page starts at that moment."""
        self._ahead = moment - datetime.now(UTC)
        await self._shift(driver)

    async def _shift(self, driver: Driver) -> None:
        """In each document that is open, and in all that come."""
        context, source = driver.session.context, Path(__file__).with_name("clock.js").read_text(encoding="utf-8")
        call = f"(\n{source}\n)({self._ahead // timedelta(milliseconds=1)})"
        await context.add_init_script(call)
        for frame in (frame for page in context.pages for frame in page.frames if frame.url):
            with suppress(Error):  # It has gone meanwhile.
                await frame.evaluate(call)
        self._note_the_time()

    def _note_the_time(self) -> None:
        zone = zone_named(self.bench.context_options.get("timezone_id"))
        self.bench.variables[NOW] = (datetime.now(UTC) + self._ahead).astimezone(zone).isoformat()

    async def volunteers(self) -> bool:
        return CLOCK_START in self.bench.variables

    @step()
    async def advance(self, days: float = 0, hours: float = 0, minutes: float = 0, seconds: float = 0) -> Observation:
        """moves the page's time on; each timer that is due fires once"""
        if CLOCK_START not in self.bench.variables:
            raise ToolError('The trial has no "clock" to move. Give it one.')
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        if not 0 < total <= timedelta(days=_MOST_DAYS).total_seconds():
            raise ToolError(f"The clock moves forward only, by at most {_MOST_DAYS} days.")
        length, driver = timedelta(seconds=total), await self.bench.toolset(Browser).driver()

        async def jump() -> Observation:
            self._ahead += length
            await self._shift(driver)
            return Observation(observed=f"The clock moved on by {length}.")

        return await driver.act(jump)


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Clock]


def set_clock(trial: Trial) -> None:
    """A flow has its user's, unless it has its own."""
    bench, start = trial.bench, trial.case.scenario.get(ClockKeys).clock
    if not start and CLOCK_START in bench.variables:
        start = datetime.fromisoformat(bench.variables[NOW])
    if not start:
        return
    if bench.toolset(Browser).running:
        raise UsageError('A fixture has opened the browser before its "clock" could be set. Use a flow for that.')
    zone = zone_named(bench.context_options.get("timezone_id"))
    start = start.astimezone(zone) if start.tzinfo else start.replace(tzinfo=zone)
    bench.toolset(Clock).start_at(start)
    bench.remarks.append(f"The page's clock starts at {start:%Y-%m-%d %H:%M}, and {{{{today}}}} follows it.")
    trial.details["clock"] = start.isoformat()


@pytest.hookimpl(tryfirst=True)
def pytest_agentqa_before_trial(trial: Trial) -> None:
    set_clock(trial)
