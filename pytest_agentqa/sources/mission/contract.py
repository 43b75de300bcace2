"""Criteria that a coding agent wrote. Each keeps the source that it claims only if its quote is there."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from pytest_agentqa.core.case import Criterion, Text, Texts
from pytest_agentqa.core.data import Data, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import about_file, read_json, read_toml

FEWEST_QUOTED_WORDS = 3
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_NO_SOURCE = {
    "user_request": "no request was given with --agent-qa-mission",
    "ticket": "no ticket was named",
    "plan": 'the contract names no "plan" file',
}


class ContractCriterion(Data):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(default="", pattern=r"^[\w.-]*$")
    text: Text
    source: Literal["user_request", "ticket", "plan", "inferred_from_diff"] = "inferred_from_diff"
    quote: str = ""


class Contract(Data):
    format: Literal[1] = 1
    ticket: Texts = ()
    plan: Path | None = None
    starting_url: str | None = None
    tools: Texts = ()
    criteria: tuple[ContractCriterion, ...] = Field(max_length=50)

    @model_validator(mode="after")
    def _has_criteria(self) -> Self:
        if not self.criteria:
            raise ValueError('"criteria" is empty')
        return self

    def verified_criteria(self, sources: Mapping[str, str]) -> tuple[list[Criterion], list[str]]:
        """Its criteria, and a note for each that became inferred."""
        criteria, notes = [], []
        for number, claimed in enumerate(self.criteria, 1):
            criterion = Criterion(id=claimed.id or f"C{number}", text=claimed.text, source="inferred_from_diff")
            if claimed.source == "inferred_from_diff":
                pass
            elif problem := _problem_with_quote(claimed, sources):
                notes.append(f"Criterion {criterion.id} counts as inferred: {problem}.")
            else:
                # The evaluator judges the quote too, so a true quote can't lend its weight to another claim.
                text = claimed.text
                if _words(claimed.quote) not in _words(text):
                    text += f' (asked for as: "{claimed.quote}")'
                criterion = criterion.but(text=text, source=claimed.source)
            criteria.append(criterion)
        return criteria, notes


def read_contract(path: Path) -> Contract:
    with about_file(path):
        data = read_toml(path) if path.suffix.lower() == ".toml" else read_json(path)
        try:
            return Contract.model_validate({"criteria": data} if isinstance(data, list) else data)
        except ValidationError as error:
            raise UsageError(explain(error, Contract)) from None


def _problem_with_quote(claimed: ContractCriterion, sources: Mapping[str, str]) -> str:
    if not sources.get(claimed.source):
        return _NO_SOURCE[claimed.source]
    if len(_words(claimed.quote).split()) < FEWEST_QUOTED_WORDS:
        return f"it needs a quote of at least {FEWEST_QUOTED_WORDS} words"
    found = _words(claimed.quote) in _words(sources[claimed.source])
    return "" if found else f"its quote is not in the {claimed.source.removeprefix('user_')}"


def _words(text: str) -> str:
    """Wrapping, emphasis and the kind of quotation mark change nothing."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "
