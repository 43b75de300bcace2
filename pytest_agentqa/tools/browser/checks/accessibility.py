"""Runs axe-core on a page or an element."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from playwright.async_api import ElementHandle, Error, Frame

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.text import plural
from pytest_agentqa.tools.browser.network.requests import cause_of

_AXE = 'window[Symbol.for("agentqa.axe")]'
_FRAME_SECONDS = 5
_ELEMENTS_NAMED = 5


@dataclass(frozen=True)
class Violation:
    rule: str
    help: str
    element: str
    """Its opening tag and first words."""
    kind: str
    """Its tag, classes and the like: what stays the same when the data changes."""


@dataclass(frozen=True)
class Audit:
    violations: list[Violation]
    passed: list[str]
    """The rules that applied to something, and held."""

    def lines(self) -> list[str]:
        by_rule: dict[str, list[Violation]] = {}
        for violation in self.violations:
            by_rule.setdefault(violation.rule, []).append(violation)
        lines = []
        for rule, found in by_rule.items():
            lines.append(f"{rule}, {plural(len(found), 'element')}: {found[0].help}")
            lines += [f" {violation.element}" for violation in found[:_ELEMENTS_NAMED]]
            if len(found) > _ELEMENTS_NAMED:
                lines.append(f" and {len(found) - _ELEMENTS_NAMED:,} more")
        return lines


@cache
def _script() -> str:
    """axe must neither meet the page's module loader nor take the place of the page's own axe."""
    source = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
    ours = (Path(__file__).parent.with_name("js") / "axe.js").read_text(encoding="utf-8")
    return f"() => {{ const own = window.axe; ((define, module) => {{ {source}\n}})();\n{ours}\n}}"


async def audit(frame: Frame, element: ElementHandle | None = None, rules: Sequence[str] = ()) -> Audit:
    """By WCAG 2.2 A and AA, unless `rules` names some."""
    await _install(frame)
    inner = list(frame.child_frames)
    for child in inner:
        inner += child.child_frames
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_FRAME_SECONDS):
                await (_install(child) if child.url else asyncio.sleep(0))
    try:
        found = await frame.evaluate(f"([element, rules]) => {_AXE}(element, rules)", [element, list(rules)])
    except Error as error:
        raise ToolError(f"axe-core could not run: {cause_of(error)}") from None
    return Audit([Violation(**violation) for violation in found["violations"]], found["passed"])


async def _install(frame: Frame) -> None:
    if not await frame.evaluate(f"() => Boolean({_AXE})"):
        await frame.evaluate(_script())
