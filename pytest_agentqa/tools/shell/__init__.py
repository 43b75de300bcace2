"""Programs, run in a copy of the project, and checks on their exit codes, output and files."""

from typing import TYPE_CHECKING

from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.tools.shell.toolset import Shell

if TYPE_CHECKING:
    from pytest_agentqa.engine.trial import Trial


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Shell]


def pytest_agentqa_after_trial(trial: "Trial") -> None:
    shell = trial.bench.toolsets.get(Shell.name)
    if isinstance(shell, Shell) and shell.running:
        trial.notes += shell.running.notes
        if shell.running.tampering:
            trial.inputs.record_incomplete(shell.running.tampering)
            trial.inputs.record_interruption(shell.running.tampering)
