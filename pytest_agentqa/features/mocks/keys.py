"""The `mocks` key of a scenario."""

import re
from typing import Annotated, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from pytest_agentqa.core.case import one_or_many
from pytest_agentqa.core.data import Data

_REQUEST = re.compile(r"(?:([A-Za-z]+) +)?((?:/|https?://)\S*)")


class Mock(Data):
    request: str = Field(description='Such as "POST /api/pay" or "https://maps.example/*". * is a wildcard.')
    status: int = Field(default=200, ge=200, le=599)
    json_body: JsonValue = Field(default=None, alias="json")
    body: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    fail: bool = Field(default=False, description="No answer comes, as when the network is down.")
    times: int | None = Field(default=None, gt=0, description="Later requests go to the next mock, or the server.")
    optional: bool = Field(default=False, description="The trial may pass though the page never made this request.")

    @field_validator("request")
    @classmethod
    def _names_a_request(cls, request: str) -> str:
        if not _REQUEST.fullmatch(request):
            raise ValueError('write a path or an address, after a method if you like, as in "POST /api/pay"')
        return request

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        answers = (self.json_body is not None, self.body is not None)
        if all(answers):
            raise ValueError('give "json" or "body", not both')
        if self.fail and (any(answers) or self.headers or self.status != 200):
            raise ValueError('a mock with "fail" gives no answer, so it has no "status", "json", "body" or "headers"')
        return self

    @property
    def method(self) -> str:
        """Empty for any."""
        return self.request.rpartition(" ")[0].strip().upper()

    @property
    def address(self) -> str:
        return self.request.rpartition(" ")[2]

    @property
    def answer(self) -> str:
        return "no answer" if self.fail else f"status {self.status}"


class MockKeys(Data):
    mocks: Annotated[tuple[Mock, ...], one_or_many] = Field(
        default=(), description="Requests of the page that get your answer, and never reach a server."
    )
