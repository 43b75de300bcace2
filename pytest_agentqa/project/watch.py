"""The source files as they were when a run began, and which of them have changed since."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pytest_agentqa.project.source_files import blob_id, has_id, is_binary, is_source, walk

if TYPE_CHECKING:
    from pytest_agentqa.project.checkout import Checkout

MAX_FILES = 100_000
_READ_ALL_BELOW = 500
"""Reading this many files is quicker than importing dulwich and asking git's index."""
_LARGEST_READ = 2_000_000

Stamp = tuple[int, int, int]


@dataclass
class Watch:
    """The digests of the watched files. Paths are relative to the project's root."""

    root: Path
    excluded: Sequence[str] = ()
    """Patterns, as in .gitignore."""
    folders: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    """Files that count whatever they are."""
    digests: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    complete: bool = True
    _changed: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, root: Path, places: Iterable[Path], excluded: Sequence[str] = ()) -> Self:
        watch = cls(root, excluded)
        for place in places:
            if place.is_dir():
                watch._add_folder(place)
            else:
                watch.add_file(place)
        return watch

    def add_file(self, path: Path) -> None:
        name = self._name(path)
        if name not in self.digests and path.is_file():
            with suppress(OSError):
                self._note(name, path.stat(), None)
        if name in self.digests:
            self.named.append(name)

    def forget(self, place: Path) -> None:
        name = self._name(place)
        self.digests = {path: known for path, known in self.digests.items() if not f"{path}/".startswith(f"{name}/")}

    def changed(self) -> list[str]:
        """A look at file times, and at content only where those differ. What was once seen changed stays so."""
        top, touched = f"{self.root}/", []
        for name in self.digests.keys() - self._changed:
            try:
                stamp = _stamp(os.stat(top + name))  # noqa: PTH116 - a Path for each file would triple the time.
            except OSError:
                stamp = (0, 0, -1)
            if stamp != self.stamps.get(name):
                self.stamps[name] = stamp
                touched.append(name)
        if differing := [name for name in touched if self._differs(name)]:
            self._changed.update(self._that_count(differing))
        return sorted(self._changed)

    def _add_folder(self, folder: Path) -> None:
        prefix = f"{self._name(folder)}/".removeprefix("./")
        self.folders.append(prefix)
        files = list(islice(walk(str(folder), _is_not_hidden), _READ_ALL_BELOW))
        if len(files) < _READ_ALL_BELOW:
            self._add_files(prefix, files, lambda path, now: None)
            return
        checkout, inside = _checkout_of(folder)
        with checkout:
            found = walk(str(folder), lambda path: _is_not_hidden(path) and checkout.enters(inside + path))
            self._add_files(
                prefix, islice(found, MAX_FILES), lambda path, now: checkout.id_if_untouched(inside + path, now)
            )
            self.complete &= next(found, None) is None

    def _add_files(
        self,
        prefix: str,
        files: Iterable[tuple[str, os.DirEntry[str]]],
        known_id: Callable[[str, os.stat_result], str | None],
    ) -> None:
        for path, entry in files:
            try:
                if entry.is_file() and (is_source(path) or ("." not in entry.name and _is_script(entry.path))):
                    now = entry.stat()
                    self._note(prefix + path, now, known_id(path, now))
            except OSError:
                continue

    def _note(self, name: str, now: os.stat_result, known: str | None) -> None:
        stamp = _stamp(now)
        if not known:
            large = now.st_size > _LARGEST_READ
            known = _by_time(stamp) if large else blob_id((self.root / name).read_bytes())
        self.digests[name], self.stamps[name] = known, stamp

    def _differs(self, name: str) -> bool:
        known, path = self.digests[name], self.root / name
        if not path.is_file():
            return True
        with suppress(OSError), path.open("rb") as file:
            start = file.read(8000)
            if name not in self.named and is_binary(start):
                return False  # A database or an upload, whatever its name.
            return known != _by_time(self.stamps[name]) if " " in known else not has_id(start + file.read(), known)
        return True

    def _that_count(self, names: list[str]) -> Iterator[str]:
        from dulwich.ignore import IgnoreFilter

        excluded = IgnoreFilter([pattern.removeprefix("./").encode() for pattern in self.excluded])
        names = [name for name in names if not excluded.is_ignored(name)]
        yield from (name for name in names if name in self.named)
        for prefix in self.folders:
            checkout, inside = _checkout_of(self.root / prefix)
            with checkout:
                below = {name: name.removeprefix(prefix) for name in names if name.startswith(prefix)}
                yield from (
                    name for name, path in below.items() if path[:3] != "../" and not checkout.ignores(inside + path)
                )

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self.root.resolve())).as_posix()


def _checkout_of(folder: Path) -> tuple["Checkout", str]:
    """With the folder's place in it."""
    from pytest_agentqa.project.checkout import Checkout

    checkout = Checkout(folder.resolve())
    return checkout, f"{folder.resolve().relative_to(checkout.top).as_posix()}/".removeprefix("./")


def _is_not_hidden(folder: str) -> bool:
    return not folder.rpartition("/")[2].startswith(".")


def _is_script(path: str) -> bool:
    with Path(path).open("rb") as file:
        return file.read(2) == b"#!"


def _stamp(now: os.stat_result) -> Stamp:
    return now.st_mtime_ns, now.st_ctime_ns, now.st_size


def _by_time(stamp: Stamp) -> str:
    """Used in place of the digest of a file that is too large to read for each run."""
    return f"{stamp[2]} bytes at {stamp[0]}"
