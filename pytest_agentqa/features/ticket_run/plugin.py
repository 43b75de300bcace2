"""Chooses the items of a ticket that one pilot can prove together, and has that done in the first one's turn."""

import pytest

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine import recordings
from pytest_agentqa.features.flows.collection import tears_down
from pytest_agentqa.plugin.item_setup import has_trial_hooks, setup_to_borrow, shared_setup
from pytest_agentqa.plugin.runtime import CASE, IN_TICKET_RUN, TRIAL, runtime_of

MOST_CRITERIA = 25
_SHAREABLE_KEYS = {"setup", "clock"}
_SECONDS = pytest.StashKey[float]()


def pytest_collection_finish(session: pytest.Session) -> None:
    runtime = runtime_of(session.config)
    # A worker of pytest-xdist does not know which items will be its own.
    if runtime.worker or runtime.settings.reproduce or not runtime.models.has("pilot"):
        return
    groups: dict[object, list[pytest.Item]] = {}
    for item in filter(_can_join, session.items):
        case = item.stash[CASE]
        # Discovered trials are about one app, whichever feature's file they are in.
        source = tuple(_setup_of(item) or ()) if case.is_discovered else item.parent
        group = groups.setdefault((source, case.scenario.model_dump_json(exclude={"name", "criteria"})), [])
        if all(other.stash[CASE].criteria[0].id != case.criteria[0].id for other in group):
            group.append(item)
    for items in groups.values():
        runs = -(-len(items) // MOST_CRITERIA)
        for number in range(runs):
            together = items[number * len(items) // runs : (number + 1) * len(items) // runs]
            for item in together if len(together) > 1 else ():
                item.stash[IN_TICKET_RUN] = together


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    if together := item.stash.get(IN_TICKET_RUN, None):
        from pytest_agentqa.features.ticket_run.run import TicketRun

        left = together[together.index(item) :]
        together.clear()  # For all of them, so that none begins another.
        if len(left) > 1:
            run = TicketRun(left)
            for proven in run.prove():
                proven.stash[_SECONDS] = run.seconds_each
    if _SECONDS in item.stash:
        item.stash[TRIAL].took(item.stash[_SECONDS])
        del item.stash[_SECONDS]


def _can_join(item: pytest.Item) -> bool:
    """It will run live, and needs nothing that is set up or verified for it alone."""
    case = item.stash.get(CASE, None)
    if not (case and ("ticket" in case.data or case.is_discovered)):
        return False
    if [criterion.evaluator for criterion in case.criteria] != ["evidence"]:
        return False
    if case.example or case.scenario.pending or case.scenario.is_deep:
        return False
    added_keys = set(case.scenario.model_extra or ())
    if added_keys - (_SHAREABLE_KEYS if case.is_discovered else set()) or tears_down(case.scenario, item.config):
        return False
    return not has_trial_hooks(item) and _setup_of(item) is not None and _runs_live(item)


def _setup_of(item: pytest.Item) -> list[object] | None:
    """Flows keep a trial from running beside another, but not from taking turns with it."""
    return shared_setup(item) if item.stash[CASE].scenario.fixtures else setup_to_borrow(item)


def _runs_live(item: pytest.Item) -> bool:
    case, runtime = item.stash[CASE], runtime_of(item.config)
    if type(runtime.registry.evaluators()["evidence"]).__module__ != "pytest_agentqa.evaluators.evidence":
        return False
    try:
        recording = recordings.load(recordings.path_for(case.path, item.nodeid.partition("::")[2]))
    except UsageError:  # The item reports that itself.
        return False
    return runtime.settings.mode == "live" or not recording or not recording.is_current_for(case)
