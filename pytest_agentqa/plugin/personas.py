"""Before any token is spent, a trial's personas are logged in. One that nothing provides is an error at setup."""

from collections.abc import Iterable
from functools import partial

import pytest

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.personas.toolset import Personas


@pytest.hookimpl(tryfirst=True)
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    scenario = trial.case.scenario
    first = scenario.login_persona
    log_in(item, trial, scenario.personas if first is None else [first, *scenario.personas])
    if first is None:
        return
    seen: Observation
    if trial.case.criteria:
        switch = Step(name="persona.switch", args={"to": first})
        seen = runtime_of(item.config).wait(partial(trial.toolbox.call, switch, "setup"))
    else:
        # With no evaluator to tell, there is no receipt: it would let a test that does nothing pass.
        seen = runtime_of(item.config).wait(partial(trial.bench.toolset(Personas).switch, first))
    if seen.status != "done":
        raise HarnessError(f'The persona "{first}" could not begin: {seen.observed}')
    trial.details["persona"] = first


def log_in(item: pytest.Item, trial: Trial, names: Iterable[str]) -> None:
    personas = trial.bench.toolset(Personas)
    for name, persona in {name: personas.declared(name) for name in names}.items():
        if persona.fixture:
            assert isinstance(item, pytest.Function)
            personas.provided[name] = item._request.getfixturevalue(persona.fixture)
        runtime_of(item.config).wait(partial(personas.login, name))
