"""Compares how the app behaves in a replay with how it behaved when the trial was recorded."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_agentqa.checks.breakage import SAYING, is_analytics
from pytest_agentqa.checks.output import Output, with_url_decoded
from pytest_agentqa.checks.text import plain
from pytest_agentqa.core.placeholders import fill, templated
from pytest_agentqa.core.receipt import Receipt, Write, general_path, writes_by_step
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.engine.claims import breaches
from pytest_agentqa.engine.redaction import map_strings

_NOISE = 'If that is beside the point, list it in "ignore_errors".'
_WORDS = re.compile(r"[._@:$-]?(?:[a-z]+|(?:[A-Z][a-z]{2,})|[A-Z]{3}(?![a-z]))(?:[._:-]?[A-Z]?[a-z]{2,}+)*+")
SUBMITTING_NOTHING = frozenset({"fill", "hover", "open", "reload", "back", "scroll", "check", "capture", "snapshot"})


@dataclass(frozen=True)
class _Sent:
    """A recorded write."""

    number: int
    kind: str
    refused: bool
    by_timer: bool


class Behaviour:
    """The errors, endings, redirects and writes of one replay, beside those of its recording."""

    def __init__(
        self,
        recording: Recording,
        receipts: Sequence[Receipt],
        played: Mapping[int, Receipt],
        variables: Mapping[str, str],
        is_noise: Callable[[str], bool],
    ) -> None:
        """`receipts` and `played`, which is by the step's number, grow as the replay goes on."""
        self._recording = recording
        self._receipts = receipts
        self._played = played
        self._variables = variables
        self._repairs: list[tuple[range, Sequence[Receipt]]] = []
        self._not_kept: dict[str, dict[str, str]] = {}
        self._sent = [
            _Sent(number, kind, refused=kind not in step.accepted, by_timer=kind in step.by_timer)
            for number, step in enumerate(recording.steps, 1)
            for kind in (" ".join(written.split(" ")[:2]) for written in step.sends)
            if not is_noise(kind)
        ]

    def difference(self) -> str:
        """The first that fails a replay, whatever its checks say."""
        found = self.new_error(self._receipts)
        for number, receipt in self._played.items() if not self._recording.reproduction else ():
            if not found and (
                about := self._other_ending(number, receipt) or self._other_writes(number) or self._broken_claim(number)
            ):
                found = f"Step {number}, {receipt.step}, {about}"
        return found or self._sent_again() or self._other_repair()

    def note_repair(self, replaced: range, receipts: Sequence[Receipt]) -> None:
        """What was done in place of the steps with these numbers is held to what they did."""
        self._repairs.append((replaced, receipts))

    def lost_write(self, check: int) -> str:
        """A page can show a change that the server never took, so the writes behind a check must land again."""
        needed = self._needed_before(check)
        for sent in needed:
            writes = self._of_kind(sent.kind, self._from(sent, check))
            accepted = [write for write in writes if not write.refused]
            if writes and not accepted:
                return f"It depends on {sent.kind}, which now got {writes[-1].status}. {_NOISE}"
            if not accepted:
                return f"It depends on {sent.kind}, which was not sent. {_NOISE}"
            # Format 1 counted a write through a service worker twice.
            counted = [other for other in needed if other.kind == sent.kind and self._is_counted(other)]
            expected = sum(other.number >= sent.number for other in counted)
            if len(accepted) < expected and self._recording.keeps_behaviour:
                return f"It depends on {sent.kind}: expected {expected} such writes, found {len(accepted)}. {_NOISE}"
        return ""

    def awaits_a_timer(self) -> bool:
        """Whether a write that a check needs, and that a timer sends, has yet to be answered."""
        checks = [number for number, step in enumerate(self._recording.steps, 1) if step.must_change]
        return any(
            sent.by_timer
            and not any(write.status is not None for write in self._of_kind(sent.kind, self._from(sent, check)))
            for check in checks
            for sent in self._needed_before(check)
        )

    def was_sent_as_recorded(self, kind: str) -> bool:
        """As often, though an id in its path may differ."""
        method, _, path = kind.partition(" ")
        recorded = {sent.kind for sent in self._sent if self._is(sent.kind, Write(method=method, path=path))} or {kind}
        return all(
            sum(sent.kind == own and not sent.refused for sent in self._sent)
            == sum(not write.refused for write in self._of_kind(own, list(self._played.values())))
            for own in recorded
        )

    def was_not_needed(self, number: int, before: int) -> bool:
        """An optional step that was skipped only prepared, if it took no typed value and a later step has a write."""
        played, step = self._played.get(number), self._recording.steps[number - 1]
        later = (sent for sent in self._sent if number < sent.number < before and sent.number in self._played)
        return bool(played and played.status == "skipped" and not step.carries) and any(
            self._played[sent.number].status == "done" and not (sent.refused or self._is_incidental(sent))
            for sent in later
        )

    def _needed_before(self, check: int) -> list[_Sent]:
        """Those that are not incidental, and those of the latest action if it has no others."""
        earlier = [
            sent for sent in self._sent if not sent.refused and sent.number < check and sent.number in self._played
        ]
        earlier = [sent for sent in earlier if self._played[sent.number].kind == "act"]
        earlier = [sent for sent in earlier if not self.was_not_needed(sent.number, check)]
        actions = [sent for sent in earlier if not self._played[sent.number].only_looked] or earlier
        latest = [sent for sent in actions if sent.number == actions[-1].number]
        needed = [sent for sent in earlier if not self._is_incidental(sent)]
        return needed + (latest if all(map(self._is_incidental, latest)) else [])

    def _is_counted(self, sent: _Sent) -> bool:
        """How many saves a timer makes of a few changes depends on their timing. A POST may make a thing each time."""
        return not self._is_incidental(sent) and (not sent.by_timer or sent.kind.startswith("POST "))

    def new_writes(self) -> list[str]:
        """Kinds that the recording lacks. An autosave or an analytics call may be among them, so they fail nothing."""
        known = [*(sent.kind for sent in self._sent), *self._recording.background]
        writes = (write for receipt in self._played.values() for write in receipt.writes)
        return list(dict.fromkeys(write.kind for write in writes if not any(self._is(kind, write) for kind in known)))

    def not_kept(self, number: int) -> dict[str, str]:
        """What the step `keeps` that is no longer so, and how."""
        step, receipt = self._recording.steps[number - 1], self._played[number]
        if not (step.keeps and receipt.status == "done"):
            return {}
        if receipt.id not in self._not_kept:
            kept = map_strings(step.keeps, lambda text: fill(text, self._variables))
            about = " ".join(criterion.text for criterion in self._recording.criteria if criterion.id in step.criteria)
            self._not_kept[receipt.id] = breaches(kept, receipt, self._receipts, about, self._recording.background)
        return self._not_kept[receipt.id]

    def _broken_claim(self, number: int) -> str:
        return next((f"was recorded with {how}." for how in self.not_kept(number).values()), "")

    def new_error(self, receipts: Sequence[Receipt]) -> str:
        recording = self._recording
        for receipt in receipts:
            refusals = [refusal for refusal in receipt.refusals if not is_analytics(refusal.partition(SAYING)[0])]
            new = [
                fault for fault in receipt.faults if general_fault(fault, self._variables) not in recording.known_faults
            ]
            if recording.keeps_behaviour:
                new += [
                    refusal
                    for refusal in refusals
                    if general_fault(refusal, self._variables) not in recording.known_refusals
                ]
            if new:
                return f'{receipt.headline} met a new error: {new[0]} (known noise goes in "ignore_errors")'
        return ""

    def _other_ending(self, number: int, receipt: Receipt) -> str:
        recorded, *following = self._recording.steps[number - 1 : number + 1]
        # What a check waits for, or a step that may not be needed, can begin either way.
        may_differ = recorded.step.args.get("optional") or any(step.step.args.get("wait") for step in following)
        if may_differ or receipt.status != "done" or not self._recording.keeps_behaviour:
            return ""
        if receipt.ending != recorded.ends:
            return (
                f"was recorded to end with {recorded.ends or 'success'}, and ended with {receipt.ending or 'success'}."
            )
        if receipt.changes_files and not recorded.changes_files:
            return f"was recorded to change no file, and now does. Its receipt, {receipt.id}, names the files."
        return self._other_redirect(recorded, receipt)

    def _other_redirect(self, recorded: RecordedStep, receipt: Receipt) -> str:
        if not recorded.redirects:
            now = receipt.redirected_to
            return f"was recorded with no redirect, and is now sent on to {now}." if now else ""
        expected = fill(recorded.redirects, self._variables)
        arrived = receipt.redirected_to or re.sub(r"\?[^#]*", "", receipt.url or "")
        if not (_same_path(expected, arrived) or _same_path(expected, arrived.partition("#")[0])):
            now = f"is now sent to {arrived}" if receipt.redirected_to else "is no longer redirected"
            return f"was recorded with a redirect to {expected}, and {now}."
        return ""

    def _other_writes(self, number: int) -> str:
        recorded = [sent for sent in self._sent if sent.number == number and self._is_counted(sent)]
        caused = self._caused_by(number)
        for kind in dict.fromkeys(sent.kind for sent in recorded):
            expected = sum(sent.kind == kind and not sent.refused for sent in recorded)
            writes = self._of_kind(kind, caused)
            accepted = sum(not write.refused for write in writes)
            if accepted and not expected:
                return f"sent {kind}, which the app refused when it was recorded, and now accepts."
            if accepted > expected:
                return f"sent {kind} {accepted} times, and was recorded to send it {_times(expected)}."
        sent_any = any(receipt.sent for receipt in caused)
        for value in self._recording.steps[number - 1].carries if sent_any else ():
            if not is_carried(fill(value, self._variables), caused):
                return f'sent its write without the typed value "{value}", which it had when it was recorded.'
        if self._played[number].kind == "act" and self._recording.keeps_behaviour:
            kinds = {
                write.kind for write in self._played[number].writes if write.method == "DELETE" and not write.refused
            }
            if deleted := sorted(kinds.intersection(self.new_writes())):
                return f"now sends {deleted[0]}, which the recording does not. {_NOISE}"
        return ""

    def _other_repair(self) -> str:
        for replaced, receipts in self._repairs:
            steps = [self._recording.steps[number - 1] for number in replaced]
            carried = (value for step in steps for value in step.carries if any(receipt.sent for receipt in receipts))
            for value in carried:
                if not is_carried(fill(value, self._variables), receipts):
                    return f'The repair of step {replaced[0]} sent its write without the typed value "{value}".'
            endings = {receipt.ending for receipt in receipts if receipt.kind == "act"} - {""}
            if steps and self._recording.keeps_behaviour and (new := endings - {step.ends for step in steps}):
                return f"The repair of step {replaced[0]} ended with {min(new)}, which the recorded step did not."
        return ""

    def _sent_again(self) -> str:
        """A later step may repeat an earlier one's write, too. Other methods do no harm when repeated."""
        if not self._recording.keeps_behaviour:
            return ""
        recorded = [sent for sent in self._sent if sent.kind.startswith("POST ") and not sent.refused]
        for kind in dict.fromkeys(sent.kind for sent in recorded if not self._is_incidental(sent)):
            accepted = sum(not write.refused for write in self._of_kind(kind, list(self._played.values())))
            if accepted > (expected := sum(sent.kind == kind for sent in recorded)):
                return f"The replay sent {kind} {accepted} times, and was recorded to send it {_times(expected)}."
        return ""

    def _is_incidental(self, sent: _Sent) -> bool:
        """The app also sends it with no action, or as one types, or it is named like analytics."""
        if sent.kind in self._recording.background or is_analytics(sent.kind):
            return True
        steps = (self._recording.steps[other.number - 1] for other in self._sent if other.kind == sent.kind)
        return any(step.do in SUBMITTING_NOTHING for step in steps)

    def _caused_by(self, number: int) -> list[Receipt]:
        """Its own receipt, and those of the checks after it, during which a late write may come."""
        caused = [self._played[number]]
        while (later := self._played.get(number + len(caused))) and later.kind != "act":
            caused.append(later)
        return caused

    def _from(self, sent: _Sent, check: int) -> Sequence[Receipt]:
        """Those in which it may come: from its step to the check, or to the end if a timer sends it."""
        start = self._receipts.index(self._played[sent.number])
        return self._receipts[start : None if sent.by_timer else self._receipts.index(self._played[check]) + 1]

    def _of_kind(self, kind: str, receipts: Sequence[Receipt]) -> list[Write]:
        writes = writes_by_step(self._receipts)
        return [write for receipt in receipts for write in writes[receipt.id] if self._is(kind, write)]

    def _is(self, kind: str, write: Write) -> bool:
        method, _, path = kind.partition(" ")
        return method == write.method and _same_path(fill(path, self._variables), write.path)


