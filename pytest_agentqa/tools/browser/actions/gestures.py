"""Actions that take more than one call to the mouse, the keyboard or the tab."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, Route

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
_TAKES_NO_GET = (400, 404, 405, 501)
_ERROR_PAGE_SECONDS = 5


async def fill(session: Session, node: Node, value: str) -> None:
    kind = node.attributes.get("type")
    if kind is None or kind == "file" or "readonly" in node.attributes:
        advice = " Use select()." if "options" in node.attributes else ""
        raise ToolError(f"This {node.role or 'element'} takes no typing.{advice}")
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
        indexes = [_option_index(options, option, exact=locator.finder(session.snapshot).exact) for option in wanted]
        await (await session.reader.handle(at.node)).select_option(index=indexes, timeout=2000)
        labels = [options[index][0] for index in indexes]
        return Observation(durable={"option": labels[0] if len(labels) == 1 else labels})
    for option in wanted:
        if not any(node.role == "option" for node in at.node.descendants()):
            await session.page.mouse.click(at.x, at.y)
        snapshot = await session.look(settle=True)
        finder = locator.finder(snapshot)
        if at.node.attributes.get("type") and not finder.find((Part("option", option),)):
            # A long list shows only what matches the typing.
            await session.page.keyboard.press("ControlOrMeta+a")
            await session.page.keyboard.insert_text(option)
            finder = locator.finder(await session.look(settle=True))
        roles = ("option", "menuitemradio", "menuitem", "clickable", "listitem", "text")
        role = next((role for role in roles if finder.find((Part(role, option),))), "option")
        choice = await locator.aim((Part(role, option),), pointer=True, continuing=True)
        await session.page.mouse.click(choice.x, choice.y)
    return None


def _option_index(options: Sequence[Sequence[str]], wanted: str, *, exact: bool) -> int:
    labels, values = [label for label, _ in options], [value for _, value in options]
    folded = [label.casefold() for label in labels]
    for spellings, word in ((labels, wanted), (values, wanted), (folded, wanted.casefold())):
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
    now = next((node for node in (await session.look(settle=True)).nodes if node.key == at.node.key), None)
    is_unchanged = now and now.attributes.get("checked", on) != on
    if now and is_unchanged and now.name == at.node.name and _around(now) == _around(at.node):
        raise ToolError("It was clicked, and its state did not change.")
    return None


def _around(node: Node) -> str:
    """Frameworks reuse an element for another row when the first leaves the list."""
    return next((above.text for above in node.ancestors() if above.text), "")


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
    listed = (match for pattern in bench.settings.uploads for match in bench.root.glob(pattern))
    allowed = (match.resolve() for match in listed if not match.is_symlink())
    if bench.actor not in ("test", "setup") and file not in allowed:
        raise Blocked(f'{path} is not among the files that may be uploaded. To allow it, add it to "uploads".')
    if not file.is_file():
        raise ToolError(f"There is no file {path}.")
    return file


async def upload(session: Session, locator: Locator, at: Aimed, target: Target, files: Sequence[Path]) -> None:
    inputs = [node for node in (at.node, *at.node.descendants()) if node.attributes.get("type") == "file"]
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


async def reload(session: Session) -> None:
    """A form is never sent again, since its answer may only echo what was typed."""
    shown = session.traffic.shown.get(session.page)
    if shown and shown.method != "GET":
        await _get_afresh(session, shown.url)
    else:
        await session.page.reload(wait_until="commit")


async def back(session: Session) -> None:
    """A form's answer is replaced by an empty page, which keeps its place in the history, and then by a GET."""
    traffic = session.traffic
    if not traffic.form_pages:
        await session.page.go_back(wait_until="commit")
        return
    answers = set(traffic.form_pages)
    stopped: list[str] = []

    async def stop_a_form(route: Route) -> None:
        request = route.request
        if request.method != "GET" and (request.is_navigation_request() or request.service_worker):
            stopped.append(request.url)
            traffic.never_sent(request)
            await route.fulfill(content_type="text/html", body="<!doctype html>")
        else:
            await route.fallback()

    async with await session.context.route(lambda url: url in answers, stop_a_form):
        await session.page.go_back(wait_until="commit")
    if stopped:
        await _get_afresh(session, stopped[0])


async def _get_afresh(session: Session, address: str) -> None:
    """Where the address only takes the form, a person would go to the page that the form was on."""
    page, traffic = session.page, session.traffic
    happened, form_page = traffic.happened, traffic.form_pages[address]
    refusals, faults = len(happened.refusals), len(happened.faults)
    happened.pages.pop(page, None)
    with suppress(Error):  # An error status with no body raises. The receipt reports it either way.
        await page.goto(address, wait_until="commit")
    await traffic.until(lambda: page in happened.pages, _ERROR_PAGE_SECONDS)
    if traffic.statuses.get(page) in _TAKES_NO_GET and form_page not in ("", address):
        del happened.refusals[refusals:], happened.faults[faults:]
        happened.pages.pop(page, None)
        happened.remarks.append("that page only answers a form, so the form's own page was opened")
        await page.goto(form_page, wait_until="commit")
