"""A page at one moment, as a tree of roles, names and text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "slider", "combobox", "listbox", "clipboard"})
_NAMED_BY_CONTENT = frozenset(
    {"button", "link", "clickable", "option", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem"}
    | {"checkbox", "radio", "switch"}
)
CONTROLS = FIELDS | _NAMED_BY_CONTENT
PRESSABLE = frozenset({"button", "link", "clickable", "menuitem", "tab"})
TOGGLES = frozenset({"checkbox", "radio", "switch"})
CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader"})
ITEMS = frozenset({"row", "listitem", "article"})
MESSAGES = frozenset({"alert", "status", "alertdialog"})
NAMED_BY_CONTENT = _NAMED_BY_CONTENT | CELLS | {"heading", "tooltip"}
_IN_RUNNING_TEXT = frozenset({"", "link", "clickable", "status"})


def squeeze(text: str) -> str:
    return " ".join(text.split())


class Node:
    # A page may have tens of thousands, so they are kept light.
    __slots__ = ("_name", "_raw_text", "_text", "attributes", "children", "document", "id", "parent", "raw", "role")
    role: str
    id: int
    attributes: dict[str, Any]

    def __init__(self, raw: list[Any], document: str, parent: "Node | None" = None) -> None:
        self.role, self.id, self.attributes, children = self.raw = raw
        self.document = document
        self.parent = parent
        only_text = len(children) == 1 and type(children[0]) is str
        self.children: list[Node | str] = (
            children if only_text else [part if type(part) is str else Node(part, document, self) for part in children]
        )
        self._raw_text: str | None = None
        self._text: str | None = None
        self._name: str | None = None

    @property
    def key(self) -> tuple[str, int]:
        """The same for one element in every snapshot."""
        return self.document, self.id

    @property
    def raw_text(self) -> str:
        """What can be read here, with a line break around each block. A field's value is not in it."""
        if self._raw_text is None:
            inner = "".join([child if isinstance(child, str) else child.raw_text for child in self.children])
            gap = "\n"
            if "inline" in self.attributes:
                gap = "" if self.role in _IN_RUNNING_TEXT else " "
            self._raw_text = f"{gap}{inner}{gap}"
        return self._raw_text

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = squeeze(self.raw_text)
        return self._text

    @property
    def name(self) -> str:
        if self._name is None:
            content = squeeze(self._spoken()) if self.role in NAMED_BY_CONTENT else ""
            self._name = self.attributes.get("name") or content or self.attributes.get("hint", "")
        return self._name

    def _spoken(self) -> str:
        pieces = []
        for child in self.children:
            if isinstance(child, str):
                pieces.append(child)
            elif "aside" not in child.attributes:
                words = child.attributes.get("name") or child._spoken()
                pieces.append(words if "inline" in child.attributes and child.role != "img" else f" {words} ")
        return "".join(pieces)

    @property
    def pieces(self) -> list[str]:
        """Its separate stretches of text, such as a row's cells, and those of the links in them."""
        lines = filter(None, map(squeeze, self.raw_text.split("\n")))
        own = [
            squeeze(child) for node in (self, *self.descendants()) for child in node.children if isinstance(child, str)
        ]
        return list(dict.fromkeys(filter(None, [*own, *lines])))

    @property
    def nodes(self) -> "list[Node]":
        return [child for child in self.children if isinstance(child, Node)]

    def descendants(self, found: "list[Node] | None" = None) -> "list[Node]":
        found = [] if found is None else found
        for child in self.children:
            if isinstance(child, Node):
                found.append(child)
                child.descendants(found)
        return found

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def within(self, attribute: str) -> bool:
        return any(attribute in node.attributes for node in (self, *self.ancestors()))


@dataclass(frozen=True)
class Message:
    """A toast, alert or status that a document has shown. It may have gone."""

    document: str
    number: int
    text: str
    role: str
    around: list[int]
    """The ids of the elements that it stood in, from the inside out."""
    busy: bool
    urgent: bool
    """A toast or an alert, as against a live region in the page."""
    attributes: dict[str, Any]

    @property
    def key(self) -> tuple[str, int]:
        return self.document, self.number


