"""The browser's steps."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin, urlsplit

from playwright.async_api import Error
from pydantic import StrictBool

from pytest_agentqa.checks.captures import check_that
from pytest_agentqa.core.errors import Blocked, HarnessError, NoApp, ToolError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.tools.browser import chromium
from pytest_agentqa.tools.browser.actions import choosing, filling, gestures, scrolling
from pytest_agentqa.tools.browser.actions.gestures import Button, Modifier, Position, spot_of
from pytest_agentqa.tools.browser.checks import pictures
from pytest_agentqa.tools.browser.checks.capturing import Request
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.checks.qualities import Qualities
from pytest_agentqa.tools.browser.checks.states import States
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.network.requests import address_of_link, cause_of
from pytest_agentqa.tools.browser.page.durable import is_consent
from pytest_agentqa.tools.browser.page.targets import is_target, parse
from pytest_agentqa.tools.browser.page.tree import BLANK
from pytest_agentqa.tools.connection import why_unreachable

_LOADING_WAITS = 2
_ABOUT_CONSENT = re.compile(r"\bcookies? (?:banner|notice|choice|dialog)|\bconsent", re.IGNORECASE)


class Browser(Toolset):
    name = "browser"
    guide = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")
    further_guide = Path(__file__).with_name("guide_more.md").read_text(encoding="utf-8")

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.running: Driver | None = None
        self.on_start: list[Callable[[Driver], Awaitable[None]]] = []

    async def driver(self) -> Driver:
        if not self.running:
            self.running = await Driver.start(self.bench)
            for prepare in self.on_start:
                await prepare(self.running)
        return self.running

    async def volunteers(self) -> bool:
        settings = self.bench.settings
        if self.running or self.bench.case.scenario.tools:
            return self.running is not None
        if settings.commands or settings.target:  # It may be a project with no web app.
            try:
                await self.bench.app_url()
            except NoApp:
                return False
        return True

    async def opening(self) -> list[Step]:
        start = self.bench.case.scenario.starting_url
        already_there = self.running and self.running.session.snapshot is not BLANK and not start
        return [] if already_there else [Step(name="open", args={"path": start} if start else {})]

    async def view(self) -> str:
        return self.running.views.page(await self.running.session.look(lazily=True)) if self.running else ""

    async def conclude(self, passed: bool) -> None:
        if self.running:
            await self.running.conclude(passed)

    async def close(self) -> None:
        if self.running:
            await self.running.session.guarded.close()

    @step(address=True)
    async def open(self, path: str = "", new: Literal["tab", "session"] | None = None) -> Observation:
        if new == "session" and self.bench.case.scenario.personas:
            raise ToolError("In a trial with personas, another session begins with persona.switch.")
        starting = asyncio.ensure_future(self.bench.app_url())  # The app starts while the browser does.
        try:
            driver = await self.driver()
        finally:
            app = await starting
        url = urljoin(app, path)
        self.bench.guards.check_origin(url)
        session = driver.session
        if not session.tabs:
            await session.context.new_page()

        async def go() -> None:
            if new == "tab":
                await session.context.new_page()
            elif new == "session":
                await session.start_afresh()
                await session.guarded.send_headers({}, app)
            try:
                await session.page.goto(url, wait_until="commit")
            except Error as error:
                cause = cause_of(error)
                if origin_of(url) == origin_of(app) and chromium.UNREACHABLE.search(cause):
                    raise HarnessError(why_unreachable(app, cause)) from None
                if "Download is starting" not in cause:
                    raise

        seen = await driver.act(lambda: gestures.leave(session, go()), only_looks=True, asked=url)
        driver.checker.redirected = session.snapshot.path.rstrip("/") != urlsplit(url).path.rstrip("/")
        return seen

    @step()
    async def click(
        self,
        target: str,
        double: bool = False,
        button: Button = "left",
        modifiers: Modifier | list[Modifier] | None = None,
        position: Position | None = None,
    ) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), pointer=True, spot=spot_of(position))
        if at.node.attributes.get("href", "").startswith(("file:", "chrome:")):
            raise Blocked("The link is not to an http or https address, and no setting allows any other kind.")
        keys = [modifiers] if isinstance(modifiers, str) else modifiers or []
        is_the_point = any(_ABOUT_CONSENT.search(criterion.text) for criterion in self.bench.case.criteria)
        banner = {"optional": True} if self.bench.actor == "pilot" and is_consent(at.node) and not is_the_point else {}
        link = address_of_link(at.node, driver.session.reader.frame_of(at.node).url)
        return await driver.act(
            lambda: gestures.click(driver.session, at, button, keys, double=double),
            at,
            only_looks=False,
            asked=link if button == "left" else "",
            **banner,
        )

    @step()
    async def fill(self, target: str, value: str) -> Observation:
        driver = await self.driver()
        await filling.wait_for_scripts(driver.session, self.bench.settings.wait * _LOADING_WAITS)
        at = await driver.locator.aim(parse(target), pointer=True, focus=True, typing=True)
        driver.session.private |= at.node.attributes.get("type") == "password"
        return await driver.act(lambda: filling.fill(driver.session, at.node, value), at)

    @step()
    async def type(self, text: str, target: str | None = None) -> Observation:
        driver = await self.driver()
        await filling.wait_for_scripts(driver.session, self.bench.settings.wait * _LOADING_WAITS)
        at = await driver.locator.aim(parse(target), pointer=True, focus=True, appending=True) if target else None
        driver.session.private |= any(
            node.attributes["type"] == "password" for node in driver.session.snapshot.having("type")
        )
        return await driver.act(lambda: driver.session.page.keyboard.type(text), at)

    @step()
    async def press(self, key: str, target: str | None = None) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), focus=True) if target else None
        if key == "Escape":
            self.bench.timeline.note_only_a_menu()
        return await driver.act(lambda: driver.session.page.keyboard.press(key), at)

    @step()
    async def select(self, target: str, option: str | list[str]) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), pointer=True, typing=True)
        return await driver.act(lambda: choosing.select(driver.session, driver.locator, at, option), at)

    @step()
    async def set_checked(self, target: str, on: bool) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), pointer=True)
        return await driver.act(lambda: gestures.set_checked(driver.session, at, on), at)

    @step()
    async def hover(self, target: str, position: Position | None = None) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), usable=False, pointer=True, spot=spot_of(position))
        return await driver.act(lambda: driver.session.page.mouse.move(at.x, at.y), at)

    @step()
    async def drag(self, source: str, target: str, position: Position | None = None) -> Observation:
        driver = await self.driver()
        onto = await driver.locator.aim(parse(target), usable=False)
        at = await driver.locator.aim(parse(source), pointer=True)
        lasting = {"source": at.durable, "target": onto.durable} if at.durable else {}
        do = partial(gestures.drag, driver.session, driver.locator, at, parse(target), spot_of(position))
        return await driver.act(do, at, only_looks=False, asked="", **lasting)

    @step()
    async def upload(self, target: str, path: Path | list[Path]) -> Observation:
        files = [gestures.uploadable(self.bench, file) for file in (path if isinstance(path, list) else [path])]
        driver = await self.driver()
        at = await driver.locator.aim(parse(target))
        return await driver.act(lambda: gestures.upload(driver.session, driver.locator, at, parse(target), files), at)

    @step()
    async def scroll(
        self,
        target: str | None = None,
        until: str | None = None,
        up: bool = False,
        left: bool = False,
        right: bool = False,
    ) -> Observation:
        if up + left + right > 1:
            raise ToolError("Give one of up=, left= and right=.")
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), usable=False) if target else None
        session, node = driver.session, at.node if at else None
        if until:
            return await driver.act(
                scrolling.Search(session, driver.locator, node, until, up=up).run, at, only_looks=True
            )
        screens = -1 if up or left else 1
        return await driver.act(
            lambda: scrolling.scroll(session, node, screens, sideways=left or right), at, only_looks=True
        )

    @step()
    async def on_dialog(self, accept: bool, text: str | None = None) -> Observation:
        (await self.driver()).session.traffic.next_dialog = accept, text
        return Observation(only_looked=True)

    @step()
    async def back(self) -> Observation:
        return await self._look_again(lambda driver: gestures.leave(driver.session, gestures.back(driver.session)))

    @step()
    async def reload(self) -> Observation:
        page = (await self.driver()).session.page
        return await self._look_again(
            lambda driver: gestures.leave(driver.session, gestures.reload(driver.session)), asked=page.url
        )

    @step()
    async def tab(self, number: int, close: bool = False) -> Observation:
        return await self._look_again(lambda driver: gestures.switch_tab(driver.session, number, close=close))

    @step("look")
    async def snapshot(self, target: str | None = None, page: int | None = None) -> Observation:
        driver = await self.driver()
        at = await driver.locator.aim(parse(target), usable=False, continuing=True) if target else None
        now = await driver.session.look()
        view = driver.views.region(at.node if at else now.root, page or 1) if at or page else driver.views.page(now)
        return await driver.observer.observe(
            Observation(view=view, durable={"target": at.durable} if at and at.durable else {})
        )

    @step("look")
    async def find(self, text: str) -> Observation:
        driver = await self.driver()
        found = driver.views.matching(await driver.session.look(), text)
        return await driver.observer.observe(Observation(observed=found))

    @step("look")
    async def screenshot(self, full_page: bool = False) -> Observation:
        driver = await self.driver()
        picture = await pictures.screenshot(self.bench, driver.session, "screenshot", full_page=full_page)
        comparable = await pictures.comparable_screenshot(self.bench, driver.session, full_page=full_page)
        return await driver.observer.observe(Observation(observed="screenshot taken", artifacts=(picture, comparable)))

    @step("look")
    async def capture(
        self, name: str, target: str | None = None, pattern: str | None = None, every: bool = False
    ) -> Observation:
        driver = await self.driver()
        captured = await driver.capture(Request(name, parse(target) if target else (), pattern, every))
        return await driver.observer.observe(captured)

    @step("check")
    async def check(
        self,
        target: str | None = None,
        *,
        text: str | None = None,
        absent: StrictBool | str = False,
        count: int | None = None,
        value: StrictBool | str | None = None,
        url: str | None = None,
        enabled: bool | None = None,
        that: str | None = None,
        focused: bool | None = None,
        in_viewport: bool | None = None,
        style: dict[str, str] | None = None,
        fits: bool = False,
        accessible: StrictBool | str | list[str] = False,
        sent: str | None = None,
        message: Literal[True, "question", "error", "notice"] | None = None,
        gone: bool = False,
        looks: str | None = None,
    ) -> Observation:
        if that is not None:
            seen = await check_that(self.bench, that)
            return await self.running.observer.observe(seen, with_view=True) if self.running else seen
        if isinstance(absent, str) and is_target(absent):
            if text or url:
                raise ToolError("absent= takes words. For a target, check it by itself with absent=True.")
            target, absent = " >> ".join(filter(None, [target, absent])), True
        qualities = Qualities(States(focused, in_viewport, style or {}), fits, accessible, looks or "")
        on_page = bool(absent) or any(part is not None for part in (target, text, value, url, enabled))
        expected = partial(Expectation, parse(target) if target else (), text, absent, count, value, url, enabled)
        if sum(map(bool, (sent, message, gone, qualities))) > 1 or ((sent or message) and on_page):
            raise ToolError("sent=, message= and gone= each need a check of their own. gone= takes a target or text=.")
        driver = await self.driver()
        if sent:
            seen = await driver.events.sent(sent, count)
        elif message and count is None:
            seen = await driver.events.message(None if message is True else message)
        elif gone:
            seen = await driver.events.gone(expected(), driver.check)
        elif qualities:
            seen = await driver.check_qualities(qualities, expected() if on_page or count is not None else None)
        else:
            seen = await driver.check(expected())
        return await driver.illustrated(await driver.observer.observe(seen, with_view=True))

    async def _look_again(self, do: Callable[[Driver], Awaitable[object]], asked: str = "") -> Observation:
        driver = await self.driver()
        if driver.session.snapshot is BLANK:
            raise ToolError("No page is open. Begin with open().")
        return await driver.act(lambda: do(driver), only_looks=True, asked=asked)
