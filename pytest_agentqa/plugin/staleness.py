"""A trial is STALE when its own file, or a source file that was there at the start, changed during the run."""

import time
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.text import some_of
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import CASE, Runtime, is_dataset_entry, runtime_of
from pytest_agentqa.project.watch import MAX_FILES, Watch

WATCHER = pytest.StashKey["Watcher"]()
_SHARED = ("folders", "named", "digests", "stamps", "complete")


def pytest_configure(config: pytest.Config) -> None:
    if not config.option.collectonly:
        config.stash[WATCHER] = Watcher(runtime_of(config))
        config.pluginmanager.register(config.stash[WATCHER], "agentqa.watcher")


def _matches(root: Path, pattern: str) -> list[Path]:
    path = root / pattern
    if not (found := [path] if path.exists() else list(Path(path.anchor).glob(str(path.relative_to(path.anchor))))):
        raise pytest.UsageError(f'"stale_watch" names {pattern}, and there is no such file or folder.')
    return found


def _our_output(runtime: Runtime) -> list[Path]:
    """An earlier run may have left it there."""
    config = runtime.config
    written = [runtime.settings.out, getattr(config.option, "xmlpath", None), getattr(config.option, "log_file", None)]
    if html := getattr(config.option, "htmlpath", None):
        written += [html, Path(html).parent / "assets" / "style.css"]
    places = [config.invocation_params.dir / place for place in written if place]
    return [place for place in places if not runtime.root.is_relative_to(place.resolve())]


class Watcher:
    """Compares the project's files, after each trial, with what they were at the start."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._watch: Watch | None = None
        self._own: dict[tuple[Path, ...], Watch] = {}
        self._looks: dict[Path, tuple[float, list[str]]] = {}
        """When a trial of each file last looked, and what had changed."""

    def sources(self) -> Watch:
        """Taken once for the run, by the process that starts it."""
        runtime, settings = self._runtime, self._runtime.settings
        if self._watch is None and (shared := runtime.worker.get("agentqa_sources")):
            given: Any = shared
            self._watch = Watch(runtime.root, settings.stale_ignore, **given)
        elif self._watch is None:
            more = [path for pattern in settings.stale_watch for path in _matches(runtime.root, pattern)]
            places = [runtime.root, *filter(None, [settings.target]), *more]
            self._watch = Watch.of(runtime.root, places, settings.stale_ignore)
            for place in _our_output(runtime):
                self._watch.forget(place)
        return self._watch

    def own_files(self, case: Case) -> Watch:
        """They may be ignored by git, or lie outside the project."""
        paths = (case.path, *map(Path, case.data.get("own_files", ())))
        if paths not in self._own:
            self._own[paths] = Watch.of(self._runtime.root, [path for path in paths if not path.is_dir()])
        return self._own[paths]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["agentqa_sources"] = {key: getattr(self.sources(), key) for key in _SHARED}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if CASE in item.stash:
                self.sources()
                self.own_files(item.stash[CASE])

    def pytest_agentqa_after_trial(self, trial: Trial) -> None:
        case = trial.case
        looked, changed = self._looks.get(case.path, (0.0, []))
        # One look serves all the entries of a dataset that had ended by then.
        if not (is_dataset_entry(case) and trial.ended < looked):
            looked = time.monotonic()
            changed = list(dict.fromkeys([*self.own_files(case).changed(), *self.sources().changed()]))
            self._looks[case.path] = looked, changed
        if changed:
            advice = 'Run it again, or list what may change in "stale_ignore".'
            trial.inputs.record_stale(f"{some_of(changed)} changed during the run. {advice}")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._watch and not self._watch.complete:
            terminalreporter.write_line(f"Only the first {MAX_FILES:,} files of the project were watched for changes.")
