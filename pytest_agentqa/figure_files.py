"""The figures that users name by their paths."""

from pathlib import Path
from typing import Any

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.figure import MAX_FIGURE_BYTES, Figure
from pytest_agentqa.core.text import clip
from pytest_agentqa.files import about_file


def read_figure(name: str | Path, root: Path) -> Figure:
    path = root / name
    with about_file(clip(str(name), 200)):
        if not path.is_file():
            raise UsageError("There is no such file.")
        with path.open("rb") as file:
            return Figure.of(file.read(MAX_FIGURE_BYTES + 1))


def figure_from(value: Any, root: Path) -> Figure:
    """A figure in any of its forms, or its path."""
    is_path = isinstance(value, Path) or (isinstance(value, str) and not value.lstrip().startswith("{"))
    return read_figure(value, root) if is_path else Figure.of(value)
