"""Reads a tab's frames into one Snapshot, through the script that runs in each of them."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from playwright.async_api import ElementHandle, Error, Frame, Page

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.tools.browser.page.tree import BLANK, Message, Node, Snapshot

_FILES = (
    *("time", "idling", "answers", "activity", "waiting", "changes", "icons", "tree", "aim", "clipping"),
    *("rules", "paint", "cover", "stowed", "order", "sight", "inspect", "messages", "virtual", "scrolling"),
    *("fields", "clipboard", "pictures", "states", "fitting", "glimpses", "lettering", "api"),
)
_API = 'window[Symbol.for("agentqa")]'
KEEP_REAL_TIME = f"{_API}.keepRealTime();"
_FRAME_SECONDS = 4


@cache
def page_script() -> str:
    folder = Path(__file__).parent.with_name("js")
    body = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _FILES)
    return f'(() => {{ "use strict"; if ({_API}) return;\n{body}\n}})();'


async def call(frame: Frame, function: str, argument: Any = None) -> Any:
    expression = f"argument => {_API} ? {_API}.call('{function}', argument) : 'no script'"
    answer = await frame.evaluate(expression, json.dumps(argument))
    if answer == "no script":  # Documents that the browser makes itself don't get it.
        await frame.evaluate(page_script())
        answer = await frame.evaluate(expression, json.dumps(argument))
    return json.loads(answer)


class Leaving(Exception):
    """The page has begun to navigate, so there is no point in reading it."""

    def __init__(self, *, for_a_tab: bool) -> None:
        self.for_a_tab = for_a_tab


class Reader:
    def __init__(self) -> None:
        self.flashes: dict[str, str] = {}
        """Text that appeared since the latest action began, with the role of a message, if it is one."""
        self.answers: list[Json] = []
        """The JSON that answered the page's writes, until a receipt takes it."""
        self.timer_writes: set[str] = set()
        """The method and path of each write that a timer sent, until a receipt takes them."""
        self.copied: str | None = None
        """What the page last put on the clipboard, until a receipt takes it."""
        self.selectors: list[str] = []
        self.skipped = 0.0
        """Seconds by which the time of the document that was last read is ahead."""
        self.rests_for = 0.0
        """After a wait: for how many seconds nothing can happen, as far as the page can tell."""
        self._frames: dict[str, Frame] = {}
        self._children: dict[tuple[str, int], Frame] = {}
        self._trees: dict[Frame, tuple[str, list[Any]]] = {}
        self._messages: list[Message] = []
        self._focus: tuple[str, int] | None = None
        self._last = BLANK
        self._last_parts: list[object] = []

    def frame_of(self, node: Node) -> Frame:
        return self._frames[node.document]

    async def handle(self, node: Node) -> ElementHandle:
        found = await self.frame_of(node).evaluate_handle(f"id => {_API}.element(id)", node.id)
        if not (element := found.as_element()):
            raise ToolError("The element left the page.")
        return element

    async def read(
        self, page: Page, *, settle: float = 0, wait: float = 0, skippable: float = 0, **how: bool
    ) -> Snapshot:
        """First wait, at most `settle` for quiet or `wait` for a change, which may be `skippable` seconds away.

        `how`: `begin` when an action comes next; `lazily` to keep the last tree if the DOM has not changed since;
        `recent` to keep it only if it was read a moment ago, and nothing at all has happened.
        """
        request: Json = {"selectors": self.selectors, "settle": settle * 1000} | how
        self._messages, self._focus = [], None
        facts, tree = await self._read_frame(
            page.main_frame, request | {"wait": wait * 1000, "skippable": skippable * 1000}
        )
        self.skipped, self.rests_for = facts["skipped"] / 1000, facts["restsFor"] / 1000
        parts: list[object] = [tree]
        if len(page.frames) > 1 or not _same(parts, self._last_parts):
            root = Node(["", 0, {}, tree], facts["document"])
            if len(page.frames) > 1:
                await self._read_frames_in(root, request, parts)
            if not _same(parts, self._last_parts):
                self._last, self._last_parts = Snapshot("", "", root), parts
        return replace(
            self._last,
            url=facts["url"],
            title=facts["title"],
            scripted=facts["scripted"],
            selectors=tuple(self.selectors),
            messages=tuple(self._messages),
            focus=self._focus,
        )

    async def _read_frame(self, frame: Frame, request: Json) -> tuple[Json, list[Any]]:
        holding, tree = self._trees.pop(frame, ("", []))
        try:
            facts = await call(frame, "look", request | {"holding": holding})
        except RecursionError:
            raise ToolError("The page is nested too deeply to read.") from None
        if "badSelector" in facts:
            raise ToolError(f"{self.selectors.pop()!r} is not valid CSS.")
        if "leaving" in facts:
            raise Leaving(for_a_tab=facts["leaving"] == "tab")
        self._frames[facts["document"]] = frame
        self._trees[frame] = facts["document"], facts.get("tree", tree)
        self.flashes |= dict(facts["flashes"])
        self.answers += facts["answers"]
        self.copied = self.copied if facts["copied"] is None else facts["copied"]
        self._focus = (facts["document"], facts["focus"]) if "focus" in facts else self._focus
        self.timer_writes.update(facts["timerWrites"])
        self._messages += [Message(facts["document"], **message) for message in facts["messages"]]
        return facts, self._trees[frame][1]

    async def _read_frames_in(self, root: Node, request: Json, parts: list[object]) -> None:
        for holder in [node for node in root.descendants() if node.role == "iframe"]:
            with suppress(Error, TimeoutError, ToolError):
                async with asyncio.timeout(_FRAME_SECONDS):
                    frame = self._children.get(holder.key)
                    if frame is None or frame.is_detached():
                        frame = await (await self.handle(holder)).content_frame()
                    # A lazy frame that has not begun to load has no document to ask.
                    if frame and frame.url:
                        self._children[holder.key] = frame
                        facts, tree = await self._read_frame(frame, request)
                        holder.children = [Node(["", 0, {}, tree], facts["document"], holder)]
                        parts.append(tree)
                        await self._read_frames_in(holder, request, parts)


def _same(these: list[object], those: list[object]) -> bool:
    return len(these) == len(those) and all(one is other for one, other in zip(these, those, strict=True))
