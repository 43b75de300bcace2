"""The project's recordings and datasets, as the viewer lists and opens them. Only a listed file can be opened."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError
from pytest_agentqa.core.text import clip, plural, printable
from pytest_agentqa.reports.viewer.history import History, summed
from pytest_agentqa.reports.viewer.recorded import Load, name_of, pending_of, recording_page

MOST_ENTRIES = 2000
_LONGEST_VALUE = 3000


@dataclass(frozen=True)
class ShownEntry:
    name: str
    given: Json
    """By label."""
    evaluators: Sequence[str]


@dataclass(frozen=True)
class ShownDataset:
    name: str
    runnable: str
    entries: Sequence[ShownEntry]


@dataclass(frozen=True)
class ProjectFiles:
    root: Path
    recordings: Callable[[], list[Path]]
    load_recording: Load
    datasets: Callable[[], list[Path]]
    load_dataset: Callable[[Path], ShownDataset]

    def listing(self) -> Json:
        history = History(self.root)
        return {
            "datasets": list(self._listed(self.datasets(), self._about_dataset)),
            "recordings": list(self._listed(self.recordings(), lambda path: self._about_recording(path, history))),
        }

    def recording(self, name: str) -> Json | None:
        path = self._among(self.recordings(), name)
        recording = self.load_recording(path) if path else None
        return recording_page(recording, path, self.root, self.load_recording) if path and recording else None

    def dataset(self, name: str) -> Json | None:
        if not (path := self._among(self.datasets(), name)):
            return None
        dataset, history = self.load_dataset(path), History(self.root)
        entries = [
            {"name": entry.name, "given": _given(entry), "evaluators": entry.evaluators}
            | summed(history.of(f"{name}::{entry.name}"))
            for entry in dataset.entries[:MOST_ENTRIES]
        ]
        facts = {"name": printable(dataset.name), "path": name, "runnable": printable(dataset.runnable)}
        return facts | {"entries": entries, "left_out": len(dataset.entries) - len(entries)}

    def _name(self, path: Path) -> str:
        return printable(Path(os.path.relpath(path, self.root)).as_posix())

    def _among(self, paths: list[Path], name: str) -> Path | None:
        return next((path for path in paths if self._name(path) == name), None)

    def _listed(self, paths: list[Path], describe: Callable[[Path], Json]) -> Iterator[Json]:
        for path in paths:
            try:
                facts = describe(path)
            except AgentQAError as error:
                facts = {"name": printable(path.stem), "problem": printable(str(error))}
            yield {"path": self._name(path), "source": self._name(path)} | facts

    def _about_dataset(self, path: Path) -> Json:
        dataset = self.load_dataset(path)
        count = len(dataset.entries)
        return {"name": printable(dataset.name), "holds": f"{count:,} {'entry' if count == 1 else 'entries'}"}

    def _about_recording(self, path: Path, history: History) -> Json:
        if not (recording := self.load_recording(path)):
            return {"name": printable(path.stem), "problem": "It is a link to a file that is gone."}
        results = history.of(recording.trial)
        return summed(results) | {
            "name": name_of(recording, path),
            "source": self._name(path.parents[2] / path.parent.name),
            "holds": plural(len(recording.steps), "step"),
            "pending": bool(results and pending_of(recording, path, self.root, self.load_recording, results[0])),
        }


def _given(entry: ShownEntry) -> list[tuple[str, str]]:
    texts = {
        label: value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        for label, value in entry.given.items()
        if value not in (None, {})
    }
    return [(printable(label), printable(clip(text, _LONGEST_VALUE))) for label, text in texts.items()]
