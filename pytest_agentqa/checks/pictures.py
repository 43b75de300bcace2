"""A picture that is kept to be compared, on this platform or another.

Its file shows the element as it was, and under that with every letter drawn as a bar, in a font of ours. Only that
lower part is compared pixel by pixel. The words and their styles are in the file's metadata, and are compared as text.
"""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Self

from PIL import Image, ImageChops, ImageDraw, ImageFilter
from PIL.PngImagePlugin import PngInfo

from pytest_agentqa.core.data import Data
from pytest_agentqa.core.recording import Region
from pytest_agentqa.core.text import clip

_KEY = "agentqa"
_GAP = 8
_SHADES_TOLERATED = 12
"""Of 255. Smoothing and compression can shift a colour so far."""
_PIXELS_TOLERATED = 4
_SIZE_TOLERATED = 2
_CHART_SHIFT = 6
"""A chart makes room for its labels, so other fonts move its bars by about so many pixels."""
_CELL = 8
_MOST_VOLATILE = 0.15


class Words(Data):
    text: str
    style: str
    box: Region
    painted: bool = False
    """On a canvas, where our font does not reach."""


class Lettering(Data):
    words: tuple[Words, ...] = ()
    charts: tuple[Region, ...] = ()
    """Canvases and drawings that have words in them."""
    fonts: str = ""
    """Differs between machines whose fonts do."""
    top: int = 0
    width: int = 0
    """Where the part that is compared stands in the file. 0 for a plain screenshot."""


@dataclass(frozen=True)
class Picture:
    pixels: Image.Image
    lettering: Lettering

    @classmethod
    def read(cls, file: Path | bytes) -> Self:
        """Raises OSError or ValueError for a file that is none."""
        with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
            lettering = Lettering.model_validate_json(image.info.get(_KEY, "{}"))
            return cls(
                image.convert("RGB").crop((0, lettering.top, lettering.width or image.width, image.height)), lettering
            )

    def as_png(self, as_seen: bytes) -> bytes:
        seen = Picture.read(as_seen).pixels
        top = seen.height + _GAP
        whole = Image.new("RGB", (max(seen.width, self.pixels.width), top + self.pixels.height), "gray")
        whole.paste(seen)
        whole.paste(self.pixels, (0, top))
        metadata = PngInfo()
        metadata.add_itxt(_KEY, self.lettering.but(top=top, width=self.pixels.width).model_dump_json(), zip=True)
        whole.save(content := io.BytesIO(), "png", pnginfo=metadata)
        return content.getvalue()


def difference(kept: Picture, now: Picture, volatile: Sequence[Region] = ()) -> str:
    """What was expected and what was found. Empty if they are the same."""
    for these, those in _changed_words(kept, now, volatile):
        with_style = [words.text for words in these] == [words.text for words in those]
        return f"expected {_said(these, with_style)}, but found {_said(those, with_style)}"
    if not _same_size(kept, now):
        return "expected {} by {} pixels, but found {} by {}".format(*kept.pixels.size, *now.pixels.size)
    changed = _changed_pixels(kept, now, volatile)
    if (count := changed.histogram()[255]) <= _PIXELS_TOLERATED:
        return ""
    return "expected the same pixels, but {:,} differ, between ({}, {}) and ({}, {})".format(
        count, *changed.getbbox() or ()
    )


def as_seen(file: Path) -> Image.Image:
    """The part of a kept picture that is for people."""
    top = Picture.read(file).lettering.top
    with Image.open(file) as image:
        return image.convert("RGB").crop((0, 0, image.width, top - _GAP if top else image.height))


def comparison(kept_file: Path, file: Path, volatile: Sequence[Region] = ()) -> dict[str, bytes]:
    """For a report, as PNG: "before", "after", and the "difference" in red on a faded "after"."""
    kept, now, after = Picture.read(kept_file), Picture.read(file), as_seen(file)
    changed = Image.new("L", after.size)
    changed.paste(_changed_pixels(kept, now, volatile).filter(ImageFilter.MaxFilter(3)))
    for these, those in _changed_words(kept, now, volatile):
        _fill(changed, (words.box for words in those or these), 160)
    marked = Image.blend(after, Image.new("RGB", after.size, "white"), 0.6)
    marked.paste("#e0182d", mask=changed)
    return {"before": png_of(as_seen(kept_file)), "after": png_of(after), "difference": png_of(marked)}


def png_of(image: Image.Image) -> bytes:
    image.save(content := io.BytesIO(), "png")
    return content.getvalue()


