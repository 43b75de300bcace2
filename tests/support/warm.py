"""The slow imports, done once in the process from which test runs are forked. pytest's plugins are left out."""

import gc
from importlib import import_module
from pkgutil import walk_packages

import junitparser  # noqa: F401
import playwright.async_api  # noqa: F401
import pytest  # noqa: F401

from pytest_agentqa.llm.hosted import library

library.load()
for folder in ("core", "checks", "engine", "evaluators", "project", "reports", "sources", "tools"):
    package = import_module(f"pytest_agentqa.{folder}")
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
# Else each run copies all of this in its first full collection, which takes longer than most runs do.
gc.freeze()
