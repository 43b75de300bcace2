"""Tickets and .feature files: one Case for each acceptance criterion."""

from collections.abc import Iterable
from pathlib import Path

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.settings import Settings

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".jira", ".feature")


class Tickets(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        return sorted({path for pattern in settings.tickets for path in _matching(root, pattern)})

    def claims(self, path: Path, named: bool) -> bool:
        return named and path.suffix.lower() in SUFFIXES

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:
        from pytest_agentqa.sources.ticket.cases import cases_of

        return cases_of(path, settings, named)


def _matching(root: Path, pattern: str) -> list[Path]:
    """A folder stands for the tickets in it. As in a shell, * passes over hidden files such as .DS_Store."""
    if pattern.endswith(("/", "**")) or (root / pattern).is_dir():
        found = [path for path in root.glob(str(Path(pattern, "**", "*"))) if path.suffix.lower() in SUFFIXES]
    else:
        found = list(root.glob(pattern))
    return [path for path in found if path.is_file() and (path.name[0] != "." or Path(pattern).name.startswith("."))]


def pytest_agentqa_sources() -> list[Source]:
    return [Tickets()]
