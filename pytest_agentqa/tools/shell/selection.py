"""Which files go into a workspace."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import Literal, NoReturn

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import PRIVATE

Kind = Literal["file", "folder", "link", "environment", "private"]

_LEFT_OUT = ("__pycache__", "__recordings__", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py", "package.json", "Cargo.toml", "go.mod", "Gemfile")
_OUTWARD_PATH = re.compile(r"(?<![\w./])\.\.(?:/[\w.@+-]+)*")


@dataclass
class Selection:
    """The files and folders to copy."""

    source: Path
    """The project's folder, or the target."""
    roots: list[Path]
    """The source, and the folders outside it on which it depends."""
    entries: dict[Path, Kind] = field(default_factory=dict)

    @property
    def home(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    @property
    def top(self) -> Path:
        """The folder above all that is copied, so that relative paths between the roots still lead where they did."""
        return Path(os.path.commonpath([self.home, *self.roots])).parent


def source_of(root: Path, settings: Settings) -> Path:
    source = (settings.target or root).resolve()
    if not source.exists():
        raise HarnessError(f'"target" names {settings.target}, which does not exist. Fix the path.')
    if settings.target and PRIVATE.fullmatch(source.name):
        raise HarnessError(
            f'"target" names {source.name}. Keys, certificates, git data and .env files are never copied.'
        )
    return source


def names_at_top(root: Path, settings: Settings) -> list[str]:
    entries = walk(source_of(root, settings), settings, settings.workspace_exclude, deep=False)
    suffixes = {"file": "", "folder": "/"}
    return sorted(path.name + suffixes[kind] for path, kind in entries if kind in suffixes)


def select_files(root: Path, settings: Settings) -> Selection:
    source = source_of(root, settings)
    found = Selection(source, _with_dependencies(source))
    sizes: dict[Path, int] = {}
    total = 0
    walks = (walk(top, settings, settings.workspace_exclude) for top in found.roots)
    for path, kind in chain(*walks):
        found.entries[path] = kind
        if kind == "file" and path not in sizes:
            total += sizes.setdefault(path, path.stat().st_size)
            if len(sizes) > settings.workspace_files:
                _refuse(found, dict.fromkeys(sizes, 1), f"{settings.workspace_files:,} files", "workspace_files")
            if total > settings.workspace_megabytes * 1e6:
                _refuse(found, sizes, f"{settings.workspace_megabytes:g} MB", "workspace_megabytes")
    return found


def walk(
    top: Path, settings: Settings, excluded: Sequence[str] = (), *, deep: bool = True
) -> Iterator[tuple[Path, Kind]]:
    """Links are not followed. Sockets, devices and what can't be read are left out."""
    if top.is_file():
        yield top, "file"
    waiting = [top]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                path = Path(entry.path)
                if entry.name in _LEFT_OUT or (excluded and matches(path.relative_to(top).as_posix(), excluded)):
                    continue
                if kind := _kind_of(entry, path, settings):
                    yield path, kind
                    if deep and kind == "folder":
                        waiting.append(path)


def matches(relative: str, patterns: Sequence[str]) -> bool:
    """A pattern names a path from the top, or with no slash in it, a name at any depth. A folder covers its files."""
    parts = relative.split("/")
    for written in patterns:
        pattern = written.strip().replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
        starts = range(len(parts)) if "/" not in pattern or written.startswith("**/") else [0]
        spans = ("/".join(parts[start:end]) for start in starts for end in range(start + 1, len(parts) + 1))
        if any(fnmatchcase(span, form) for span in spans for form in (pattern, pattern.replace("/**/", "/"))):
            return True
    return False


def _kind_of(entry: os.DirEntry[str], path: Path, settings: Settings) -> Kind | None:
    if entry.is_dir() and (entry.name == "node_modules" or _holds(path, "pyvenv.cfg") or _holds(path, "CACHEDIR.TAG")):
        return "environment"
    if PRIVATE.fullmatch(entry.name):
        return "private"
    if entry.is_symlink():
        return "link"
    if entry.is_dir():
        a_run = path == settings.out or (_holds(path, "report.json") and _holds(path, "trials"))
        return "private" if a_run else "folder"
    return "file" if entry.is_file() and os.access(path, os.R_OK) else None


def _holds(folder: Path, name: str) -> bool:
    return os.access(folder / name, os.F_OK)


def _with_dependencies(source: Path) -> list[Path]:
    """Each package manager spells it in its own way, but always as a path with `..` to a folder with a manifest."""
    roots = [source]
    for root in roots:
        for manifest in (root / name for name in _MANIFESTS if (root / name).is_file()):
            lines = manifest.read_text(encoding="utf-8", errors="replace").splitlines()
            text = "\n".join(line for line in lines if not line.lstrip().startswith(("#", "//")))
            for folder in ((root / path).resolve() for path in _OUTWARD_PATH.findall(text)):
                if folder not in roots and any(_holds(folder, name) for name in _MANIFESTS):
                    roots.append(folder)
    return roots


def _refuse(found: Selection, amounts: dict[Path, int], limit: str, setting: str) -> NoReturn:
    parts = Counter[str]()
    for path, amount in amounts.items():
        parts[re.sub(r"^((?:\.\./)*[^/]*).*", r"\1", os.path.relpath(path, found.home))] += amount
    raise HarnessError(
        f"The workspace would be over the limit of {limit}; most is in {', '.join(dict(parts.most_common(3)))}. "
        f'Add to "workspace_exclude", name a smaller --agent-qa-target, or raise "{setting}".'
    )
