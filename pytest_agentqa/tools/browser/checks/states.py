"""`focused=`, `in_viewport=` and `style=`: an element's state, now and before the latest action."""

import colorsys
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError

_HUES = {
    "red": (340, 18),
    "orange": (12, 45),
    "amber": (25, 55),
    "yellow": (38, 70),
    "green": (70, 175),
    "teal": (160, 200),
    "blue": (185, 255),
    "purple": (245, 310),
    "pink": (300, 355),
}
_LIGHTNESS = {"black": (0, 0.2), "gray": (0.1, 0.97), "grey": (0.1, 0.97), "white": (0.94, 1)}
_HEX = re.compile(r"#[\da-f]{6}")
_SHADES_TOLERATED = 3


@dataclass(frozen=True)
class Answer:
    """To one part of a check."""

    expected: str
    found: str
    held: bool
    held_before: bool = True


@dataclass(frozen=True)
class States:
    focused: bool | None = None
    in_viewport: bool | None = None
    style: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.focused is not None or self.in_viewport is not None or bool(self.style)

    @property
    def question(self) -> Json:
        style = {_property(name): value for name, value in self.style.items()}
        return {"style": style, "placed": self.in_viewport is not None}

    def answers(self, states: Json) -> Iterator[Answer]:
        if self.focused is not None:
            yield _either(self.focused, *states["focused"], words="focused")
        if self.in_viewport is not None:
            yield _either(self.in_viewport, *states["placed"], words="in the viewport")
        for name, wanted in self.style.items():
            read = states["style"][_property(name)]
            if not read["now"]:
                raise ToolError(f"style=: {name} is no CSS property.")
            now, before = (
                value is None or _is(value, wanted, read["wanted"]) for value in (read["now"], read["before"])
            )
            yield Answer(f"with {name} {wanted}", f"with {name} {_named(read['now'])}", now, before)


def _either(wanted: bool, now: bool, before: bool | None, *, words: str) -> Answer:
    expected, found = (words if state else f"not {words}" for state in (wanted, now))
    return Answer(expected, found, now == wanted, before in (None, wanted))


def _property(name: str) -> str:
    return name if name.startswith("--") else re.sub(r"[A-Z_]", lambda found: "-" + found[0].lower().strip("_"), name)


def _is(value: str, wanted: str, as_computed: str) -> bool:
    wanted = wanted.strip().lower()
    if _HEX.fullmatch(value):
        if wanted in _HUES or wanted in _LIGHTNESS:
            return wanted in _colour_words(value)
        pairs = (
            zip(_channels(value), _channels(as_computed), strict=True) if _HEX.fullmatch(as_computed) else [(0, 255)]
        )
        return all(abs(one - other) <= _SHADES_TOLERATED for one, other in pairs)
    if wanted == "bold" and value.isdecimal():
        return int(value) >= 600
    if wanted == "normal" and value.isdecimal():
        return int(value) < 600
    is_one_of_its_words = wanted in value.split() and re.fullmatch(r"[a-z -]+", value)  # As "underline" may be.
    return wanted.replace(" ", "") == value.lower().replace(" ", "") or bool(is_one_of_its_words)


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


def _colour_words(colour: str) -> list[str]:
    """What a person might call it. Near a boundary there are two words."""
    red, green, blue = (channel / 255 for channel in _channels(colour))
    hue, lightness, saturation = colorsys.rgb_to_hls(red, green, blue)
    words = []
    chroma = max(red, green, blue) - min(red, green, blue)
    is_faint = chroma < 0.04 or saturation < 0.25
    if is_faint or (chroma < 0.12 and lightness < 0.3):  # A dark theme's grays lean to blue.
        words += [word for word, (least, most) in _LIGHTNESS.items() if least <= lightness <= most]
    if not is_faint:
        words += [word for word, (start, end) in _HUES.items() if (hue * 360 - start) % 360 <= (end - start) % 360]
    return words


def _named(value: str) -> str:
    return f"{value} ({_colour_words(value)[0]})" if _HEX.fullmatch(value) else value
