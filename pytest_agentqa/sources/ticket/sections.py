"""Sorts a ticket's blocks into sections, and says which hold criteria and what those are about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.blocks import LABEL_LEVEL, Block
from pytest_agentqa.sources.ticket.wording import Meaning

_STORY = re.compile("description|summary|overview|context|introduction|(?:user )?story")
_MARKED: dict[str, Meaning] = {"AC": "criteria", "DOD": "done"}
_OUTLINE_TITLE = re.compile(
    r"|(?:description|summary|overview|context|background|introduction|details|(?:user )?stor(?:y|ies)|scenarios?"
    r"|(?:added |modified )?requirements?(?: document)?|user scenarios testing(?: mandatory)?|specification)(?: \d+)*"
)
_BOOKKEEPING = re.compile(
    r"[(\[](?:priority\b[^()\[\]]*|p\d|wip|draft|done|to ?do|in progress|mandatory|required|must have|\d+/\d+)[)\]]"
    r"|[✅✔✓☑☒🟢☐⬜🔲⏳🎯🚧\ufe0f*`]",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"^(?:(?:user )?story|requirement) \d+(?:\.\d+)*\s*[-–—:.]\s*|^\d+(?:\.\d+)*[.)]\s|^\d+(?:\.\d+)+\s"
)
_PARTS = re.compile(r"[:：()（）\[\]]|\s[-–—/|]\s|\s(?=(?:for|of)\s)")
_GHERKIN_TITLE = re.compile(r"[\s>*_]*(Feature|Rule)[*_]*:[*_]*\s*(.+)")


@dataclass(eq=False)
class Section:
    """A heading or a label, with the blocks and sections under it."""

    head: Block
    meaning: Meaning = ""
    """Its own, or else that of the section around it."""
    parent: "Section | None" = None
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    @property
    def chain(self) -> list["Section"]:
        """From the outermost section to this one."""
        return [*self.parent.chain, self] if self.parent else []

    @property
    def opens(self) -> bool:
        """Whether its meaning starts here."""
        return self.parent is None or self.parent.meaning != self.meaning

    def walk(self) -> Iterable["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def sections_of(blocks: Iterable[Block]) -> Section:
    current = root = Section(Block("heading", "", 1, level=0))
    for block in blocks:
        if block.kind in ("heading", "label"):
            current = _opened(block, _parent_for(block, current))
        elif block.kind == "marker":
            current = _opened(block, _under_heading(current)) if block.text else _after_marker(current)
        elif block.kind == "rule":
            current = _resumed(current) if current.head.kind == "label" and current.blocks else current
        else:
            if current.head.kind == "label" and block.kind == "paragraph" and wording.meaning_of(block.info):
                current = _resumed(current)
            current.blocks.append(block)
    return root


def _parent_for(head: Block, current: Section) -> Section:
    for section in reversed(current.chain):
        if section.head.kind == "marker":
            return section
        # Titles right under a criteria label group its criteria. Once it has a list, the next title ends it.
        grouping = section.head.kind == "label" and section.opens and section.meaning == "criteria"
        listed = any(block.kind != "paragraph" or not block.text.endswith(":") for block in section.blocks)
        own = wording.has_usual_id(head.text) or wording.SCENARIO.match(head.text)
        alike = head.kind == "label" and not wording.meaning_of(head.text) and not listed
        if section.head.level < head.level or (grouping and (own or alike)):
            return section
    while current.parent:
        current = current.parent
    return current


def _opened(head: Block, parent: Section) -> Section:
    own = _MARKED[head.text] if head.kind == "marker" else wording.meaning_of(head.text)
    if wording.has_usual_id(head.text) or wording.SCENARIO.match(head.text):
        own = ""
    # Among criteria, "### Notes" may well be a part of the product, and "Expected behaviour" is more of them.
    a_feature = own == "notes" or wording.plain(head.text) in ("changelog", "change log")
    ambiguous = own in ("numbered", "spare") or (a_feature and head.level < LABEL_LEVEL)
    within = parent.meaning == "criteria" and ambiguous
    if parent.meaning == "criteria" and parent.head.level == 1 and _STORY.fullmatch(wording.plain(head.text)):
        own = "notes"  # "Acceptance criteria" was the whole document's title.
    # A label has no level, so one that follows "## Current behaviour" is not a part of it.
    follows = head.kind != "heading" and parent.opens and own in ("criteria", "ready", "done")
    barred = (parent.meaning == "excluded" and not follows) or (parent.meaning == "chores" and own == "spare")
    section = Section(head, parent.meaning if within or barred or not own else own, parent)
    parent.children.append(section)
    return section


def _under_heading(section: Section) -> Section:
    while section.parent and section.head.kind != "heading":
        section = section.parent
    return section


def _resumed(section: Section) -> Section:
    """The rest of the heading's section, in its place after the labels."""
    return _opened(Block("label", "", section.head.line), _under_heading(section))


