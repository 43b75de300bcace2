"""The commit that a checkout's changes start from."""

import os
import re

from dulwich.graph import find_merge_base
from dulwich.objects import ObjectID
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo

from pytest_agentqa.core.errors import UsageError

_TRUNKS = ("main", "master", "develop")


class NoBase(Exception):
    """Says why no base can be trusted."""


def named_base(repo: Repo, head: ObjectID, name: str) -> ObjectID:
    if not (commit := _commit(repo, name)):
        raise UsageError(f'"base" names {name}, which is no commit of this repository. Nothing is ever fetched.')
    return _fork(repo, head, [commit], name)


def usual_base(repo: Repo, head: ObjectID, branch: str) -> tuple[str, ObjectID]:
    """The upstream if the branch is ahead of it, or else the first trunk that there is."""
    upstream = _upstream(repo, branch)
    if upstream and (commit := _commit(repo, upstream)) and (fork := _fork(repo, head, [commit], upstream)) != head:
        return upstream.split("/", 2)[2], fork
    for trunk in _TRUNKS:
        names = [f"refs/heads/{trunk}"] * (trunk != branch) + [f"refs/remotes/origin/{trunk}"]
        commits = [commit for name in names if (commit := _commit(repo, name))]
        if commits and (fork := _fork(repo, head, commits, trunk)) != head:
            return trunk, fork
        if commits or trunk == branch:
            raise NoBase(f"HEAD has no commit that is not on {trunk}")
    raise NoBase(f"there is no upstream that HEAD is ahead of, and no branch {', '.join(_TRUNKS)}")


def _fork(repo: Repo, head: ObjectID, commits: list[ObjectID], name: str) -> ObjectID:
    try:
        forks = find_merge_base(repo, [head, *commits])
    except KeyError:
        forks = []
    if not forks:
        raise NoBase(f"HEAD shares no history with {name}" + " in this shallow clone" * bool(repo.get_shallow()))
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
