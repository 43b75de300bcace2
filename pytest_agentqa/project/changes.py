"""Staged, unstaged and untracked changes, or on a clean tree the commits since a base."""

import difflib
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.graph import find_merge_base
from dulwich.index import EXTENDED_FLAG_SKIP_WORKTREE
from dulwich.objects import S_IFGITLINK, Commit, ObjectID, Tree
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo

from pytest_agentqa.core.changes import Change, Changes
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import PRIVATE
from pytest_agentqa.project.checkout import Checkout
from pytest_agentqa.project.source_files import has_id, is_binary, is_made_by_tools, is_source, walk

_TRUNKS = ("main", "master", "develop")
MAX_FILE_BYTES = 256 * 1024
_MOST_PATCHES = 50
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")
_UNCOMMITTED = "staged, unstaged and untracked changes"

Listing = dict[str, tuple[int, str]]
"""A mode and an object id, by path."""


def changes_in(folder: Path, base: str | None) -> Changes:
    with Checkout(folder.resolve()) as checkout:
        try:
            return _changes(checkout, checkout.repo, base) if checkout.repo else Changes(problem=checkout.problem)
        except (KeyError, OSError) as error:  # A partial clone lacks objects, and we never fetch them.
            return Changes(problem=f"The git repository at {checkout.top} can't be read in full: {error!r}.")


def _changes(checkout: Checkout, repo: Repo, base: str | None) -> Changes:
    comparison = _Comparison(checkout, repo)
    try:
        head = repo.head()
    except KeyError:  # There is no commit yet.
        return _unless_empty(Changes(scope=_UNCOMMITTED, files=comparison.against(None)))
    found = Changes(scope=_UNCOMMITTED, head=head.decode(), base=head.decode())
    try:
        if base:
            name, start = base, _named_base(repo, head, base)
        else:
            found = found.but(files=comparison.against(head))
            # A stray database or log does not hide a branch's commits.
            if any(is_source(change.path) for change in found.files):
                return found
            name, start = _usual_base(repo, head, checkout.branch)
    except _NoBase as reason:
        problem = f"There is no trustworthy base: {reason}. Name one with --agent-qa-base."
        return found if found.files else found.but(base="", problem=problem)
    found = found.but(scope=f"changes since {name}", base=start.decode(), files=comparison.against(start))
    return _unless_empty(found)


def _unless_empty(changes: Changes) -> Changes:
    return changes if changes.files else changes.but(problem=f"There are no {changes.scope}.")


class _Comparison:
    """The files on disk, to be compared with those of a commit."""

    def __init__(self, checkout: Checkout, repo: Repo) -> None:
        self._checkout, self._repo, self._top = checkout, repo, str(checkout.top)
        self._patches = 0
        self._nested: list[str] = []
        self._on_disk = dict(walk(self._top, self._enters))

    def against(self, commit: ObjectID | None) -> tuple[Change, ...]:
        old: Listing = {}
        if commit and isinstance(found := self._repo[commit], Commit):
            self._list(found.tree, "", old)
        index, ignores = self._checkout.index, self._checkout.ignores
        new = [path for path in {*self._on_disk, *self._nested, *index} - old.keys() if not ignores(path)]
        sparse = tuple(path for path, entry in index.items() if stat.S_ISDIR(entry.mode))
        differing = [
            path for path, known in old.items() if not (path.startswith(sparse) or self._matches(path, *known))
        ]
        ours = (path for path in sorted([*differing, *new], key=_source_first) if not _is_made_by_tools(path))
        return tuple(change for path in ours for change in self._change(path, old.get(path)))

    def _enters(self, folder: str) -> bool:
        if not self._checkout.enters(folder):
            return False
        if nested := os.path.lexists(f"{self._top}/{folder}/.git"):
            self._nested.append(folder)
        return not nested

    def _list(self, tree_id: ObjectID, folder: str, into: Listing) -> None:
        tree = self._repo.object_store[tree_id]
        assert isinstance(tree, Tree)
        for name, mode, sha in tree.iteritems(name_order=True):
            path = folder + name.decode(errors="surrogateescape")
            if stat.S_ISDIR(mode):
                self._list(sha, f"{path}/", into)
            else:
                into[path] = mode, sha.decode()

    def _matches(self, path: str, mode: int, known: str) -> bool:
        entry = self._checkout.index.get(path)
        if mode == S_IFGITLINK:
            with suppress(NotGitRepository, KeyError, OSError), Repo(f"{self._top}/{path}") as submodule:
                return submodule.head().decode() == known
        if entry and (mode == S_IFGITLINK or entry.extended_flags & EXTENDED_FLAG_SKIP_WORKTREE):
            return entry.sha.decode() == known
        try:
            now = os.lstat(f"{self._top}/{path}")
            if cached := self._checkout.id_if_untouched(path, now):
                return cached == known
            content = self._content(path, now)
            return has_id(content, known) or self._lfs_id(known) == hashlib.sha256(content).hexdigest()
        except OSError:
            return False

    def _lfs_id(self, known: str) -> str:
        """For a file in Git LFS, git holds only a pointer with the content's hash."""
        with suppress(KeyError):
            if pointer := _LFS_POINTER.match(self._repo.object_store[ObjectID(known.encode())].as_raw_string()):
                return pointer[1].decode()
        return ""

    def _content(self, path: str, now: os.stat_result) -> bytes:
        file = Path(self._top, path)
        if stat.S_ISLNK(now.st_mode):
            return os.fsencode(file.readlink())
        if not stat.S_ISREG(now.st_mode):
            raise OSError(f"{path} is not a file")
        return file.read_bytes()

    def _change(self, path: str, old: tuple[int, str] | None) -> Iterator[Change]:
        now = None
        with suppress(OSError):
            now = os.lstat(f"{self._top}/{path}")
        if not (now or old):
            return
        shown = path.encode(errors="surrogateescape").decode(errors="replace")
        if old:
            change = Change(path=shown, status="modified" if now else "deleted")
        else:
            change = Change(path=shown, status="added" if path in self._checkout.index else "untracked")
        try:
            yield change.but(patch=self._patch(path, old, now))
        except _Unsupported as reason:
            yield change.but(unsupported=str(reason))
        except (OSError, KeyError):  # The second is for an object that a partial clone has not fetched.
            yield change.but(unsupported="unreadable")

    def _patch(self, path: str, old: tuple[int, str] | None, now: os.stat_result | None) -> str:
        modes = {stat.S_IFMT(mode) for mode in (old and old[0], now and now.st_mode) if mode}
        if S_IFGITLINK in modes or path in self._nested or (stat.S_IFDIR in modes and not old):
            raise _Unsupported("submodule")
        if stat.S_IFLNK in modes:
            raise _Unsupported("link")
        if any(PRIVATE.fullmatch(part) for part in path.split("/")):
            raise _Unsupported("may hold secrets")
        if now and now.st_size > MAX_FILE_BYTES:
            raise _Unsupported("large")
        if old and self._lfs_id(old[1]):
            raise _Unsupported("large")
        before = self._repo.object_store[ObjectID(old[1].encode())].as_raw_string() if old else b""
        after = self._content(path, now) if now else b""
        if len(before) > MAX_FILE_BYTES or is_binary(before) or is_binary(after):
            raise _Unsupported("large" if len(before) > MAX_FILE_BYTES else "binary")
        self._patches += 1
        if self._patches > _MOST_PATCHES or not is_source(path):
            return ""
        lines = (content.decode(errors="replace").splitlines() for content in (before, after))
        return "\n".join(list(difflib.unified_diff(next(lines), next(lines), n=2, lineterm=""))[2:])


