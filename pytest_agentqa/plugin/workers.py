"""pytest-xdist: workers share the run's folder, or, if they may be on other machines, send their files back."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.text import file_name
from pytest_agentqa.files import write_whole
from pytest_agentqa.plugin.runtime import CASE, TRIAL, Runtime, runtime_of


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if runtime.worker.get("agentqa_apart"):
        config.pluginmanager.register(_Sender(runtime), "agentqa.sender")
    elif not runtime.worker and config.pluginmanager.has_plugin("xdist"):
        config.pluginmanager.register(_Receiver(runtime), "agentqa.receiver")


class _Sender:
    """In a worker on another machine: attaches a trial's files to its last report."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        trial = item.stash.get(TRIAL, None)
        report = yield
        if trial and CASE in item.stash and report.when == "teardown":
            out, root = self._runtime.out, self._runtime.root
            first = out / "trials" / file_name(item.nodeid)
            attempts = (
                path for folder in (first, *first.parent.glob(f"{first.name}-attempt-*")) for path in folder.rglob("*")
            )
            made = [*attempts, *out.glob("*.log"), *trial.recording_writer.written]
            places = {
                path: ("out", out) if path.is_relative_to(out) else ("root", root) for path in made if path.is_file()
            }
            vars(report)["agentqa_files"] = [
                (base, path.relative_to(folder).as_posix(), path.read_bytes())
                for path, (base, folder) in places.items()
                if path.is_relative_to(folder)
            ]
        return report


class _Receiver:
    """In the main process: tells workers where the run's folder is, and writes the files that they send."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["agentqa_run"] = self._runtime.run_id
        node.workerinput["agentqa_out"] = str(self._runtime.out)
        node.workerinput["agentqa_apart"] = not all(spec.popen and not spec.chdir for spec in node.nodemanager.specs)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for base, name, content in vars(report).pop("agentqa_files", ()):
            folder = self._runtime.folder() if base == "out" else self._runtime.root
            if not (Path(name).is_absolute() or ".." in Path(name).parts):
                write_whole(folder / name, content)
