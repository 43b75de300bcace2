"""The qa_* fixtures. This module loads in every pytest run, so each imports what it needs when it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_agentqa.plugin.handles import Handles, PilotHandle, Steps


@pytest.fixture(scope="session")
def agentqa_url() -> str | None:
    """Override this to say where the app is, for example with pytest-django's `live_server.url`."""
    return None


@pytest.fixture
def agentqa_trial(request: pytest.FixtureRequest, agentqa_url: object) -> Iterator[Handles]:
    """The receipts and tools that one test's qa_* fixtures share."""
    from pytest_agentqa.plugin.builtins import register_tools
    from pytest_agentqa.plugin.handles import Handles

    register_tools(request.config)
    handles = Handles(request.node)
    yield handles
    handles.close()


@pytest.fixture
def qa_tools(agentqa_trial: Handles) -> Callable[[str], Steps]:
    """The steps of any toolset, by its name."""
    return agentqa_trial.steps


@pytest.fixture
def qa_pilot(agentqa_trial: Handles) -> PilotHandle:
    """`qa_pilot.run()` flies or replays the trial at this point of the test."""
    return agentqa_trial.pilot()


@pytest.fixture
def qa_browser(agentqa_trial: Handles) -> Steps:
    """A real browser. Each step returns its Receipt."""
    return agentqa_trial.steps("browser")


@pytest.fixture
def qa_webmcp(agentqa_trial: Handles) -> Steps:
    """The WebMCP tools of the page that `qa_browser` has open."""
    return agentqa_trial.steps("webmcp")


@pytest.fixture
def qa_app(agentqa_trial: Handles) -> Steps:
    """An MCP Apps host."""
    return agentqa_trial.steps("app")


@pytest.fixture
def qa_http(agentqa_trial: Handles) -> Steps:
    """Requests to the app."""
    return agentqa_trial.steps("http")


@pytest.fixture
def qa_shell(agentqa_trial: Handles) -> Steps:
    """Programs, run in an isolated workspace."""
    return agentqa_trial.steps("shell")


@pytest.fixture
def qa_inbox(request: pytest.FixtureRequest, agentqa_trial: Handles) -> Steps:
    """The mail that the app sends."""
    from pytest_agentqa.plugin.mail import open_inbox

    open_inbox(request.node)
    return agentqa_trial.steps("inbox")
