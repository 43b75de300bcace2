"""The messages that the latest action brought and that have gone since. They are not absent for having expired."""

import re

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.tools.browser.editing import Children, edited
from pytest_agentqa.tools.browser.tree import Message, Node, Snapshot

_TROUBLE = re.compile(
    r"\b(error|fail|could not|couldn.t|cannot|can.t|unable|wrong|invalid|denied|refused|declined|lost|not )",
    re.IGNORECASE,
)
_PROGRESS = re.compile(
    r"(\.\.\.|…)\s*(\d+\s*%)?\Z|\A\W*(please wait|one moment|((up|down)?load|sav|send|submitt|process|sync|delet|updat"
    r"|search|connect|work)ing(?! (is |was )?(complete|done|finished|succe)))\b",
    re.IGNORECASE,
)


class Expiry:
    def __init__(self) -> None:
        self._before: Snapshot | None = None
        self._earlier: set[tuple[str, int]] = set()

    def note(self, before: Snapshot, after: Snapshot, *, acted: bool) -> None:
        if acted or before.root.document != after.root.document:
            self._before = before
            self._earlier |= {message.key for message in before.messages}

    def with_expired(self, snapshot: Snapshot, words: str | None) -> Snapshot:
        """The page with those messages back where they stood. `words` are what must be absent."""
        expired = [message for message in snapshot.messages if self._counts(message, words)]
        if not expired:
            return snapshot
        standing = {node.key for node in snapshot.nodes}
        homes: dict[tuple[str, int], list[Node]] = {}
        for message in expired:
            around = ((message.document, number) for number in message.around)
            home = next((key for key in around if key in standing), snapshot.root.key)
            attributes = message.attributes | {"message": True, "expired": True}
            homes.setdefault(home, []).append(Node([message.role, -1, attributes, [message.text]], message.document))

        def children_of(node: Node) -> Children:
            return [*node.children, *homes.get(node.key, ())]

        return edited(snapshot, children_of)

    def _counts(self, message: Message, words: str | None) -> bool:
        if message.key in self._earlier:
            return False
        trouble = bool(_TROUBLE.search(message.text))
        if not trouble and (message.busy or _PROGRESS.search(message.text)):
            return False
        before = self._before
        if before and before.says(message.text):  # A live region that is drawn again says nothing new.
            return message.urgent
        # "Bob was deleted" is no sign that Bob is still listed.
        return trouble or not (before and words and phrase(words, any_case=True).search(before.root.text))
