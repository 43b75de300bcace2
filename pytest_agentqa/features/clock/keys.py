"""The `clock` key of a scenario."""

from datetime import datetime

from pydantic import Field, field_validator

from pytest_agentqa.core.data import Data


class ClockKeys(Data):
    clock: datetime | None = Field(
        default=None,
        description="The date and time at which the page's clock starts, such as 2030-01-31T09:00:00.",
    )

    @field_validator("clock", mode="before")
    @classmethod
    def _is_written_out(cls, value: object) -> object:
        if isinstance(value, int | float):
            raise ValueError("write a date, with or without a time, such as 2030-01-31T09:00:00")
        return value
