"""Journey mode: only what the page offers, and a count of what each task took."""

from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.features.journey.toolset import Journey


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Journey]
