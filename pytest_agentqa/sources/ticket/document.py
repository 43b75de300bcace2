"""A ticket in Markdown or Jira's markup: its criteria, each with the part of the story that concerns it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.blocks import Block, blocks_of
from pytest_agentqa.sources.ticket.entries import entries_in, entry_of, is_titled
from pytest_agentqa.sources.ticket.front_matter import split_front_matter
from pytest_agentqa.sources.ticket.parts import Entry, Ticket
from pytest_agentqa.sources.ticket.sections import Section, gherkin_titles, sections_of, subjects_above

MAX_CRITERIA = 500
_DEMAND = re.compile(r"\b(?:must|shall|should)\b", re.IGNORECASE)
_REQUIREMENT = re.compile(r"\W*requirement\b\W*(\d+\b)?", re.IGNORECASE)


def read_document(text: str, *, in_jira: bool = False) -> Ticket:
    front, body = split_front_matter(text)
    root = sections_of(blocks_of(body, in_jira=in_jira))
    finder = _CriteriaFinder(root)
    finder.take(root)
    if not (front.entries or finder.has_criteria):
        finder.take_undeclared()
    if sum(map(len, finder.found.values())) > MAX_CRITERIA:
        raise UsageError(f"the ticket has more than the limit of {MAX_CRITERIA} criteria. Split it.")
    title = front.title or next((child.head.text for child in root.children if child.head.kind == "heading"), "")
    entries = [replace(entry, story=finder.story(root, front.title), about=(title,)) for entry in front.entries]
    lines = body.split("\n")
    for section, found in finder.found.items():
        story = finder.story(section, front.title)
        groups = tuple(outer.head.text for outer in section.chain if _is_group(outer))
        titles = _titles_above(section)
        lead = ": ".join(heading.strip("*_:： ") for heading in titles if wording.leads_in(heading))
        under = tuple(heading for heading in titles if not wording.leads_in(heading))
        about = [front.title, *subjects_above(section)]
        entries += [
            replace(
                entry,
                role=section.meaning if section.meaning in ("ready", "done") else "criteria",
                story="\n".join(filter(None, [story, entry.story])),
                groups=groups + entry.groups,
                under=under + entry.under,
                about=(*about, *entry.about, *gherkin_titles(lines[section.head.line - 1 : entry.line - 1])),
                background=f"{lead}: {entry.background or entry.text}" if lead else entry.background,
            )
            for entry in found
        ]
    return replace(
        front, entries=sorted(entries, key=lambda entry: entry.line), title=title, status=front.status or _status(root)
    )


class _CriteriaFinder:
    """Takes the criteria out of a ticket's sections. What is left is the story."""

    def __init__(self, root: Section) -> None:
        self.found: dict[Section, list[Entry]] = {}
        self._root = root
        self._left: dict[Section, list[Block]] = {}
        self._holders: set[Section] = set()

    @property
    def has_criteria(self) -> bool:
        return any(section.meaning not in ("ready", "done") for section in self.found)

    def take(self, section: Section) -> None:
        declared = section.meaning in ("criteria", "ready", "done")
        specified = section.meaning == "" and section.parent and _REQUIREMENT.match(section.parent.head.text)
        if _is_one_criterion(section) and (declared or (specified and wording.SCENARIO.match(section.head.text))):
            return self._keep_whole(section)
        for child in section.children:
            self.take(child)
        if declared:
            self._keep_listed(section)
        elif section.meaning == "numbered":
            entries, rest = entries_in(section.blocks)
            if entries and all(entry.id for entry in entries):
                self._keep(section, entries, rest)
        return None

    def take_undeclared(self) -> None:
        """With no section of criteria: what calls itself one, wherever it is; or else the nearest thing."""
        self._take_self_declared(self._root)
        if not self.has_criteria:
            for section in self._root.walk():
                if section.meaning == "spare":
                    self._keep_listed(section)

    def story(self, own: Section, title: str) -> str:
        """All but the criteria, the team's chores, and the stories of other criteria."""
        heading = f"# {title}" if title else ""
        return "\n".join([heading, *self._story_lines(self._root, own.chain)]).strip()

    def _story_lines(self, section: Section, chain: list[Section]) -> Iterator[str]:
        lines = [block.written for block in self._left.get(section, section.blocks) if block.text]
        for child in section.children:
            elsewhere = child in self._holders and child not in chain and bool(chain)
            if not (elsewhere or child.meaning in ("chores", "ready", "done") or child.head.text.lower() == "tasks"):
                lines += self._story_lines(child, chain)
        if (
            section.head.text
            and section.head.kind != "marker"
            and (lines or not section.meaning)
            and not _is_taken(section, self._left)
        ):
            yield section.head.written
        yield from lines

    def _take_self_declared(self, section: Section) -> None:
        if section.meaning:
            return
        if _is_one_criterion(section) and wording.declares_criterion(section.head.text):
            self._keep_whole(section)
            return
        self._keep(section, *entries_in(section.blocks, strict=True))
        for child in section.children:
            self._take_self_declared(child)

    def _keep_whole(self, section: Section) -> None:
        inside = [part for part in section.walk() if part.meaning in (section.meaning, "numbered", "spare")]
        body = [block for part in inside for block in (part.head, *part.blocks)][1:]
        self._keep(section, [entry_of(section.head, body)], [])
        self._left |= {part: [] for part in inside}

    def _keep_listed(self, section: Section) -> None:
        entries, rest = entries_in(section.blocks)
        introduces = section.opens and section in self._holders
        prose = [block for block in rest if _is_statement(block, section)]
        if entries or introduces:  # Beside a list, prose is background, unless it goes on to demand something.
            prose = [
                block for block in prose if entries and block.line > entries[0].line and _DEMAND.search(block.text)
            ]
        entries, rest = [*entries, *map(entry_of, prose)], [block for block in rest if block not in prose]
        self._keep(section, _numbered_by_requirement([_led_in(entry, rest) for entry in entries], section), rest)

    def _keep(self, section: Section, entries: list[Entry], rest: list[Block]) -> None:
        self._left[section] = rest
        if entries := [entry for entry in entries if not wording.is_void(entry.text)]:
            self.found[section] = entries
            self._holders.update(section.chain)


