"""Chooses options in a native list, or in one that a library draws."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.tools.browser.actions.filling import mark_as_input
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import Part, quoted
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

_OPTIONS = ("option", "menuitemradio", "menuitemcheckbox", "menuitem", "treeitem")
_MOST_SCREENS = 200
_OPENING_SECONDS = 2
_COUNT = re.compile(r"\s*\(\d+\+?\)$")


async def select(session: Session, locator: Locator, at: Aimed, option: str | list[str]) -> Observation:
    wanted = [option] if isinstance(option, str) else option
    if (options := at.node.attributes.get("options")) is not None:
        indexes = [_option_index(options, label, exact=locator.finder(session.snapshot).exact) for label in wanted]
        await (await session.reader.handle(at.node)).select_option(index=indexes, timeout=2000)
        return _as_recorded(option, [options[index][0] for index in indexes])
    drawn = _DrawnList(session, locator, at)
    try:
        if isinstance(option, list):
            await drawn.drop_all_but(wanted)
        labels = [await drawn.choose(label) for label in wanted]
    finally:
        await drawn.close()
    # A list may sum its choices up, as in "3 selected", so only what it showed before counts as left over.
    before = at.node.attributes.get("value", "").split(", ")
    if isinstance(option, list) and (
        left := [label for label in drawn.others_than(wanted) if label in before and not label[0].isdigit()]
    ):
        raise ToolError(f"{quoted(left[0])} is still chosen. Remove it with its own button.")
    return _as_recorded(option, labels)


def _as_recorded(option: str | list[str], labels: list[str]) -> Observation:
    """A replay takes no part of a label for the whole, but for a count that the pilot left out."""
    asked = [option] if isinstance(option, str) else option
    kept = [words if _COUNT.sub("", label) == words else label for words, label in zip(asked, labels, strict=True)]
    return Observation(durable={"option": kept[0] if isinstance(option, str) else kept})


def _option_index(options: Sequence[Sequence[str]], wanted: str, *, exact: bool) -> int:
    labels, values = [label for label, _ in options], [value for _, value in options]
    folded = [label.casefold() for label in labels]
    for spellings, word in ((labels, wanted), (values, wanted), (folded, wanted.casefold())):
        if word in spellings:
            return spellings.index(word)
    if (uncounted := [_COUNT.sub("", label) for label in labels]).count(wanted) == 1:
        return uncounted.index(wanted)
    partly = [at for at, label in enumerate(labels) if phrase(wanted, any_case=True).search(label)]
    if len(partly) == 1 and not exact:
        return partly[0]
    raise Missing(f"It has no such option. {nearest(wanted, labels[:50])}")


class _DrawnList:
    """Its options are those that have an option's role, or else what opening it brought onto the page."""

    def __init__(self, session: Session, locator: Locator, at: Aimed) -> None:
        self._session = session
        self._locator = locator
        self._at = at
        self._frame = session.reader.frame_of(at.node)
        was_open = at.node.attributes.get("expanded")
        self._there_before = set() if was_open else {node.key for node in session.snapshot.nodes}
        self._takes_typing = "type" in at.node.attributes and "readonly" not in at.node.attributes
        self._is_always_open = any(node.role == "option" for node in at.node.descendants())

    @property
    def _field(self) -> Node:
        return next((node for node in self._session.snapshot.nodes if node.key == self._at.node.key), self._at.node)

    @property
    def _chosen(self) -> list[str]:
        return [label for label in self._field.attributes.get("value", "").split(", ") if label]

    def others_than(self, wanted: Sequence[str]) -> list[str]:
        return [label for label in self._chosen if label.casefold() not in ", ".join(wanted).casefold().split(", ")]

    async def drop_all_but(self, wanted: Sequence[str]) -> None:
        await self._open()
        if self._field.attributes.get("chips"):
            while self.others_than(wanted):
                chosen = self._chosen
                await self._press("Backspace")
                if self._chosen == chosen:
                    break
        selected = [node for node in self._offered() if node.attributes.get("selected") and node.name not in wanted]
        for label in dict.fromkeys([*(node.name for node in selected), *self.others_than(wanted)]):
            if self._takes_several() and (option := await self._find(label)):
                await self._click(option)

    async def choose(self, label: str) -> str:
        """Gives the words by which a replay finds the option."""
        if self._field.attributes.get("chips") and label in self._chosen:
            return label
        await self._open()
        whole = await self._find(label)
        option = whole or self._match(label, exact=self._locator.finder(self._session.snapshot).exact)
        if not option:
            names = [node.name for node in self._offered() if node.role in _OPTIONS]
            raise Missing(f"It has no such option. {nearest(label, names[:50]) if names else ''}".strip())
        if not (self._takes_several() and (option.attributes.get("selected") or label in self._chosen)):
            await self._click(option)
        return label if whole else option.name or option.text

    async def close(self) -> None:
        """A list of several choices stays open, over whatever comes next."""
        if self._field is not self._at.node and self._field.attributes.get("expanded"):
            await self._press("Escape")
        if self._field is not self._at.node:
            await mark_as_input(self._session, self._at.node)

    def _takes_several(self) -> bool:
        return any(node.within("multiple") for node in (self._field, *self._offered()[:5]))

    async def _open(self) -> None:
        if self._is_always_open or self._field.attributes.get("expanded"):
            return
        at = await self._locator.aim(self._locator.by_ref(self._field), pointer=True, typing=True, continuing=True)
        await self._session.page.mouse.click(at.x, at.y)
        await self._session.look(settle=True)
        # It may unfold for longer than a page takes to settle. One that takes typing may offer nothing until then.
        patience = Patience(self._session, _OPENING_SECONDS)
        while not self._offered() and self._field.attributes.get("expanded") and not patience.is_over:
            await patience.look(settle=True)

    async def _find(self, label: str) -> Node | None:
        """A long list draws only what matches the typing, or what is scrolled to."""
        if not self._match(label) and self._takes_typing:
            if not self._field.attributes.get("chips"):
                await self._session.page.keyboard.press("ControlOrMeta+a")
            await self._session.page.keyboard.insert_text(label)
            await self._session.look(settle=True)
        for screens in (1, -1):
            for _ in range(_MOST_SCREENS):
                if option := self._match(label):
                    return option
                offered = self._offered()
                middle = offered[len(offered) // 2] if offered else None
                if not (middle and await call(self._frame, "scrollList", {"id": middle.id, "screens": screens})):
                    break
                await self._session.look(settle=True)
        return None

    def _offered(self) -> list[Node]:
        if self._is_always_open:
            return [node for node in self._field.descendants() if node.role == "option"]
        own = {self._field, *self._field.descendants()}
        nodes = [node for node in self._session.snapshot.nodes if node.text and node not in own]
        new = [node for node in nodes if node.key not in self._there_before]
        inside = self._field.descendants()
        for candidates, roles in ((new, _OPTIONS), (inside, ("option",)), (new, ("clickable",)), (nodes, _OPTIONS)):
            if found := [node for node in candidates if node.role in roles]:
                return found
        return [node for node in new if not node.nodes]

    def _match(self, label: str, *, exact: bool = True) -> Node | None:
        offered = self._offered()
        finder = replace(self._locator.finder(self._session.snapshot), exact=exact)
        for role in dict.fromkeys(node.role or "text" for node in offered):
            found = [node for node in finder.find((Part(role, label),)) if node in offered]
            if len(found) > 1:
                raise ToolError(f"{len(found)} options match: {', '.join(quoted(node.text) for node in found[:5])}.")
            if found:
                return found[0]
        counted = [node for node in offered if _COUNT.sub("", node.name or node.text) == label]
        return counted[0] if len(counted) == 1 else None

    async def _click(self, option: Node) -> None:
        choice = await self._locator.aim(self._locator.by_ref(option), pointer=True, continuing=True)
        await self._session.page.mouse.click(choice.x, choice.y)
        await self._session.look(settle=True)

    async def _press(self, key: str) -> None:
        await self._session.page.keyboard.press(key)
        await self._session.look(settle=True)
