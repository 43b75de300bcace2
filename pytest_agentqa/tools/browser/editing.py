"""Copies of a snapshot with things added or left out, so that a check can stay a pure function of one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pytest_agentqa.tools.browser.tree import Node, Snapshot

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
