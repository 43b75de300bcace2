"""Tickets, missions and code changes."""

from pathlib import Path
from typing import Literal

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class TicketSettings(Table):
    tickets: tuple[str, ...] = setting((), "Globs of tickets to collect.")
    ticket_gates: tuple[Literal["ready", "done"], ...] = setting(
        (), "Which of a ticket's Definitions of Ready and of Done must be proven like its criteria."
    )
    ticket: tuple[str, ...] = setting(
        (), 'A ticket to run: a path, an id, "ticket 07", or "branch".', flag="--agent-qa-ticket"
    )
    mission: str | None = setting(
        None, "What to try, in your own words. With none, it comes from the diff.", flag="--agent-qa-mission", bare=""
    )
    contract: Path | None = setting(None, "A file of criteria that a coding agent wrote.", flag="--agent-qa-contract")
    base: str | None = setting(None, "The git revision that a mission's changes start from.", flag="--agent-qa-base")
    stale_watch: tuple[str, ...] = setting((), "More files and folders whose change during a run makes it STALE.")
    stale_ignore: tuple[str, ...] = setting((), "Files that may change during a run, written as in .gitignore.")
