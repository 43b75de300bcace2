"""Tells a toast that an earlier action left behind from one that the latest action brought."""

import re

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.tools.browser.checks.expectation import Expectation, Finding
from pytest_agentqa.tools.browser.page.targets import holders_of
from pytest_agentqa.tools.browser.page.tree import Children, Message, Node, Snapshot, edited, squeeze

TextNode = tuple[str, int, str]
"""A text node: its document, its number and its words. A page that shows the same words again makes a new one."""
TROUBLE = re.compile(
    r"\b(error|fail|could not|couldn.t|cannot|can.t|unable|wrong|invalid|denied|refused|declined|lost|not )",
    re.IGNORECASE,
)
PROGRESS = re.compile(
    r"(\.\.\.|…)\s*(\d+\s*%)?\Z|\A\W*(please wait|one moment|((up|down)?load|sav|send|submitt|process|sync|delet|updat"
    r"|search|connect|work)ing(?! (is |was )?(complete|done|finished|succe)))\b",
    re.IGNORECASE,
)


class Toasts:
    def __init__(self) -> None:
        self.expiry = Expiry()
        self._earlier: set[TextNode] = set()
        self._permanent: set[TextNode] = set()
        """What came with a page, and with no action."""
        self._last_seen: dict[str, set[TextNode]] = {}
        """By document, since a toast waits in a tab that is not in front."""

    def note(self, before: Snapshot, after: Snapshot, *, acted: bool) -> None:
        self.expiry.note(before, after, acted=acted)
        left = self._last_seen[before.root.document] = _pieces_on(before)
        if acted:
            self._earlier = set[TextNode]().union(*self._last_seen.values()) - self._permanent
        if after.root.document not in self._last_seen:
            # A banner that stood on the last page too was not brought by the action that led here.
            banners = {words for _, _, words in left & self._permanent}
            self._permanent |= {piece for piece in _pieces_on(after) if not acted or piece[2] in banners}

    def are_all_that_holds(self, expected: Expectation, finding: Finding) -> bool:
        """Whether the check would not hold without the earlier toasts."""
        if not (self._earlier and finding.held) or expected.wants_none:
            return False
        nodes = finding.nodes
        if expected.text:
            inside = [inner for node in nodes for inner in (node, *node.descendants())]
            nodes = holders_of(phrase(expected.text), inside)
        words = expected.text or (expected.target[-1].name if expected.target else None)
        return bool(nodes) and all(self._is_earlier(node, words) for node in nodes)

    def _is_earlier(self, node: Node, words: str | None) -> bool:
        toast = next((above for above in (node, *node.ancestors()) if "toast" in above.attributes), None)
        pieces = _pieces_of(toast) if toast else []
        old = squeeze(" ".join(piece[2] for piece in pieces if piece in self._earlier))
        new = squeeze(" ".join(piece[2] for piece in pieces if piece not in self._earlier))
        if not (old and new and words):
            return bool(old and not new)
        # One region may hold several toasts.
        wanted = phrase(words, any_case=True)
        return bool(wanted.search(old) and not wanted.search(new))


def _pieces_on(snapshot: Snapshot) -> set[TextNode]:
    return {piece for toast in snapshot.having("toast") for piece in _pieces_of(toast)}


def _pieces_of(toast: Node) -> list[TextNode]:
    return [(toast.document, number, words) for number, words in toast.attributes["toast"]]


class Expiry:
    """The messages that the latest action brought and that have gone since. Expiring does not make them absent."""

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
        present = {node.key for node in snapshot.nodes}
        homes: dict[tuple[str, int], list[Node]] = {}
        for message in expired:
            around = ((message.document, number) for number in message.around)
            home = next((key for key in around if key in present), snapshot.root.key)
            attributes = message.attributes | {"message": True, "expired": True}
            homes.setdefault(home, []).append(Node([message.role, -1, attributes, [message.text]], message.document))

        def children_of(node: Node) -> Children:
            return [*node.children, *homes.get(node.key, ())]

        return edited(snapshot, children_of)

    def _counts(self, message: Message, words: str | None) -> bool:
        if message.key in self._earlier:
            return False
        trouble = bool(TROUBLE.search(message.text))
        if not trouble and (message.busy or PROGRESS.search(message.text)):
            return False
        before = self._before
        if before and before.says(message.text):  # A live region that is drawn again says nothing new.
            return message.urgent
        # "Bob was deleted" is no sign that Bob is still listed.
        return trouble or not (before and words and phrase(words, any_case=True).search(before.root.text))