def regions_that_differ(kept: Picture, now: Picture) -> list[Region]:
    """None if so much differs that what is left could not bear out what was judged."""
    if not (difference(kept, now) and _same_size(kept, now)):
        return []
    changed = _changed_pixels(kept, now, ())
    for these, those in _changed_words(kept, now, ()):
        _fill(changed, (words.box for words in (*these, *those)), 255)
    # Cells and their neighbours, since the next run's value will not have just the same shape.
    cells = (
        changed.convert("F").reduce(_CELL).point(lambda mean: mean * 255).convert("L").filter(ImageFilter.MaxFilter(3))
    )
    regions: list[Region] = []
    for row in range(cells.height):
        for start, end in _runs([bool(cells.getpixel((column, row))) for column in range(cells.width)]):
            left, top, right = start * _CELL, row * _CELL, end * _CELL
            above = next(
                (region for region in regions if (region[0], region[2], region[3]) == (left, right, top)), None
            )
            regions = [region for region in regions if region != above]
            regions.append((left, above[1] if above else top, right, top + _CELL))
    share = 1 - cells.histogram()[0] / (cells.width * cells.height)
    return regions if share <= _MOST_VOLATILE else []


def _runs(marks: list[bool]) -> Iterable[tuple[int, int]]:
    edges = [at for at, (one, other) in enumerate(zip([False, *marks], [*marks, False], strict=True)) if one != other]
    return zip(edges[::2], edges[1::2], strict=True)


def _same_size(kept: Picture, now: Picture) -> bool:
    tolerated = _SIZE_TOLERATED if kept.lettering.width else 0
    return all(abs(one - other) <= tolerated for one, other in zip(kept.pixels.size, now.pixels.size, strict=True))


def _changed_words(kept: Picture, now: Picture, volatile: Sequence[Region]) -> list[tuple[list[Words], list[Words]]]:
    these, those = (
        [words for words in picture.lettering.words if not any(_holds_centre(region, words.box) for region in volatile)]
        for picture in (kept, now)
    )
    old, new = ([(words.text, words.style) for words in listed] for listed in (these, those))
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(these[start:end], those[begins:ends]) for kind, start, end, begins, ends in edits if kind != "equal"]


def _holds_centre(region: Region, box: Region) -> bool:
    return region[0] <= (box[0] + box[2]) / 2 <= region[2] and region[1] <= (box[1] + box[3]) / 2 <= region[3]


def _said(listed: list[Words], with_style: bool) -> str:
    if not listed:
        return "no words there"
    return f'"{clip(" ".join(words.text for words in listed), 120)}"' + (f" in {listed[0].style}" if with_style else "")


def _changed_pixels(kept: Picture, now: Picture, volatile: Sequence[Region]) -> Image.Image:
    """White where they differ."""
    common = (0, 0, *map(min, kept.pixels.size, now.pixels.size))
    one, other = (picture.pixels.crop((0, 0, common[2], common[3])) for picture in (kept, now))
    changed = _beyond_shift(one, other, 1 if kept.lettering.width else 0)
    if kept.lettering.words and changed.getbbox():  # Each platform smooths the edge of a bar in its own way.
        lettered = Image.new("L", changed.size)
        _fill(lettered, (words.box for picture in (kept, now) for words in picture.lettering.words), 255)
        changed.paste(_beyond_shift(one, other, 2), mask=lettered)
    if kept.lettering.fonts != now.lettering.fonts:
        for chart in kept.lettering.charts:
            changed.paste(_beyond_shift(one.crop(chart), other.crop(chart), _CHART_SHIFT), chart[:2])
    painted = (words.box for picture in (kept, now) for words in picture.lettering.words if words.painted)
    # A box that stands between pixels is rounded either way, and its border is then cut from the larger picture.
    width, height = changed.size
    edges = (width - 1, 0, width, height), (0, height - 1, width, height)
    cut = (edge for edge, one, other in zip(edges, kept.pixels.size, now.pixels.size, strict=True) if one != other)
    _fill(changed, [*painted, *volatile, *cut], 0)
    return changed


def _beyond_shift(one: Image.Image, other: Image.Image, shift: int) -> Image.Image:
    """The pixels of each whose colour is not among those so near it in the other."""
    excess = Image.new("RGB", one.size)
    for this, that in ((one, other), (other, one)) if ImageChops.difference(one, other).getbbox() else ():
        darkest = lightest = that
        for _ in range(shift):
            darkest, lightest = darkest.filter(ImageFilter.MinFilter(3)), lightest.filter(ImageFilter.MaxFilter(3))
        outside = ImageChops.lighter(ImageChops.subtract(darkest, this), ImageChops.subtract(this, lightest))
        excess = ImageChops.lighter(excess, outside)
    red, green, blue = excess.split()
    widest = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return widest.point(lambda shades: 255 if shades > _SHADES_TOLERATED else 0)


def _fill(mask: Image.Image, regions: Iterable[Region], colour: int) -> None:
    for region in regions:
        ImageDraw.Draw(mask).rectangle(region, fill=colour)
