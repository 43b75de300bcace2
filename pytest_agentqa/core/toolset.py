"""How a toolset is written: typed async methods whose signatures are the vocabulary of steps."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.core.receipt import Actor, Artifact, Observation, Step, StepKind
from pytest_agentqa.core.settings import Settings

if TYPE_CHECKING:
    from pytest_agentqa.checks.places import Where
    from pytest_agentqa.checks.timeline import Timeline

T = TypeVar("T")
ToolsetT = TypeVar("ToolsetT", bound="Toolset")
StepMethod = TypeVar("StepMethod", bound=Callable[..., Awaitable[Observation]])


class TrialContext(Protocol):
    """What one trial's toolsets may use. A toolset has it as `self.bench`."""

    case: Case
    settings: Settings
    root: Path
    environment: Mapping[str, str]
    """The process's variables over those of .env."""
    guards: Guards
    context_options: dict[str, Any]
    """Playwright's, from the settings, the `browser_context_args` fixture and the scenario."""
    variables: dict[str, str]
    numbers: set[str]
    """The values of variables that were numbers, and so equal a number in JSON."""
    days_named: set[int]
    """Counted from today: 0, and the days that steps have given as {{today+7}} or the like."""
    remarks: list[str]
    """What a feature adds to the pilot's briefing."""
    outputs: list[tuple[str, Any]]
    """What a step got from the app, exactly, for an evaluator that compares values. It is never stored."""
    actor: Actor
    """Who asked for the step under way. A test's own code may do more than a pilot or its recording."""
    optional: bool
    """Whether the step under way may be skipped, and so should not wait long for its target."""
    where: "list[Where]"
    """Where the check under way must find each of its texts. Empty for anywhere."""
    facts: dict[str, dict[str, str]]
    """In a replay: the target of the step under way, with what else it was known by."""
    timeline: "Timeline"
    follows_a_failure: bool
    """Whether this is a retry or a reproduction."""
    live: bool
    """Whether a pilot is expected to run this trial."""

    async def app_url(self) -> str:
        """The app's address, once it is up."""

    async def shared(self, key: object, start: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Something started once for the whole run and stopped at its end."""

    def toolset(self, kind: type[ToolsetT]) -> ToolsetT:
        """This trial's instance of another toolset."""

    def asked(self) -> str:
        """The trial's tasks and criteria, with this run's own values."""

    def keep(self, name: str, content: bytes | str) -> Artifact:
        """Store a file under its hash. Text loses its secrets first."""

    def fill(self, text: str, *, quoted: bool = False) -> str:
        """Placeholders and secrets filled in. The toolbox does this for a step's arguments."""

    def redact(self, text: str) -> str:
        """Receipts are redacted by the toolbox. A tool calls this only before it cuts text short."""

    def hide(self, name: str, value: str) -> None:
        """Treat a value met on the way, such as a session cookie, as a secret from now on."""


@dataclass(frozen=True)
class StepSpec:
    kind: StepKind
    offered: bool
    address: bool
    timed: bool


def step(
    kind: StepKind = "act", *, offered: bool = True, address: bool = False, timed: bool = True
) -> Callable[[StepMethod], StepMethod]:
    """Mark a method as a step.

    `act` steps and `check` steps are recorded; `look` steps are not. A check also takes `criterion=` and
    `where=`, and an act `optional=`; the toolbox handles those. `offered=False` keeps a step from the pilot.
    `address=True` marks one that jumps to a typed address, which healing may not do.
    `timed=False` marks one that keeps a time limit of its own.
    The docstring's first line, if there is one, is shown to the pilot.
    """

    def mark(method: StepMethod) -> StepMethod:
        method.step_spec = StepSpec(kind, offered, address, timed)  # type: ignore[attr-defined]
        return method

    return mark


class Toolset:
    """One instance serves one trial. Raise ToolError for a step that can't be done."""

    name: ClassVar[str]
    guide: ClassVar[str] = ""
    """What the pilot must know beyond the steps' signatures."""
    further_guide: ClassVar[str] = ""
    """What only some trials need. It is sent with `more_help`, and so costs the others nothing."""

    def __init__(self, bench: TrialContext) -> None:
        self.bench = bench

    @classmethod
    def steps(cls) -> dict[str, Callable[..., Any]]:
        members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
        return {name: member for name, member in members.items() if hasattr(member, "step_spec")}

    async def volunteers(self) -> bool:
        """Whether the pilot gets this toolset though the scenario's `tools` do not name it. Asked before each turn."""
        return False

    async def opening(self) -> list[Step]:
        """Steps that are taken before the pilot's first turn."""
        return []

    async def view(self) -> str:
        """How things stand now. The pilot is shown it whenever it has changed."""
        return ""

    async def conclude(self, passed: bool) -> None:
        """The trial is over: keep whatever helps to understand it."""

    async def close(self) -> None:
        pass
