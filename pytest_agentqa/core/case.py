"""What is to be proven: a Scenario as the user wrote it, and the Case that the engine runs."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from pytest_agentqa.core.context_options import ContextOptions
from pytest_agentqa.core.data import Data, Json, explain, or_else
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.opinion_wording import is_opinion
from pytest_agentqa.core.receipt import Step

ModelT = TypeVar("ModelT", bound=BaseModel)
Basis = Literal["quoted", "expected", "observed"]
"""Where a criterion of `agentqa discover` came from: the app's description, any such app, or only this app today."""
CriterionSource = Literal["user_request", "trial", "ticket", "plan", "inferred_from_diff", "dataset", "rule", Basis]

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Texts = Annotated[tuple[Text, ...], one_or_many]
_Devices = Annotated[
    str | Annotated[tuple[Text, ...], Field(min_length=1)], or_else("write a name, or a list of names")
]

# These keys say how a trial is run, not what it proves, so editing them keeps its recording.
_NOT_PROVEN = {"name", "marks", "pending", "teardown", "max_steps", "token_budget", "time_budget_seconds"}
_added_keys: ContextVar[tuple[type[BaseModel], ...]] = ContextVar("agentqa_scenario_keys", default=())


class WrittenCriterion(Data):
    text: Text
    advisory: bool = False
    evaluator: str = "evidence"
    options: Json = Field(default_factory=dict)
    # These two are left out of the digest, so editing them keeps a recording.
    source: Basis | None = Field(default=None, exclude=True)
    quote: str = Field(default="", exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Scenario(Data):
    """The keys of a [[scenario]] table, of the trial marker and of a ticket's front matter."""

    # Features and plugins add keys. `read` validates them, and `get` returns them.
    model_config = ConfigDict(extra="allow")

    name: Text
    tasks: Texts = ()
    criteria: Annotated[tuple[WrittenCriterion, ...], one_or_many] = ()
    adoption_criteria: Annotated[tuple[WrittenCriterion, ...], one_or_many] = ()
    starting_url: str | None = None
    tools: Texts = ()
    fixtures: Texts = ()
    marks: Texts = ()
    device: _Devices | None = None
    """A list makes an item for each."""
    context: ContextOptions | None = None
    pending: bool | Text = False
    max_steps: int = Field(default=50, gt=0)
    token_budget: int = Field(default=400_000, gt=0)
    time_budget_seconds: float = Field(default=600, gt=0)
    login_persona: str | None = None
    personas: Texts = ()
    """Others to whom the trial may switch."""
    user_identity: str = ""
    business_context: str = ""
    phases: Texts = ()
    stop_when: str = ""

    @classmethod
    def read(cls, keys: Json, where: str) -> Self:
        """Validates what a user wrote, with the keys that plugins have added."""
        shape = scenario_with(_added_keys.get())
        try:
            whole = shape.model_validate(keys)
        except ValidationError as error:
            raise UsageError(f"{where}: {explain(error, shape)}") from None
        # Defaults are left out, so that a new plugin changes no digest.
        added = whole.model_dump(mode="json", by_alias=True, exclude=set(cls.model_fields), exclude_defaults=True)
        return cls(**{key: getattr(whole, key) for key in whole.model_fields_set & cls.model_fields.keys()}, **added)

    @property
    def is_deep(self) -> bool:
        """Whether someone in particular is to weigh the product up. Only then does the pilot get the means to."""
        return any((self.user_identity, self.business_context, self.phases, self.adoption_criteria))

    @staticmethod
    def known_keys() -> list[str]:
        return list(scenario_with(_added_keys.get()).model_fields)

    def get(self, keys: type[ModelT]) -> ModelT:
        """The values of a feature's or a plugin's keys, as its own model."""
        names = {field.alias or name for name, field in keys.model_fields.items()}
        return keys.model_validate({key: value for key, value in (self.model_extra or {}).items() if key in names})


@cache
def scenario_with(added: tuple[type[BaseModel], ...]) -> type[BaseModel]:
    """A model with the keys of Scenario and of these models, and no others."""
    members = {"__doc__": Scenario.__doc__, "__module__": __name__, "model_config": ConfigDict(extra="forbid")}
    return type("Scenario", (*reversed(added), Scenario), members)


@contextmanager
def added_scenario_keys(added: tuple[type[BaseModel], ...]) -> Iterator[None]:
    """Within this, `Scenario.read` accepts the keys of these models."""
    token = _added_keys.set(added)
    try:
        yield
    finally:
        _added_keys.reset(token)


class Criterion(Data):
    id: str
    text: str
    source: CriterionSource = "trial"
    advisory: bool = False
    evaluator: str = "evidence"
    options: Json = Field(default_factory=dict)
    opinion: bool = False
    """Its wording claims nothing that a check could prove. That makes it advisory, and it is not judged."""

    @classmethod
    def of(cls, written: WrittenCriterion, number: int, scenario: Scenario) -> Self:
        criterion = cls(id=str(number), source=written.source or "trial", **written.model_dump())
        # Whoever gives `advisory` or an evaluator has said how it is to count.
        if scenario.is_deep and written.model_fields_set == {"text"} and is_opinion(written.text):
            return criterion.but(advisory=True, opinion=True)
        return criterion

    @property
    def as_written(self) -> Self:
        plain = self.but(source="trial") if self.source in get_args(Basis) else self
        return plain.but(advisory=False, opinion=False) if self.opinion else plain


class Example(Data):
    """One row of a scenario's examples, or of a Gherkin outline."""

    values: dict[str, str]
    """By the names of their placeholders."""
    wording: str
    """What every row asks, with those placeholders."""
    claim: str
    """The part of that which is to be checked."""
    outline: str = ""
    """The same for rows that are Cases of their own in one file."""


class Case(Data):
    """One trial as the engine runs it, whichever kind of file it came from."""

    name: str
    path: Path
    line: int = 1
    scenario: Scenario
    criteria: tuple[Criterion, ...]
    context: str = ""
    """Background for pilot and evaluator, such as a ticket's story."""
    under: tuple[str, ...] = ()
    """The headings that group it with others. The same words ask for something else under "Guests" than "Admins"."""
    about: tuple[str, ...] = ()
    """The headings further out that say whom or what it is about, from the ticket's title down."""
    could_have_moved: bool = False
    """Whether its ticket has criteria about something else, and nothing but `about` ties it to its own place."""
    example: Example | None = None
    script: tuple[Step, ...] | None = None
    """Steps fixed by the source. Such a case has no pilot and no recording."""
    data: Json = Field(default_factory=dict)
    """Whatever the source wants its toolset or evaluator to know."""

    @classmethod
    def of(cls, scenario: Scenario, path: Path, line: int = 1) -> Self:
        """With no criteria, the tasks are the criteria."""
        written = scenario.criteria + scenario.adoption_criteria
        written = written or tuple(WrittenCriterion(text=task) for task in scenario.tasks)
        criteria = tuple(Criterion.of(criterion, number, scenario) for number, criterion in enumerate(written, 1))
        case = cls(name=scenario.name, path=path, line=line, scenario=scenario, criteria=criteria)
        # As a ticket's are, so that one pilot can tell those of several trials apart.
        return case.but(criteria=(criteria[0].but(id=case.name),)) if case.is_discovered else case

    @property
    def is_discovered(self) -> bool:
        """It has one criterion, which says where it came from."""
        return len(self.criteria) == 1 and self.criteria[0].source in get_args(Basis)

    @property
    def digest(self) -> str:
        """Changes when the case asks for something else, but not with its wrapping or its background."""
        return self._digest_with(self.under + self.about)

    def digest_for(self, recording_format: int) -> str:
        """The digest that a current recording of that format has.

        Format 1 left `about` out, so it cannot tell in which part of a ticket a criterion was proven.
        """
        if recording_format == 1 and not self.could_have_moved:
            return self._digest_with(self.under)
        return self.digest

    def _digest_with(self, headings: tuple[str, ...]) -> str:
        asked = [
            self.scenario.model_dump(exclude=_NOT_PROVEN, exclude_defaults=True),
            [criterion.as_written.model_dump(exclude_defaults=True) for criterion in self.criteria],
            *headings,
        ]
        return hashlib.sha256(json.dumps(_unwrapped(asked), sort_keys=True).encode()).hexdigest()[:16]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unwrapped(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_unwrapped(part) for part in value]
    return " ".join(value.split()) if isinstance(value, str) else value
