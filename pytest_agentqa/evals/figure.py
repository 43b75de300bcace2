"""A figure as a model can be shown it: an image, or Plotly's JSON."""

import hashlib
import io
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import clip
from pytest_agentqa.files import about_file

FIGURE = "figure"
"""The name of the toolset and of the evaluator."""
MAX_FIGURE_BYTES = 20_000_000
_SIGNATURES = {"png": b"\x89PNG\r\n\x1a\n", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8"}


@dataclass(frozen=True)
class Figure:
    kind: str
    """An image's format, or "json"."""
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return f"figure {hashlib.sha256(self.content).hexdigest()[:16]}.{self.kind}"

    def as_file(self) -> tuple[str, bytes | str]:
        """Its name and content. JSON is given as text, so that it loses its secrets when it is kept."""
        return f"{FIGURE}.{self.kind}", self.content.decode() if self.kind == "json" else self.content

    @staticmethod
    def is_drawing(value: Any) -> bool:
        return isinstance(value, bytes) or any(
            hasattr(value, name) for name in ("to_plotly_json", "savefig", "getbands")
        )

    @classmethod
    def drawn(cls, value: Any) -> "Figure | None":
        """From an image's bytes, or an object of matplotlib, Pillow or Plotly."""
        if hasattr(value, "to_plotly_json"):
            return cls("json", value.to_json().encode())
        if hasattr(value, "savefig") or hasattr(value, "getbands"):
            (getattr(value, "savefig", None) or value.save)(image := io.BytesIO(), format="png")
            value = image.getvalue()
        if not isinstance(value, bytes | bytearray):
            return None
        if value[:4] == b"RIFF" and value[8:12] == b"WEBP":
            return cls("webp", bytes(value))
        return next((cls(kind, bytes(value)) for kind, start in _SIGNATURES.items() if value.startswith(start)), None)

    @classmethod
    def of(cls, value: Any) -> "Figure":
        """Also from Plotly's JSON, as text or parsed."""
        figure = value if isinstance(value, Figure) else cls.drawn(value)
        if figure is None:
            with suppress(ValueError, TypeError, RecursionError):
                plot = json.loads(value) if isinstance(value, str | bytes) else value
                if isinstance(plot, dict) and isinstance(plot.get("data"), list):
                    figure = cls("json", json.dumps(plot).encode())
        if figure is None:
            raise UsageError(
                "Expected a figure: a PNG, JPEG, GIF or WebP image, or Plotly's JSON. This is none of them."
            )
        if len(figure.content) > MAX_FIGURE_BYTES:
            raise UsageError(f"The figure is larger than the limit of {MAX_FIGURE_BYTES:,} bytes. Make it smaller.")
        return figure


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
