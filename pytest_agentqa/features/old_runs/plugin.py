"""With `keep_runs`, each run removes the oldest as it ends."""

import shutil
from pathlib import Path

import pytest

from pytest_agentqa.features.old_runs.settings import OldRunSettings
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.reports.runs import runs_of


def old_runs(root: Path, keep: int) -> list[Path]:
    """Never one that is under way, nor a folder that `out` named: that is the user's own."""
    own = [run for run in runs_of(root) if run.folder.parent == root / ".agentqa" / "runs"]
    return [run.folder for run in own[keep:] if not (run.active or run.folder.is_symlink())]


def pytest_sessionfinish(session: pytest.Session) -> None:
    runtime = runtime_of(session.config)
    keep = runtime.settings.get(OldRunSettings).keep_runs
    if keep and not runtime.worker and not runtime.settings.out and runtime.out.exists():
        reproduced = runtime.settings.reproduce
        for folder in old_runs(runtime.root, keep):
            if not (reproduced and reproduced.resolve().is_relative_to(folder.resolve())):
                shutil.rmtree(folder, ignore_errors=True)
