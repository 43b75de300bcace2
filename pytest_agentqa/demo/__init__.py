"""Write the sample project into a folder, with or without a planted bug."""

import difflib
import hashlib
import json
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from pytest_agentqa.core.errors import UsageError

_PROJECT = Path(__file__).with_name("project")
_MANIFEST = ".agentqa-demo.json"
# What running the project in place leaves behind.
_NOT_COPIED = ("__pycache__", ".*", "shop.db*")
# Made here because packaging tools and git tend to drop such files.
_DOTFILES = {
    ".env": b"SHOP_PASSWORD=lamplight-demo\n",
    ".gitignore": b".env\n.agentqa/\n.pytest_cache/\n__pycache__/\nshop.db*\n",
}


@dataclass(frozen=True)
class Edit:
    """Replace the one occurrence of `find` in a project file."""

    file: str
    find: str
    replace: str


@dataclass(frozen=True)
class Bug:
    """A planted bug, with the scenario and the criterion (counted from 1) that catch it."""

    name: str
    description: str
    scenario: str
    criterion: int
    edits: tuple[Edit, ...]


def bugs() -> dict[str, Bug]:
    """Return the planted bugs by name."""
    tables = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text(encoding="utf-8"))
    found = {}
    for name, table in tables.items():
        edits = tuple(Edit(**edit) for edit in table["edits"])
        found[name] = Bug(name, table["description"], edits=edits, **table["caught_by"])
    return found


def write(folder: Path, bug: str | None = None) -> None:
    """Write the project into a folder that is new, empty or written by this function.

    Only files whose demo content has changed since the last call are replaced, so the user's other edits (a key in
    `.env`, a new recording) stay. If one of those to be replaced was edited, raise UsageError and change nothing.
    """
    files = _project_files()
    if bug is not None:
        _plant(_find_bug(bug), files)
    try:
        _update(folder, files)
    except OSError as error:
        raise UsageError(f"Can't write the demo into {folder}: {error}. Name another folder.") from error


def _project_files() -> dict[str, bytes]:
    files = dict(_DOTFILES)
    for path in sorted(_PROJECT.rglob("*")):
        name = path.relative_to(_PROJECT)
        if path.is_file() and not any(fnmatch(part, pattern) for part in name.parts for pattern in _NOT_COPIED):
            files[name.as_posix()] = path.read_bytes()
    return files


def _find_bug(name: str) -> Bug:
    known = bugs()
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
        raise UsageError(f"No bug is named {name!r}. The nearest is {nearest!r}; `agentqa demo --list-bugs` lists all.")
    return known[name]


def _plant(bug: Bug, files: dict[str, bytes]) -> None:
    for edit in bug.edits:
        text = files.get(edit.file, b"").decode().replace("\r\n", "\n")  # A Windows checkout may have CRLF.
        if (count := text.count(edit.find)) != 1:
            raise UsageError(f"Can't plant {bug.name!r}: {edit.find!r} occurs {count} times in {edit.file}, not once.")
        files[edit.file] = text.replace(edit.find, edit.replace).encode()


def _update(folder: Path, files: dict[str, bytes]) -> None:
    written = _read_manifest(folder)
    wanted = {name: _digest(content) for name, content in files.items()}
    found = {name: _digest(path.read_bytes()) for name in written | wanted if (path := folder / name).exists()}
    outdated = [name for name in found if wanted.get(name) not in (written.get(name), found[name])]
    if edited := [name for name in outdated if found[name] != written.get(name)]:
        raise UsageError(
            f"The demo would overwrite your changes to {', '.join(edited)} in {folder}. "
            "Move or delete what you changed, or name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    _write_manifest(folder, written)  # Claim the folder first, so that an interrupted copy can be run again.
    for name in outdated:
        _remove(folder / name)
    for name, content in files.items():
        if name in outdated or name not in found:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    _write_manifest(folder, wanted)


def _remove(path: Path) -> None:
    path.unlink()
    # Python trusts bytecode whose source has the same size and second, and so could go on running the last bug.
    for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
        bytecode.unlink()


def _read_manifest(folder: Path) -> dict[str, str]:
    """Return the hash of each file as it was last written."""
    path = folder / _MANIFEST
    if not path.exists():
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty, and the demo did not write it. Name a new or empty folder.")
        return {}
    try:
        written = json.loads(path.read_bytes())
    except ValueError:
        written = None
    if not isinstance(written, dict) or any(Path(name).anchor or ".." in Path(name).parts for name in written):
        raise UsageError(f"{path} is damaged, so your files can't be told from the demo's. Name a new or empty folder.")
    return written


def _write_manifest(folder: Path, hashes: dict[str, str]) -> None:
    (folder / _MANIFEST).write_text(json.dumps(hashes, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
