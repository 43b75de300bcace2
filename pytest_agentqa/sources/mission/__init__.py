"""Trials that come from a sentence, a diff or a coding agent's contract."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from pytest_agentqa.core.case import Case, Criterion, Scenario, Text, Texts
from pytest_agentqa.core.changes import Changes
from pytest_agentqa.core.data import Data, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import clip, some_of
from pytest_agentqa.files import about_file, read_json, read_text, read_toml
from pytest_agentqa.sources.ticket.naming import WORDS, fingerprint, words_of

MOST_INFERRED = 8
MAX_REQUEST = 4000
_ROOM_FOR_PATCHES = 8000
# It lowers what is expected, so "Smoke detectors are listed" and "Not a smoke test" must not match.
_SMOKE = re.compile(
    r"\W*(?:(?:please|just|do|run|an?|quick|quickly|basic) )*(?:smoke[- ]?test|sanity[- ]?check|smoke(?::| the |\W*$))",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"https?://[^\s\"'<>]*[^\s\"'<>.,;:!?)]")
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:tests?|docs?|tickets|\.\w+)/|(?:^|/)(?:test_[^/]*|conftest\.py)$|[._](?:test|spec)\.\w+$"
    r"|\.(?:md|rst|feature)$|trial\.toml$"
)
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
                if not is_in(claimed.quote, text):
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
    if len(quoted_words(claimed.quote)) < FEWEST_QUOTED_WORDS:
        return f"it needs a quote of at least {FEWEST_QUOTED_WORDS} words"
    found = is_in(claimed.quote, sources[claimed.source])
    return "" if found else f"its quote is not in the {claimed.source.removeprefix('user_')}"


def quoted_words(text: str) -> list[str]:
    """Wrapping, emphasis and the kind of quotation mark change nothing."""
    return _WORD.findall(text.casefold())


def is_in(quote: str, source: str) -> bool:
    return f" {' '.join(quoted_words(quote))} " in f" {' '.join(quoted_words(source))} "


@dataclass
class Mission:
    """What --agent-qa-mission and --agent-qa-contract ask for."""

    root: Path
    request: str
    changes: Changes
    from_diff: bool
    """The changes themselves are to be tried, and are not only background."""
    contract: Contract | None = None
    tickets: Sequence[Path] = ()
    contract_file: Path | None = None

    def case(self) -> Case:
        if len(self.request) > MAX_REQUEST:
            raise UsageError(f"The mission is longer than {MAX_REQUEST:,} characters. Write it as a ticket.")
        criteria = [Criterion(id="request", text=self.request, source="user_request")] if self.request else []
        agreed, notes = self.contract.verified_criteria(self._sources()) if self.contract else ([], [])
        inferred = self._inferred() if self.from_diff else []
        criteria += agreed + inferred
        if not criteria:
            nothing = f"Of the {self.changes.scope}, none is in text that can be tried: {self._names()}."
            raise UsageError(f'{self.changes.problem or nothing} Or say what to try: --agent-qa-mission="..."')
        ids = [criterion.id for criterion in criteria]
        if len(set(ids)) < len(ids):
            raise UsageError(f"The contract gives one id to two criteria: {some_of(ids, 60)}. Give each its own.")
        kinds = []
        if self.request:
            kinds.append("smoke" if _SMOKE.match(self.request) else "design")
        if inferred:
            kinds.append("diff")
        tasks = [Path(__file__).with_name(f"{kind}.md").read_text(encoding="utf-8") for kind in kinds]
        keys = self.contract.model_dump(include={"starting_url", "tools"}) if self.contract else {}
        address = _ADDRESS.search(self.request)
        return Case(
            name=self._name(),
            # No such file exists. Recordings go to __recordings__/mission/.
            path=self.root / ("agentqa-mission" if (self.root / "mission").exists() else "mission"),
            scenario=Scenario(name=self._name(), tasks=tuple(tasks), **keys),
            criteria=tuple(criteria),
            context=self._context(),
            data={
                "changes": self.changes.without_patches(),
                "notes": notes,
                "address": address[0] if address else "",
                "own_files": [str(path) for path in (*self._quoted_files(), self.contract_file) if path],
            },
        )

    def _name(self) -> str:
        words = words_of(self.request)
        # Two requests must never share a recording.
        whole = " ".join(words) == self.request.lower() and len(words) <= WORDS
        parts = words if whole else [*words[:WORDS], fingerprint(self.request)]
        if self.contract:
            parts.append("contract")
        if self.from_diff:
            parts.append("changes")
        return "-".join(parts)

    def _quoted_files(self) -> list[Path]:
        plan = [self.root / self.contract.plan] if self.contract and self.contract.plan else []
        return [*self.tickets, *plan] if self.contract else []

    def _sources(self) -> dict[str, str]:
        sources = {"user_request": self.request, "ticket": "", "plan": ""}
        for at, path in enumerate(self._quoted_files()):
            with about_file(f"{path}, which the contract quotes"):
                sources["ticket" if at < len(self.tickets) else "plan"] += read_text(path) + "\n"
        return sources

    def _inferred(self) -> list[Criterion]:
        patched = [file.path for file in self.changes.files if file.patch]
        paths = [path for path in patched if not _NOT_THE_PRODUCT.search(path)] or patched
        if len(paths) > MOST_INFERRED:
            paths[MOST_INFERRED - 1 :] = [some_of(paths[MOST_INFERRED - 1 :])]
        return [
            Criterion(
                id=f"I{number}",
                text=f"What the change to {path} affects loads and answers, with no crash or server error.",
                source="inferred_from_diff",
            )
            for number, path in enumerate(paths, 1)
        ]

    def _names(self) -> str:
        named = [
            f"{file.path} ({', '.join(filter(None, [file.status, file.unsupported]))})" for file in self.changes.files
        ]
        return some_of(named, 20)

    def _context(self) -> str:
        if not self.changes.files:
            return ""
        patched = [file for file in self.changes.files if file.patch and self.from_diff]
        patched = sorted(patched, key=lambda file: bool(_NOT_THE_PRODUCT.search(file.path)))[: 2 * MOST_INFERRED]
        patches = [f"--- {file.path}\n{clip(file.patch, _ROOM_FOR_PATCHES // len(patched))}" for file in patched]
        return "\n".join([f"The {self.changes.scope}: {self._names()}", *patches])
