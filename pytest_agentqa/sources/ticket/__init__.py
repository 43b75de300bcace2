"""Tickets and .feature files: one Case for each acceptance criterion."""

from collections.abc import Iterable
from pathlib import Path

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import matching

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".jira", ".feature")


class Tickets(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        return sorted({path for pattern in settings.tickets for path in matching(root, pattern, SUFFIXES)})

    def claims(self, path: Path, named: bool) -> bool:
        return named and path.suffix.lower() in SUFFIXES

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:
        from pytest_agentqa.sources.ticket.cases import cases_of

        return cases_of(path, settings, named)


def pytest_agentqa_sources() -> list[Source]:
    return [Tickets()]
