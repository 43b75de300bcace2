"""Recordings as files: one line for each step, so that a diff reads well."""

import difflib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from pytest_agentqa.core.data import Data, Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import FOLDER, FORMAT, Recording, folder_for
from pytest_agentqa.core.text import file_name
from pytest_agentqa.files import project_folders, read_text

_NOTES_LAST = (
    "must_change",
    "opens",
    "sends",
    "by_timer",
    "carries",
    "changes_files",
    "ends",
    "redirects",
    "keeps",
    "facts",
)


def path_for(source: Path, item: str) -> Path:
    return folder_for(source) / f"{file_name(item)}.json"


def folders_in(root: Path) -> Iterator[Path]:
    for folder, _ in project_folders(root):
        if folder.name == FOLDER:
            yield from (inner for inner in folder.iterdir() if inner.is_dir() and not inner.is_symlink())


def number_of(picture: Path) -> int:
    return int(picture.suffixes[-2][1:])


def load(path: Path) -> Recording | None:
    if not path.exists():
        return None
    try:
        return _parse(read_text(path))
    except UsageError as error:
        raise UsageError(f"{path}: {error} The file was left as it is.") from None


def _parse(text: str) -> Recording:
    again = "Restore it from version control, or delete it and record the trial again."
    if marker := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
        raise UsageError(f"line {text.count(chr(10), 0, marker.start()) + 1} is a merge marker. {again}")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the recording is cut short or is not JSON ({error}). {again}") from None
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"the recording has format {version}, newer than this release's {FORMAT}. Upgrade pytest-agentqa."
        )
    try:
        return Recording.model_validate(data)
    except ValidationError as error:
        raise UsageError(f"the recording is damaged: {explain(error, Recording)} {again}") from None


def dump(recording: Recording) -> str:
    entries = []
    for key, value in recording:
        if not (value or Recording.model_fields[key].is_required()):
            continue
        if not isinstance(value, tuple):
            entries.append(f'  "{key}": {_line(value)}')
        else:
            entries.append(f'  "{key}": [\n' + ",\n".join(f"    {_line(item)}" for item in value) + "\n  ]")
    return "{\n" + ",\n".join(entries) + "\n}\n"


def step_diff(old: Recording, new: Recording) -> str:
    before, after = ([str(recorded.step) for recorded in recording.steps] for recording in (old, new))
    return "\n".join(line for line in difflib.ndiff(before, after) if line[0] in "+-")


def dropped_checks(old: Recording, new: Recording) -> list[str]:
    kept = [recorded.step for recorded in new.steps]
    return [
        str(recorded.step) for recorded in old.steps if "criterion" in recorded.step.args and recorded.step not in kept
    ]


def _line(value: Data | str | int) -> str:
    if not isinstance(value, Data):
        return json.dumps(value, ensure_ascii=False)
    fields: Json = value.model_dump(exclude_defaults=True)
    return json.dumps(dict(sorted(fields.items(), key=lambda pair: pair[0] in _NOTES_LAST)), ensure_ascii=False)
