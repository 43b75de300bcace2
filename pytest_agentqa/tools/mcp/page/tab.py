"""The tools of the tab in front: found in all its frames, called under the guards, and observed."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from playwright.async_api import CDPSession, Error, Frame, Page

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.mcp.calls import Call, Calls
from pytest_agentqa.tools.mcp.tool import Answer, NoAnswer, Tool, no_such_tool

_NO_EFFECT = "nothing on the page changed, and no write was sent"
_FRAME_SECONDS = 4
_POLL_SECONDS = 0.05
_FORM_SECONDS = 0.1
_LOST = Answer("", lost=True)
_ITSELF = "function () { return JSON.stringify(this); }"


@dataclass(frozen=True, kw_only=True)
class PageTool(Tool):
    frame: Frame

    @property
    def address(self) -> str:
        """That of its frame, or of the nearest one around it that has one."""
        frame = self.frame
        while not origin_of(frame.url) and frame.parent_frame:
            frame = frame.parent_frame
        return frame.url

    @property
    def is_form(self) -> bool:
        return "form" in self.declared

    @property
    def waits_for_submit(self) -> bool:
        return self.is_form and not self.declared["form"]["autosubmit"]


@cache
def page_function() -> str:
    return Path(__file__).with_name("tools.js").read_text(encoding="utf-8")


async def tools_on(page: Page) -> list[PageTool]:
    """A name that an earlier frame has taken becomes `name#2`."""
    frames = [frame for frame in page.frames if frame.url or frame is page.main_frame]
    answers = await asyncio.gather(*map(_ask, frames))
    tools, taken = [], Counter[str]()
    for frame, answer in zip(frames, answers, strict=True):
        for tool in (_tool(declared, frame) for declared in answer.get("tools", ())):
            taken[tool.name] += 1
            tools.append(tool if taken[tool.name] == 1 else replace(tool, name=f"{tool.name}#{taken[tool.name]}"))
    if not tools and "lacking" in answers[0]:
        raise HarnessError(_why_not(answers[0], page))
    if not tools and not answers[0]:
        raise ToolError("The page did not say which tools it has. It may be busy, or on its way elsewhere.")
    return tools


async def _ask(frame: Frame) -> Json:
    with suppress(Error, TimeoutError):  # The frame may be leaving, or busy.
        async with asyncio.timeout(_FRAME_SECONDS):
            return dict(json.loads(await frame.evaluate(page_function(), {"action": "list"})))
    return {}


def _tool(declared: Json, frame: Frame) -> PageTool:
    hints, form = declared.get("annotations") or {}, declared.get("form")
    traits = {
        "untrusted content": hints.get("untrustedContentHint"),
        "form": form and form["autosubmit"],
        "form, waits for its submit": form and not form["autosubmit"],
        "in a frame": frame.parent_frame,
    }
    return PageTool(
        name=str(declared.get("name")),
        description=str(declared.get("description") or ""),
        schema=declared.get("inputSchema"),
        read_only=hints.get("readOnlyHint") is True,
        consequential=bool(hints.get("consequentialHint") or hints.get("destructiveHint")),
        traits=tuple(word for word, applies in traits.items() if applies),
        declared=declared,
        frame=frame,
    )


def _why_not(answer: Json, page: Page) -> str:
    if answer["lacking"] == "insecure":
        return (
            f"There is no WebMCP at {origin_of(page.url) or page.url}, which is not a secure context. "
            "Reach the app over https, or as localhost, a name under .localhost or 127.0.0.1."
        )
    if answer["lacking"] == "refused":
        return (
            f"The browser refuses WebMCP to this page ({answer['reason']}). "
            'Look for the headers "Permissions-Policy: tools=()" and "Origin-Agent-Cluster: ?0".'
        )
    browser = page.context.browser
    return (
        f"This browser (version {browser and browser.version}) has no WebMCP, and the page has no polyfill. "
        'Run `agentqa install-browser`, or set "browser" to a current Chromium.'
    )


class Tab:
    def __init__(self, bench: TrialContext, driver: Driver, calls: Calls) -> None:
        self.driver = driver
        self._bench = bench
        self._calls = calls
        self._invoker = Invoker()
        self._awaited: list[asyncio.Task[Answer]] = []

    async def tools(self, enough: Callable[[list[PageTool]], bool] = bool) -> list[PageTool]:
        """Waits for tools that are registered late."""
        deadline = time.monotonic() + self._bench.settings.wait
        while not enough(tools := await tools_on(self.driver.session.page)) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return tools

    async def call(self, name: str, input: Json) -> Observation:
        self._calls.latest = None
        tools = await self.tools(lambda tools: any(tool.name == name for tool in tools))
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            return Observation(status="failed", observed=no_such_tool(name, tools))
        self._bench.guards.check_origin(tool.address)
        tool.check_allowed(self._bench.settings)
        call, own = self._calls.begin(tool, input), Observation()

        async def invoke() -> Observation:
            nonlocal own
            own = await self._invoke(tool, call)
            return own

        seen = await self.driver.act(invoke, only_looks=bool(tool.read_only))
        if tool.read_only and seen.writes:
            sent = ", ".join(dict.fromkeys(f"{write.method} {write.path}" for write in seen.writes))
            breach = (
                f'{name} is marked read-only, and sent {sent}. If that only reads, list it in "read_only_requests".'
            )
            return seen.but(breaches=(*seen.breaches, breach))
        return seen.but(observed=f"{seen.observed}\n{_NO_EFFECT}") if seen.observed == own.observed else seen

    async def _invoke(self, tool: PageTool, call: Call) -> Observation:
        started, limit = asyncio.Event(), self._bench.settings.tool_timeout
        task = asyncio.create_task(self._invoker.call(tool, call.input, started))
        self._awaited.append(task)
        if tool.waits_for_submit:
            await started.wait()
        await asyncio.wait([task], timeout=_FORM_SECONDS if tool.waits_for_submit else limit)
        if not task.done() and tool.waits_for_submit:
            task.add_done_callback(lambda _: self._answer_later(call, task))
            return Observation(observed="It filled in its form, and answers once the form is submitted.")
        if task.cancel():
            await asyncio.wait([task])
            late = f'It gave no answer in {limit:g} s ("tool_timeout"), and was cancelled.'
            return Observation(status="failed", observed=late)
        try:
            self._calls.answer(call, task.result())
        except NoAnswer as error:
            return Observation(status="failed", observed=str(error))
        return self._calls.account_of(call)

    def _answer_later(self, call: Call, task: asyncio.Task[Answer]) -> None:
        if not (task.cancelled() or task.exception()):
            self._calls.answer(call, task.result())
            self.driver.session.traffic.happened.remarks.append(f"the tool {call.tool.name} has answered")

    async def close(self) -> None:
        for task in self._awaited:
            task.cancel()
        await asyncio.gather(*self._awaited, return_exceptions=True)


class Invoker:
    """Calls a page's tool. DevTools comes first, since only it has the page's own error and outlives a navigation."""

    def __init__(self) -> None:
        self._sessions: dict[Frame, CDPSession] = {}
        self._responses: defaultdict[str, asyncio.Future[Json]] = defaultdict(asyncio.Future)

    async def call(self, tool: PageTool, input: Json, started: asyncio.Event) -> Answer:
        """Cancelling this cancels the tool."""
        try:
            cdp, document = await self._reach(tool.frame)
            asked = {"frameId": document["id"], "toolName": tool.declared["name"], "input": input}
            invocation = {"invocationId": (await cdp.send("WebMCP.invokeTool", asked))["invocationId"]}
        except Error:
            # The browser does not know the tool, so it is a polyfill's.
            started.set()
            return await _call_in_page(tool, input)
        started.set()
        try:
            response = await self._responses[invocation["invocationId"]]
        except asyncio.CancelledError:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(cdp.send("WebMCP.cancelInvocation", invocation), 1)
            raise
        with suppress(Error):
            if response.get("output") == [] and not await _is_current(cdp, document):
                return _LOST
            if tool.is_form and response.get("errorText") and response["status"] == "Error":
                # The values of a refused call would stay in the form, and spoil the next.
                await tool.frame.evaluate(page_function(), {"action": "reset", "name": tool.declared["name"]})
            if (thrown := response.get("exception", {})).get("className") == "Object":
                asked = {"objectId": thrown["objectId"], "functionDeclaration": _ITSELF, "returnByValue": True}
                response["exception"] = (await cdp.send("Runtime.callFunctionOn", asked))["result"]
        return _answer(response)

    async def _reach(self, frame: Frame) -> tuple[CDPSession, Json]:
        """Its session, and what DevTools knows of it. Only the top frame of each process has a session."""
        top: Frame | None = frame
        while top and not await self._attach(top):
            top = top.parent_frame
        if top:
            known = await _frames_of(self._sessions[top])
            theirs = [other for other in known if other["url"] + other.get("urlFragment", "") == frame.url]
            ours = [other for other in _descendants(top) if other.url == frame.url]
            if found := known[0] if frame is top else dict(zip(ours, theirs, strict=False)).get(frame):
                return self._sessions[top], found
        raise Error("DevTools does not know the frame.")

    async def _attach(self, frame: Frame) -> bool:
        with suppress(Error):
            if frame not in self._sessions:
                self._sessions[frame] = await frame.page.context.new_cdp_session(frame)
                self._sessions[frame].on("WebMCP.toolResponded", self._on_response)
            await self._sessions[frame].send("WebMCP.enable")
            return True
        self._sessions.pop(frame, None)
        return False

    def _on_response(self, event: Json) -> None:
        if not (response := self._responses[event["invocationId"]]).done():
            response.set_result(event)


async def _call_in_page(tool: PageTool, input: Json) -> Answer:
    asked = {"action": "call", "name": tool.declared["name"], "input": json.dumps(input)}
    try:
        return _answer(json.loads(await tool.frame.evaluate(page_function(), asked)))
    except Error:
        return _LOST


def _answer(response: Json) -> Answer:
    if response.get("status") == "Canceled":
        raise NoAnswer("The call was cancelled.")
    if thrown := response.get("exception"):
        message = str(thrown.get("description") or thrown.get("value"))
        return Answer(message.partition("\n    at ")[0], error=True)
    if response.get("errorText") or response.get("status") == "Error":
        return Answer(response.get("errorText", ""), error=True)
    output = response.get("output")
    return Answer("") if output in (None, "undefined") else Answer.of(output)


async def _frames_of(cdp: CDPSession) -> list[Json]:
    return list(_frames_in((await cdp.send("Page.getFrameTree"))["frameTree"]))


async def _is_current(cdp: CDPSession, document: Json) -> bool:
    """For a tool whose page has gone, the browser answers with an empty list."""
    return any(frame["loaderId"] == document["loaderId"] for frame in await _frames_of(cdp))


def _frames_in(tree: Json) -> Iterator[Json]:
    yield tree["frame"]
    for child in tree.get("childFrames", ()):
        yield from _frames_in(child)


def _descendants(frame: Frame) -> Iterator[Frame]:
    yield frame
    for child in frame.child_frames:
        if not child.is_detached():
            yield from _descendants(child)
