"""A Step is asked for, a tool makes an Observation, and the toolbox seals the two in a Receipt."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from pytest_agentqa.core.data import Data, Json

Actor = Literal["pilot", "test", "replay", "host", "setup"]
"""`host`: the opening steps of a live run, or a source's script. `setup`: a precondition, done afresh on each run."""
Status = Literal["done", "failed", "missing", "refused", "blocked", "skipped"]
StepKind = Literal["act", "check", "look"]

COMPARABLE_PICTURE = "comparable.png"
MOST_SCREENSHOTS = 4
"""An evaluator is shown the last so many, beside those of checks."""
MOST_JUDGED_CHECKS = 12
PICTURE_TAKEN = "picture taken"
_ID_SEGMENT = re.compile(r"(?<=/)(?![vV]\d+(?:/|$))[^/]*\d[^/]*")
_REF = re.compile(r" e\d+\b")
_MARKS = ("held_before", "bare_absence", "own_input", "only_accepted", "to_be_judged")
_UNNAMED = {(0, "target"), (0, "path"), (0, "argv")}


def general_path(path: str) -> str:
    """`/orders/17/pay` as `/orders/*/pay`: what stays the same from run to run."""
    return _ID_SEGMENT.sub("*", path.partition("?")[0])


class Step(Data):
    name: str
    """`click` for the browser's steps, `http.request` for any other toolset's."""
    args: Json = Field(default_factory=dict)

    def __str__(self) -> str:
        written = [
            repr(value) if (index, key) in _UNNAMED else f"{key}={value!r}"
            for index, (key, value) in enumerate(self.args.items())
        ]
        return f"{self.name}({', '.join(written)})"


class Check(Data):
    held: bool
    held_before: bool = False
    """It held before the action too, so it shows no effect of that action. Unless a toolset says so, it did."""
    bare_absence: bool = False
    """It shows only that something is missing, with no proof that this is the right place to look."""
    own_input: bool = False
    """It only reads back what was typed."""
    first_look: bool = False
    """It is on a read from before any action. That may show a filter's effect, but not a later action's."""
    only_accepted: bool = False
    """It shows that a request was accepted, as a 2xx or exit code 0 does, and nothing of what came of it."""
    to_be_judged: bool = False
    """It took a picture, and proves nothing until an evaluator has judged that."""


class Write(Data):
    """A request that asks the app to change something."""

    method: str
    path: str
    status: int | None = None
    """None when no answer came."""
    by_timer: bool = False
    """The page sent it from a timer, and not at once."""
    after_reading: bool = False
    """The page read the same address first, in the same step, as it does to make something only if it is missing."""

    @property
    def kind(self) -> str:
        return f"{self.method} {general_path(self.path)}"

    @property
    def refused(self) -> bool:
        return 400 <= (self.status or 0) < 500

    @property
    def broke(self) -> bool:
        return self.status is None or self.status >= 500


class Artifact(Data):
    name: str
    path: str
    """Relative to the trial's folder."""
    sha256: str
    media_type: str


class Observation(Data):
    observed: str = ""
    """What the step caused or found. It never repeats what the step asked for."""
    view: str = ""
    """The whole page, or the like. A later view supersedes it."""
    status: Status = "done"
    url: str | None = None
    check: Check | None = None
    found: str = ""
    """For a failed check: what was there instead, in a few words that follow "found"."""
    found_value: Any = None
    """The one value that the failed part could expect instead, if there is one."""
    failed_part: str = ""
    """Which of its arguments failed, with the value or key where it takes several: "status", "json total"."""
    writes: tuple[Write, ...] = ()
    faults: tuple[str, ...] = ()
    """Server errors, uncaught page errors and stack traces."""
    refusals: tuple[str, ...] = ()
    """Lesser errors that the step met on the way: a 4xx, or a script, style or image that did not load."""
    ending: str = ""
    """How what the step asked for ended, if not in plain success: "status 404", "exit code 2"."""
    redirected_to: str = ""
    """The path at which the step arrived, if the app sent it on from the one that it asked for."""
    changes_files: bool = False
    """A command made, changed or removed a file, other than a log or a cache."""
    only_looked: bool = False
    """An `act` step that asks for no change, such as a reload. No check can show an effect of it."""
    breaches: tuple[str, ...] = ()
    """Rules of a protocol that the product broke. Each fails the step, and the trial whatever its criteria say."""
    artifacts: tuple[Artifact, ...] = ()
    own_input: tuple[str, ...] = ()
    """Stretches of `observed` and `view` that only echo input, and so can't be quoted as evidence."""
    captured: dict[str, str] = Field(default_factory=dict)
    """Values that later steps can use as {{name}}."""
    durable: Json = Field(default_factory=dict)
    """Arguments to record in place of those given, such as a lasting target for a ref. A table adds to one given."""
    facts: dict[str, str] = Field(default_factory=dict)
    """To record beside the target: what else it is known by. A replay hands them back as `bench.facts`."""
    relocated: str = ""
    """In a replay: the target that now finds what the recorded one did."""
    state: str = ""
    """A digest of where the step ended. Equal digests let the recorder drop a detour."""
    sent: SkipJsonSchema[tuple[str, ...]] = Field(default=(), exclude=True, repr=False)
    """The address and body of each write. They are never stored."""
    content: SkipJsonSchema[Callable[[], str] | None] = Field(default=None, exclude=True, repr=False)
    """Gives all that the step ended on, where `observed` tells only what changed. It is never stored."""
    data: SkipJsonSchema[Callable[[], Any] | None] = Field(default=None, exclude=True, repr=False)
    """Gives the JSON, the rows or the text that the step read or checked. It is never stored."""
    fields: SkipJsonSchema[Callable[[], dict[str, str]] | None] = Field(default=None, exclude=True, repr=False)
    """Gives the labelled values of the page that the step ended on. It is never stored."""
    dialog: SkipJsonSchema[Literal["", "open", "closed"]] = Field(default="", exclude=True, repr=False)
    """What has become of the dialog that was open before the latest action. It is never stored."""


