"""Signing a document, through its real page."""

from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.features.signing.toolset import Signer


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Signer]
