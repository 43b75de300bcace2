"""What the qa_* fixtures return: a toolset's steps and the pilot, as plain calls and, under `.aio`, as awaitables."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pytest

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.context_options import zone_named
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import HarnessError, StepFailed, ToolError, UsageError
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import Result
from pytest_agentqa.engine.steps import StepDefinition, steps_of
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.fixture_types import PilotHandle, Steps
from pytest_agentqa.plugin.pytest_compat import fixture_request, fixture_visible_to
from pytest_agentqa.plugin.runtime import CASE, TRIAL, Runtime, is_dataset_entry, runtime_of

CONTEXT_FIXTURE = "browser_context_args"


class Unproven(AssertionError):
    """Ends a test whose pilot has failed or could not run. The trial already knows why."""


def url_from_fixtures(item: pytest.Item) -> str | None:
    """Call it once `agentqa_url` is set up."""
    if CASE in item.stash and is_dataset_entry(item.stash[CASE]):
        return None
    request, settings = fixture_request(item), runtime_of(item.config).settings
    url = request.getfixturevalue("agentqa_url")
    if not (url or settings.url or settings.serve):
        with suppress(pytest.FixtureLookupError):
            url = request.getfixturevalue("live_server" if "live_server" in request.fixturenames else "base_url")
    return str(url) if url else None


def context_fixture_of(item: pytest.Item) -> pytest.FixtureDef[Any] | None:
    """Only the project's own. pytest-playwright's would start a second Playwright, to say nothing."""
    fixture = fixture_visible_to(item, CONTEXT_FIXTURE)
    return fixture if fixture and not fixture.func.__module__.startswith("pytest_playwright") else None


def context_from_fixture(item: pytest.Item) -> dict[str, Any]:
    given = fixture_request(item).getfixturevalue(CONTEXT_FIXTURE) if context_fixture_of(item) else {}
    try:
        options = dict(given)
        zone_named(options.get("timezone_id"))
    except (TypeError, ValueError) as error:
        raise UsageError(f"The fixture {CONTEXT_FIXTURE} must return Playwright's options: {error}.") from None
    return options


def trial_for(item: pytest.Item, case: Case, set_up: pytest.Item) -> Trial:
    """`set_up`: the item whose fixtures say where the app is, and what browser it gets."""
    trial = runtime_of(item.config).new_trial(item, case, url_from_fixtures(set_up))
    if not is_dataset_entry(case) and (options := context_from_fixture(set_up)):
        trial.bench.set_context_options(options)
    return trial


class Handles:
    """Makes the item's Trial if it has none yet, and each of its qa_* fixtures from that."""

    def __init__(self, item: pytest.Item) -> None:
        self._runtime = runtime_of(item.config)
        self._is_trial = CASE in item.stash
        if TRIAL not in item.stash:
            case = item.stash[CASE] if self._is_trial else Case.of(Scenario(name=item.name), item.path)
            item.stash[TRIAL] = trial_for(item, case, item)
        self.trial: Trial = item.stash[TRIAL]

    def steps(self, toolset: str) -> Steps:
        toolsets = self.trial.toolbox.registry.toolsets
        if toolset not in toolsets:
            raise UsageError(f'There is no toolset "{toolset}". {nearest(toolset, toolsets)}')
        return _Steps(self._runtime, self.trial, steps_of(toolsets[toolset]))

    def pilot(self) -> PilotHandle:
        if not (self._is_trial and self.trial.case.criteria):
            raise UsageError("qa_pilot needs @pytest.mark.trial(tasks=[...], criteria=[...]) on the test.")
        return _Pilot(self._runtime, self.trial)

    def close(self) -> None:
        self._runtime.wait(self.trial.close)


class _Handle:
    def __init__(self, runtime: Runtime, trial: Trial) -> None:
        self._runtime = runtime
        self._trial = trial
        self._asynchronous = False

    @property
    def aio(self) -> Any:
        """The same methods, to be awaited."""
        awaitable = object.__new__(type(self))
        vars(awaitable).update(vars(self), _asynchronous=True)
        return awaitable

    def _run(self, work: Callable[[], Awaitable[Any]], then: Callable[[Any], Any]) -> Any:
        """`then` runs in the test's own thread, so that its exceptions have a short traceback."""
        __tracebackhide__ = True

        if self._asynchronous:
            self._trial.inputs.record_step_to_await()

        async def awaited() -> Any:
            __tracebackhide__ = True
            self._trial.inputs.record_step_awaited()
            return then(await asyncio.wrap_future(self._runtime.start(work)))

        return awaited() if self._asynchronous else then(self._runtime.wait(work))


class _Steps(_Handle):
    def __init__(self, runtime: Runtime, trial: Trial, definitions: dict[str, StepDefinition]) -> None:
        super().__init__(runtime, trial)
        self._definitions = definitions

    @property
    def variables(self) -> dict[str, str]:
        return self._trial.bench.variables

    def __dir__(self) -> list[str]:
        return [*self._definitions, "aio", "variables"]

    def __getattr__(self, name: str) -> Callable[..., Receipt]:
        if name.startswith("_") or name not in self._definitions:
            raise AttributeError(f'There is no step "{name}". {nearest(name, vars(self).get("_definitions", ()))}')

        def take(*positional: Any, **named: Any) -> Receipt:
            __tracebackhide__ = True
            try:
                step = self._definitions[name].bind(positional, named)
            except ToolError as error:
                raise TypeError(str(error)) from None
            receipt: Receipt = self._run(partial(self._trial.toolbox.call, step, "test"), _must_be_ok)
            return receipt

        return take


def _must_be_ok(receipt: Receipt) -> Receipt:
    __tracebackhide__ = True
    if not receipt.ok:
        raise (HarnessError if receipt.status == "blocked" else StepFailed)(f"{receipt.headline}\n{receipt.observed}")
    return receipt


class _Pilot(_Handle):
    def run(self) -> Result:
        __tracebackhide__ = True
        result: Result = self._run(self._trial.prove, self._stop_if_red)
        return result

    def _stop_if_red(self, _: None) -> Result:
        __tracebackhide__ = True
        result = self._trial.result()
        if result.verdict != "PASS" and result.outcome in ("failed", "error"):
            raise Unproven(result.summary)
        return result
