"""Spares Python's collector. Items, reports and page trees come in tens of thousands, and few of them are garbage."""

import atexit
import gc
import sys
from pathlib import Path
from types import ModuleType

import pytest

_ALLOCATIONS_BETWEEN_LOOKS = 100_000
"""Python's own 700 spends a fifth of a large run on looking."""


def pytest_configure(config: pytest.Config) -> None:
    first, *later = before = gc.get_threshold()
    if first:
        gc.set_threshold(max(first, _ALLOCATIONS_BETWEEN_LOOKS), *later)
        config.add_cleanup(lambda: gc.set_threshold(*before))


def pytest_collection_finish(session: pytest.Session) -> None:
    gc.freeze()  # Modules and items live to the end, where they would be walked half a dozen times.
    if _has_loaded_code_of(session.config.rootpath):
        # What is frozen is never finalised, so a file that the project left open could lose its last lines.
        atexit.register(gc.unfreeze)


def _has_loaded_code_of(project: Path) -> bool:
    files = (vars(each).get("__file__") or "" for each in list(sys.modules.values()) if type(each) is ModuleType)
    return any(each.startswith(str(project)) and "site-packages" not in each for each in files)
