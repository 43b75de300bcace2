"""--agent-qa-fresh-db: the project's own reset runs before each trial and its fixtures."""

import os
from functools import partial
from pathlib import Path

import pytest

from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.text import clip
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import CASE, Runtime, runtime_of
from pytest_agentqa.project.server import with_our_python


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Runs after skip marks are read, and before the fixtures, which may seed what the reset would wipe."""
    runtime = runtime_of(item.config)
    if not (runtime.settings.fresh_db and CASE in item.stash) or is_dataset_entry(item.stash[CASE]):
        return
    if int(runtime.worker.get("workercount", 1)) > 1:
        raise UsageError("--agent-qa-fresh-db would reset the database under another trial. Run one trial at a time.")
    if not (runtime.settings.reset or item.ihook.pytest_agentqa_reset.get_hookimpls()):
        raise UsageError(
            '--agent-qa-fresh-db has nothing to run. Set "reset" under [tool.agentqa] to a command, '
            "or write a pytest_agentqa_reset hook."
        )
    if runtime.settings.reset:
        runtime.wait(partial(_run, runtime, runtime.settings.reset))
    item.ihook.pytest_agentqa_reset(item=item)


async def _run(runtime: Runtime, written: str) -> None:
    from pytest_agentqa.process import run

    command, environment = with_our_python(written, runtime.environment)
    if "{url}" in command:
        command = command.replace("{url}", origin_of(await runtime.app_url()))
    seconds = runtime.settings.reset_timeout
    ended = await run(
        ["/bin/sh", "-c", command],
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
