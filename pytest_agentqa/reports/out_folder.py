"""The folder that `out` names. A run writes only into a folder of its own, which is private and ignored by git."""

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import write_whole
from pytest_agentqa.reports.runs import INNER_FOLDER, StoredRun

_HEADER = "# A run of pytest-agentqa. The next run in this folder replaces these files."
_HIDDEN = (".agent", ".model-tally.*", ".repairs.*", ".*.partial")
_WRITTEN = (
    *("run.json", "snapshot.json", "changes.json", "friction.json", "report.json", "report.html"),
    *("report.md", "junit.xml", "handoff.md", "ticket-comment.md", "server.log", "gw*-server.log"),
    *("trials", "recordings", "evaluations"),
)


def folder_for(out: Path) -> Path:
    """`out` itself, or a folder inside it if it holds someone else's files."""
    while out.is_dir() and not _is_ours(out):
        out /= INNER_FOLDER
    return out


def claim(folder: Path, reports: Iterable[str]) -> None:
    """Only our own names are ignored, so git still sees a file that the user puts there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(folder.stat().st_mode & 0o700)
    ignoring = folder / ".gitignore"
    earlier = _lines_of(ignoring) if _HEADER in _lines_of(ignoring) else []
    names = (f"/{name}" for name in (".gitignore", *_HIDDEN, *_WRITTEN, *reports))
    write_whole(ignoring, "".join(f"{line}\n" for line in dict.fromkeys([_HEADER, *earlier, *names])))


def _is_ours(folder: Path) -> bool:
    if os.name == "posix" and not (os.access(folder, os.R_OK) and os.geteuid() in (0, folder.stat().st_uid)):
        return False  # We could not make it private.
    ignored = _lines_of(folder / ".gitignore")
    if _HEADER in ignored or _holds_only(folder, (*_HIDDEN, ".gitkeep")):
        return True
    # An earlier release ignored everything, and a downloaded artifact has lost its hidden files.
    if ignored == ["*"]:
        return _holds_a_run(folder) or (folder / "ticket-comment.md").exists()
    return _holds_a_run(folder) and _holds_only(folder, (*_HIDDEN, *_WRITTEN, ".gitkeep"))


def _holds_only(folder: Path, patterns: tuple[str, ...]) -> bool:
    return all(any(fnmatch(path.name, pattern) for pattern in patterns) for path in folder.iterdir())


def _holds_a_run(folder: Path) -> bool:
    try:
        StoredRun.at(folder)
    except UsageError:
        return False
    return True


def _lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").splitlines() if path.is_file() else []
