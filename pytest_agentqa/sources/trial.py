"""trial.toml: one Case for each [[scenario]]. Its [[flow]] tables are read by features/flows."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import read_text, read_toml

_COMMENTED_HEADER = re.compile(r"^#[ \t]*\[\[scenario\]\]", re.MULTILINE)
_KINDS = {"scenario", "flow"}
_NONE = "there is no {kind}. Begin each with a line [[{kind}]], in double brackets."


def is_trial_file(name: str) -> bool:
    return name.lower() == "trial.toml" or name.lower().endswith(".trial.toml")


def tables_of(kind: str, document: Json, text: str) -> Iterator[tuple[Json, str, int]]:
    """Each [[kind]] table, with what an error should call it, and its line."""
    tables = document.get(kind, [])
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(_NONE.format(kind=kind))
    headers = re.finditer(rf"^[ \t]*\[\[\s*{kind}\s*\]\]", text, re.MULTILINE)
    lines = [text.count("\n", 0, header.start()) + 1 for header in headers]
    for at, table in enumerate(tables):
        where = f'{kind} "{table["name"]}"' if "name" in table else f"{kind} {at + 1}"
        yield table, where, lines[at] if at < len(lines) else 1


class TrialFiles(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        return sorted([*root.glob("trial.toml"), *root.glob("*.trial.toml")])

    def claims(self, path: Path, named: bool) -> bool:
        return is_trial_file(path.name) or (named and path.suffix.lower() == ".toml")

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:
        document = read_toml(path)
        if not (document or named) and _COMMENTED_HEADER.search(read_text(path)):
            return []  # The template from `agentqa init`, unedited.
        for key in document.keys() - _KINDS:
            hint = "Put it under a [[scenario]] line." if key in Scenario.known_keys() else nearest(key, _KINDS)
            raise UsageError(f'unknown key "{key}". {hint}')
        if not any(document.values()):
            raise UsageError(_NONE.format(kind="scenario"))
        cases = []
        for table, where, line in tables_of("scenario", document, read_text(path)):
            case = Case.of(Scenario.read(table, where), path, line)
            if not (case.criteria or case.scenario.pending):
                raise UsageError(f'{where}: it needs "tasks" or "criteria".')
            cases.append(case)
        return cases


def pytest_agentqa_sources() -> list[Source]:
    return [TrialFiles()]
