"""The pilot's conversation."""

from collections.abc import Collection, Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import OUTDATED, text_part

UNCHANGED = "The view is unchanged."


class Chat:
    """It only grows, and its roles alternate, as some providers insist.

    What the host has to say joins the briefing or the last tool result. Once a part is no longer true it is marked as
    outdated, and the model layer leaves it out where that is allowed and cheaper.
    """

    def __init__(self, system: str, briefing: str) -> None:
        self.messages: list[Json] = [{"role": "system", "content": system}]
        self._results: dict[str, list[Json]] = {}
        self._views: dict[str, Json] = {}
        self._for_one_turn: list[Json] = []
        self.say(briefing)

    def add_reply(self, message: Json) -> None:
        self.messages.append(message)
        for part in self._for_one_turn:
            part[OUTDATED] = True
        self._for_one_turn = []

    def answer(self, call_id: str, text: str, about: str = "") -> None:
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": [text_part(text)]})
        self._results.setdefault(about, []).append(self.messages[-1])

    def say(self, text: str) -> None:
        """Something that stays true."""
        if text:
            self._append(text_part(text))

    def forget(self, subjects: Collection[str]) -> None:
        """The calls that were about these, and what came of them, are of no more use."""
        for subject in subjects:
            for result in self._results.pop(subject, ()):
                result[OUTDATED] = True

    def mention(self, *parts: Json) -> None:
        """Texts and images that matter only to the next reply."""
        for part in parts:
            self._for_one_turn.append(self._append(dict(part)))

    def show(self, views: Sequence[str]) -> None:
        """How things stand now. A view that has not changed is not sent again."""
        current = dict.fromkeys(filter(None, views))
        if current and current.keys() == self._views.keys():
            self.mention(text_part(UNCHANGED))
        for view in self._views.keys() - current.keys():
            self._views.pop(view)[OUTDATED] = True
        for view in current:
            if view not in self._views:
                self._views[view] = self._append(text_part(view))

    def _append(self, part: Json) -> Json:
        if self.messages[-1]["role"] not in ("user", "tool"):
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(part)
        return part
