"""What an evaluator saw when it gave a judgment that no check covers. The judgment lasts while that stays the same."""

import hashlib
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_agentqa.checks.text import VOLATILE, plain
from pytest_agentqa.core.dates import ways_to_write
from pytest_agentqa.core.placeholders import UNIQUE_VALUE, templated, today_of
from pytest_agentqa.core.receipt import MOST_SCREENSHOTS, Receipt, without_refs

_ID_OF_OWN_ROW = re.compile(r"^(?:row: )?\d+(?= .*\{\{unique)")
_SHADES_TOLERATED = 12
"""Of 255. Smoothing and compression can shift a colour so far."""
_PIXELS_TOLERATED = 4


def text_digest(receipt: Receipt, quote: str, variables: Mapping[str, str]) -> str:
    """Of what the step ended on, less the ids, times and rows that each run has its own of."""
    lines = (receipt.content() if receipt.content else receipt.observed).split("\n")
    # The quote may be from outside the main part of a page.
    told = [*lines, *without_refs(f"{receipt.view}\n{receipt.observed}").split("\n")]
    quoted = next((line for line in told if plain(without_refs(quote)) in plain(line)), "")
    lines = [line for line in lines if variables["unique"] in line.lower() or not UNIQUE_VALUE.search(line)]
    text = templated("\n".join([*lines, quoted.lstrip(" +")]), variables)
    for today in sorted(filter(text.__contains__, ways_to_write(today_of(variables))), key=len, reverse=True):
        text = templated(text, {"today": today})
    steady = "\n".join(_ID_OF_OWN_ROW.sub("#", VOLATILE.sub("#", plain(line))) for line in text.split("\n"))
    return hashlib.sha256(steady.encode(errors="replace")).hexdigest()[:16]


def pictured(cited: str, receipts: Sequence[Receipt]) -> list[Receipt]:
    """The screenshot that a judgment cites, or else all that the evaluator was shown."""
    shown = [receipt for receipt in receipts if receipt.screenshots][-MOST_SCREENSHOTS:]
    return [receipt for receipt in shown if receipt.id == cited] or shown


def as_png(picture: Path) -> bytes:
    from PIL import Image

    with Image.open(picture) as image:
        image.convert("RGB").save(content := io.BytesIO(), "png")
    return content.getvalue()


def same_picture(one: Path, other: Path) -> bool:
    from PIL import Image, ImageChops

    try:
        with Image.open(one) as first, Image.open(other) as second:
            if first.size != second.size:
                return False
            red, green, blue = ImageChops.difference(first.convert("RGB"), second.convert("RGB")).split()
    except OSError:
        return False
    widest = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return sum(widest.histogram()[_SHADES_TOLERATED + 1 :]) <= _PIXELS_TOLERATED
