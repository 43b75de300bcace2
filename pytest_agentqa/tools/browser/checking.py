"""Runs a check on the live page, waiting as `expect` does, and says what it saw."""

import re
import time
from dataclasses import replace

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.tools.browser.examining import Examiner
from pytest_agentqa.tools.browser.expectation import Expectation, Finding, is_no_page
from pytest_agentqa.tools.browser.history import History
from pytest_agentqa.tools.browser.locating import POLL_SECONDS, Locator
from pytest_agentqa.tools.browser.session import Session
from pytest_agentqa.tools.browser.sight import Sight
from pytest_agentqa.tools.browser.targets import Target, quoted, selectors_in, written
from pytest_agentqa.tools.browser.toasts import Toasts
from pytest_agentqa.tools.browser.tree import MESSAGES, Node, Snapshot
from pytest_agentqa.tools.browser.views import Views, heading_of, line_around, messages_on

_LINGERING = "It is only in a toast left from an earlier action. Check a toast right after the action that brings it."


class Checker:
    def __init__(self, bench: Workbench, session: Session, locator: Locator, views: Views, history: History) -> None:
        self.redirected = False
        """The page is not the one that was asked for."""
        self.anchored = False
        """Since the latest action, a check has shown something that is on this page."""
        self.toasts = Toasts()
        self._bench = bench
        self._session = session
        self._locator = locator
        self._views = views
        self._history = history
        self._examiner = Examiner(session, locator, self.toasts.expiry)

    async def check(self, expected: Expectation) -> Observation:
        self._locator.use_selectors(expected.target)
        if expected.wants_none and any(part.kind == "ref" for part in expected.target):
            raise ToolError("Name what must be absent by role and name. A ref goes with its element.")
        deadline = time.monotonic() + self._bench.settings.wait
        if expected.about_absence:
            await self._session.traffic.loaded(self._bench.settings.wait)
        snapshot = await self._session.look(settle=expected.about_absence)
        while True:
            finding = await self._examiner.examine(expected, snapshot)
            lingering = self.toasts.are_all_that_holds(expected, finding)
            if (finding.held and not lingering) or time.monotonic() >= deadline:
                break
            snapshot = await self._session.look(wait=POLL_SECONDS)
        if lingering:
            return Observation(observed=_LINGERING, check=Check(held=False))
        snapshot = self._examiner.page
        unseen = "" if finding.held else await self._examiner.why_unseen(expected)
        expected = self._lasting(expected, finding, snapshot)
        finding = self._examiner.test(expected) if finding.held else finding
        held_before = finding.held and self._held_before(expected, snapshot)
        # What was on this very page before the action, and is gone now, is not missing for being on the wrong page.
        vanished = not held_before and self._history.was_here(snapshot.path) and self._bench.actor == "test"
        vanished = vanished and not snapshot.refused
        bare = not (expected.is_anchored(self._locator.finder(snapshot)) or vanished or self.anchored)
        if bare and (self.redirected or (snapshot.refused and self._bench.actor == "test")):
            observed = f"The app answered with {heading_of(snapshot)}. Check that this page is right before an absence."
            return Observation(observed=observed, check=Check(held=False))
        self.anchored = self.anchored or (finding.held and not bare)
        typed = expected.value is not None and any("typed" in each.attributes for each in finding.nodes)
        return Observation(
            observed=self._held(expected, finding, snapshot)
            if finding.held
            else f"{unseen}\n{self._failed(expected, finding, snapshot)}".strip(),
            check=Check(held=finding.held, held_before=held_before, bare_absence=bare, own_input=typed),
            durable=_durable(expected),
        )

    async def capture(self, name: str, target: Target, pattern: str | None) -> Observation:
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or name in ("unique", "url", "today"):
            raise ToolError("The name must be one word, and not unique, url or today.")
        aimed = await self._locator.aim(target, usable=False, continuing=True) if target else None
        snapshot = await self._session.look()
        text = (
            (aimed.node.attributes.get("value") or aimed.node.text)
            if aimed
            else f"{snapshot.address} {snapshot.root.text}"
        )
        try:
            found = re.search(pattern or ".+", self._bench.redact(text))
        except re.error as error:
            raise ToolError(f"The pattern is not a regular expression: {error}") from None
        if not found or not (value := found[found.lastindex or 0]):
            raise Missing(f"The pattern is not in: {self._views.short(text)}")
        await self._require_shown(target, value, aimed.node if aimed else snapshot.root)
        # A target worked out from the element would name the very value that changes.
        durable = (
            {"target": aimed.durable.replace(value, "").replace(' "', ' ~"')}
            if aimed and value in aimed.durable
            else {}
        )
        if aimed and not any(part.kind == "ref" for part in target):
            durable = {"target": written(self._locator.namer(snapshot).as_said(target))}
        return Observation(observed=f"{{{{{name}}}}} is {value}", captured={name: value}, durable=durable)

    async def _require_shown(self, target: Target, value: str, node: Node) -> None:
        deadline = time.monotonic() + self._bench.settings.wait
        while problem := await Sight(self._session.reader).problem_with(node, value, is_target=bool(target)):
            if time.monotonic() >= deadline:
                raise Missing(f"What would be captured can't be seen: {problem}.")
            snapshot = await self._session.look(wait=POLL_SECONDS)
            node = next((again for again in snapshot.nodes if again.key == node.key), node if target else snapshot.root)

    def _test(self, expected: Expectation, snapshot: Snapshot) -> Finding:
        return expected.test(self._locator.finder(snapshot))

    def _lasting(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> Expectation:
        """A pilot's check as it will be replayed: no refs, whole names, and text tied to where it was found."""
        if self._bench.actor != "pilot":
            return expected
        namer, target = self._locator.namer(snapshot), expected.target
        if target and target[0].kind == "ref" and (nodes := self._locator.finder(snapshot).find(target[:1])):
            target = namer.for_action(nodes[0]) + target[1:]
        if expected.wants_none:
            return replace(expected, target=target)
        if not finding.held:
            return replace(expected, target=namer.as_said(target))
        if target:
            tightened = replace(expected, target=namer.as_said(target))
        elif expected.text and expected.count is None and not expected.absent:
            tightened = replace(expected, target=namer.for_text(finding.nodes))
        else:
            return expected
        whole = self._as_whole_name(tightened, snapshot)
        if whole and self._examiner.test(whole).held:
            return whole
        return tightened if self._examiner.test(tightened).held else replace(expected, target=target)

    def _as_whole_name(self, expected: Expectation, snapshot: Snapshot) -> Expectation | None:
        """Text that was all of a heading or message must stay all of it: "Approved" is in "Not Approved" too."""
        *scope, last = expected.target or [None]
        if not (last and last.name is None and last.kind in MESSAGES | {"heading"} and expected.text):
            return None
        if expected.count is None and any(each.text == expected.text for each in self._test(expected, snapshot).nodes):
            return replace(expected, target=(*scope, replace(last, name=expected.text)))
        return None

    def _held_before(self, expected: Expectation, snapshot: Snapshot) -> bool:
        expected = replace(expected, ignoring_typing=True)

        def holds(earlier: Snapshot) -> bool:
            # Where it is unclear, it held: an earlier page may not have been asked about this selector, or be blank.
            if not set(selectors_in(expected.target)) <= set(earlier.selectors):
                return (
                    expected.about_absence
                    or not expected.text
                    or self._test(Expectation(text=expected.text), earlier).held
                )
            return self._examiner.held_on(expected, replace(earlier, passing=())) or (
                expected.about_absence and is_no_page(earlier)
            )

        own_data = self._bench.variables["unique"] in repr(expected) and not expected.about_absence
        return self._history.held_before(holds, snapshot.path, own_data=own_data)

    def _held(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> str:
        nodes = finding.nodes if expected.target else list(dict.fromkeys(map(line_around, finding.nodes)))
        scoped = len(expected.target) > 1 or (expected.target and (expected.text or not expected.wants_none))
        where = "in the target, on" if scoped else "on"
        lines = [
            f"{len(finding.nodes)} found:" * bool(expected.count),
            self._views.describe(nodes, around=expected.text or ""),
            "(shown briefly, and gone now)"
            * any(each.role != "download" and "passing" in each.attributes for each in nodes),
            f"what must be absent is not {where} {_place(snapshot)}" * expected.about_absence,
            f"at {snapshot.address}" * bool(expected.url),
        ]
        return "\n".join(filter(None, lines))

    def _failed(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> str:
        if is_no_page(snapshot):
            return f"{heading_of(snapshot)} is blank or an error page."
        there = finding.nodes or (self._locator.finder(snapshot).find(expected.target) if expected.target else [])
        if expired := [node for node in there if "expired" in node.attributes]:
            return f"the latest action brought this, though it may have gone since: {self._views.describe(expired)}"
        if there:
            shown = self._views.describe(
                list(dict.fromkeys(there if expected.target and not expected.absent else map(line_around, there))),
                most=8,
            )
            verb = "has" if self._examiner.sight.unseen else "shows"
            return f"instead, {_place(snapshot)} {verb}{f' {len(there)}' * (len(there) > 1)}: {shown}"
        hints = self._locator.nearest(snapshot, expected.target) if expected.target else ""
        hints = hints or f" It reads: {self._views.short(_main_text(snapshot))}"
        return "\n".join(
            filter(None, [f"no match on {_place(snapshot)}.{hints}", self._views.describe(messages_on(snapshot))])
        )


def _place(snapshot: Snapshot) -> str:
    return f"{snapshot.address} (headed {quoted(snapshot.heading)})"


def _main_text(snapshot: Snapshot) -> str:
    return next((each for each in snapshot.nodes if each.role == "main"), snapshot.root).text


def _durable(expected: Expectation) -> Json:
    return {"target": written(expected.target)} if expected.target else {}
