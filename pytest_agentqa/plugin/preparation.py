"""Before a trial of an app: the database is reset under --agent-qa-fresh-db, and its personas are logged in."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pytest

from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.pytest_compat import fixture_request
from pytest_agentqa.plugin.runtime import Runtime, is_app_trial, runtime_of
from pytest_agentqa.project.server import with_our_python
from pytest_agentqa.tools.personas.toolset import Personas


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Runs after skip marks are read, and before the fixtures, which may seed what the reset would wipe."""
    runtime = runtime_of(item.config)
    if not (runtime.settings.fresh_db and is_app_trial(item)):
        return
    if int(runtime.worker.get("workercount", 1)) > 1 and not _has_own_database(runtime):
        raise UsageError(
            "--agent-qa-fresh-db would reset the database under another worker's trial. Give each its own, with "
            '{worker} in "reset" and in "serve" or "url". If your own code does that, set isolated_workers = true.'
        )
    if not (runtime.settings.reset or item.ihook.pytest_agentqa_reset.get_hookimpls()):
        raise UsageError(
            '--agent-qa-fresh-db has nothing to run. Set "reset" under [tool.agentqa] to a command, '
            "or write a pytest_agentqa_reset hook."
        )
    if runtime.settings.reset:
        runtime.wait(partial(_run_reset, runtime, runtime.settings.reset))
    item.ihook.pytest_agentqa_reset(item=item)


def _has_own_database(runtime: Runtime) -> bool:
    settings = runtime.settings
    at_own_address = runtime.worker["workerid"] in (settings.url or "")
    served_apart = "{worker}" in (settings.serve or "") and "{port}" in (settings.url or "{port}")
    reset_apart = any(part in (settings.reset or "") for part in ("{worker}", "{url}"))
    return settings.isolated_workers or ((at_own_address or served_apart) and reset_apart)


async def _run_reset(runtime: Runtime, written: str) -> None:
    from pytest_agentqa.process import run

    command, environment = with_our_python(written, runtime.environment)
    if "{url}" in command:
        command = command.replace("{url}", origin_of(await runtime.app_url()))
    seconds = runtime.settings.reset_timeout
    ended = await run(
        command,
        cwd=runtime.root,
        env=environment,
        stdin=Path(os.devnull),
        seconds=seconds,
        scope="group",  # A database server that it restarts is left running.
    )
    if ended.exit_code != 0:
        what = (
            f'took over {seconds:g} s ("reset_timeout")'
            if ended.exit_code is None
            else f"exited with status {ended.exit_code}"
        )
        output = runtime.redactor.text((ended.stdout + ended.stderr).decode(errors="replace")).strip()
        raise HarnessError(
            f'The database was not reset: "reset" ({written}) {what}. It wrote:\n{clip(output, 1500) or "(nothing)"}'
        )


@pytest.hookimpl(tryfirst=True)
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    log_in_personas(item, trial)


def log_in_personas(item: pytest.Item, trial: Trial) -> None:
    scenario = trial.case.scenario
    first = scenario.login_persona
    _log_in(item, trial, scenario.personas if first is None else [first, *scenario.personas])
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


def _log_in(item: pytest.Item, trial: Trial, names: Iterable[str]) -> None:
    personas = trial.bench.toolset(Personas)
    for name, persona in {name: personas.declared(name) for name in names}.items():
        if persona.fixture:
            personas.provided[name] = fixture_request(item).getfixturevalue(persona.fixture)
        if not trial.case.data.get("logs_in_itself"):
            runtime_of(item.config).wait(partial(personas.login, name))
