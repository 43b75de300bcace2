"""Journey mode's key in a scenario."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from pytest_agentqa.core.data import Data


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class JourneyKeys(Data):
    mode: Annotated[Literal["deep", "journey"], BeforeValidator(_lower_case)] = "deep"