def _led_in(entry: Entry, rest: list[Block]) -> Entry:
    """A line such as "Guests must not be able to:" is part of what the items under it ask."""
    before = [block for block in rest if block.kind == "paragraph" and block.line < entry.line]
    if entry.background or not (before and before[-1].text.rstrip("*_").endswith((":", "："))):
        return entry
    return replace(entry, background=f"{before[-1].text} {entry.text}")


def _is_statement(block: Block, section: Section) -> bool:
    """In a section with no list, each paragraph is a criterion, but for a lead-in or an aside."""
    aside = block.info and (section.head.kind == "label" or wording.meaning_of(block.info) or block.info == "Note")
    setting = wording.plain(section.head.text) == "background"
    return block.kind == "paragraph" and not (aside or setting or block.text.rstrip("*_").endswith((":", "：")))


def _is_taken(section: Section, left: dict[Section, list[Block]]) -> bool:
    return left.get(section) == [] and is_titled(section.head)


def _is_group(section: Section) -> bool:
    return section.head.kind != "marker" and bool(section.head.text) and not wording.meaning_of(section.head.text)


def _titles_above(own: Section) -> list[str]:
    """Those that group its entries, inside the section of criteria."""
    titles = [section.head.text for section in own.chain if section.meaning == "criteria" and _is_group(section)]
    return titles[: -1 if _is_one_criterion(own) else None]


def _is_one_criterion(section: Section) -> bool:
    """A heading with an id or a scenario's name, unless there are more of those below it."""
    if not is_titled(section.head):
        return False
    below = [block for part in section.walk() for block in (part.head, *part.blocks)][1:]
    scenarios = sum(
        len(re.findall(r"^\s*Scenario\b", block.text, re.MULTILINE)) for block in below if block.kind == "fence"
    )
    return scenarios < 2 and not any(
        wording.has_usual_id(block.text)
        or (block.kind in ("heading", "label") and (is_titled(block) or wording.meaning_of(block.text) == "criteria"))
        for block in below
        if block.kind != "fence"
    )


def _numbered_by_requirement(entries: list[Entry], section: Section) -> list[Entry]:
    """Item 2 of "Requirement 1" is cited as 1.2."""
    found = section.parent and _REQUIREMENT.match(section.parent.head.text)
    numbers = {entry.number for entry in entries}
    if not (found and found[1]) or "" in numbers or len(numbers) < len(entries):
        return entries
    return [replace(entry, id=entry.id or f"{found[1]}.{entry.number}") for entry in entries]


def _status(root: Section) -> str:
    for section in root.walk():
        if section.meaning not in ("", "notes"):
            continue
        if wording.plain(section.head.text) == "status" and section.blocks:
            return section.blocks[0].text
        for block in (section.head, *section.blocks):
            if block.kind != "fence" and (
                found := re.match(r"\W*status[*_ ]*[:|][*_ ]*(.+)", block.text, re.IGNORECASE)
            ):
                return found[1]
    return ""
