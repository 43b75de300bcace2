"""Writes a plan as trial files, and marks a trial in one as pending. Whatever a text holds, it stays a TOML string."""

import itertools
import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import printable
from pytest_agentqa.features.discover.state import PlannedFlow, PlannedTrial
from pytest_agentqa.files import about_file, write_whole

_HEADER = """\
# Written by `agentqa discover`, and yours to edit. A criterion's source is "quoted" from the app's description,
# "expected" of any such app, or only "observed": that one guards against change, and is no requirement.
"""
_SCENARIO = re.compile(r"^[ \t]*\[\[\s*scenario\s*\]\].*\n(?:[ \t]*name[ \t]*=.*\n)?", re.MULTILINE)


def write_plan(folder: Path, trials: Sequence[PlannedTrial], flows: Sequence[PlannedFlow]) -> list[Path]:
    """A new file for each feature, and one for the flows that they use."""
    used = [flow for flow in flows if any(flow.name in trial.setup for trial in trials)]
    written = [_create(folder, "flows", "\n".join(map(_flow, used)))] if used else []
    for feature in dict.fromkeys(trial.feature for trial in trials):
        scenarios = (_scenario(trial) for trial in trials if trial.feature == feature)
        written.append(_create(folder, feature, "\n".join([_HEADER, *scenarios])))
    return written


def free_path(folder: Path, stem: str, suffix: str) -> Path:
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    paths = (folder / f"{name}{suffix}" for name in names)
    return next(path for path in paths if not (path.exists() or path.is_symlink()))


def _create(folder: Path, stem: str, text: str) -> Path:
    path = free_path(folder, stem, ".trial.toml")
    with about_file(path):
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    return path


def _scenario(trial: PlannedTrial) -> str:
    keys = _keys(name=trial.name, login_persona=trial.persona, personas=trial.others, setup=trial.setup)
    keys += f"clock = {trial.clock.isoformat()}\n" if trial.clock else ""
    criterion = _keys(text=trial.criterion, source=trial.source, quote=trial.quote)
    return f"[[scenario]]\n{keys}[[scenario.criteria]]\n{criterion}"


def _flow(flow: PlannedFlow) -> str:
    return f"[[flow]]\n{_keys(name=flow.name, tasks=[flow.task], criteria=[flow.criterion])}"


def _keys(**values: str | Sequence[str]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in values.items() if value)


def _value(value: str | Sequence[str]) -> str:
    if not isinstance(value, str):
        return f"[{', '.join(map(_value, value))}]"
    text = printable(" ".join(value.split()))
    # With no control codes left, a JSON string is a TOML one.
    return f"'{text}'" if '"' in text and "'" not in text else json.dumps(text, ensure_ascii=False)


def mark_pending(case: Case, reason: str) -> None:
    """Adds one line, and leaves the rest of the file as its owner has it."""
    with about_file(case.path):
        text, line = case.path.read_bytes().decode(errors="surrogateescape"), _keys(pending=reason)
        wanted = _parsed(text)
        for table in wanted.get("scenario", ()):
            if table.get("name") == case.scenario.name:
                table.setdefault("pending", tomllib.loads(line)["pending"])
        if wanted and wanted == _parsed(text):
            return
        line = line.replace("\n", "\r\n") if "\r\n" in text else line
        for header in _SCENARIO.finditer(text) if wanted else ():
            edited = text[: header.end()] + line + text[header.end() :]
            if _parsed(edited) == wanted:
                write_whole(case.path.resolve(), edited.encode(errors="surrogateescape"))
                return
        raise UsageError(f'this line could not be added to the scenario "{case.name}". Add it yourself:\n{line}')


def _parsed(text: str) -> Json:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}
