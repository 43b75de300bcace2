"""The pilot's conversation. It only grows, so providers can cache it; the one current view comes last."""

from collections.abc import Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.text import clip

_KEPT = {"act": 700, "check": 500, "look": 3000}
_KEPT_OF_LAST = 4000


class Chat:
    def __init__(self, system: str, briefing: str) -> None:
        self._history: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": briefing}]

    def add(self, message: Json) -> None:
        self._history.append(message)

    def answer(self, call_id: str, text: str) -> None:
        self.add({"role": "tool", "tool_call_id": call_id, "content": text})

    def messages(self, now: str, images: Sequence[Json] = ()) -> list[Json]:
        content = [{"type": "text", "text": now}, *images] if images else now
        return [*self._history, {"role": "user", "content": content}]


def account_of(receipts: Sequence[Receipt], *, own: bool = True) -> str:
    """Receipts without their views. The pilot knows its `own` steps, so they are not spelled out again."""
    lines = []
    for receipt in receipts:
        # A tool with no page to view has only this to show, and the last step is the one to act on.
        limit = _KEPT_OF_LAST if receipt is receipts[-1] or receipt.url is None else _KEPT[receipt.kind]
        lines += [receipt.title if own else receipt.headline, _whole_lines(receipt.news, limit)]
    return "\n".join(filter(None, lines))


def _whole_lines(text: str, limit: int) -> str:
    """Both ends. A cut inside a line could join what came to what went."""
    if len(text) <= limit:
        return text
    head = text[: limit * 2 // 3].rpartition("\n")[0]
    tail = text[-(limit // 3) :].partition("\n")[2]
    return (
        f"{head}\n[{len(text) - len(head) - len(tail)} characters cut]\n{tail}" if head and tail else clip(text, limit)
    )
