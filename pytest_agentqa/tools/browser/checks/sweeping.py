"""Reads the whole of a virtual list or grid, by scrolling through it and joining what was drawn at each stop."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from playwright.async_api import Error, Frame

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.tree import Node, Snapshot, copy_of
from pytest_agentqa.tools.browser.session import Session

MOST_SCREENS = 200
_ADVICE = "Filter it first, or name a target that leaves it out."


@dataclass(frozen=True)
class Swept:
    whole: Snapshot
    extents: list[int | None]
    """The height of each virtual scroller's content. None for the page's own."""


async def sweep(session: Session, scopes: list[Node], is_enough: Callable[[Snapshot], bool]) -> Swept | None:
    """None if nothing in or around the scopes is virtual. It ends early at a stop that `is_enough`."""
    snapshot = session.snapshot
    virtual = [found async for found in _virtual_scrollers(session, scopes)]
    if not virtual:
        return None
    if (screens := sum(scroller["screens"] for _, scroller in virtual)) > MOST_SCREENS:
        raise ToolError(_too_long(screens))
    extents = [scroller["extent"] for _, scroller in virtual]
    joined: Node | None = None
    for frame, scroller in virtual:
        whole, stops = None, 0
        try:
            while await call(frame, "sweepOn", {"id": scroller["id"]}):
                if (stops := stops + 1) > MOST_SCREENS:
                    raise ToolError(_too_long(stops))
                stop = await session.look(settle=True)
                if is_enough(stop):
                    return Swept(stop, extents)
                whole = _join(whole, stop.root, None)
        finally:
            with suppress(Error):
                await call(frame, "sweepOn", {"id": scroller["id"], "stop": True})
            await session.look()
        if whole:
            joined = _replace_lists(joined, whole) if joined else whole
    return Swept(replace(snapshot, root=joined or snapshot.root, cache={}), extents)


def refuse_if_rows_are_missing(scopes: list[Node]) -> None:
    """A grid says how many rows it has. It may keep some on other pages, or behind scrolling of its own."""
    for grid in dict.fromkeys(node for scope in scopes for node in (scope, *scope.descendants())):
        if (declared := grid.attributes.get("rowcount", 0)) > 1:
            read = sum(node.role == "row" for node in grid.descendants())
            if read < declared - 1:
                raise ToolError(f"The {grid.role} has {declared:,} rows, and only {read:,} could be read. {_ADVICE}")


def _too_long(screens: int) -> str:
    return f"A list draws only the rows in view, and at {screens:,} screens is too long to search whole. {_ADVICE}"


async def _virtual_scrollers(session: Session, scopes: list[Node]) -> AsyncIterator[tuple[Frame, Json]]:
    inside = {scope.key for scope in scopes}
    frames = [
        node.nodes[0]
        for node in session.snapshot.nodes
        if node.role == "iframe" and node.nodes and any(above.key in inside for above in (node, *node.ancestors()))
    ]
    by_document: dict[str, list[Node]] = {}
    for scope in (*scopes, *frames):
        by_document.setdefault(scope.document, []).append(scope)
    for nodes in by_document.values():
        frame = session.reader.frame_of(nodes[0])
        for scroller in await call(frame, "findVirtual", [node.id for node in nodes]):
            yield frame, scroller


def _identities(children: list[Node | str]) -> Iterator[object]:
    """A row is known by its place, since its element is reused for other rows."""
    met = Counter[object]()
    for child in children:
        own = child if isinstance(child, str) else (child.role, child.attributes.get("place") or child.key)
        met[own] += 1
        yield own, met[own]


def _join(whole: Node | None, drawn: Node, parent: Node | None) -> Node:
    """Adds to `whole` what is newly drawn, after the neighbour that it follows on the screen."""
    if whole is None or (not drawn.nodes and drawn.text):
        return copy_of(drawn, parent)
    known = list(_identities(whole.children))
    identities = list(_identities(drawn.children))
    solid = [
        (identity, child)
        for identity, child in zip(identities, drawn.children, strict=True)
        if isinstance(child, Node) or child.strip()
    ]
    at = next((known.index(identity) for identity, _ in solid if identity in known), len(known))
    for identity, child in solid:
        if identity in known:
            at = known.index(identity)
            if isinstance(child, Node) and isinstance(old := whole.children[at], Node):
                whole.children[at] = _join(old, child, whole)
        else:
            # The stops go forwards, so it belongs after the rows that have been scrolled past.
            while at < len(known) and known[at] not in identities:
                at += 1
            known.insert(at, identity)
            whole.children.insert(at, child if isinstance(child, str) else copy_of(child, whole))
        at += 1
    return whole


def _replace_lists(earlier: Node, later: Node) -> Node:
    """Each sweep has one list whole, marked by its places, and the others as they were drawn."""
    if any(node.attributes.get("place") for node in later.nodes):
        return copy_of(later, earlier.parent)
    by_key = {node.key: node for node in later.nodes}
    earlier.children = [
        _replace_lists(child, by_key[child.key]) if isinstance(child, Node) and child.key in by_key else child
        for child in earlier.children
    ]
    return earlier
