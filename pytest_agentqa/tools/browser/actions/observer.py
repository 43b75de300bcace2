"""Turns what a step caused into its Observation."""

import asyncio
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Literal

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.receipt import Artifact, Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.liveness import has_died
from pytest_agentqa.tools.browser.actions import downloads
from pytest_agentqa.tools.browser.checks.listing import fields_on
from pytest_agentqa.tools.browser.network.refusals import errors_in
from pytest_agentqa.tools.browser.network.requests import redirected_to
from pytest_agentqa.tools.browser.network.traffic import StepEvents
from pytest_agentqa.tools.browser.page.tree import BLANK, Snapshot, passing_node
from pytest_agentqa.tools.browser.page.views import (
    Views,
    content_of,
    echoes_in,
    heading_of,
    messages_on,
    state_of,
    with_count,
)
from pytest_agentqa.tools.browser.session import Session

_MOST_EVENTS = 12
_MOST_FLASHES = 4


class Observer:
    def __init__(self, bench: TrialContext, session: Session, views: Views) -> None:
        self._bench = bench
        self._session = session
        self._views = views
        self._told = BLANK
        self._viewed = ""
        self._flashes_told: set[str] = set()
        self._tabs_told = 1

    def begin_action(self, before: Snapshot) -> None:
        """An earlier action's toast must not be taken for this one's."""
        self._session.before_action = before
        self._session.passing.clear()
        self._session.reader.flashes.clear()
        self._flashes_told.clear()

    async def observe(self, own: Observation, *, with_view: bool = False, asked: str = "") -> Observation:
        """`own`, the step's result, with all that has happened since the last step. `asked`: the URL it went for."""
        session = self._session
        happened, sent = session.traffic.take(), session.traffic.writes.take_sent()
        happened.refusals += errors_in(session.reader.answers, self._bench.guards)
        session.reader.answers.clear()
        by_timer, session.reader.timer_writes = session.reader.timer_writes, set()
        app = self._bench.guards.app_url
        died = bool(happened.dropped) and await asyncio.to_thread(has_died, app)
        if died or happened.app_down:
            raise HarnessError(f"The app at {app} stopped answering ({happened.dropped}). See its log.")
        before, moved = self._told, self._told.root.document != session.snapshot.root.document
        if happened.writes or moved:
            await session.hide_cookies()
        artifacts, lines = await self._downloads(happened)
        lines += self._copied()
        session.passing += [passing_node("alertdialog", message) for message in happened.dialogs]
        after = self._told = session.snapshot = replace(session.snapshot, passing=session.passing_on(session.snapshot))
        self._bench.timeline.note(after.key, after)
        elsewhere = before.path != after.path or before is BLANK
        lines = [*happened.blocked[:3], own.observed, *self._events(happened, before, after), *lines]
        if moved or before.url != after.url:
            lines.append(heading_of(after))
        lines += [self._views.describe(messages_on(after))] if elsewhere else self._views.changes(before, after)
        view = self._views.page(after) if with_view or elsewhere or moved else ""
        view, self._viewed = own.view or (view if view != self._viewed else ""), view or self._viewed
        view = view.partition("\n")[2] if view.partition("\n")[0] in lines else view
        observed = "\n".join(filter(None, lines))
        pages = happened.pages.get(session.tabs[-1]) if session.tabs else None
        refused = bool(pages) and 400 <= (after.status or 0) < 500
        return own.but(
            observed=observed,
            view=view,
            status="blocked" if happened.blocked else own.status,
            url=after.address,
            writes=tuple(
                write.but(by_timer=f"{write.method} {write.path}" in by_timer) for write in happened.writes.values()
            ),
            sent=sent,
            faults=tuple(dict.fromkeys(happened.faults)),
            refusals=tuple(dict.fromkeys([*own.refusals, *happened.refusals])),
            ending=f"status {after.status}" if refused else own.ending,
            redirected_to=own.redirected_to if pages is None else redirected_to(asked, pages, after.url),
            breaches=tuple(dict.fromkeys([*own.breaches, *happened.breaches]))[:_MOST_EVENTS],
            artifacts=(*own.artifacts, *artifacts),
            own_input=(*own.own_input, *(echo for echo in echoes_in(before, after) if echo in f"{observed}\n{view}")),
            state=state_of(after),
            dialog=_dialog_since(session.before_action, after),
            content=partial(content_of, after),
            fields=partial(fields_on, after),
        )

    def _events(self, happened: StepEvents, before: Snapshot, after: Snapshot) -> list[str]:
        session, settings, writes = self._session, self._bench.settings, happened.writes.values()
        sent = [f"sent {write.method} {write.path}: {write.status or 'no answer'}" for write in writes]
        faults = [f"error: {fault}" for fault in happened.faults if not settings.is_noise(fault)]
        counted = Counter(map(self._views.short, [*faults, *sent, *happened.remarks]))
        lines = [with_count(line, count) for line, count in list(counted.items())[:_MOST_EVENTS]]
        flashes = {text: role for text, role in session.flashes(after).items() if text not in self._flashes_told}
        self._flashes_told.update(flashes)
        messages_first = sorted(flashes, key=lambda text: not flashes[text])
        lines += [f"shown briefly: {text}" for text in messages_first[:_MOST_FLASHES]]
        if len(session.tabs) != self._tabs_told and session.tabs:
            self._tabs_told = len(session.tabs)
            lines.append(f"now in tab {session.context.pages.index(session.page) + 1} of {len(session.tabs)}")
        return lines

    def _copied(self) -> list[str]:
        """The clipboard is a field that is not on the page, so its words never pass for the page's."""
        session = self._session
        text, session.reader.copied = session.reader.copied, None
        if text is None:
            return []
        clipboard = passing_node("clipboard", "")
        clipboard.attributes["value"] = text
        session.passing[:] = [*(node for node in session.passing if node.role != "clipboard"), clipboard]
        return [self._views.short(f"copied to the clipboard: {text}")]

    async def _downloads(self, happened: StepEvents) -> tuple[list[Artifact], list[str]]:
        kept = [await downloads.keep(self._bench, self._session, download, happened) for download in happened.downloads]
        return [artifact for artifact, _ in kept if artifact], [line for _, line in kept]


def _dialog_since(before: Snapshot, after: Snapshot) -> Literal["", "open", "closed"]:
    """Of the uppermost one. A dialog that is used again for another message has another heading."""
    then, now = (
        [(node.key, node.name or node.text[:20]) for node in page.nodes if node.role in ("dialog", "alertdialog")]
        for page in (before, after)
    )
    if not then:
        return ""
    return "open" if then[-1] in now else "closed"
