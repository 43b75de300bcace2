"""What changed before a run, and what changed during it."""

import hashlib
import os

import pytest
from support.repositories import commit, git, write

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.project.changes import changes_in
from pytest_agentqa.project.watch import Watch


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    commit(folder, {"app.py": "one\n", "lib/old.py": "old\n", ".gitignore": "build/\n*.gen.py\n"})
    return folder


def listed(folder, base=None):
    return {change.path: change.unsupported or change.status for change in changes_in(folder, base).files}


def everything_in(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_staged_unstaged_and_untracked_changes(repo, tmp_path):
    commit(tmp_path / "other", {"a": "a"})
    git(repo, "submodule", "add", tmp_path / "other", "module")
    write(repo, {"staged.py": "new\n"})
    git(repo, "add", "staged.py")
    (repo / "lib/old.py").unlink()
    (repo / "link.py").symlink_to("app.py")
    write(repo, {"app.py": "two\n", "é/new.py": "", "logo.png": b"\0", "big.js": "x" * 300_000, ".env": "KEY=1"})
    write(repo, {"build/out.js": "", "a.gen.py": "", "__recordings__/t/a.json": "{}", "__pycache__/a.pyc": ""})
    before = everything_in(repo)
    assert listed(repo) == {
        "app.py": "modified",
        "staged.py": "added",
        ".gitmodules": "added",
        "lib/old.py": "deleted",
        "é/new.py": "untracked",
        "logo.png": "binary",
        "big.js": "large",
        "link.py": "link",
        "module": "submodule",
        ".env": "may hold secrets",
    }
    assert {change.path: change.patch for change in changes_in(repo / "lib", None).files}[
        "app.py"
    ] == "@@ -1 +1 @@\n-one\n+two"
    assert everything_in(repo) == before
    commit(repo, {})
    commit(repo / "module", {"a": "b"})
    assert listed(repo) == {"module": "submodule"}


def test_a_clean_tree_is_compared_with_its_base(repo):
    start = git(repo, "rev-parse", "HEAD")
    assert "no trustworthy base: HEAD has no commit that is not on main" in changes_in(repo, None).problem
    git(repo, "checkout", "-b", "feature")
    commit(repo, {"first.py": "1"})
    git(repo, "checkout", "main")
    commit(repo, {"theirs.py": "1"})
    git(repo, "checkout", "feature")
    commit(repo, {"second.py": "2"})
    write(repo, {"shop.db": b"\0"})
    assert changes_in(repo, None).base == start
    assert listed(repo) == {"first.py": "added", "second.py": "added", "shop.db": "binary"}
    write(repo, {"app.py": "edited"})
    assert listed(repo) == {"app.py": "modified", "shop.db": "binary"}
    assert listed(repo, "HEAD~1") == {"second.py": "added", "app.py": "modified", "shop.db": "binary"}
    assert listed(repo, start[:8]) == listed(repo, "main")
    with pytest.raises(UsageError, match="origin/main, which is no commit"):
        changes_in(repo, "origin/main")


def test_clones_worktrees_and_detached_heads(repo, tmp_path):
    git(repo, "worktree", "add", "-b", "feature", tmp_path / "linked")
    commit(tmp_path / "linked", {"first.py": "1"})
    assert listed(tmp_path / "linked") == {"first.py": "added"}
    git(tmp_path / "linked", "checkout", "--detach")
    assert listed(tmp_path / "linked") == {"first.py": "added"}

    git(tmp_path, "clone", "--depth=1", "--no-single-branch", "-b", "feature", repo.as_uri(), "shallow")
    assert "shares no history with main in this shallow clone" in changes_in(tmp_path / "shallow", None).problem
    commit(tmp_path / "shallow", {"second.py": "2"})
    assert (changes_in(tmp_path / "shallow", None).scope, listed(tmp_path / "shallow")) == (
        "changes since origin/feature",
        {"second.py": "added"},
    )

    git(tmp_path, "clone", "--sparse", repo, "sparse")
    assert listed(tmp_path / "sparse") == {}
    assert "is not in a git repository" in changes_in(tmp_path, None).problem


@pytest.mark.parametrize(
    ("init", "then"),
    [
        ([], ["update-index", "--split-index"]),
        ([], ["update-index", "--index-version=4"]),
        (["--object-format=sha256"], ["gc"]),
    ],
)
def test_other_layouts_of_a_repository(tmp_path, init, then):
    git(tmp_path, "init", *init)
    write(tmp_path, {"a.py": "1\n"})
    assert listed(tmp_path) == {"a.py": "untracked"}
    commit(tmp_path, {"b.py": "1\n", "c.py": "1\n"})
    git(tmp_path, *then)
    write(tmp_path, {"a.py": "2\n", "b.py": "1\r\n"})
    assert listed(tmp_path) == {"a.py": "modified"}


SOURCES = [
    "app.py",
    "data/model.py",
    "package.json",
    "templates/mail.txt",
    "static/a.css",
    "Dockerfile",
    "forced.gen.py",
]
OTHERS = [
    "shop.db",
    "shop.db-wal",
    "x.sqlite3",
    "app.log",
    "app.log.1",
    "todos.json",
    "db.yaml",
    "events.jsonl",
    "out.txt",
    "journal",
]
IGNORED = [
    "build/out.js",
    "a.gen.py",
    "node_modules/a/b.js",
    "__recordings__/t/a.json",
    "env/pyvenv.cfg",
    "env/lib/a.py",
    "made/by/app.js",
]


@pytest.mark.parametrize(("in_git", "more"), [(False, 0), (True, 0), (True, 600)])
def test_only_a_change_to_the_content_of_a_source_file_counts(tmp_path, in_git, more):
    names = [*SOURCES, *OTHERS, *IGNORED, "gone.py", "same.py", *(f"many/{at}.py" for at in range(more))]
    write(
        tmp_path,
        dict.fromkeys(names, "1\n") | {".gitignore": "build/\n/a.gen.py\n", "store.odd": b"\0a", "run": "#!/bin/sh"},
    )
    if in_git:
        commit(tmp_path, {})
        write(tmp_path, {".git/info/exclude": "*.gen.py", "same.py": "edited before the run"})
    watch = Watch.of(tmp_path, [tmp_path], ["made/"])

    write(tmp_path, dict.fromkeys([*OTHERS, *IGNORED, "created.py"], "2\n") | {"store.odd": b"\0b"})
    for name in ("same.py", "app.py"):
        os.utime(tmp_path / name, (1, 1))
    if in_git:
        git(tmp_path, "add", "-A")
    assert watch.changed() == []

    write(tmp_path, dict.fromkeys([*SOURCES, "run"], "2\n"))
    os.utime(tmp_path / "app.py", (1, 1))
    (tmp_path / "gone.py").unlink()
    assert watch.changed() == sorted([*SOURCES, "run", "gone.py"])
    write(tmp_path, {"app.py": "1\n"})
    assert "app.py" in watch.changed()


def test_places_outside_the_project_and_a_project_that_git_ignores(repo):
    write(repo, {"build/site/a.py": "1", "build/input.csv": "1"})
    watch = Watch.of(repo / "build/site", [repo / "build/site", repo / "lib", repo / "build/input.csv"])
    write(repo, {"build/site/a.py": "2", "build/input.csv": "2", "lib/old.py": "2", "app.py": "2"})
    assert watch.changed() == ["../../lib/old.py", "../input.csv", "a.py"]


def test_a_file_in_git_lfs_is_compared_with_its_pointer(repo):
    content = b"a large model"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(content).hexdigest()}\nsize 13\n"
    commit(repo, {"model.bin": pointer})
    git(repo, "switch", "-c", "work")
    commit(repo, {"app.py": "two\n"})
    write(repo, {"model.bin": content})
    assert listed(repo) == {"app.py": "modified"}
    write(repo, {"model.bin": b"another model"})
    assert listed(repo) == {"model.bin": "large"}
