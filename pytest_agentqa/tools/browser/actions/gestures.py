"""Actions that take more than one touch of the mouse or keyboard."""

from collections.abc import Sequence
from pathlib import Path

from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import Blocked, Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.chromium import close_tab
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import Part, Target
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session

_TYPED_INTO = ("text", "search", "email", "password", "tel", "url")
_MOST_SCREENS = 300


async def fill(session: Session, node: Node, value: str) -> None:
    kind = node.attributes.get("type")
    if kind is None or kind == "file" or "readonly" in node.attributes:
        raise ToolError(
            f"This {node.role or 'element'} takes no typing." + " Use select()." * ("options" in node.attributes)
        )
    if kind in _TYPED_INTO:
        keyboard = session.page.keyboard
        await (keyboard.insert_text(value) if value else keyboard.press("Delete"))
        if "keys" in node.attributes:  # It filters on key events, and inserted text sends none.
            await keyboard.press("Shift")
        return
    field = await session.reader.handle(node)
    approach = kind == "range" and await call(session.reader.frame_of(node), "approach", {"id": node.id, "to": value})
    if approach:
        await field.fill(approach["from"], timeout=2000)
        await session.look(settle=True)
        await field.press(approach["key"], timeout=2000)
        await session.look(settle=True)
    if not approach or await field.input_value() != value:
        await field.fill(value, timeout=2000)


async def select(session: Session, locator: Locator, at: Aimed, wanted: Sequence[str]) -> Observation | None:
    if (options := at.node.attributes.get("options")) is not None:
        indexes = [_option_index(options, each, exact=locator.finder(session.snapshot).exact) for each in wanted]
        await (await session.reader.handle(at.node)).select_option(index=indexes, timeout=2000)
        labels = [options[index][0] for index in indexes]
        return Observation(durable={"option": labels[0] if len(labels) == 1 else labels})
    for option in wanted:
        if not any(each.role == "option" for each in at.node.descendants()):
            await session.page.mouse.click(at.x, at.y)
        snapshot = await session.look(settle=True)
        finder = locator.finder(snapshot)
        if at.node.attributes.get("type") and not finder.find((Part("option", option),)):
            # A long list shows only what matches the typing.
            await session.page.keyboard.press("ControlOrMeta+a")
            await session.page.keyboard.insert_text(option)
            finder = locator.finder(await session.look(settle=True))
        roles = ("option", "menuitemradio", "menuitem", "clickable", "listitem", "text")
        role = next((each for each in roles if finder.find((Part(each, option),))), "option")
        choice = await locator.aim((Part(role, option),), pointer=True, continuing=True)
        await session.page.mouse.click(choice.x, choice.y)
    return None


def _option_index(options: Sequence[Sequence[str]], wanted: str, *, exact: bool) -> int:
    labels, values = [label for label, _ in options], [value for _, value in options]
    for spellings, word in (
        (labels, wanted),
        (values, wanted),
        ([each.casefold() for each in labels], wanted.casefold()),
    ):
        if word in spellings:
            return spellings.index(word)
    partly = [at for at, label in enumerate(labels) if phrase(wanted, any_case=True).search(label)]
    if len(partly) == 1 and not exact:
        return partly[0]
    raise Missing(f"It has no such option. {nearest(wanted, labels[:50])}")


async def set_checked(session: Session, at: Aimed, on: bool) -> Observation | None:
    state = at.node.attributes.get("checked", at.node.attributes.get("pressed"))
    if state is None:
        raise ToolError(f"This {at.node.role or 'element'} can't be checked. Click it.")
    if state == on:
        return Observation(observed="it was so already")
    await session.page.mouse.click(at.x, at.y)
    now = next((each for each in (await session.look(settle=True)).nodes if each.key == at.node.key), None)
    if (
        now
        and now.attributes.get("checked", on) != on
        and now.name == at.node.name
        and _around(now) == _around(at.node)
    ):
        raise ToolError("It was clicked, and its state did not change.")
    return None


def _around(node: Node) -> str:
    """Frameworks reuse an element for another row when the first leaves the list."""
    return next((each.text for each in node.ancestors() if each.text), "")


async def drag(session: Session, locator: Locator, at: Aimed, target: Target) -> None:
    mouse = session.page.mouse
    await mouse.move(at.x, at.y)
    await mouse.down()
    try:
        # Libraries start a drag only after a few pixels, and accept a drop only after a move over it.
        await mouse.move(at.x + 8, at.y + 8, steps=2)
        onto = await locator.aim(target, usable=False, pointer=True, continuing=True)
        await mouse.move(onto.x, onto.y, steps=5)
        await session.look(settle=True)
        await mouse.move(onto.x, onto.y)
    finally:
        await mouse.up()


def uploadable(bench: TrialContext, path: Path) -> Path:
    file = (bench.root / path).resolve()
    allowed = (
        each.resolve()
        for pattern in bench.settings.uploads
        for each in bench.root.glob(pattern)
        if not each.is_symlink()
    )
    if bench.actor not in ("test", "setup") and file not in allowed:
        raise Blocked(f'{path} is not among the files that may be uploaded. To allow it, add it to "uploads".')
    if not file.is_file():
        raise ToolError(f"There is no file {path}.")
    return file


async def upload(session: Session, locator: Locator, at: Aimed, target: Target, files: Sequence[Path]) -> None:
    inputs = [each for each in (at.node, *at.node.descendants()) if each.attributes.get("type") == "file"]
    if inputs:
        await (await session.reader.handle(inputs[0])).set_input_files(files, timeout=5000)
        return
    at = await locator.aim(target, pointer=True)
    async with session.page.expect_file_chooser(timeout=2000) as chooser:
        await session.page.mouse.click(at.x, at.y)
    await (await chooser.value).set_files(files)


async def scroll(session: Session, node: Node | None, until: str | None, *, up: bool) -> Observation | None:
    frame = session.reader.frame_of(node) if node else session.page.main_frame

    async def move(screens: int, *, sideways: bool = False) -> bool:
        return bool(await call(frame, "scroll", {"id": node and node.id, "screens": screens, "sideways": sideways}))

    if not until:
        return None if await move(-1 if up else 1) else Observation(observed="it is at the end")
    wanted = phrase(until, any_case=True)
    # Each stretch of rows is crossed once, to and fro. The first may begin in the middle, so it is crossed both ways.
    across, crossings_left = 1, 2
    for _ in range(_MOST_SCREENS):
        before = session.snapshot.root
        if wanted.search(before.text):
            return None
        while crossings_left and not await move(across, sideways=True):
            across, crossings_left = -across, crossings_left - 1
        moved = bool(crossings_left) or await move(-1 if up else 1)
        crossings_left = crossings_left or 1
        if (await session.look(settle=True)).root is before and not moved:
            break
    raise Missing("Scrolling did not bring that text.")


async def switch_tab(session: Session, number: int, *, close: bool) -> None:
    pages = session.context.pages
    if not 1 <= number <= len(pages):
        raise Missing(f"The tabs are: {', '.join(f'{at} {page.url}' for at, page in enumerate(pages, 1))}")
    page = pages[number - 1]
    if close:
        await close_tab(page)
    else:
        session.tabs.remove(page)
        session.tabs.append(page)
        await page.bring_to_front()
