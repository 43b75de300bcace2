"""Tells the pilot the steps of the project's most similar recording, so that it can plan past the first page."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import CASE, runtime_of

_MOST_CHARACTERS = 700
_FEWEST_SHARED_WORDS = 2
_KNOWN = pytest.StashKey[dict[Path, Recording | None]]()


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if not trial.bench.live:
        return
    wanted = _words(trial.bench.asked())

    def likeness(recording: Recording) -> int:
        return len(wanted & _words(" ".join(criterion.text for criterion in recording.criteria)))

    best = max((known for known in _recordings(item) if known.trial != item.nodeid), key=likeness, default=None)
    if best and likeness(best) >= _FEWEST_SHARED_WORDS:
        actions = "; ".join(str(step.step) for step in best.steps if not step.criteria and step.step.args)
        if shown := f"{actions}; "[:_MOST_CHARACTERS].rpartition("; ")[0]:
            trial.bench.remarks.append(f"Steps that worked in a similar trial: {shown}")


def _words(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"[^\W\d]{4,}", text.casefold())} - {"unique"}


def _recordings(item: pytest.Item) -> list[Recording]:
    """Each file is read once in a run. Those that this run has made count too."""
    if _KNOWN not in item.config.stash:
        folders = recordings.folders_in(runtime_of(item.config).root)
        item.config.stash[_KNOWN] = {path: _read(path) for folder in folders for path in folder.glob("*.json")}
    known = item.config.stash[_KNOWN]
    for path in recordings.path_for(item.stash[CASE].path, item.name).parent.glob("*.json"):
        if path not in known:
            known[path] = _read(path)
    return [recording for _, recording in sorted(known.items()) if recording]


def _read(path: Path) -> Recording | None:
    with suppress(UsageError):  # Its own trial reports that.
        return recordings.load(path)
    return None
