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
_LEAST_LIKENESS = 0.5
_IN_ANY_CRITERION = """unique user users must should shall system when then given that this with from have their they
each will able allow allows page shows shown display"""
_KNOWN = pytest.StashKey[dict[Path, Recording | None]]()


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if not trial.bench.live:
        return
    wanted = _words(trial.bench.asked())

    def likeness(recording: Recording) -> float:
        """The share of its words that this trial has too."""
        own = _words(" ".join(criterion.text for criterion in recording.criteria))
        return len(wanted & own) / len(own) if len(wanted & own) >= _FEWEST_SHARED_WORDS else 0

    best = max((known for known in _recordings(item) if known.trial != item.nodeid), key=likeness, default=None)
    if best and likeness(best) >= _LEAST_LIKENESS:
        actions = "; ".join(str(step.step) for step in best.steps if not step.criteria and step.step.args)
        if shown := f"{actions}; "[:_MOST_CHARACTERS].rpartition("; ")[0]:
            trial.bench.remarks.append(f"Steps that worked in a similar trial: {shown}")


def _words(text: str) -> set[str]:
    stems = {word[:6] for word in re.findall(r"[^\W\d]{4,}", text.casefold())}
    return stems - {word[:6] for word in _IN_ANY_CRITERION.split()}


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
