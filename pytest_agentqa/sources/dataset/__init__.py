"""Datasets: JSON files of entries for an LLM app."""

from collections.abc import Iterable
from pathlib import Path

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import matching

MAX_BYTES = 50_000_000
_SUFFIX = ".dataset.json"
_FOLDERS = ("datasets", "evals")


class Datasets(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        globs = (f"*{_SUFFIX}", *settings.datasets)
        return dict.fromkeys(path for glob in globs for path in matching(root, glob, [".json"]))

    def claims(self, path: Path, named: bool) -> bool:
        if path.suffix != ".json":
            return False
        if named or path.name.endswith(_SUFFIX):
            return True
        if path.parent.name not in _FOLDERS:
            return False
        with path.open("rb") as file:
            return b'"runnable"' in file.read(MAX_BYTES)

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:
        from pytest_agentqa.sources.dataset.cases import cases_of
        from pytest_agentqa.sources.dataset.shape import read_dataset

        return cases_of(read_dataset(path, MAX_BYTES), path)


def pytest_agentqa_sources() -> list[Source]:
    return [Datasets()]
