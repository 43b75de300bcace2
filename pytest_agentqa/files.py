"""Reading what users write, and writing so that no file is ever seen half-done."""

import io
import json
import os
import re
import secrets
import tomllib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError

MAX_FILE_BYTES = 2_000_000
MAX_DEPTH = 100
_TOO_DEEP = f"the file is nested more than {MAX_DEPTH} levels deep."
PRIVATE = re.compile(
    r"""\.env.* | .*\.env | \.(git|hg|svn|jj|agentqa|ssh|aws|gnupg|kube|npmrc|pypirc|netrc|pgpass|git-credentials)
    | id_(rsa|dsa|ecdsa|ed25519).* | .*\.(pem|key|p8|p12|pfx|ppk|crt|cer|der|jks|keystore|kdbx|tfstate)
    | (credentials|secrets|service[-_]account.*)\.(json|toml|ya?ml)""",
    re.VERBOSE | re.IGNORECASE,
)
"""Matches the whole name of a file or folder."""


@contextmanager
def about_file(path: Path | str) -> Iterator[None]:
    """Puts the file's name before what goes wrong with it."""
    try:
        yield
    except (UsageError, OSError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The caller puts the file's name before the message of any UsageError."""
    try:
        if path.stat().st_size > limit:
            raise UsageError(f"the file is larger than the limit of {limit:,} bytes.")
        content = path.read_bytes()
        # UTF-8, or whatever a byte-order mark says.
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"line {line} is not UTF-8. Save the file with the UTF-8 encoding.") from None
    except OSError as error:
        raise UsageError(f"the file can't be read: {error.strerror}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"this is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError("the file is nested too deeply.") from None


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> Any:
    """The caller puts the file's name before the message of any UsageError."""
    try:
        document = json.loads(read_text(path, limit), object_pairs_hook=once_each)
    except ValueError as error:
        raise UsageError(f"this is not valid JSON: {error}.") from None
    except RecursionError:
        raise UsageError(_TOO_DEEP) from None
    level = [document]
    for _ in range(MAX_DEPTH):
        containers = (
            node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)
        )
        if not (level := [item for container in containers for item in container]):
            return document
    raise UsageError(_TOO_DEEP)


def once_each(pairs: Iterable[tuple[str, Any]]) -> Json:
    """A key that came twice would lose one of its values in silence."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{key}" is given twice')
        found[key] = value
    return found


def matching(root: Path, pattern: str, suffixes: Container[str]) -> list[Path]:
    """A folder stands for its files with these suffixes. As in a shell, * passes over hidden files."""
    if pattern.endswith(("/", "**")) or (root / pattern).is_dir():
        found = [path for path in root.glob(str(Path(pattern, "**", "*"))) if path.suffix.lower() in suffixes]
    else:
        found = list(root.glob(pattern))
    hidden_too = Path(pattern).name.startswith(".")
    return sorted(path for path in found if path.is_file() and (hidden_too or path.name[0] != "."))


def project_folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each with the names of its files. Environments, run folders and nested projects are not this project's own."""
    for place, folders, files in os.walk(root):
        if Path(place) != root and {"pyvenv.cfg", "pyproject.toml", "pytest.ini", "run.json"} & set(files):
            folders.clear()
        else:
            folders[:] = [name for name in folders if name not in (".git", ".agentqa", ".tox", "node_modules")]
            yield Path(place), files


def write_whole(path: Path | str, content: str | bytes) -> None:
    """Readers see the old file or the new. Its folders are made if need be."""
    partial = Path(path).with_name(f".{secrets.token_hex(6)}.partial")  # Short: Windows limits a whole path.
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