@dataclass(frozen=True)
class Snapshot:
    url: str
    title: str
    root: Node
    status: int | None = None
    scripted: bool = False
    """It loads scripts, which may yet draw it."""
    selectors: tuple[str, ...] = ()
    """The CSS selectors whose matches are marked in the tree."""
    passing: tuple[Node, ...] = ()
    """What the latest action brought that is not on the page: a toast that has gone, a dialog, a download."""
    messages: tuple[Message, ...] = ()
    focus: tuple[str, int] | None = None
    """The key of the node on which the browser shows the focus."""
    cache: dict[str, Any] = field(default_factory=dict, compare=False)
    """For what is worked out from `root`. Snapshots with the same tree share it."""

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two readings of one page."""
        return "page", self.path

    @property
    def refused(self) -> bool:
        """An error page has the right address and none of the content."""
        return (self.status or 0) >= 400

    @property
    def address(self) -> str:
        """The URL without its origin, which differs from run to run."""
        return urlsplit(self.url)._replace(scheme="", netloc="").geturl() if self.url.startswith("http") else self.url

    @property
    def nodes(self) -> list[Node]:
        if "nodes" not in self.cache:
            self.cache["nodes"] = self.root.descendants()
        nodes: list[Node] = self.cache["nodes"]
        return nodes

    def having(self, attribute: str) -> list[Node]:
        if "with attributes" not in self.cache:
            self.cache["with attributes"] = [node for node in self.nodes if node.attributes]
        return [node for node in self.cache["with attributes"] if attribute in node.attributes]

    def says(self, text: str) -> bool:
        """Loosely, since styles can change the case and spacing of what is drawn."""
        if "letters" not in self.cache:
            self.cache["letters"] = self.root.text.casefold().replace(" ", "")
        return "".join(text.casefold().split()) in self.cache["letters"]

    @property
    def heading(self) -> str:
        headings = [node for node in self.nodes if node.role == "heading"]
        main = (node for node in headings if any(above.role == "main" for above in node.ancestors()))
        return next(main, headings[0]).name if headings else self.title


def passing_node(role: str, text: str, name: str = "") -> Node:
    return Node([role, 0, {"passing": True} | ({"name": name} if name else {}), [text]], "")


BLANK = Snapshot("about:blank", "", Node(["", 0, {}, []], ""))
Children = Sequence[Node | str]


def edited(snapshot: Snapshot, children_of: Callable[[Node], Children]) -> Snapshot:
    return replace(snapshot, root=copy_of(snapshot.root, None, children_of), cache={})


def copy_of(
    node: Node, parent: Node | None, children_of: Callable[[Node], Children] = lambda node: node.children
) -> Node:
    copy = Node([node.role, node.id, node.attributes, []], node.document, parent)
    copy.children = [
        child if isinstance(child, str) else copy_of(child, copy, children_of) for child in children_of(node)
    ]
    return copy


def without(snapshot: Snapshot, nodes: Sequence[Node]) -> Snapshot:
    if not nodes:
        return snapshot
    left_out = set(nodes)
    return edited(snapshot, lambda node: ["\n" if child in left_out else child for child in node.children])


def with_options(snapshot: Snapshot) -> Snapshot:
    """Every native select as if it were open. One that only backs a custom list is left shut."""
    if not snapshot.having("options"):
        return snapshot

    def children_of(node: Node) -> Children:
        attributes = node.attributes
        if "options" not in attributes or node.children or "aside" in attributes:
            return node.children
        labels = [attributes["options"][index][0] for index in attributes["offered"]]
        return [
            Node(["option", node.id, {"selected": label == attributes["value"]}, [label]], node.document)
            for label in labels
        ]

    return edited(snapshot, children_of)


def without_clipped_lines(snapshot: Snapshot) -> Snapshot:
    """`readable` is how many letters of an element's own text stand above the edge that cuts it."""
    if not snapshot.having("readable"):
        return snapshot

    def children_of(node: Node) -> Children:
        if (left := node.attributes.get("readable")) is None:
            return node.children
        kept: list[Node | str] = []
        for child in node.children:
            if isinstance(child, str):
                ends = [letter.end() for letter in re.finditer(r"\S", child)]
                kept.append(child if len(ends) <= left else child[: ends[left - 1] if left > 0 else 0])
                left -= len(ends)
            else:
                kept.append(child)
        return kept

    return edited(snapshot, children_of)