class _Unsupported(Exception):
    """Says why a file gets no patch."""


def _source_first(path: str) -> tuple[bool, str]:
    return not is_source(path), path


def _is_made_by_tools(path: str) -> bool:
    return any(map(is_made_by_tools, path.split("/")))


class _NoBase(Exception):
    """Says why no base can be trusted."""


def _named_base(repo: Repo, head: ObjectID, name: str) -> ObjectID:
    if not (commit := _commit(repo, name)):
        raise UsageError(f'"base" names {name}, which is no commit of this repository. Fetch it, or name another.')
    return _merge_base(repo, head, [commit], name)


def _usual_base(repo: Repo, head: ObjectID, branch: str) -> tuple[str, ObjectID]:
    """The upstream if the branch is ahead of it, or else the first trunk that there is."""
    upstream = _upstream(repo, branch)
    if (
        upstream
        and (commit := _commit(repo, upstream))
        and (fork := _merge_base(repo, head, [commit], upstream)) != head
    ):
        return upstream.split("/", 2)[2], fork
    for trunk in _TRUNKS:
        local, remote = f"refs/heads/{trunk}", f"refs/remotes/origin/{trunk}"
        names = [remote] if trunk == branch else [local, remote]
        commits = [commit for name in names if (commit := _commit(repo, name))]
        if commits and (fork := _merge_base(repo, head, commits, trunk)) != head:
            return trunk, fork
        if commits or trunk == branch:
            raise _NoBase(f"HEAD has no commit that is not on {trunk}")
    raise _NoBase(f"there is no upstream that HEAD is ahead of, and no branch {', '.join(_TRUNKS)}")


def _merge_base(repo: Repo, head: ObjectID, commits: list[ObjectID], name: str) -> ObjectID:
    try:
        forks = find_merge_base(repo, [head, *commits])
    except KeyError:
        forks = []
    if not forks:
        where = " in this shallow clone" if repo.get_shallow() else ""
        raise _NoBase(f"HEAD shares no history with {name}{where}")
    return forks[0]


def _upstream(repo: Repo, branch: str) -> str:
    section, config = (b"branch", os.fsencode(branch)), repo.get_config()
    try:
        remote, merge = (os.fsdecode(config.get(section, key)) for key in (b"remote", b"merge"))
    except KeyError:
        return ""
    name = merge.removeprefix("refs/heads/")
    return f"refs/heads/{name}" if remote == "." else f"refs/remotes/{remote}/{name}"


def _commit(repo: Repo, name: str) -> ObjectID | None:
    try:
        # The first knows HEAD~2, and the second short ids.
        found = parse_object(repo, os.fsencode(name)).id if re.search("[~^]", name) else os.fsencode(name)
        return parse_commit(repo, found).id
    except (KeyError, ValueError, AssertionError, AmbiguousShortId):
        return None
