"""One trial's copy of the project: which files go into it, and what each step changes in it."""

import os
import re
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import Literal, NoReturn

from pytest_agentqa.checks.output import MAX_BYTES
from pytest_agentqa.core.errors import Blocked, HarnessError, ToolError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import PRIVATE

SCRATCH = "scratch"
_DATA = ("*.db", "*.sqlite", "*.sqlite3", "*.duckdb", "*-wal", "*-shm", "*-journal", "*.log")
_RECIPES = ("makefile", "gnumakefile", "justfile", "rakefile")
_CODE = re.compile(
    r"\.(py[cw]?|pth|[cm]?[jt]sx?|rb|php|pl|pm|lua|go|rs|java|class|jar|cs|c|cc|cpp|h|so|dylib|(ba|z)?sh)"
)
_REMEMBERED_BYTES = 20_000_000
Stamp = tuple[int, ...]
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


@dataclass(frozen=True)
class Change:
    """What one step did to one file."""

    existed: bool
    exists: bool
    before: bytes | None
    """None if there was no file, or if its content is not known."""


class Workspace:
    def __init__(self, found: Selection) -> None:
        self.selection = found
        self._temporary = tempfile.TemporaryDirectory(prefix="agentqa-", ignore_cleanup_errors=True)
        self.base = Path(self._temporary.name).resolve()
        self.home, self.tmp, self._top = self.base / "home", self.base / "tmp", found.top
        self.folder = self._place_of(found.home)
        self.originals: dict[Path, Path] = {}
        """For each copied file and link, where it came from."""
        self._stamps: dict[str, Stamp] = {}
        self._contents: dict[Path, bytes | None] = {}

    def fill(self) -> None:
        for folder in (self.home, self.tmp, self.folder, *(self._place_of(root) for root in self.selection.roots[1:])):
            folder.mkdir(parents=True, exist_ok=True)
        for path, kind in self.selection.entries.items():
            place = self._place_of(path)
            if kind == "folder":
                place.mkdir(exist_ok=True)
            elif kind == "environment":
                place.symlink_to(path, target_is_directory=True)
            elif kind == "file":
                shutil.copy2(path, place)
            elif kind == "link" and self.selection.entries.get(end := Path(os.path.realpath(path))) in (
                "file",
                "folder",
            ):
                place.symlink_to(os.path.relpath(self._place_of(end), place.parent))
            self.originals[place] = path
        self._stamps = self._read_stamps()
        self.originals = {
            place: path
            for place, path in self.originals.items()
            if str(place) in self._stamps and self.selection.entries[path] != "folder"
        }

    def changes(self) -> dict[Path, Change]:
        """Since it was last asked. A file that was edited and put back has changed too."""
        old, self._stamps = self._stamps, self._read_stamps()
        changed = sorted(
            Path(name) for name in old.keys() | self._stamps.keys() if old.get(name) != self._stamps.get(name)
        )
        changes = {path: Change(str(path) in old, str(path) in self._stamps, self._known(path)) for path in changed}
        self._contents |= dict.fromkeys(changed)
        room = _REMEMBERED_BYTES - sum(len(content or b"") for content in self._contents.values())
        for path in changed:
            with suppress(OSError):
                if stat.S_ISREG((status := path.lstat()).st_mode) and status.st_size <= room:
                    self._contents[path], room = path.read_bytes(), room - status.st_size
        return changes

    def inside(self, name: str) -> Path:
        """`~` is the workspace's own home. No link leads out."""
        try:
            path = Path(os.path.realpath(self.home / name[2:] if name.startswith("~/") else self.folder / name))
        except ValueError:
            raise ToolError("That is not a file's name.") from None
        if not self.watches(path):
            raise Blocked(f"{name} is outside the workspace, and no setting allows that. See --agent-qa-target.")
        return path

    def watches(self, path: Path) -> bool:
        return path.is_relative_to(self.base / "work") or path.is_relative_to(self.home)

    def name_of(self, path: Path) -> str:
        if path.is_relative_to(self.home):
            return f"~/{path.relative_to(self.home).as_posix()}"
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def content(self, path: Path) -> bytes | None:
        """None if there is nothing there. A folder's content is its list of names."""
        try:
            if path.is_dir():
                names = sorted(f"{child.name}/" if child.is_dir() else child.name for child in path.iterdir())
                return "\n".join(names).encode(errors="replace")
            if path.is_file() and path.stat().st_size > MAX_BYTES:
                raise ToolError(f"{self.name_of(path)} is over the limit of {MAX_BYTES:,} bytes.")
            return path.read_bytes() if path.is_file() else None
        except OSError as error:
            raise ToolError(f"{self.name_of(path)} can't be read: {error.strerror}.") from None

    def remove(self) -> None:
        self._temporary.cleanup()

    def _known(self, path: Path) -> bytes | None:
        if path in self._contents or path not in self.originals:
            return self._contents.get(path)
        with suppress(OSError):
            if self.originals[path].stat().st_size <= MAX_BYTES:
                return self.originals[path].read_bytes()
        return None

    def _place_of(self, path: Path) -> Path:
        return self.base / "work" / path.relative_to(self._top)

    def _read_stamps(self) -> dict[str, Stamp]:
        stamps: dict[str, Stamp] = {}
        waiting = [str(self.base / "work"), str(self.home)]
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        status = entry.stat(follow_symlinks=False)
                        # No program can set the time of the last change of status.
                        stamps[entry.path] = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
                    elif entry.name != "__pycache__":
                        stamps[entry.path] = ()
                        waiting.append(entry.path)
        return stamps


def is_code(path: Path) -> bool:
    return bool(_CODE.fullmatch(path.suffix.lower())) or path.name.lower() in _RECIPES


def edits_in(paths: Iterable[Path], workspace: Workspace, settings: Settings, *, by_product: bool) -> list[str]:
    """Copied files that are not data, and new code where the product might load it."""
    edits = []
    for path in paths:
        name = workspace.name_of(path)
        added_code = is_code(path) and not by_product and not name.startswith(f"{SCRATCH}/")
        if (path in workspace.originals or added_code) and not matches(name, (*_DATA, *settings.workspace_writable)):
            edits.append(name)
    return edits