def general_fault(fault: str, variables: Mapping[str, str]) -> str:
    """Without the ids, times and addresses that differ from run to run. A status code stays."""
    return re.sub(r"(?<!^)\b\w*\d\w*", "#", templated(fault.partition(SAYING)[0], variables))


def is_carried(value: str, receipts: Sequence[Receipt]) -> bool:
    """Whether their writes hold the value, in any case and however it is escaped."""
    bodies = (Output(body).readings(value) for receipt in receipts for body in receipt.sent)
    return any(
        plain(value).casefold() in plain(text).casefold() for texts in bodies for text in with_url_decoded(texts)
    )


def _same_path(recorded: str, path: str) -> bool:
    expected, found = (spelling.strip("/").split("/") for spelling in (recorded, path))
    return len(expected) == len(found) and all(map(_same_segment, expected, found))


def _same_segment(recorded: str, segment: str) -> bool:
    """Ids differ from run to run, and not all have a digit. A slug may gain or lose a number."""
    if recorded == segment or re.fullmatch(rf"{re.escape(recorded)}-\d+", segment):
        return True
    is_id = general_path(f"/{segment}") == "/*" or not _WORDS.fullmatch(segment)
    if recorded == "*":
        return bool(segment) and (is_id or "-" in segment)
    return (
        bool(recorded and segment)
        and is_id
        and not _WORDS.fullmatch(recorded)
        and not re.fullmatch(r"[vV]\d+", recorded)
    )


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
