"""The keys that use a flow, and those that a [[flow]] has beside a scenario's."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from pytest_agentqa.core.case import Text, one_or_many
from pytest_agentqa.core.data import Data
from pytest_agentqa.features.data.keys import Name, Value


class FlowUse(Data):
    """A flow's name, with values for its parameters."""

    model_config = ConfigDict(extra="allow")

    flow: Text
    __pydantic_extra__: dict[str, Value] = Field(init=False)

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"flow": value} if isinstance(value, str) else value

    @property
    def values(self) -> dict[str, Value]:
        return self.model_extra or {}


class FlowKeys(Data):
    setup: Annotated[tuple[FlowUse, ...], one_or_many] = Field(default=(), description="Flows to run first, in order.")
    teardown: Annotated[tuple[FlowUse, ...], one_or_many] = Field(
        default=(), description="Flows to run afterwards, in order, even after a failure."
    )


def _without_defaults(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return dict.fromkeys(value)
    return value


class FlowOwnKeys(Data):
    parameters: Annotated[dict[Name, Value | None], BeforeValidator(_without_defaults)] = Field(
        default_factory=dict, description="Placeholders that its users fill in: their names, or a table of defaults."
    )
    captures: Annotated[tuple[Name, ...], one_or_many] = Field(
        default=(), description="Values that it must capture. They become placeholders of its users."
    )


NOT_FOR_FLOWS = ("examples", "fixtures", "marks", "pending")
