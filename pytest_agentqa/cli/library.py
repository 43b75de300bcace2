"""The project's datasets and recordings, by name and size, for the viewer."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import plural, printable
from pytest_agentqa.engine import recordings
from pytest_agentqa.evals.dataset import MAX_BYTES, Datasets, read_dataset


def library(root: Path, settings: Settings) -> Json:
    recorded = (path for folder in recordings.folders_in(root) for path in folder.glob("*.json"))
    return {
        "datasets": list(_shelf(root, Datasets().files(root, settings), _dataset)),
        "recordings": list(_shelf(root, sorted(recorded), _recording)),
    }


def _shelf(root: Path, paths: Iterable[Path], describe: Callable[[Path], Json]) -> Iterator[Json]:
    for path in paths:
        try:
            facts = describe(path)
        except AgentQAError as error:
            facts = {"name": path.stem, "problem": str(error)}
        yield {
            key: printable(text)
            for key, text in (facts | {"path": os.path.relpath(facts.get("path", path), root)}).items()
        }


def _dataset(path: Path) -> Json:
    dataset = read_dataset(path, MAX_BYTES)
    count = len(dataset.entries)
    return {
        "name": dataset.name or path.stem.removesuffix(".dataset"),
        "holds": f"{count:,} {'entry' if count == 1 else 'entries'}",
    }


def _recording(path: Path) -> Json:
    recording = recordings.load(path)
    source = path.parents[2] / path.parent.name
    return {"name": path.stem, "path": source, "holds": plural(len(recording.steps) if recording else 0, "step")}
