"""A folder as git sees it, read with dulwich. Nothing here fetches, writes or runs a program."""

import os
import struct
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from dulwich.errors import NotGitRepository
from dulwich.ignore import IgnoreFilterManager
from dulwich.index import SerializedIndexEntry, UnsupportedIndexFormat, read_index
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

_BILLION = 10**9


class Checkout:
    """Paths are relative to `top`. Outside git, that is the folder itself, and its .gitignore files still count."""

    def __init__(self, folder: Path) -> None:
        self.repo: Repo | None = None
        self.top, self.problem = folder, f"{folder} is not in a git repository."
        self._index_written = 0
        self._ignores = IgnoreFilterManager(str(folder), [], False)
        try:
            repo = Repo.discover(folder)
        except NotGitRepository:
            return
        except (UnsupportedExtension, UnsupportedVersion, OSError, ValueError) as error:
            self.problem = f"The git repository around {folder} can't be read: {error!r}."
            return
        top, ignores = Path(repo.path), IgnoreFilterManager.from_repo(repo)
        # A folder that the repository around it ignores is no part of that repository.
        if repo.bare or (folder != top and ignores.is_ignored(f"{folder.relative_to(top).as_posix()}/")):
            repo.close()
        else:
            self.repo, self.top, self.problem, self._ignores = repo, top, "", ignores

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.repo:
            self.repo.close()

    @cached_property
    def index(self) -> dict[str, SerializedIndexEntry]:
        """It only spares us reading files, so one that can't be read counts as empty."""
        if self.repo:
            unreadable = (OSError, ValueError, AssertionError, struct.error, UnsupportedIndexFormat)
            with suppress(*unreadable), Path(self.repo.index_path()).open("rb") as file:
                self._index_written = os.fstat(file.fileno()).st_mtime_ns
                entries = read_index(file, self.repo.object_format)
                return {entry.name.decode(errors="surrogateescape"): entry for entry in entries if entry.name}
        return {}

    @cached_property
    def _tracked_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.index}
        return folders | {folder[:at] for folder in folders for at, letter in enumerate(folder) if letter == "/"}

    @property
    def branch(self) -> str:
        """Empty on a detached head."""
        head = self.repo.refs.read_ref(b"HEAD") if self.repo else None  # type: ignore[arg-type]
        return os.fsdecode((head or b"").partition(b"ref: refs/heads/")[2])

    def id_if_untouched(self, path: str, now: os.stat_result) -> str | None:
        """The id of a file's content, if its times show that the index still has it."""
        entry = self.index.get(path)
        untouched = (
            entry
            and entry.size == now.st_size
            and entry.mtime == divmod(now.st_mtime_ns, _BILLION)
            and entry.ctime == divmod(now.st_ctime_ns, _BILLION)
            and now.st_mtime_ns < self._index_written
        )
        return entry.sha.decode() if entry and untouched else None

    def ignores(self, path: str) -> bool:
        return path not in self.index and bool(self._ignores.is_ignored(path))

    def enters(self, folder: str) -> bool:
        return folder in self._tracked_folders or not self._ignores.is_ignored(f"{folder}/")
