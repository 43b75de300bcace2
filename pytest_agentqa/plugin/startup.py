"""The start of a run: what is slow to start begins early, and `agent` mode gets an empty mailbox."""

import shutil
from functools import partial

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import Runtime, runtime_of


def pytest_configure(config: pytest.Config) -> None:
    runtime, option = runtime_of(config), config.option
    if not (runtime.worker or option.collectonly) and runtime.out.exists():
        from pytest_agentqa.llm.agent.mailbox import Mailbox

        # A reused folder may hold an earlier run's requests.
        shutil.rmtree(Mailbox(runtime.out).folder, ignore_errors=True)
    runs_here = not (option.collectonly or getattr(option, "numprocesses", None) or getattr(option, "tx", None))
    named = [argument.partition("::")[0] for argument in option.file_or_dir]
    has_trial_file = any(path.endswith(".toml") for path in named) if named else any(runtime.root.glob("*trial.toml"))
    if (
        runs_here
        and (has_trial_file or (runtime.settings.tickets and not named))
        and not (runtime.settings.commands or runtime.settings.headed)
    ):
        _launch_browser(runtime)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if trial.bench.live:
        runtime = runtime_of(item.config)
        runtime.start(runtime.models.prepare)


def _launch_browser(runtime: Runtime) -> None:
    """Should it fail, the trial that needs the browser tries again and says why."""
    from pytest_agentqa.tools.browser.launcher import launching

    async def launch() -> None:
        launcher = await runtime.context.shared("browser", partial(launching, runtime.settings))
        await launcher.browser()

    runtime.start(launch)


def pytest_report_header(config: pytest.Config) -> str | None:
    settings = runtime_of(config).settings
    if settings.mode != "replay" and "agent" in (settings.model, settings.evaluator_model):
        return "agentqa: model requests wait for your coding agent. Leave this running, and have it run `agentqa next`."
    return None
