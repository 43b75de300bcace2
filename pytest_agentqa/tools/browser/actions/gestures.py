"""Actions that take more than one call to the mouse, the keyboard or the tab."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Literal

from playwright.async_api import Error, Route

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Aimed, Locator
from pytest_agentqa.tools.browser.chromium import close_tab
from pytest_agentqa.tools.browser.page.targets import Target
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session

_TAKES_NO_GET = (400, 404, 405, 501)
_ERROR_PAGE_SECONDS = 5


Position = tuple[float, float] | dict[Literal["x", "y"], float]
"""Shares of an element's width and height, or pixels as Playwright takes them. Both are from its top left corner."""
Modifier = Literal["Alt", "Control", "ControlOrMeta", "Meta", "Shift"]
Button = Literal["left", "right", "middle"]


def spot_of(position: Position | None) -> Json | None:
    """As the page's script takes it."""
    if isinstance(position, dict):
        if len(position) < 2:
            raise ToolError('position= needs both "x" and "y".')
        return {"pixels": [position["x"], position["y"]]}
    if position and not all(0 <= share <= 1 for share in position):
        raise ToolError('position= takes shares from 0 to 1, such as (0.25, 0.5), or pixels as {"x": 40, "y": 10}.')
    return {"shares": position} if position else None


async def click(session: Session, at: Aimed, button: Button, modifiers: Sequence[Modifier], *, double: bool) -> None:
    page = session.page
    async with AsyncExitStack() as held:
        for key in modifiers:
            await page.keyboard.down(key)
            held.push_async_callback(page.keyboard.up, key)
        await page.mouse.click(at.x, at.y, button=button, click_count=2 if double else 1)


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


async def drag(session: Session, locator: Locator, at: Aimed, target: Target, spot: Json | None) -> None:
    mouse = session.page.mouse
    await mouse.move(at.x, at.y)
    await mouse.down()
    try:
        # Libraries start a drag only after a few pixels, and accept a drop only after a move over it.
        await mouse.move(at.x + 8, at.y + 8, steps=2)
        onto = await locator.aim(target, usable=False, pointer=True, continuing=True, dropping=True, spot=spot)
        await mouse.move(onto.x, onto.y, steps=5)
        await session.look(settle=True)
        await mouse.move(onto.x, onto.y)
    except ToolError:
        await session.page.keyboard.press("Escape")  # Else letting go would drop it, and the app might save that.
        raise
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


async def leave(session: Session, navigation: Awaitable[object]) -> None:
    """Playwright would wait on for a navigation that was called off at a "Leave site?" prompt."""
    going = asyncio.ensure_future(navigation)
    staying = asyncio.ensure_future(session.traffic.happened.stayed.wait())
    try:
        await asyncio.wait([going, staying], return_when=asyncio.FIRST_COMPLETED)
        if going.done() and not (going.exception() and staying.done()):
            going.result()
    finally:
        going.cancel()
        staying.cancel()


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

    def is_an_answer(url: str) -> bool:
        return url in answers

    await session.context.route(is_an_answer, stop_a_form)
    try:
        await session.page.go_back(wait_until="commit")
    finally:
        await session.context.unroute(is_an_answer, stop_a_form)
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
