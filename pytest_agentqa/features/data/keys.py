"""The `examples` key of a scenario."""

from datetime import date, datetime, time
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from pytest_agentqa.core.data import Data, or_else
from pytest_agentqa.core.placeholders import free_name

Name = Annotated[str, AfterValidator(free_name)]
Value = Annotated[
    str | bool | int | float | date | datetime | time, or_else("write text, a number, true, false or a date")
]
MOST_EXAMPLES = 1000


class DataKeys(Data):
    examples: tuple[dict[Name, Value], ...] | None = Field(
        default=None,
        min_length=1,
        max_length=MOST_EXAMPLES,
        description="An item for each row. A row's keys are placeholders.",
    )

    @field_validator("examples")
    @classmethod
    def _alike(cls, rows: tuple[dict[str, Value], ...] | None) -> tuple[dict[str, Value], ...] | None:
        for at, row in enumerate(rows or ()):
            assert rows
            if not row or row.keys() != rows[0].keys():
                raise ValueError(
                    f"row {at + 1} must have the keys of the first: {', '.join(rows[0]) or 'at least one'}"
                )
            if row in rows[:at]:
                raise ValueError(f"row {at + 1} repeats row {rows.index(row) + 1}")
        return rows
