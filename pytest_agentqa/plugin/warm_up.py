"""Starts what is slow to start while other things load: the browser, and for a flight the model's library."""

from functools import partial

import pytest

from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import Runtime, runtime_of


def pytest_configure(config: pytest.Config) -> None:
    runtime, option = runtime_of(config), config.option
    runs_here = not (option.collectonly or getattr(option, "numprocesses", None) or getattr(option, "tx", None))
    named = [each.partition("::")[0] for each in option.file_or_dir]
    likely = any(each.endswith(".toml") for each in named) if named else (runtime.root / "trial.toml").exists()
    if runs_here and likely and not (runtime.settings.commands or runtime.settings.headed):
        _launch(runtime)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if trial.bench.live:
        runtime = runtime_of(item.config)
        runtime.start(runtime.models.prepare)


def _launch(runtime: Runtime) -> None:
    """Should it fail, the trial that needs the browser tries again and says why."""
    from pytest_agentqa.tools.browser.launcher import launching

    async def launch() -> None:
        launcher = await runtime.context.shared("browser", partial(launching, runtime.settings))
        await launcher.browser()

    runtime.start(launch)
