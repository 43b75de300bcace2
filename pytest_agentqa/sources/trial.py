"""trial.toml: one Case for each [[scenario]]."""

import re
from collections.abc import Iterable
from pathlib import Path

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import read_text, read_toml

_COMMENTED_HEADER = re.compile(r"^#[ \t]*\[\[scenario\]\]", re.MULTILINE)
_HEADER = re.compile(r"^[ \t]*\[\[\s*scenario\s*\]\]", re.MULTILINE)


class TrialFiles(Source):
    def files(self, root: Path, settings: Settings) -> Iterable[Path]:
        return sorted([*root.glob("trial.toml"), *root.glob("*.trial.toml")])

    def claims(self, path: Path, named: bool) -> bool:
        name = path.name.lower()
        return name.endswith(".toml") and (named or name == "trial.toml" or name.endswith(".trial.toml"))

    def load(self, path: Path, settings: Settings, named: bool) -> list[Case]:
        document = read_toml(path)
        if not (document or named) and _COMMENTED_HEADER.search(read_text(path)):
            return []  # The template from `agentqa init`, unedited.
        for key in document.keys() - {"scenario"}:
            hint = "Put it under a [[scenario]] line." if key in Scenario.known_keys() else nearest(key, ["scenario"])
            raise UsageError(f'unknown key "{key}". {hint}')
        tables = document.get("scenario")
        if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise UsageError("there is no scenario. Begin each with a line [[scenario]], in double brackets.")
        text = read_text(path)
        lines = [text.count("\n", 0, header.start()) + 1 for header in _HEADER.finditer(text)]
        cases = []
        for at, table in enumerate(tables):
            where = f'scenario "{table["name"]}"' if "name" in table else f"scenario {at + 1}"
            case = Case.of(Scenario.read(table, where), path, lines[at] if at < len(lines) else 1)
            if not (case.criteria or case.scenario.pending):
                raise UsageError(f'{where}: it needs "tasks" or "criteria".')
            cases.append(case)
        return cases


def pytest_agentqa_sources() -> list[Source]:
    return [TrialFiles()]
