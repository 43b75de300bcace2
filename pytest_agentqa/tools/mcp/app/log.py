"""What passes between a trial's views, its servers and the host."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from pytest_agentqa.core.text import clip, printable

MODEL_CONTEXT = "model context"
TOOL_CALL = "tool call"
_MOST_ENTRIES = 2000
_LONGEST_KEPT = 20_000
_LONGEST_SHOWN = 500


@dataclass(frozen=True)
class Entry:
    kind: str
    text: str
    asked: bool
    """Something that a view asked of the host, as against traffic and diagnostics."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"

    @property
    def is_traffic(self) -> bool:
        return "→" in self.kind


class Log:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self.entries: deque[Entry] = deque(maxlen=_MOST_ENTRIES)
        self._redact = redact

    def add(self, kind: str, text: str, *, asked: bool = False) -> Entry:
        self.entries.append(Entry(kind, printable(clip(self._redact(text), _LONGEST_KEPT)), asked))
        return self.entries[-1]

    def line(self, entry: Entry) -> str:
        """Redacted again, since a token in it may have been recognised only later."""
        return clip(" ".join(self._redact(str(entry)).split()), _LONGEST_SHOWN)

    def current_requests(self) -> list[Entry]:
        """A model context replaces those before it."""
        latest = next((entry for entry in reversed(self.entries) if entry.kind == MODEL_CONTEXT), None)
        return [entry for entry in self.entries if entry.asked and (entry.kind != MODEL_CONTEXT or entry is latest)]
