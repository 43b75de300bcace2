"""`looks=`: pictures an element for the evaluator, and again so that a replay on any platform can compare it."""

import asyncio
import base64
import io
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from playwright.async_api import Error, FloatRect

from pytest_agentqa.checks.pictures import Lettering, Picture, Words
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import COMPARABLE_PICTURE, Artifact
from pytest_agentqa.core.text import printable
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.checks.pictures import MASK, varying_text
from pytest_agentqa.tools.browser.network.requests import cause_of
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session

_STILL_SECONDS = 0.15
_MOVING_SECONDS = 3
_MOST_PIXELS = 8_000_000


async def picture_of(
    bench: TrialContext, session: Session, node: Node, unworded: Sequence[Node] | None = None
) -> tuple[tuple[Artifact, ...], Picture]:
    """Of the window, if the node is the page itself. The secrets must have been marked.

    `unworded`: titles whose words are not to be compared. With them, nor are the placeholders'.
    """
    frames = [frame for frame in session.page.frames if frame.url]
    own_frame, varying = session.reader.frame_of(node), varying_text(bench)
    element = await session.reader.handle(node) if node.id else None
    if element and (box := await element.bounding_box()) and box["width"] * box["height"] > _MOST_PIXELS:
        raise ToolError("That is too large to judge from a picture. Name a part of it.")
    shoot = partial(
        (element or session.page).screenshot, scale="css", style=MASK, animations="disabled", timeout=10_000
    )
    try:
        await call(own_frame, "poseFor", node.id)
        as_seen = await _once_still(shoot)
        for frame in frames:
            await call(frame, "steady", varying)
            await call(frame, "drawAsBars", _bar_font())
        if unworded is not None:
            await call(own_frame, "unword", [title.id for title in unworded])
        as_bars = await _once_still(shoot)
        box = await element.bounding_box() if element else None
        lettering = await _lettering(bench, session, node, varying)
    except Error as error:
        raise ToolError(f"Its picture could not be taken: {cause_of(error)}") from None
    finally:
        for frame in frames:
            with suppress(Error):
                await call(frame, "unsteady")
                await call(frame, "endPose")
    pixels = Picture.read(as_bars).pixels
    picture = Picture(pixels.crop(_as_painted(box)) if box else pixels, lettering)
    comparable = picture.as_png(as_seen)
    artifacts = bench.keep("screenshot.png", as_seen), bench.keep(COMPARABLE_PICTURE, comparable)
    return artifacts, Picture.read(comparable)


def _as_painted(box: FloatRect) -> tuple[int, int, int, int]:
    """A screenshot has every pixel that the box touches, but the box is painted to the nearest ones."""
    left, top = box["x"] % 1, box["y"] % 1
    return int(left + 0.5), int(top + 0.5), int(left + box["width"] + 0.5), int(top + box["height"] + 0.5)


async def _once_still(shoot: Callable[[], Awaitable[bytes]]) -> bytes:
    """A chart may grow into place."""
    deadline, last = time.monotonic() + _MOVING_SECONDS, await shoot()
    while True:
        await asyncio.sleep(_STILL_SECONDS)
        if (latest := await shoot()) == last or time.monotonic() > deadline:
            return latest
        last = latest


async def _lettering(bench: TrialContext, session: Session, node: Node, varying: str) -> Lettering:
    framed = [inner.nodes[0] for inner in (node, *node.descendants()) if inner.role == "iframe" and inner.nodes]
    own, *others = [
        Lettering(**await call(session.reader.frame_of(root), "letteringOf", {"id": root.id, "varying": varying}))
        for root in (node, *framed)
    ]
    # A frame's boxes are measured from its own corner, so they say nothing of this picture.
    unplaced = (
        Words(text=words.text, style=words.style, box=(0, 0, 0, 0)) for other in others for words in other.words
    )
    return own.but(
        words=tuple(words.but(text=printable(bench.redact(words.text))) for words in (*own.words, *unplaced))
    )


@cache
def _bar_font() -> str:
    """Every character is a bar of half an em, and a space is a gap as wide. As Base64."""
    bar = TTGlyphPen(None)
    bar.moveTo((0, 0))
    for corner in ((0, 600), (650, 600), (650, 0)):  # It overlaps the next, so that smoothing leaves no seam.
        bar.lineTo(corner)
    bar.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "gap": TTGlyphPen(None).glyph(), "bar": bar.glyph()}
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({0x20: "gap"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (500, 0)))
    font.setupHorizontalHeader(ascent=900, descent=-250)
    font.setupNameTable({"familyName": "Bars", "styleName": "Regular"})
    font.setupOS2(
        sTypoAscender=900, sTypoDescender=-250, usWinAscent=900, usWinDescent=250, sxHeight=600, sCapHeight=600
    )
    font.setupPost()
    # Format 13 maps a whole range to one glyph.
    ranges = CmapSubtable.newSubtable(13)
    ranges.platformID, ranges.platEncID, ranges.language = 3, 10, 0
    ranges.cmap = dict.fromkeys([*range(0x21, 0xD800), *range(0xE000, 0x20000), *range(0xF0000, 0xF2000)], "bar")
    ranges.cmap |= dict.fromkeys([0x20, 0xA0, 0x2009, 0x202F], "gap")
    font.font["cmap"].tables = [ranges]
    font.save(content := io.BytesIO())
    return base64.b64encode(content.getvalue()).decode()