class Receipt(Observation):
    id: str
    step: Step
    kind: StepKind
    by: Actor
    criteria: tuple[str, ...] = ()
    seconds: float = 0
    previous: str = ""
    hash: str = ""

    @property
    def ok(self) -> bool:
        return self.status in ("done", "skipped")

    @property
    def outcome(self) -> str:
        if self.check and self.check.held:
            marks = [name for name in _MARKS if getattr(self.check, name)]
            return f"held ({', '.join(marks)})" if marks else "held"
        return self.status if self.ok else self.status.upper()

    @property
    def title(self) -> str:
        return f"{self.id} {self.step.name}" + ("" if self.outcome == "done" else f": {self.outcome}")

    @property
    def headline(self) -> str:
        return f"{self.id} {self.step}" + ("" if self.outcome == "done" else f": {self.outcome}")

    @property
    def text(self) -> str:
        """What the pilot would read. The step's arguments are not in it, so a test can't find its own input there."""
        return "\n".join(filter(None, [self.title, self.observed, self.view]))

    def __contains__(self, words: str) -> bool:
        return words in self.text

    @property
    def news(self) -> str:
        """`observed`, without the lines that only show what the step itself typed."""
        echoed = self.own_input if self.step.name in ("fill", "type") else ()
        return "\n".join(line for line in self.observed.split("\n") if not any(echo in line for echo in echoed))

    @property
    def screenshots(self) -> list[Artifact]:
        """Pictures that were asked for, and so are meant for a model's eyes."""
        return [
            artifact
            for artifact in self.artifacts
            if artifact.media_type.startswith("image/") and artifact.name.startswith("screenshot")
        ]

    @property
    def to_be_judged(self) -> bool:
        return bool(self.check and self.check.to_be_judged)

    @property
    def picture_to_compare(self) -> Artifact:
        """Its screenshot, or a toolset's own version of it that looks the same on each run."""
        return next(
            (artifact for artifact in self.artifacts if artifact.name == COMPARABLE_PICTURE), self.screenshots[-1]
        )

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"hash"}, exclude_defaults=True).encode()).hexdigest()

    def shows(self, quote: str) -> bool:
        """Whether the quote is in what was observed, outside any echo of input."""
        seen = _flat(f"{self.observed}\n{self.view}")
        wanted = _flat(quote)
        if not wanted or wanted not in seen or self.status not in ("done", "failed", "missing"):
            return False
        if not self.own_input:
            return True
        echoes = sorted(map(_flat, self.own_input), key=len, reverse=True)
        spans = [found.span() for echo in echoes for found in re.finditer(re.escape(echo), seen)]
        return any(
            not any(start < found.start() + len(wanted) and found.start() < end for start, end in spans)
            for found in re.finditer(f"(?={re.escape(wanted)})", seen)
        )


def shown_to_evaluator(receipts: Sequence[Receipt]) -> list[Receipt]:
    """Those whose screenshots it sees."""
    plain = [receipt.id for receipt in receipts if receipt.screenshots and not receipt.to_be_judged]
    return [receipt for receipt in receipts if receipt.to_be_judged or receipt.id in plain[-MOST_SCREENSHOTS:]]


def writes_by_step(receipts: Sequence[Receipt]) -> dict[str, list[Write]]:
    """By receipt. A write that is answered after its step is reported again then, and here counts once."""
    writes: dict[str, list[Write]] = {}
    unanswered: dict[tuple[str, str], tuple[str, int]] = {}
    for receipt in receipts:
        own = writes[receipt.id] = []
        for write in receipt.writes:
            if write.status is not None and (begun := unanswered.pop((write.method, write.path), None)):
                writes[begun[0]][begun[1]] = write
            else:
                own.append(write)
        unanswered |= {
            (pending.method, pending.path): (receipt.id, at) for at, pending in enumerate(own) if pending.status is None
        }
    return writes


def _flat(text: str) -> str:
    return " ".join(without_refs(text).split())


def without_refs(text: str) -> str:
    """Refs such as e12 are handles for the pilot, not part of what was seen."""
    return _REF.sub("", text)
