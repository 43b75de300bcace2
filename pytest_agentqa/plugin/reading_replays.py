"""Which replays only read, and so run beside each other by default. Where that can't be known, one runs alone."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

import psutil
import pytest

from pytest_agentqa.core.action_words import LOGOUT_WORDS, names_an_action
from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.steps import StepRegistry
from pytest_agentqa.plugin.collection import CaseFile
from pytest_agentqa.plugin.item_setup import has_phase_hooks, has_plugins_fixture, has_trial_hooks, shared_setup
from pytest_agentqa.plugin.pytest_compat import has_time_limit
from pytest_agentqa.plugin.runtime import CASE, IN_TICKET_RUN, RUNS_ALONE, is_app_trial, runtime_of

BORROWED_RECORDING = pytest.StashKey[Callable[[], Recording | None]]()
"""Set by a feature on an item that may replay another's recording."""
_ONLY_READS = pytest.StashKey[bool]()
_MOST_JOBS = 8
# All that these send passes the guards.
_GUARDED_TOOLSETS = ("browser", "http", "persona", "clock")
# A browser has one clipboard for all its contexts.
_USES_THE_CLIPBOARD = re.compile(r"clipboard|\b(copy|paste)\b|\+(key)?[cvx]\b|\+insert", re.IGNORECASE)


def default_jobs() -> int:
    """Two for each core, since a replay spends about half its time waiting."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return min(2 * cores, _MOST_JOBS)


def only_reads(item: pytest.Item) -> bool:
    if _ONLY_READS not in item.stash:
        item.stash[_ONLY_READS] = _is_plain_replay(item) and _needs_no_turn(item) and _recording_only_reads(item)
    return item.stash[_ONLY_READS] and RUNS_ALONE not in item.stash


def _is_plain_replay(item: pytest.Item) -> bool:
    if not (isinstance(item.parent, CaseFile) and is_app_trial(item)) or IN_TICKET_RUN in item.stash:
        return False
    case, settings = item.stash[CASE], runtime_of(item.config).settings
    if settings.mode == "live" or settings.update or settings.reproduce or case.script is not None:
        return False
    # Whether a mock was used is verified only in the item's turn, too late to run it again.
    has_mocks = "mocks" in (case.scenario.model_extra or {})
    return not has_mocks and all(criterion.evaluator == "evidence" for criterion in case.criteria)


def _needs_no_turn(item: pytest.Item) -> bool:
    """Nobody watches or times it, and no code but ours prepares or verifies it."""
    option = item.config.option
    if runtime_of(item.config).settings.headed or getattr(option, "usepdb", False) or getattr(option, "trace", False):
        return False
    if has_time_limit(item) or shared_setup(item) is None:
        return False
    return not (has_trial_hooks(item) or has_phase_hooks(item) or has_plugins_fixture(item))


def _recording_only_reads(item: pytest.Item) -> bool:
    recording = _recording_of(item)
    if not recording or recording.may_write or recording.background or recording.needs_fresh_data:
        return False
    # An evaluator must not get two tries at one question.
    if any(criterion.proof == "judgment" for criterion in recording.criteria):
        return False
    registry = StepRegistry(runtime_of(item.config).registry.toolsets())
    return all(_step_only_reads(step, registry) for step in recording.steps)


def _recording_of(item: pytest.Item) -> Recording | None:
    case = item.stash[CASE]
    with suppress(UsageError):  # The item reports that itself.
        own = recordings.load(recordings.path_for(case.path, item.nodeid.partition("::")[2]))
        if own and own.is_current_for(case):
            return own
    return item.stash[BORROWED_RECORDING]() if BORROWED_RECORDING in item.stash else None


def _step_only_reads(recorded: RecordedStep, registry: StepRegistry) -> bool:
    try:
        definition = registry.definition(recorded.do)
    except ToolError:
        return False
    toolset = definition.toolset
    if toolset.name not in _GUARDED_TOOLSETS or not toolset.__module__.startswith("pytest_agentqa."):
        return False
    if recorded.sends or recorded.changes_files:
        return False
    aimed_at = " ".join(str(recorded.step.args.get(name, "")) for name in ("target", "key"))
    if _USES_THE_CLIPBOARD.search(aimed_at):
        return False
    if definition.spec.kind != "act":
        return True
    # A GET that changes something is mostly a link that says so, or that then sends the browser on.
    control = aimed_at.rpartition(" >> ")[2]
    says_so = names_an_action(control) if control.startswith("link") else LOGOUT_WORDS.search(control)
    return not (says_so or recorded.redirects)
