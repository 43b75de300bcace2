"""Finds the tools in every frame of a page."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from playwright.async_api import Error, Frame, Page

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.tools.mcp.tool import Tool

_FRAME_SECONDS = 4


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
