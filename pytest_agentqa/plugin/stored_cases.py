"""Keeps each trial's Case and circumstances beside its receipts, for `agentqa status` and `agentqa evaluate`."""

from collections.abc import Generator
from contextlib import suppress

import pytest
from pydantic_core import to_json

from pytest_agentqa.core.data import Json
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.files import write_whole
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import CASE, TRIAL, runtime_of
from pytest_agentqa.plugin.staleness import WATCHER
from pytest_agentqa.reports.evidence import CASE_FILE
from pytest_agentqa.reports.runs import FORMAT


@pytest.hookimpl(trylast=True)
def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    if not is_dataset_entry(trial.case):  # Its exact outputs are not kept, so it can't be scored again.
        _store(item, trial, {})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    trial = item.stash.get(TRIAL, None) if CASE in item.stash else None
    yield
    if trial and not is_dataset_entry(trial.case):
        said = {
            "facts": trial.inputs.to_store(),
            "variables": trial.bench.variables,
        }
        known = {
            "ended": True,
            "effects": sorted(_effects(trial)),
            "own_files": item.config.stash[WATCHER].own_files(trial.case).digests,
        }
        _store(item, trial, known | {key: trial.bench.redactor.deep(value) for key, value in said.items()})


def _effects(trial: Trial) -> set[str]:
    recorded = trial.runner.player.recording.criteria if trial.runner.player else ()
    return {each.id for each in recorded if each.effect} | {
        name for name, each in trial.inputs.judgments.items() if each.effect
    }


def _store(item: pytest.Item, trial: Trial, more: Json) -> None:
    """In the shape of a StoredCase."""
    case = trial.bench.redactor.deep(trial.case.model_dump(mode="json", exclude_defaults=True, fallback=repr))
    stored = {"format": FORMAT, "run": runtime_of(item.config).run_id, "id": item.nodeid, "case": case} | more
    with suppress(OSError):  # The reporter says so when the folder can't be written.
        write_whole(trial.ledger.folder() / CASE_FILE, to_json(stored, indent=2) + b"\n")
