"""Which attempt at an item this is, when a plugin such as pytest-rerunfailures runs it again."""

import pytest

from pytest_agentqa.core.text import file_name

_BEGUN = pytest.StashKey[int]()


def begin_attempt(item: pytest.Item) -> None:
    # pytest-rerunfailures also counts the attempts of a worker that died.
    item.stash[_BEGUN] = max(item.stash.get(_BEGUN, 0) + 1, getattr(item, "execution_count", 1))


def folder_of(item: pytest.Item) -> str:
    """Each attempt has its own, in the run's folder."""
    attempt = item.stash.get(_BEGUN, 1)
    return f"trials/{file_name(item.nodeid)}" + (f"-attempt-{attempt}" if attempt > 1 else "")
