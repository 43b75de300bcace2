"""The `clock` key of a scenario."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, field_validator

from pytest_agentqa.core.data import Data, or_else

_ADVICE = "write a date, with or without a time, such as 2030-01-31T09:00:00"


class ClockKeys(Data):
    clock: Annotated[datetime, or_else(_ADVICE)] | None = Field(
        default=None,
        description="The date and time at which the page's clock starts, such as 2030-01-31T09:00:00.",
    )

    @field_validator("clock", mode="before")
    @classmethod
    def _is_written_out(cls, value: object) -> object:
        """A number, even in quotes, would be read as seconds since 1970."""
        if str(value).replace(".", "").isdecimal():
            raise ValueError(_ADVICE)
        return value
