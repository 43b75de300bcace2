"""Checks of what happened, as against what is on the page: `sent=`, `message=` and `gone=`."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Literal

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation, general_path
from pytest_agentqa.core.text import plural, some_of
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.expectation import Expectation, is_no_page
from pytest_agentqa.tools.browser.checks.sight import Sight
from pytest_agentqa.tools.browser.checks.toasts import PROGRESS, TROUBLE
from pytest_agentqa.tools.browser.network.log import Sent
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import quoted, written
from pytest_agentqa.tools.browser.page.tree import BLANK, FIELDS, Node, Snapshot, passing_node, squeeze
from pytest_agentqa.tools.browser.page.views import Views, heading_of, messages_on
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

MessageKind = Literal["question", "error", "notice"]
_REQUEST = re.compile(r"(GET|POST|PUT|PATCH|DELETE|HEAD) +((?:/|\*|https?://)\S*)")
_COMPLAINT = re.compile(
    r"\b(?:required|must|too (?:short|long)|already|incorrect|at least"
    r"|please (?:enter|select|fill|choose|provide|enable|add|pick|specify|complete|correct|fix))\b",
    re.IGNORECASE,
)
_DEMAND = re.compile(r"\W*(?:enter|select|fill|choose|provide|pick|specify)\b", re.IGNORECASE)
_WRITES = ("POST", "PUT", "PATCH", "DELETE")
_DIALOGS = ("dialog", "alertdialog")
_LONGEST_MESSAGE = 300
_SAME_START = 30
"""A dialog is also noted as it comes in, with words that are read in another way."""
_GOING_IN_WAITS = 3
_NOTIFICATIONS = re.compile("notif|toast", re.IGNORECASE)


class EventChecker:
    def __init__(self, bench: TrialContext, session: Session, locator: Locator, views: Views) -> None:
        self._bench = bench
        self._session = session
        self._locator = locator
        self._views = views
        self._after_action = BLANK
        self._before_action = BLANK
        self._sent_before = 0

    def begin_action(self) -> None:
        self._sent_before = len(self._session.traffic.log.requests)

    def end_step(self, before: Snapshot) -> None:
        self._before_action, self._after_action = before, self._session.snapshot

    async def sent(self, request: str, count: int | None) -> Observation:
        """A count is of the whole trial, since a second click or an earlier step may have sent one too."""
        if not (parts := _REQUEST.fullmatch(request.strip())):
            raise ToolError('sent= is a method and a path, such as "POST /orders/*/pay".')
        method, path, log = parts[1], parts[2], self._session.traffic.log.requests
        patience = Patience(self._session, self._bench.settings.wait)
        await self._session.look(settle=True)
        while True:
            every = [sent for sent in log if sent.matches(method, path)]
            latest = [sent for sent in log[self._sent_before :] if sent.matches(method, path)]
            reached = [sent for sent in (latest if count is None else every) if not sent.held_back]
            held = bool(reached) if count is None else len(every) == len(reached) == count
            if held or (count is not None and len(every) > count) or patience.is_over:
                break
            await patience.look()
        named = f"{method} {path}"
        found = f"{plural(len(every), 'request')} in this trial, {len(latest)} since the latest action"
        others = [sent for sent in log[self._sent_before :] if sent not in latest and sent.method in (method, *_WRITES)]
        listing = "\n".join(filter(None, [_listed("matching", every), _listed("others since the action", others)]))
        if not held:
            wanted = "since the latest action" if count is None else f"{plural(count, 'time')} in this trial"
            observed = f"Expected {named} to be sent {wanted}, but found {found}.\n{listing}"
            return Observation(observed=observed.strip(), check=Check(held=False))
        check = Check(held=True, held_before=not latest, bare_absence=count == 0, only_accepted=count is None)
        general = general_path(path)
        is_the_same = self._bench.actor == "pilot" and every == [sent for sent in log if sent.matches(method, general)]
        durable = {"sent": f"{method} {general}"} if is_the_same and path.startswith("/") and "?" not in path else {}
        return Observation(observed=f"{found}\n{listing}".strip(), check=check, durable=durable)

    async def message(self, kind: MessageKind | None) -> Observation:
        patience = Patience(self._session, self._bench.settings.wait)
        snapshot = await self._session.look(recent=True)
        while True:
            messages = await self._new_messages(snapshot)
            fitting = [text for text, its_kind in messages.items() if kind in (None, its_kind)]
            # A success message beside an error is no success.
            held = bool(fitting) and not (kind == "notice" and "error" in messages.values())
            if held or patience.is_over:
                break
            snapshot = await patience.look()
        found = "; ".join(f"the {its_kind} {quoted(self._views.short(text))}" for text, its_kind in messages.items())
        if not held:
            observed = f"Expected the latest action to bring some {kind or 'message'}, but found {found or 'none'}."
            return Observation(observed=observed, check=Check(held=False))
        kinds = {messages[text] for text in fitting}
        durable = (
            {"message": min(kinds, key=["error", "question", "notice"].index)} if self._bench.actor == "pilot" else {}
        )
        check = Check(held=True, held_before=self._before_action is BLANK)
        return Observation(observed=f"the latest action brought {found}", check=check, durable=durable)

    async def _new_messages(self, now: Snapshot) -> dict[str, MessageKind]:
        session = self._session
        found: dict[str, MessageKind] = {}
        complaints = _new_complaints(self._before_action, now)
        brought = _brought(self._before_action, now, [node for node, _ in complaints])
        for node in brought:
            if not await Sight(session.reader).problem_with(node, node.text.split()[0], is_target=True):
                found[node.text] = "question" if _is_a_question(node) else _kind_of(node)
        for node, line in complaints:
            is_told = not set(brought).isdisjoint((node, *node.ancestors()))
            if not (is_told or await Sight(session.reader).problem_with(node, line, is_target=False)):
                found[line] = "error"
        for node in now.passing:
            if node.role != "download" and not any(node.text[:_SAME_START] in text for text in found):
                found[node.text] = "question" if node.text in session.traffic.log.questions else _kind_of(node)
        if complaint := (await call(session.page.main_frame, "glimpsed"))["complaint"]:
            found[complaint] = "error"
        return {text: kind for text, kind in found.items() if kind != "notice" or not PROGRESS.search(text)}

    async def gone(self, expected: Expectation, check: Callable[[Expectation], Awaitable[Observation]]) -> Observation:
        """It showed before the latest action or since, and does no longer. `check` runs an ordinary one."""
        if not (expected.target or expected.text) or expected.about_absence or expected.count:
            raise ToolError("gone=True needs a target or text=, and no absent= or count=.")
        if any(part.kind == "ref" for part in expected.target):
            raise ToolError("Name what must go by role and name. A ref goes with its element.")
        self._locator.use_selectors(expected.target)
        absent = replace(expected, absent=True)
        subject = " with ".join(filter(None, [written(expected.target), expected.text and quoted(expected.text)]))
        earlier = self._matches(expected, replace(self._before_action, passing=()))
        if earlier and not any(node.role in ("alert", "status") or node.within("message") for node in earlier):
            seen = await check(absent)
            if not (seen.check and seen.check.held):
                return seen.but(observed=f"Expected {subject} to go, but {seen.observed}")
            return self._went(subject, "before the action", earlier).but(durable=seen.durable)
        shown = earlier or await self._shown_since(expected)
        coming = Patience(self._session, self._bench.settings.wait)
        going = Patience(self._session, _GOING_IN_WAITS * self._bench.settings.wait)
        while True:
            snapshot = await (going if shown else coming).look()
            left = absent.test(self._locator.finder(snapshot)).nodes
            shown = shown or await self._shown_since(expected)
            if shown and not (left or is_no_page(snapshot) or snapshot.refused):
                return self._went(subject, "before the action" if earlier else "after the action", shown)
            if (going if shown else coming).is_over:
                break
        found = f"it is still there: {self._views.describe(left)}" if left else f"found {heading_of(snapshot)}"
        observed = f"Expected {subject} to show and then go, but {found if shown else 'it never showed'}"
        return Observation(observed=observed, check=Check(held=False))

    async def _shown_since(self, expected: Expectation) -> Sequence[Node]:
        glimpsed = await call(self._session.page.main_frame, "glimpsed")
        passing = [passing_node("", squeeze(text)) for text in glimpsed["texts"]]
        passing += [passing_node("progressbar", "")] if glimpsed["spinner"] else []
        # Where a text was glimpsed is not known.
        anywhere = replace(expected, target=()) if expected.text else expected
        return (
            self._matches(expected, self._session.snapshot)
            or self._matches(expected, self._after_action)
            or self._matches(anywhere, replace(BLANK, passing=tuple(passing)))
        )

    def _matches(self, expected: Expectation, page: Snapshot) -> Sequence[Node]:
        """Part of a name will do, as for any absence."""
        return expected.test(replace(self._locator.finder(page), exact=False)).nodes

    def _went(self, subject: str, when: str, nodes: Sequence[Node]) -> Observation:
        observed = f"shown {when}, and gone now: {self._views.describe(nodes, most=1) or subject}"
        return Observation(observed=observed, check=Check(held=True, held_before=False))


def _listed(title: str, requests: list[Sent]) -> str:
    return f"{title}: {some_of(list(dict.fromkeys(map(str, requests))), 6)}" if requests else ""


def _complains(text: str) -> bool:
    return len(text) < _LONGEST_MESSAGE and bool(TROUBLE.search(text) or _COMPLAINT.search(text))


def _kind_of(message: Node) -> MessageKind:
    """In an alert, "Enter a name" is a complaint. Elsewhere it may only say what comes next."""
    return (
        "error" if _complains(message.text) or (message.role == "alert" and _DEMAND.match(message.text)) else "notice"
    )


def _brought(before: Snapshot, now: Snapshot, complaining: Sequence[Node]) -> list[Node]:
    """The dialogs and messages that are new. A toast is new though an earlier one said the same."""
    old_toasts = [node.attributes["toast"] for node in before.having("toast")]
    new_items = {node.key for node in _notifications(now)} - {node.key for node in _notifications(before)}

    def is_a_new_toast(node: Node) -> bool:
        is_the_same_page = node.document == before.root.document
        return node.attributes.get("toast") not in (None, *old_toasts) or (is_the_same_page and node.key in new_items)

    dialogs = [node for node in now.nodes if node.role in _DIALOGS]
    candidates = dict.fromkeys([*dialogs, *messages_on(now), *_notifications(now)])
    new = [node for node in candidates if node.text and (not before.says(node.text) or is_a_new_toast(node))]
    # A dialog that was open already asks nothing new by showing a message.
    was_open = {node.key for node in before.nodes if node.role in _DIALOGS}
    holders = {above for node in (*new, *complaining) for above in node.ancestors() if above.key in was_open}
    new = [node for node in new if node not in holders]
    return [node for node in new if set(new).isdisjoint(node.ancestors())]


def _new_complaints(before: Snapshot, now: Snapshot) -> list[tuple[Node, str]]:
    """Plain lines, each with the block in which it stands, alone or beside an icon or its field."""
    if before.path != now.path:  # Another page may have such words of its own.
        return []
    blocks = (node for node in now.nodes if node.role in ("", "paragraph", "form"))
    texts = ((node, child) for node in blocks for child in node.children if isinstance(child, str))
    lines = ((node, squeeze(line)) for node, text in texts for line in text.split("\n"))
    new = ((node, line) for node, line in lines if _complains(line) and not before.says(line))
    return [(node, line) for node, line in new if not _came_with_its_fields(node, before)]


def _came_with_its_fields(block: Node, before: Snapshot) -> bool:
    """Then it is a hint, as on a wizard's next step. Fields are known by name, since a page may draw them anew."""
    for around in (block, *block.ancestors()):
        if names := {node.name for node in around.descendants() if node.role in FIELDS}:
            return names.isdisjoint(node.name for node in before.nodes if node.role in FIELDS)
    return False


def _notifications(page: Snapshot) -> list[Node]:
    """Some libraries' toasts are plain items of a list, in a region that is named for them."""
    regions = (node for node in page.having("name") if node.role == "region" and _NOTIFICATIONS.search(node.name))
    return [node for region in regions for node in region.descendants() if node.role == "listitem"]


def _is_a_question(node: Node) -> bool:
    """A dialog with a choice in it. Its button for closing is none."""
    buttons = [inner for inner in node.descendants() if inner.role == "button"]
    choices = [button for button in buttons if not re.fullmatch(r"close|x|\W*", button.name, re.IGNORECASE)]
    return node.role in _DIALOGS and (len(choices) > 1 or "?" in node.text)
