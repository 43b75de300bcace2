"""What a reader calls a target: `row "Alice" >> button "Delete"` is the "Delete" button in the "Alice" row."""

import re
from dataclasses import dataclass, replace

from pytest_agentqa.sentences.words import shortened

# More lenient than the browser's own grammar, since a report also shows steps that were refused.
_PART = re.compile(r"""nth[= ](-?\d+)|([a-z]+\d*)(?:\s*~?(["'])((?:\\.|(?!\3).)*)\3)?(?:\s+e\d+)?""", re.DOTALL)
_NOUNS = {
    "message": ("alert", "status"),
    "dialog": ("alertdialog",),
    "item": ("article", "listitem", "treeitem"),
    "field": ("textbox", "label"),
    "number field": ("spinbutton",),
    "search field": ("searchbox",),
    "list": ("combobox", "listbox"),
    "option": ("radio",),
    "menu item": ("menuitem", "menuitemcheckbox", "menuitemradio"),
    "menu": ("navigation", "menubar"),
    "control": ("clickable",),
    "picture": ("img", "canvas"),
    "cell": ("gridcell", "rowheader"),
    "column heading": ("columnheader",),
    "table": ("grid", "treegrid"),
    "section": ("region", "group", "tabpanel", "area", "complementary"),
    "page's header": ("banner",),
    "page's footer": ("contentinfo",),
    "page's main part": ("main",),
    "progress bar": ("progressbar",),
    "frame": ("iframe",),
    "element": ("css", "testid"),
}
_NOUN_OF = {kind: noun for noun, kinds in _NOUNS.items() for kind in kinds}
_LISTED = ("row", "listitem", "article")
_CARDS = ("listitem", "article", "group")
_NAME_LAST = ("heading", "text", "alert", "status", "download", "paragraph", "css", "testid")
_KNOWN_BY = {"icon": 'with the "{}" icon', "beside": 'beside "{}"', "showing": 'showing "{}"'}
_ORDINALS = {1: "first", 2: "second", 3: "third", -1: "last"}


@dataclass(frozen=True)
class Thing:
    kind: str
    name: str = ""
    position: int = 0
    within: "Thing | None" = None
    by: str = ""
    """What its name is, if not its own: an icon, the words beside it or those that it shows."""

    @property
    def is_listed(self) -> bool:
        """A row or a card that a reader knows by its name alone."""
        return self.kind in _LISTED and bool(self.name) and not self.position

    def bare(self, *, plural: bool = False) -> str:
        """With no article, and without what it is in: `"Delete" button`."""
        noun = "element" if re.fullmatch(r"e\d+", self.kind) else _NOUN_OF.get(self.kind, self.kind)
        if plural:
            noun += "es" if noun.endswith(("x", "ch")) else "s"
        if self.by:
            noun = f"{noun} {_KNOWN_BY[self.by].format(shortened(self.name))}"
        elif self.name:
            name = f'"{shortened(self.name)}"'
            noun = f"{noun} {name}" if self.kind in _NAME_LAST else f"{name} {noun}"
        return f"{_ordinal(self.position)} {noun}" if self.position else noun

    @property
    def subject(self) -> str:
        """As the subject of a sentence."""
        by_name = self.is_listed or (self.kind in _CARDS and self.name and not self.position)
        return shortened(self.name) + self._place if by_name else str(self)

    @property
    def _place(self) -> str:
        if not self.within:
            return ""
        return f" of {self.within.subject}" if self.within.kind in _CARDS else f" in {self.within}"

    def __str__(self) -> str:
        return f"the {self.bare()}{self._place}"


def thing_of(target: object) -> Thing | None:
    written = str(target or "")
    if _PART.sub("", written).strip("> \n"):  # It is no target, so its words are given as they are.
        return Thing("element", written.strip("\"'"))
    thing: Thing | None = None
    for position, kind, _, name in _PART.findall(written):
        words = re.sub(r"""\\(["'\\])""", r"\1", name)
        if thing and kind in _KNOWN_BY:
            thing = replace(thing, name=words, by=kind)
        elif kind:
            thing = Thing(kind, words, within=thing)
        elif thing:
            thing = replace(thing, position=int(position))
    return thing


def _ordinal(position: int) -> str:
    if position in _ORDINALS:
        return _ORDINALS[position]
    number = abs(position)
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}" if position > 0 else f"{number}{ending} last"
