"""Screenshots with secrets blacked out, and Playwright's trace."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from pathlib import Path

from playwright.async_api import Error

from pytest_agentqa.core.dates import ways_to_write
from pytest_agentqa.core.placeholders import UNIQUE_VALUE, today_of
from pytest_agentqa.core.receipt import COMPARABLE_PICTURE, Artifact
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session
from pytest_agentqa.tools.connection import holds_credentials

MASK = (
    "[data-agentqa-mask] { background: #000 !important; filter: brightness(0) !important; transition: none !important }"
)
_MARK = "[data-agentqa-mark] { outline: 3px solid #e0182d !important; outline-offset: -1px !important }"
_AGO = r"\bjust now|\b(an?|\d+) ?(s|m|h|sec|second|min|minute|hour)s? ago"
_MOST_MARKED = 20


async def screenshot(bench: TrialContext, session: Session, name: str, *, full_page: bool = False) -> Artifact:
    return bench.keep(f"{name}.jpg", await masked_jpeg(bench, session, full_page=full_page))


async def masked_jpeg(bench: TrialContext, session: Session, *, full_page: bool = False) -> bytes:
    await mark_secrets(bench, session)
    return await session.page.screenshot(
        type="jpeg", quality=70, scale="css", style=MASK + _MARK, full_page=full_page, timeout=10_000
    )


async def mark_secrets(bench: TrialContext, session: Session) -> None:
    """So that the style MASK blacks them out."""
    snapshot = await session.look()

    def leaks(text: str) -> bool:
        return bench.redact(text) != text

    def to_mask(node: Node) -> bool:
        shown = " ".join(str(node.attributes.get(key, "")) for key in ("value", "hint"))
        own = " ".join(child for child in node.children if isinstance(child, str))
        return leaks(f"{shown} {own}") or (leaks(node.text) and not any(leaks(other.text) for other in node.nodes))

    for _, group in groupby(filter(to_mask, snapshot.nodes), lambda node: node.document):
        nodes = list(group)
        await call(session.reader.frame_of(nodes[0]), "mask", [node.id for node in nodes])


async def marked_screenshot(bench: TrialContext, session: Session, name: str, nodes: Sequence[Node]) -> Artifact:
    """With a frame around these, and scrolled to the first. The page is then put back."""
    documents = {node.document for node in session.snapshot.nodes}
    if not nodes or nodes[0].document not in documents:
        return await screenshot(bench, session, name)
    frame = session.reader.frame_of(nodes[0])
    await call(frame, "mark", [node.id for node in nodes[:_MOST_MARKED] if node.document == nodes[0].document])
    try:
        return await screenshot(bench, session, name)
    finally:
        await call(frame, "unmark")


def varying_text(bench: TrialContext) -> str:
    """A pattern for the values that each run has its own of."""
    own = [value for name, value in bench.variables.items() if len(value) > 2 and not name.startswith("hidden.")]
    days = (today_of(bench.variables) + timedelta(days=days) for days in bench.days_named)
    values = sorted([*own, *(written for day in days for written in ways_to_write(day))], key=len, reverse=True)
    return "|".join(
        [
            UNIQUE_VALUE.pattern,
            r"\b\d\d?:\d\d(:\d\d)?(\s?[ap]m)?",
            _AGO,
            *(rf"\b{re.escape(value)}\b" for value in values),
        ]
    )


async def comparable_screenshot(bench: TrialContext, session: Session, *, full_page: bool) -> Artifact:
    """After `screenshot`, which marks the secrets. It looks the same on each run while the page does."""
    varying = varying_text(bench)
    frames = [frame for frame in session.page.frames if frame.url]
    try:
        for frame in frames:
            await call(frame, "steady", varying)
        picture = await session.page.screenshot(
            scale="css", style=MASK, animations="disabled", full_page=full_page, timeout=10_000
        )
    finally:
        for frame in frames:
            with suppress(Error):
                await call(frame, "unsteady")
    return bench.keep(COMPARABLE_PICTURE, picture)


async def fingerprint_of(bench: TrialContext, session: Session, image: Node) -> str:
    """Of an <img>, or of an image that is made of signs such as ★★★☆☆. Empty if it shows this run's own data."""
    if image.text:
        return "" if any(map(str.isalnum, image.text)) else image.text
    with suppress(Error):
        found = await call(session.reader.frame_of(image), "fingerprint", image.id)
        if bench.variables["unique"] not in f"{image.name} {found.get('address')}".lower():
            return str(found.get("image", ""))
    return ""


def same_image(one: str, other: str) -> bool:
    """Another size or format may shift each colour a little."""
    if len(one) == len(other) and re.fullmatch("[0-9a-f]+", one + other):
        return all(abs(int(mine, 16) - int(theirs, 16)) <= 1 for mine, theirs in zip(one, other, strict=True))
    return one == other


def wants_trace(bench: TrialContext) -> bool:
    """A trace holds every keystroke and cookie, and can't be redacted."""
    private = bench.settings.secrets or bench.case.scenario.login_persona or bench.case.scenario.personas
    useful = (bench.live and bench.settings.trace != "off") or is_watched(bench)
    return bench.settings.trace == "on" or (useful and not (private or holds_credentials(bench)))


def is_watched(bench: TrialContext) -> bool:
    """Whether a replay is followed closely, in case it fails. That slows it, so by default only after a failure."""
    trace = bench.settings.trace
    return not bench.live and (trace == "retain-on-failure" or (trace == "auto" and bench.follows_a_failure))


async def keep_trace(bench: TrialContext, session: Session) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.zip")
        await session.context.tracing.stop(path=path)
        bench.keep(path.name, path.read_bytes())
