"""What an evaluator saw when it gave a judgment that no check covers. The judgment lasts while that stays the same."""

import hashlib
import io
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from pytest_agentqa.checks.text import VOLATILE, plain
from pytest_agentqa.core.dates import ways_to_write
from pytest_agentqa.core.placeholders import UNIQUE_VALUE, days_in, templated, today_of
from pytest_agentqa.core.receipt import Receipt, shown_to_evaluator, without_refs
from pytest_agentqa.core.recording import RecordedCriterion, Recording, Region, picture_path
from pytest_agentqa.core.result import Judgment

_ID_OF_OWN_ROW = re.compile(r"^(?:row: )?\d+(?= .*\{\{unique)")


def text_digest(receipt: Receipt, quote: str, variables: Mapping[str, str], receipts: Sequence[Receipt]) -> str:
    """Of what the step ended on, less the ids, dates, times and rows that each run has its own of."""
    lines = (receipt.content() if receipt.content else receipt.observed).split("\n")
    # The quote may be from outside the main part of a page.
    told = [*lines, *without_refs(f"{receipt.view}\n{receipt.observed}").split("\n")]
    quoted = next((line for line in told if plain(without_refs(quote)) in plain(line)), "")
    lines = [line for line in lines if variables["unique"] in line.lower() or not UNIQUE_VALUE.search(line)]
    text = templated("\n".join([*lines, quoted.lstrip(" +")]), variables)
    for days in sorted({0} | days_in(str([other.step.args for other in receipts]))):
        spellings = ways_to_write(today_of(variables) + timedelta(days=days))
        for written in sorted(filter(text.__contains__, spellings), key=len, reverse=True):
            text = templated(text, {f"today{days:+}" if days else "today": written})
    steady = "\n".join(_ID_OF_OWN_ROW.sub("#", VOLATILE.sub("#", plain(line))) for line in text.split("\n"))
    return hashlib.sha256(steady.encode(errors="replace")).hexdigest()[:16]


def pictured(judgment: Judgment, receipts: Sequence[Receipt]) -> list[Receipt]:
    """Its own checks of looks and the screenshot that it cites, or else all the screenshots that were shown."""
    shown = shown_to_evaluator(receipts)
    own = [receipt for receipt in shown if receipt.id == judgment.receipt or judgment.criterion in receipt.criteria]
    return own or [receipt for receipt in shown if not receipt.to_be_judged]


def as_png(picture: Path) -> bytes:
    from PIL import Image

    with Image.open(picture) as image:
        if image.format == "PNG":
            return picture.read_bytes()
        image.convert("RGB").save(content := io.BytesIO(), "png")
    return content.getvalue()


def picture_change(kept: Path, now: Path, volatile: Sequence[Region] = ()) -> str:
    """What was expected and what was found. Empty if it is the same picture."""
    from pytest_agentqa.checks.pictures import Picture, difference

    try:
        return difference(Picture.read(kept), Picture.read(now), volatile)
    except (OSError, ValueError):
        return "it can't be read"


def pictures_to_compare(kept: Path, now: Path, volatile: Sequence[Region]) -> dict[str, bytes]:
    """Before, after and the difference. None if one of the two can't be read."""
    from pytest_agentqa.checks.pictures import comparison

    try:
        return comparison(kept, now, volatile)
    except (OSError, ValueError):
        return {}


def same_picture(one: Path, other: Path) -> bool:
    return not picture_change(one, other)


def volatile_regions(kept: Path, again: Path) -> tuple[Region, ...]:
    """Where two pictures of one build differ. None if that is too much of them to leave out."""
    from pytest_agentqa.checks.pictures import Picture, regions_that_differ

    return tuple(regions_that_differ(Picture.read(kept), Picture.read(again)))


def pictures_taken(receipts: Sequence[Receipt], folder: Path) -> dict[int, Path]:
    """By the number that a recording knows each by."""
    taken = (receipt.picture_to_compare for receipt in receipts if receipt.screenshots)
    return {number: folder / picture.path for number, picture in enumerate(taken, 1)}


def with_volatile_regions(recording: Recording, file: Path, again: Mapping[int, Path]) -> Recording:
    """`file`: where the recording is. `again`: the pictures of its rehearsal."""

    def regions_of(criterion: RecordedCriterion) -> dict[int, tuple[Region, ...]]:
        numbers = (number for number in criterion.pictures if number in again)
        found = {number: volatile_regions(picture_path(file, number), again[number]) for number in numbers}
        return {number: regions for number, regions in found.items() if regions}

    return recording.but(
        criteria=tuple(criterion.but(volatile=regions_of(criterion)) for criterion in recording.criteria)
    )
