"""Spares Python's collector. Items, reports and page trees come in tens of thousands, and few of them are garbage."""

import gc

import pytest

from pytest_agentqa.usercode.freezing import freeze

_ALLOCATIONS_BETWEEN_LOOKS = 100_000
"""Python's own 700 spends a fifth of a large run on looking."""


def pytest_configure(config: pytest.Config) -> None:
    first, *later = before = gc.get_threshold()
    if first:
        gc.set_threshold(max(first, _ALLOCATIONS_BETWEEN_LOOKS), *later)
        config.add_cleanup(lambda: gc.set_threshold(*before))


def pytest_collection_finish() -> None:
    freeze()  # Modules and items live to the end, where they would be walked half a dozen times.
