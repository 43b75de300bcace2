"""Finds the ticket that a path, an id, a number or a branch's name refers to."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import some_of
from pytest_agentqa.files import read_text
from pytest_agentqa.sources.ticket import SUFFIXES
from pytest_agentqa.sources.ticket.front_matter import scalar_in

FOLDERS = ("docs", "project", "tickets")
_MOST_FILES = 20_000
_KIND = r"(?:ticket|issue|task|story|tarea)"
_NUMBER = re.compile(rf"(?:{_KIND} *)?#?(\d+)", re.IGNORECASE)
_ID_IN_BRANCH = re.compile(
    r"(?<![a-z\d])(?=([a-z][a-z\d]{0,15}[-_][a-z]{0,4}\d+)(?![a-z\d]))|(?:^|/)#?(\d+)(?![a-z\d.])", re.I
)


class TicketFinder:
    """Searches the places where a project keeps its tickets."""

    def __init__(self, root: Path, configured: Iterable[Path]) -> None:
        self._root = root
        folders = [base / name for base in (root, root.parent) for name in FOLDERS]
        found = [*(path for folder in folders for path in _files_in(folder)), *configured]
        self._files = sorted({path for path in found if not has_link(path, root)})

    def find(self, reference: str) -> Path:
        return self._only(f'"{reference}"', reference, self._matching(reference))

    def find_for_branch(self, branch: str) -> Path:
        last = branch.rpartition("/")[2]
        found = [path for path in self._files if last.lower() in (path.stem.lower(), path.parent.name.lower())]
        references = ["".join(groups) for groups in _ID_IN_BRANCH.findall(branch)]
        found = found or sorted({path for reference in references for path in self._matching(reference)})
        return self._only(f'the branch "{branch}"', last, found)

    def _matching(self, reference: str) -> list[Path]:
        """By the file's name, or else by the id in its front matter or its title, or else by its folder's name."""
        number = _NUMBER.fullmatch(reference.strip())
        pieces = re.findall(r"[^\W\d_]+|\d+", reference)
        spelled = "[-_. ]?".join(f"0*{int(piece)}" if piece.isdecimal() else re.escape(piece) for piece in pieces)
        forms = [spelled]
        if number:
            forms = [rf"(?:{_KIND}[-_ ]?)?#?0*{int(number[1])}", rf"[a-z]+-[a-z]{{0,4}}0*{int(number[1])}"]
        names: Sequence[Callable[[Path], str]] = (lambda path: path.stem, _declared_id, lambda path: path.parent.name)
        for form in filter(None, forms):
            pattern = re.compile(rf"{form}(?![^\W_]|\.\d|(?<=\d{{4}})-\d\d-\d\d)", re.IGNORECASE)
            for name in names:
                if found := [path for path in self._files if pattern.match(name(path))]:
                    return found
        return []

    def _only(self, asked: str, word: str, found: Sequence[Path]) -> Path:
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"Several tickets match {asked}: {self._listed(found)}. Name one by its path.")

        def likeness(path: Path) -> float:
            return difflib.SequenceMatcher(None, word.lower(), path.stem.lower()[: len(word) + 2]).ratio()

        nearest = sorted(self._files, key=likeness, reverse=True)
        candidates = f"The nearest: {self._listed(nearest)}." if nearest else "They hold no ticket."
        places = f'the folders {", ".join(FOLDERS)} in and beside {self._root}, or the globs in "tickets"'
        raise UsageError(f"No ticket matches {asked} in {places}. {candidates}")

    def _listed(self, paths: Sequence[Path]) -> str:
        return some_of([os.path.relpath(path, self._root) for path in paths])


def has_link(path: Path, root: Path) -> bool:
    """Links on the way to the project itself don't count."""
    return any(part.is_symlink() for part in (path, *path.parents) if not root.is_relative_to(part))


def _files_in(top: Path) -> Iterator[Path]:
    count = 0
    for folder, inside, names in os.walk(top) if not top.is_symlink() else ():
        inside[:] = [name for name in inside if not name.startswith((".", "__")) and name != "node_modules"]
        if (count := count + len(names)) > _MOST_FILES:
            raise UsageError(f"{top} holds more than {_MOST_FILES:,} files. Name the ticket by its path.")
        yield from (Path(folder, name) for name in names if name.lower().endswith(SUFFIXES))


def _declared_id(path: Path) -> str:
    with suppress(UsageError):
        text = read_text(path) if path.is_file() else ""
        title = re.search(r"^(?:#+|h1\.|Feature:) +\W*(.*)", text, re.MULTILINE)
        return scalar_in(text, "(?:id|key)") or (title[1] if title and not title[1][:1].isdigit() else "")
    return ""
