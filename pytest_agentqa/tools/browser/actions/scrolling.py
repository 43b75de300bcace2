"""Scrolls by a screen, or until something has come into view."""

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.errors import Missing
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import Part, is_target, parse, written
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session

_MOST_SCREENS = 300


async def scroll(session: Session, node: Node | None, screens: int, *, sideways: bool) -> Observation | None:
    frame = session.reader.frame_of(node) if node else session.page.main_frame
    moved = await call(frame, "scroll", {"id": node and node.id, "screens": screens, "sideways": sideways})
    return None if moved else Observation(observed="it is at the end")


class Search:
    """For words or a target, in a page or list that draws or loads only what is in view."""

    def __init__(self, session: Session, locator: Locator, node: Node | None, until: str, *, up: bool) -> None:
        self._session = session
        self._locator = locator
        self._id = node and node.id
        self._frame = session.reader.frame_of(node) if node else session.page.main_frame
        self._words = None if is_target(until) else phrase(until, any_case=True)
        self._target = (Part("text", until, loose=True),) if self._words else parse(until)
        self._screens = -1 if up else 1

    async def run(self) -> Observation | None:
        await self._seek()
        if self._words:
            return None
        snapshot = self._session.snapshot
        namer, target = self._locator.namer(snapshot), self._target
        if target[0].kind == "ref":
            target = namer.for_action(self._locator.finder(snapshot).find(target[:1])[0]) + target[1:]
        return Observation(durable={"until": written(namer.as_said(target))})

    async def _seek(self) -> None:
        if self._locator.use_selectors(self._target):
            await self._session.look()
        home = await call(self._frame, "scrollPlaces")
        if await self._is_there() or await self._cross(1) or await self._cross(-1):
            return
        # A row is sought in the columns that were in view, before all of a wide grid is gone through.
        was_crossed = await call(self._frame, "scrollHome", home)
        if await self._descend(crossing=False):
            return
        if was_crossed or await self._move(1, sideways=True):
            await call(self._frame, "scrollHome", [[box, 0, top] for box, _, top in home])
            if await self._descend(crossing=True):
                return
        raise Missing(f"Scrolling did not bring that {'text' if self._words else 'target'}.")

    async def _move(self, screens: int, *, sideways: bool = False) -> bool:
        asked = {"id": self._id, "screens": screens, "sideways": sideways, "seeking": True}
        return bool(await call(self._frame, "scroll", asked))

    async def _is_there(self) -> bool:
        snapshot = self._session.snapshot
        if found := self._locator.finder(snapshot).find(self._target):
            await call(self._session.reader.frame_of(found[0]), "scrollTo", {"id": found[0].id})
        return bool(found or (self._words and self._words.search(snapshot.root.text)))

    async def _cross(self, screens: int) -> bool:
        for _ in range(_MOST_SCREENS):
            if not await self._move(screens, sideways=True):
                break
            await self._session.look(settle=True)
            if await self._is_there():
                return True
        return False

    async def _descend(self, *, crossing: bool) -> bool:
        for screen in range(_MOST_SCREENS):
            before, moved = self._session.snapshot.root, await self._move(self._screens)
            is_at_the_end = (await self._session.look(settle=True)).root is before and not moved
            if await self._is_there() or (crossing and await self._cross(-1 if screen % 2 else 1)):
                return True
            if is_at_the_end:
                break
        return False
