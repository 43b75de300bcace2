"""Reads the settings: a flag beats AGENTQA_<KEY> (the environment, then .env), which beats [tool.agentqa]."""

import dataclasses
import io
import json
import os
import re
import shlex
import subprocess
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, TypeVar

import pytest
from pydantic import TypeAdapter, ValidationError

from pytest_agentqa.core.data import Json, explain
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.settings import Settings, settings_with, with_worker
from pytest_agentqa.files import about_file, read_text, read_toml
from pytest_agentqa.plugin.builtins import settings_tables, settings_with_flags

T = TypeVar("T")
COMMAND_KEYS = ("serve", "reset")


def read_environment(root: Path) -> dict[str, str]:
    """The process's variables over those of .env. os.environ is left alone."""
    if not (text := _read(root / ".env", read_text)):
        return dict(os.environ)
    from dotenv import dotenv_values

    written = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in written.items() if value is not None} | dict(os.environ)


def flags_of(config: pytest.Config) -> dict[str, Any]:
    return {field.name: getattr(config.option, f"agentqa_{field.name}") for field in settings_with_flags()}


def read_settings(
    root: Path, environment: Mapping[str, str], flags: Mapping[str, Any], tables: tuple[type, ...] | None = None
) -> Settings:
    """`tables`: the dataclasses that add settings. A command that runs outside pytest leaves it out."""
    written = (_read(root / "pyproject.toml", read_toml) or {}).get("tool", {}).get("agentqa", {})
    if not isinstance(written, dict):
        raise UsageError("pyproject.toml: write [tool.agentqa] in single brackets.")
    shape = settings_with(tables or _tables_for(written, root))
    types = typing.get_type_hints(shape)
    given = {key: (value, "pyproject.toml: [tool.agentqa]", root) for key, value in written.items()}
    for field in dataclasses.fields(shape):
        key = field.name
        if value := environment.get(variable := f"AGENTQA_{key.upper()}"):
            given[key] = _from_text(value, types[key]), variable, Path.cwd() if variable in os.environ else root
        if flags.get(key) is not None:
            given[key] = flags[key], field.metadata["flag"], Path.cwd()
    if not given:
        return shape()
    try:
        settings = TypeAdapter(shape).validate_python(
            {key: _in_shape(key, value, types.get(key)) for key, (value, _, _) in given.items()}
        )
    except ValidationError as error:
        location = error.errors()[0]["loc"]
        where = given[str(location[0])][1] if location else "The settings"
        raise UsageError(f"{where}: {explain(error, shape)}") from None
    if settings.url:
        settings = dataclasses.replace(settings, url=with_worker(settings.url, environment))
    _check_addresses(settings, {key: where for key, (_, where, _) in given.items()})
    paths: Json = {
        key: base / path.expanduser()
        for key, (_, _, base) in given.items()
        if isinstance(path := getattr(settings, key), Path)
    }
    return dataclasses.replace(settings, **paths)


def _tables_for(keys: Iterable[str], root: Path) -> tuple[type, ...]:
    """A key that is not ours may be a plugin's. Only then is pytest started, as far as loading its plugins."""
    tables = settings_tables()
    if set(keys) <= {field.name for field in dataclasses.fields(settings_with(tables))}:
        return tables

    class TableReader:
        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config: pytest.Config) -> int:
            nonlocal tables
            tables = settings_tables(config)
            return pytest.ExitCode.OK

    with chdir(root):
        pytest.main(["-p", "agentqa", "--assert=plain"], [TableReader()])
    return tables


def _read(path: Path, reader: Callable[[Path], T]) -> T | None:
    with about_file(path.name):
        return reader(path) if path.is_file() else None


def _from_text(text: str, kind: Any) -> Any:
    """In a variable, a list is JSON or is split at commas, and a table is JSON."""
    container = typing.get_origin(kind)
    if container in (tuple, dict) or dataclasses.is_dataclass(kind):
        with suppress(ValueError):
            return json.loads(text)
    return [part.strip() for part in text.split(",") if part.strip()] if container is tuple else text


def _in_shape(key: str, value: Any, kind: Any) -> Any:
    """One item may stand for a list, and a list of words for a command."""
    if isinstance(value, str) and typing.get_origin(kind) is tuple:
        return [value]
    if key in COMMAND_KEYS and isinstance(value, list) and all(isinstance(word, str) for word in value):
        # Braces stay bare, since {python} is quoted as it is filled in.
        words = (word if re.fullmatch(r"[\w{}/:=.@+-]+", word) else shlex.quote(word) for word in value)
        return " ".join(words) if os.name == "posix" else subprocess.list2cmdline(value)
    return value


def _check_addresses(settings: Settings, sources: Mapping[str, str]) -> None:
    addresses = {"url": [settings.url] if settings.url else [], "allowed_origins": settings.allowed_origins}
    for key, listed in addresses.items():
        if not all(origin_of(address.replace("{port}", "1") if settings.serve else address) for address in listed):
            raise UsageError(f'{sources[key]}: "{key}" needs a whole address, such as http://localhost:8000.')
