"""A ticket's entries as Cases."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import folder_for
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip
from pytest_agentqa.files import read_json, read_text
from pytest_agentqa.sources.ticket.naming import names_for, names_its_group
from pytest_agentqa.sources.ticket.parts import Entry, Ticket
from pytest_agentqa.sources.ticket.sections import subject_of
from pytest_agentqa.sources.ticket.wording import has_not_begun

MAX_CONTEXT = 3800
MAX_TICKET_BYTES = 256_000
MAX_TICKET_LINES = 5000


def read_ticket(path: Path) -> Ticket:
    text = unicodedata.normalize("NFC", read_text(path, MAX_TICKET_BYTES)).replace("\xa0", " ")
    if text.count("\n") > MAX_TICKET_LINES:
        raise UsageError(f"the file is longer than the limit of {MAX_TICKET_LINES:,} lines. Split it.")
    if path.suffix.lower() == ".feature":
        from pytest_agentqa.sources.ticket.features import read_feature

        return read_feature(text)
    from pytest_agentqa.sources.ticket.document import read_document

    return read_document(text, in_jira=path.suffix.lower() == ".jira")


def cases_of(path: Path, settings: Settings, named: bool) -> list[Case]:
    """A ticket that was asked for by name is run whatever its status."""
    ticket = read_ticket(path)
    shared = Scenario.read(ticket.keys | {"name": path.name}, '"agentqa" in the front matter')
    written = shared.criteria + shared.adoption_criteria
    shared = shared.but(criteria=(), adoption_criteria=())
    if not (named or shared.pending) and has_not_begun(ticket.status):
        shared = shared.but(pending=f'the ticket\'s status is "{ticket.status}"')

    entries = [entry for entry in ticket.entries if entry.role == "criteria" or entry.role in settings.ticket_gates]
    story = entries[0].story if entries else ticket.title
    entries += [
        Entry(
            criterion.text,
            1,
            story=story,
            about=(ticket.title,),
            judged=criterion.model_dump(include={"evaluator", "options"}),
        )
        for criterion in written
        if not criterion.advisory
    ]
    if named and not entries:
        raise UsageError(_why_none(ticket))
    advisory = [criterion for criterion in written if criterion.advisory]
    advisory_criteria = [
        Criterion(id=f"advisory-{at}", source="ticket", **criterion.model_dump())
        for at, criterion in enumerate(advisory, 1)
    ]
    data = {"ticket": _facts(ticket) | {"items": len(entries)}}
    subjects = {tuple(_subjects(entry)) for entry in ticket.entries if entry.role == "criteria"}
    return [
        Case(
            name=name,
            path=path,
            line=entry.line,
            # A Background is part of what is asked, so that editing it outdates the recording.
            scenario=shared.but(
                name=name,
                tasks=(*shared.tasks, entry.background) if entry.background else shared.tasks,
                pending=shared.pending or entry.pending or False,
            ),
            criteria=(Criterion(id=name, text=entry.text, source="ticket", **entry.judged), *advisory_criteria),
            context=_context(entry, _subjects(entry)),
            under=tuple(map(_gist, entry.under)),
            about=tuple(_subjects(entry)),
            could_have_moved=len(subjects) > 1 and not names_its_group(name, entry),
            example=entry.row,
            data=data,
        )
        for name, entry in zip(names_for(entries, _recorded(path)), entries, strict=True)
    ]


def _subjects(entry: Entry) -> dict[str, str]:
    """Each heading as it was written, by its subject."""
    subjects = {subject_of(heading): heading for heading in entry.about if heading not in entry.under}
    subjects.pop("", None)
    return subjects


def _context(entry: Entry, subjects: dict[str, str]) -> str:
    """However long the story is, the headings are not cut off."""
    headings = clip(" > ".join([*subjects.values(), *entry.under]), MAX_CONTEXT // 2)
    place = f"\nThe criterion is under: {headings}" if headings else ""
    return (clip(entry.story, MAX_CONTEXT - len(place)) + place).strip()


def _gist(heading: str) -> str:
    """Without its case, emphasis or number in a list."""
    return re.sub(r"^\d+(?:\.\d+)*[.)]\s", "", heading.strip("*_:： ")).casefold()


def _recorded(ticket: Path) -> dict[str, str]:
    """An item's first criterion has its name for an id. A damaged recording is reported when its item runs."""
    recorded = {}
    for path in folder_for(ticket).glob("*.json"):
        with suppress(UsageError, LookupError, TypeError):
            first = read_json(path)["criteria"][0]
            recorded[first["id"]] = str(first["text"])
    return recorded


def _facts(ticket: Ticket) -> Json:
    lists = {
        role: [{"text": entry.text, "ticked": entry.ticked} for entry in ticket.entries if entry.role == role]
        for role in ("ready", "done")
    }
    return {"title": ticket.title, "status": ticket.status} | lists


def _why_none(ticket: Ticket) -> str:
    advice = 'the ticket has no criteria. List them under a heading "Acceptance criteria", or write a Gherkin scenario.'
    if any(entry.role == "done" for entry in ticket.entries):
        advice += ' To try its Definition of Done, set ticket_gates = ["done"].'
    return advice
