"""The qa_* fixtures. This module loads in every pytest run, so each imports what it needs when it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

import pytest

if TYPE_CHECKING:
    from pytest_agentqa import fixture_types as typed
    from pytest_agentqa.plugin.handles import Handles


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
def qa_tools(agentqa_trial: Handles) -> Callable[[str], typed.Steps]:
    """The steps of any toolset, by its name."""
    return agentqa_trial.steps


@pytest.fixture
def qa_pilot(agentqa_trial: Handles) -> typed.PilotHandle:
    """`qa_pilot.run()` runs the pilot, or replays its recording, at this point of the test."""
    return agentqa_trial.pilot()


@pytest.fixture
def qa_browser(agentqa_trial: Handles) -> typed.BrowserSteps:
    """A real browser. Each step returns its Receipt."""
    return cast("typed.BrowserSteps", agentqa_trial.steps("browser"))


@pytest.fixture
def qa_webmcp(agentqa_trial: Handles) -> typed.WebMcpSteps:
    """The WebMCP tools of the page that `qa_browser` has open."""
    return cast("typed.WebMcpSteps", agentqa_trial.steps("webmcp"))


@pytest.fixture
def qa_app(agentqa_trial: Handles) -> typed.AppSteps:
    """Calls an MCP server's tools, and shows their views as an MCP Apps client does."""
    return cast("typed.AppSteps", agentqa_trial.steps("app"))


@pytest.fixture
def qa_http(agentqa_trial: Handles) -> typed.HttpSteps:
    """Requests to the app."""
    return cast("typed.HttpSteps", agentqa_trial.steps("http"))


@pytest.fixture
def qa_shell(agentqa_trial: Handles) -> typed.ShellSteps:
    """Programs, run in an isolated workspace."""
    return cast("typed.ShellSteps", agentqa_trial.steps("shell"))


@pytest.fixture
def qa_inbox(request: pytest.FixtureRequest, agentqa_trial: Handles) -> typed.InboxSteps:
    """The mail that the app sends."""
    from pytest_agentqa.plugin.mail import open_inbox

    open_inbox(request.node)
    return cast("typed.InboxSteps", agentqa_trial.steps("inbox"))
