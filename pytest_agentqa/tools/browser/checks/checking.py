"""Runs a check on the live page, waiting as `expect` does, and says what it saw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pytest_agentqa.checks import proof
from pytest_agentqa.checks.breakage import message_keys_in, trouble_in, unrendered_in
from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.places import Where, as_argument, is_named, keeps_its_breaks, where_found
from pytest_agentqa.checks.text import phrase
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.actions.locating import Locator
from pytest_agentqa.tools.browser.checks.disabling import what_still_works
from pytest_agentqa.tools.browser.checks.examining import Examiner
from pytest_agentqa.tools.browser.checks.expectation import PRESSABLE, Expectation, Finding, is_no_page
from pytest_agentqa.tools.browser.checks.gaps import gaps_in_a_replay
from pytest_agentqa.tools.browser.checks.listing import rows_around
from pytest_agentqa.tools.browser.checks.mismatch import Mismatch, mismatch_in
from pytest_agentqa.tools.browser.checks.pictures import fingerprint_of, same_image
from pytest_agentqa.tools.browser.checks.places import places_in
from pytest_agentqa.tools.browser.checks.toasts import Toasts
from pytest_agentqa.tools.browser.page.targets import quoted, selectors_in, written
from pytest_agentqa.tools.browser.page.tree import CELLS, FIELDS, ITEMS, MESSAGES, Node, Snapshot
from pytest_agentqa.tools.browser.page.views import Views, heading_of, line_around, messages_on
from pytest_agentqa.tools.browser.patience import Patience
from pytest_agentqa.tools.browser.session import Session

ACTED_ON = "the page acted on"
_LINGERING = "It is only in a toast left from an earlier action. Check a toast right after the action that brings it."


class Checker:
    def __init__(self, bench: TrialContext, session: Session, locator: Locator, views: Views) -> None:
        self.redirected = False
        """The page is not the one that was asked for."""
        self.anchored = False
        """Since the latest action, a check has shown something that is on this page."""
        self.at_fault: Sequence[Node] = ()
        """What the latest check failed on, until the next action."""
        self.toasts = Toasts()
        self._bench = bench
        self._session = session
        self._locator = locator
        self._views = views
        self._examiner = Examiner(session, locator, self.toasts.expiry)

    async def check(self, expected: Expectation) -> Observation:
        self._locator.use_selectors(expected.target)
        if self._bench.actor == "replay" and expected.text:
            expected = replace(expected, gaps=gaps_in_a_replay(self._bench.asked()))
        if expected.wants_none and any(part.kind == "ref" for part in expected.target):
            raise ToolError("Name what must be absent by role and name. A ref goes with its element.")
        patience = Patience(self._session, self._bench.settings.wait)
        snapshot = await self._session.look(settle=expected.about_absence, recent=True)
        while True:
            expected = replace(expected, where=self._where_asked(snapshot))
            finding = await self._examiner.examine(expected, snapshot)
            lingering = self.toasts.are_all_that_holds(expected, finding)
            if (finding.held and not lingering) or patience.is_over:
                break
            snapshot = await patience.look()
        if lingering:
            return Observation(observed=_LINGERING, check=Check(held=False))
        snapshot = self._examiner.page
        unseen = "" if finding.held else await self._examiner.why_unseen(expected)
        expected = self._lasting(expected, finding, snapshot)
        if finding.held:
            finding = self._examiner.test(expected)
            if expected.where.image and not await self._has_image(finding, expected.where.image):
                observed = f"it is another image than the one that was recorded: {self._views.describe(finding.nodes)}"
                return Observation(observed=observed, check=Check(held=False))
            if expected.enabled is False and (does := await what_still_works(self._session, finding.nodes)):
                observed = f"it is only marked as disabled, and a click {does}: {self._views.describe(finding.nodes)}"
                return Observation(observed=observed, check=Check(held=False))
            expected = await self._placed(expected, finding, snapshot)
        anchored = self.anchored or expected.is_anchored(self._locator.finder(snapshot))
        check = self._weighed(expected, finding, snapshot, anchored=anchored)
        bare = not anchored and (check.bare_absence or not check.held or snapshot.refused)
        if bare and (self.redirected or (snapshot.refused and self._bench.actor == "test")):
            observed = f"The app answered with {heading_of(snapshot)}. Check that this page is right before an absence."
            return Observation(observed=observed, check=Check(held=False))
        self.anchored = self.anchored or (finding.held and not bare)
        mismatch = Mismatch()
        if not finding.held:
            mismatch = mismatch_in(self._locator.finder(snapshot), expected, finding, unseen, self._bench.redact)
        self.at_fault = mismatch.nodes
        return Observation(
            found=mismatch.found,
            found_value=mismatch.value,
            failed_part=mismatch.part,
            observed=self._held(expected, finding, snapshot)
            if finding.held
            else f"{unseen}\n{self._failed(expected, finding, snapshot)}".strip(),
            check=check,
            refusals=self._signs_of_breakage(snapshot) if finding.held else (),
            durable=_durable(expected),
            data=partial(_data_around, finding.nodes),
        )

    def check_page(self, snapshot: Snapshot) -> Observation:
        """For a check of the whole page. An error page may fit and be accessible too."""
        if is_no_page(snapshot):
            return Observation(observed=f"{heading_of(snapshot)} is blank or an error page.", check=Check(held=False))
        if (self.redirected or snapshot.refused) and not self.anchored:
            raise ToolError(f"The app answered with {heading_of(snapshot)}. If that page is right, check that first.")
        return Observation(check=Check(held=True, held_before=True), refusals=self._signs_of_breakage(snapshot))

    def _test(self, expected: Expectation, snapshot: Snapshot) -> Finding:
        return expected.test(self._locator.finder(snapshot))

    def _lasting(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> Expectation:
        """A pilot's check as it will be replayed: no refs, whole names, and text tied to where it was found."""
        if self._bench.actor != "pilot":
            return expected
        namer, target = self._locator.namer(snapshot), expected.target
        if target and target[0].kind == "ref" and (nodes := self._locator.finder(snapshot).find(target[:1])):
            target = namer.for_action(nodes[0]) + target[1:]
            if expected.is_only_presence and target[-1].by == "icon" and nodes[0].text:  # Its count may be the claim.
                target = (*target[:-1], replace(target[-1], name=nodes[0].text, by=""))
        if expected.wants_none:
            return self._untitled_if_closed(replace(expected, target=target), snapshot)
        if not finding.held:
            return replace(expected, target=namer.as_said(target))
        if target:
            tightened = replace(expected, target=namer.without_position(namer.as_said(target), expected.text))
        elif expected.text and expected.count is None and not expected.absent:
            tightened = replace(expected, target=namer.for_text(finding.nodes))
        else:
            return expected
        titles, is_all = self._locator.titles(snapshot), expected.is_only_presence
        untitled = titles.without_dialog_title(tightened.target, is_all_that_is_checked=is_all)
        tightened = replace(tightened, target=untitled)
        whole = self._as_whole_name(tightened, snapshot)
        # A replay matches names whole, and a heading's name may have words that its text has not.
        if whole and namer.as_said(whole.target) == whole.target and self._examiner.test(whole).held:
            return whole
        return tightened if self._examiner.test(tightened).held else replace(expected, target=target)

    def _untitled_if_closed(self, expected: Expectation, snapshot: Snapshot) -> Expectation:
        """Under another title, a dialog that stayed open would pass for closed."""
        pages = (snapshot, self._session.before_action)
        targets = (self._locator.titles(page).without_dialog_title(expected.target) for page in pages)
        untitled = replace(expected, target=next((one for one in targets if one != expected.target), expected.target))
        return untitled if self._test(untitled, snapshot).held and self._test(expected, snapshot).held else expected

    def _as_whole_name(self, expected: Expectation, snapshot: Snapshot) -> Expectation | None:
        """Text that was all of a heading or message must stay all of it: "Approved" is in "Not Approved" too."""
        *scope, last = expected.target or [None]
        if not (last and last.name is None and last.kind in MESSAGES | {"heading"} and expected.text):
            return None
        if expected.count is None and any(node.text == expected.text for node in self._test(expected, snapshot).nodes):
            return replace(expected, target=(*scope, replace(last, name=expected.text)))
        return None

    def _where_asked(self, snapshot: Snapshot) -> Where:
        """A label that the trial does not name may be reworded. It binds while the page still has it."""
        where = self._bench.where[0] if self._bench.where else Where()
        if where.under and self._bench.actor == "replay" and not is_named(where.under, self._bench.asked()):
            return where if phrase(where.under, any_case=True).search(snapshot.root.text) else where.but(under="")
        return where

    async def _has_image(self, finding: Finding, recorded: str) -> bool:
        fingerprints = [await fingerprint_of(self._bench, self._session, node) for node in finding.nodes[:20]]
        return any(same_image(recorded, fingerprint) for fingerprint in fingerprints)

    async def _placed(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> Expectation:
        """A pilot's check, tied to the place of its words, to its image or to its scale."""
        if self._bench.actor != "pilot":
            return expected
        last = expected.target[-1] if expected.target else None
        where = Where()
        if expected.wants_none:
            where = Where(any_role=bool(last and last.name and last.kind in PRESSABLE))
        elif words := expected.placed_words:
            where = self._where_found(words, finding, snapshot)
            where = where.but(
                lines=any(keeps_its_breaks(words, node.raw_text, self._bench.asked()) for node in finding.nodes)
            )
        elif expected.value is not None and "max" in finding.nodes[0].attributes:
            where = Where(out_of=finding.nodes[0].attributes["max"])
        elif last and last.name and [node.role for node in finding.nodes] == ["img"]:
            where = Where(image=await fingerprint_of(self._bench, self._session, finding.nodes[0]))
        if not expected.text:  # A name matches whole already.
            where = where.but(whole=False)
        placed = replace(expected, where=where)
        if last and last.kind in FIELDS and expected == Expectation(expected.target):
            placed = replace(placed, enabled=True)  # A field that is offered can be used.
        return placed if self._examiner.test(placed).held else expected

    def _where_found(self, words: str, finding: Finding, snapshot: Snapshot) -> Where:
        # Everything on a page stands under its title.
        places = [
            replace(place, near=[label for label in place.near if label != snapshot.heading])
            for _, place in places_in(finding.nodes, words)
        ]
        return where_found(words, places, self._bench.asked(), self._bench.variables["unique"], may_be_struck=True)

    def _signs_of_breakage(self, snapshot: Snapshot) -> tuple[str, ...]:
        text = snapshot.root.raw_text
        messages = [node.text for node in messages_on(snapshot) if not node.within("aside")]
        lines = [line.strip() for line in text.split("\n")]
        return (*unrendered_in(text), *trouble_in(messages, lines), *message_keys_in(_own_wording(snapshot)))

    def _weighed(self, expected: Expectation, finding: Finding, snapshot: Snapshot, *, anchored: bool) -> Check:
        # The answer to a form may only put back in its fields what was typed there.
        shown = self._session.traffic.shown.get(self._session.page)
        expected = replace(expected, ignoring_typing=not shown or shown.method == "GET")

        def holds(earlier: Snapshot) -> bool:
            # Where it is unclear, it held: an earlier page may not have been asked about this selector, or be blank.
            if not set(selectors_in(expected.target)) <= set(earlier.selectors):
                wider = tuple(part for part in expected.target if part.kind not in ("css", "nth"))
                if expected.about_absence or not (wider or expected.text):
                    return True
                return self._test(Expectation(wider, expected.text), earlier).held
            return self._examiner.held_on(expected, replace(earlier, passing=())) or (
                expected.about_absence and is_no_page(earlier)
            )

        part = proof.Finding(
            finding.held,
            absence=not anchored,
            lacks=expected.absent_words,
            expected=None if expected.about_absence else repr(expected),
            echo=expected.value is not None and any("typed" in node.attributes for node in finding.nodes),
        )
        sighting = self._bench.timeline.note(snapshot.key, self._session.snapshot)
        return proof.check_of(self._bench, sighting, [part], holds, stand_in=ACTED_ON)

    def _held(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> str:
        nodes = finding.nodes if expected.target else list(dict.fromkeys(map(line_around, finding.nodes)))
        scoped = len(expected.target) > 1 or (expected.target and (expected.text or not expected.wants_none))
        where = "in the target, on" if scoped else "on"
        lines = [f"{finding.count} found:"] if expected.count else []
        lines.append(self._views.describe(nodes, around=expected.text or ""))
        if any(node.role != "download" and "passing" in node.attributes for node in nodes):
            lines.append("(shown briefly, and gone now)")
        if expected.about_absence:
            lines.append(f"what must be absent is not {where} {_place(snapshot)}")
        if expected.url:
            lines.append(f"at {snapshot.address}")
        return "\n".join(filter(None, lines))

    def _failed(self, expected: Expectation, finding: Finding, snapshot: Snapshot) -> str:
        if is_no_page(snapshot):
            return f"{heading_of(snapshot)} is blank or an error page."
        if finding.misplaced and (words := expected.placed_words):
            lines = dict.fromkeys(line_around(node) for node, _ in places_in(finding.nodes, words))
            found = self._views.describe(list(lines) or finding.nodes, around=words)
            return f"the words are there, but not {expected.where}: {found}"
        there = finding.nodes or (self._locator.finder(snapshot).find(expected.target) if expected.target else [])
        if expired := [node for node in there if "expired" in node.attributes]:
            return f"the latest action brought this, though it may have gone since: {self._views.describe(expired)}"
        if there:
            shown = self._views.describe(
                list(dict.fromkeys(there if expected.target and not expected.absent else map(line_around, there))),
                most=8,
            )
            verb = "has" if self._examiner.sight.unseen else "shows"
            how_many = f" {len(there)}" if len(there) > 1 else ""
            return f"instead, {_place(snapshot)} {verb}{how_many}: {shown}"
        hints = self._locator.nearest(snapshot, expected.target) if expected.target else ""
        hints = hints or f" It reads: {self._views.short(_main_text(snapshot))}"
        return "\n".join(
            filter(None, [f"no match on {_place(snapshot)}.{hints}", self._views.describe(messages_on(snapshot))])
        )


def _data_around(nodes: Sequence[Node]) -> object:
    return Output(nodes[0].raw_text.strip()).data if nodes and nodes[0].role == "download" else rows_around(nodes)


def _own_wording(snapshot: Snapshot) -> list[str]:
    """Its texts with a dot. Those of a row are left out, since they may name a file, an event or a setting."""
    worded = (node for node in (snapshot.root, *snapshot.nodes) if node.role not in CELLS - {"columnheader"})
    return [
        words.strip()
        for node in worded
        for words in (*node.children, node.attributes.get("name"), node.attributes.get("hint"))
        if isinstance(words, str) and "." in words and not _is_data(node)
    ]


def _is_data(node: Node) -> bool:
    around = [node, *node.ancestors()]
    if node.role in ("button", "columnheader") or any(above.role == "navigation" for above in around):
        return False
    return any(above.role in {*ITEMS, "definition", "option"} or "repeats" in above.attributes for above in around)


def _place(snapshot: Snapshot) -> str:
    return f"{snapshot.address} (headed {quoted(snapshot.heading)})"


def _main_text(snapshot: Snapshot) -> str:
    """Behind a modal dialog, the main part shows nothing."""
    return next((node for node in snapshot.nodes if node.role == "main" and node.text), snapshot.root).text


def _durable(expected: Expectation) -> Json:
    enabled = {"enabled": True} if expected.enabled else {}
    return ({"target": written(expected.target)} if expected.target else {}) | as_argument([expected.where]) | enabled
