"""Whether a project's code would notice if we saved ourselves one of pytest's hooks."""

from collections.abc import Iterable

import pytest

# Beside pytest and us, the plugins that come with our dependencies. Their hooks are for async tests, or edit a
# report's extras, traceback or output.
_KNOWN = frozenset({"_pytest", "pytest_agentqa", "anyio", "pytest_asyncio", "pytest_html", "huggingface_hub"})


def has_onlookers(file: pytest.Collector, hooks: Iterable[str]) -> bool:
    functions = (each.function for name in hooks for each in getattr(file.ihook, name).get_hookimpls())
    return not _KNOWN.issuperset((getattr(each, "__module__", None) or "").partition(".")[0] for each in functions)
