"""One trial's copy of the project, and what each step changes in it."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_agentqa.checks.output import MAX_BYTES
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.tools.shell.selection import Selection, matches

SCRATCH = "scratch"
_DATA = ("*.db", "*.sqlite", "*.sqlite3", "*.duckdb", "*-wal", "*-shm", "*-journal", "*.log")
_RECIPES = ("makefile", "gnumakefile", "justfile", "rakefile")
_CODE = re.compile(
    r"\.(py[cw]?|pth|[cm]?[jt]sx?|rb|php|pl|pm|lua|go|rs|java|class|jar|cs|c|cc|cpp|h|so|dylib|(ba|z)?sh)"
)
_REMEMBERED_BYTES = 20_000_000
Stamp = tuple[int, ...]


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
