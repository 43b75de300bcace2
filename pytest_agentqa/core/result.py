"""What came of a Case: an evaluator's Judgments, the Result that code draws from them, and the whole Run."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from pytest_agentqa.core.case import Case, Criterion, CriterionSource
from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.core.receipt import Artifact, Receipt

SCHEMA_VERSION = 1

Verdict = Literal["PASS", "FAIL", "NOT_VERIFIED", "STALE", "PENDING", "SKIPPED"]
Outcome = Literal["passed", "failed", "xfailed", "error", "skipped"]
Mode = Literal["live", "replay", "healed", "script", "none"]


class Evidence(Data):
    """All that an evaluator may see. The pilot's own account is not in it."""

    case: Case
    receipts: tuple[Receipt, ...]


class Judgment(Data):
    criterion: str
    answer: Literal["supports", "contradicts", "insufficient"]
    confidence: float = Field(default=1, ge=0, le=1)
    reason: str = ""
    receipt: str = ""
    quote: str = ""
    effect: bool = False
    """The criterion is about what an action changes."""
    covered: bool = False
    """The criterion's checks settle it with no judgment, so that a replay needs no evaluator."""
    set_aside: dict[str, str] = Field(default_factory=dict)
    """Failed checks that were the pilot's mistake: the reason for each, by receipt."""
    score: float | None = None
    to_do: str | None = None
    """What the pilot could add, for a second look. Empty if nothing would help, and None if that is not known."""


class CriterionResult(Data):
    id: str
    text: str
    source: CriterionSource
    advisory: bool = False
    opinion: bool = False
    """It is advisory because it is worded as an opinion or an instruction."""
    verdict: Verdict
    reason: str
    receipts: tuple[str, ...] = ()
    quote: str = ""
    score: float | None = None
    shown: tuple[str, ...] = ()
    """What its checks that held showed, in plain sentences."""
    mismatch: str = ""
    """What its failed check expected, and what it found."""


def standing_of(criterion: Criterion | CriterionResult) -> str:
    """What to write after a criterion that decides no verdict, or that nobody asked for."""
    if criterion.source == "observed":
        return " (observed, not a requirement)"
    if criterion.opinion:
        return " (opinion)"
    return " (advisory)" if criterion.advisory else ""


class Usage(Data):
    model_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of `input_tokens` that the provider read from its cache."""
    output_tokens: int = 0
    cost_usd: float = 0
    unpriced_calls: int = 0
    """Calls to a model whose price is unknown. They are not in `cost_usd`."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.total([self, other])

    def split(self, parts: int) -> list["Usage"]:
        """Into shares that add up to it."""
        counts = self.model_dump(exclude={"cost_usd"})
        return [
            Usage(cost_usd=self.cost_usd / parts, **{key: (count + at) // parts for key, count in counts.items()})
            for at in reversed(range(parts))
        ]

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        listed = list(parts)
        return cls(**{key: sum(getattr(part, key) for part in listed) for key in cls.model_fields})


class Result(Data):
    schema_version: int = SCHEMA_VERSION
    id: str
    verdict: Verdict
    outcome: Outcome
    mode: Mode = "none"
    flaky: bool = False
    """It passed only when it was run again."""
    summary: str
    criteria: tuple[CriterionResult, ...] = ()
    friction: tuple[Json, ...] = ()
    auto_seed: tuple[Json, ...] = ()
    auto_seed_framework: tuple[Json, ...] = ()
    usage: Usage = Field(default_factory=Usage)
    models: dict[str, str] = Field(default_factory=dict)
    """Who answered, by role."""
    seconds: float = 0
    notes: tuple[str, ...] = ()
    """What the user should know whatever the verdict: a recording written, a healed step, a dropped check."""
    folder: str = ""
    """Where its receipts and artifacts are, relative to the run's folder."""
    last_receipt: str = ""
    """The hash that ends the chain of receipts."""
    artifacts: tuple[Artifact, ...] = ()
    rerun: str = ""
    placeholders: dict[str, str] = Field(default_factory=dict)
    """What those in its steps stood for in this run."""
    stopped: bool = False
    """The run was stopped during this trial."""
    details: Json = Field(default_factory=dict)
    """What one kind of trial adds, under keys of its own."""


class Run(Data):
    schema_version: int = SCHEMA_VERSION
    id: str
    started: str
    seconds: float
    verdict: Verdict
    usage: Usage
    trials: tuple[Result, ...]
    not_started: tuple[str, ...] = ()
    """The ids of trials that were collected and never began."""


def overall(results: Iterable[Result]) -> Verdict:
    """The worst verdict. A run that proved nothing is not verified."""
    verdicts = {result.verdict for result in results}
    worst_first: tuple[Verdict, ...] = ("FAIL", "STALE", "NOT_VERIFIED", "PASS")
    return next((verdict for verdict in worst_first if verdict in verdicts), "NOT_VERIFIED")
