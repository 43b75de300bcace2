"""The hooks through which sources, toolsets, evaluators and reports register: ours and a conftest.py's alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pydantic import BaseModel

    from pytest_agentqa.api import Case, Evaluator, Report, Settings, Source, Toolset
    from pytest_agentqa.engine.trial import Trial
    from pytest_agentqa.features.signing.document import Signing, TokenState


def pytest_agentqa_sources() -> Sequence[Source] | None:
    """Kinds of file that become trials."""


def pytest_agentqa_cases(config: pytest.Config, settings: Settings, root: Path) -> Sequence[Case] | None:
    """Trials that come from no file. Each is collected under the name of its `path`, which need not exist."""


def pytest_agentqa_toolsets() -> Sequence[type[Toolset]] | None:
    """Toolsets. One with the name of a built-in toolset replaces it."""


def pytest_agentqa_evaluators() -> Mapping[str, Evaluator] | None:
    """Evaluators, by the name that a criterion's `evaluator` gives."""


def pytest_agentqa_reports() -> Mapping[str, Report] | None:
    """Files of the run's folder, by name."""


def pytest_agentqa_settings() -> Sequence[type] | None:
    """Frozen dataclasses whose fields become keys of [tool.agentqa]. Read them with `settings.get(TheClass)`."""


def pytest_agentqa_scenario_keys() -> Sequence[type[BaseModel]] | None:
    """pydantic models whose fields become keys of a scenario. Read them with `scenario.get(TheClass)`."""


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    """Prepare a trial, after its fixtures are set up. An exception makes the item an error.

    A trial that runs ahead of its item, as a dataset's entry or under --agent-qa-jobs, has no fixtures yet.
    """


def pytest_agentqa_after_trial(item: pytest.Item, trial: Trial) -> None:
    """Verify a trial, whatever came of it. A failed assert fails the item; nothing here can make it pass."""


def pytest_agentqa_reset(item: pytest.Item) -> None:
    """Under --agent-qa-fresh-db, reset the database, before the trial's fixtures. Raise if it can't be done."""


@pytest.hookspec(firstresult=True)
def pytest_agentqa_mailbox(item: pytest.Item) -> Callable[[], Iterable[bytes]] | None:
    """In place of the SMTP sink: a function that lists a mailbox's raw messages, oldest first."""


@pytest.hookspec(firstresult=True)
def pytest_agentqa_signing(item: pytest.Item, url: str, state: TokenState, validator_reject: bool) -> Signing | None:
    """Put a document in this state, in the app at `url`. None: this project can't provide that state."""


def pytest_agentqa_routes(config: pytest.Config) -> Iterable[str] | None:
    """Paths for coverage to visit, beside those that it finds."""