def _after_marker(section: Section) -> Section:
    marked = next((outer for outer in section.chain if outer.head.kind == "marker"), None)
    return _resumed(marked) if marked else section


def subjects_above(own: Section) -> list[str]:
    """Outermost first. Titles that group criteria inside their section are not among them."""
    subjects = [_title_beside(own.chain[0])] if own.chain else []
    for section in own.chain:
        if section.opens and section.meaning == "criteria":
            subjects += [_title_before(section), _qualifier(section.head.text)]
        elif section.meaning == "criteria" and wording.meaning_of(section.head.text) == "criteria":
            subjects.append(_qualifier(section.head.text))
        elif section.meaning == "criteria":
            if wording.meaning_of(section.head.text):  # Such as "Notes", a part of the product.
                subjects.append(section.head.text)
        elif section.head.kind != "marker" and not (section is own and wording.declares_criterion(own.head.text)):
            subjects.append(section.head.text)
    return list(filter(None, subjects))


def gherkin_titles(lines: Sequence[str]) -> list[str]:
    """The Feature and the Rule that are in force after these lines."""
    titles: dict[str, str] = {}
    for found in filter(None, map(_GHERKIN_TITLE.match, lines)):
        if found[1] == "Feature":
            titles.clear()
        titles[found[1]] = found[2].strip()
    return list(titles.values())


def subject_of(heading: str) -> str:
    """Without its case, emphasis, number, priority or progress. Empty for a title that any ticket might have."""
    words = _NUMBER.sub("", " ".join(_BOOKKEEPING.sub("", heading).strip("_:： ").casefold().split()))
    if _OUTLINE_TITLE.fullmatch(wording.plain(words)):
        return ""
    return words


def _qualifier(title: str) -> str:
    """The "for guests" of "Acceptance criteria for guests"."""
    parts = [part.strip("*_ ") for part in _PARTS.split(_BOOKKEEPING.sub("", title))]
    return " ".join(part for part in parts if wording.plain(part) and wording.meaning_of(part) != "criteria")


def _title_beside(outermost: Section) -> str:
    """The document's title, where it is of the same level as the sections that follow it."""
    siblings = outermost.parent.children if outermost.parent else []
    first = siblings[0]
    holders = [sibling for sibling in siblings if any(part.meaning == "criteria" for part in sibling.walk())]
    alone = holders == [outermost] or (len(holders) > 1 and siblings.index(holders[0]) > 1)
    return first.head.text if alone and not first.meaning else ""


def _title_before(section: Section) -> str:
    """A title of the same level introduces the section if it has no text, or if such sections come in a series."""
    siblings = section.parent.children if section.parent else []
    in_series = sum(sibling.meaning == "criteria" for sibling in siblings) > 1
    for earlier in reversed(siblings[: siblings.index(section)]):
        if earlier.meaning == "criteria" or (not in_series and (earlier.blocks or earlier.children)):
            break
        if not earlier.meaning and subject_of(earlier.head.text):
            return earlier.head.text
    return ""
