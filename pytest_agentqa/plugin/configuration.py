"""Reads the settings: a flag beats AGENTQA_<KEY> (the environment, then .env), which beats [tool.agentqa]."""

import dataclasses
import io
import json
import os
import re
import shlex
import subprocess
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pytest
from pydantic import TypeAdapter, ValidationError

from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import about_file, read_text, read_toml

T = TypeVar("T")
FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
COMMAND_KEYS = ("serve", "reset")


def read_environment(root: Path) -> dict[str, str]:
    """The process's variables over those of .env. os.environ is left alone."""
    if not (text := _read(root / ".env", read_text)):
        return dict(os.environ)
    from dotenv import dotenv_values

    written = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in written.items() if value is not None} | dict(os.environ)


def flags_of(config: pytest.Config) -> dict[str, Any]:
    return {key: getattr(config.option, f"agentqa_{key}", None) for key in FIELDS}


def read_settings(root: Path, environment: Mapping[str, str], flags: Mapping[str, Any]) -> Settings:
    table = (_read(root / "pyproject.toml", read_toml) or {}).get("tool", {}).get("agentqa", {})
    if not isinstance(table, dict):
        raise UsageError("pyproject.toml: write [tool.agentqa] in single brackets.")
    given = {key: (value, "pyproject.toml: [tool.agentqa]", root) for key, value in table.items()}
    for key, field in FIELDS.items():
        if value := environment.get(variable := f"AGENTQA_{key.upper()}"):
            given[key] = _from_text(value, field.type), variable, Path.cwd() if variable in os.environ else root
        if flags.get(key) is not None:
            given[key] = flags[key], field.metadata["flag"], Path.cwd()
    if not given:
        return Settings()
    try:
        settings = TypeAdapter(Settings).validate_python(
            {key: _in_shape(key, value) for key, (value, _, _) in given.items()}
        )
    except ValidationError as error:
        raise UsageError(f"{given[str(error.errors()[0]['loc'][0])][1]}: {explain(error, Settings)}") from None
    _check_addresses(settings, {key: where for key, (_, where, _) in given.items()})
    paths: Json = {
        key: base / path.expanduser()
        for key, (_, _, base) in given.items()
        if isinstance(path := getattr(settings, key), Path)
    }
    return dataclasses.replace(settings, **paths)


def _read(path: Path, reader: Callable[[Path], T]) -> T | None:
    with about_file(path.name):
        return reader(path) if path.is_file() else None


def _from_text(text: str, kind: Any) -> Any:
    """In a variable, a list is JSON or is split at commas, and a table is JSON."""
    container = typing.get_origin(kind)
    if container in (tuple, dict):
        with suppress(ValueError):
            return json.loads(text)
    return [each.strip() for each in text.split(",") if each.strip()] if container is tuple else text


def _in_shape(key: str, value: Any) -> Any:
    """One item may stand for a list, and a list of words for a command."""
    if isinstance(value, str) and key in FIELDS and typing.get_origin(FIELDS[key].type) is tuple:
        return [value]
    if key in COMMAND_KEYS and isinstance(value, list) and all(isinstance(each, str) for each in value):
        # Braces stay bare, since {python} is quoted as it is filled in.
        words = (each if re.fullmatch(r"[\w{}/:=.@+-]+", each) else shlex.quote(each) for each in value)
        return " ".join(words) if os.name == "posix" else subprocess.list2cmdline(value)
    return value


def _check_addresses(settings: Settings, sources: Mapping[str, str]) -> None:
    addresses = {"url": [settings.url] if settings.url else [], "allowed_origins": settings.allowed_origins}
    for key, listed in addresses.items():
        if not all(origin_of(each.replace("{port}", "1") if settings.serve else each) for each in listed):
            raise UsageError(f'{sources[key]}: "{key}" needs a whole address, such as http://localhost:8000.')
