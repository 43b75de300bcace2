"""The headings outside a section of criteria that say whom or what its criteria are about."""

import re
from collections.abc import Sequence

from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.sections import Section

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
