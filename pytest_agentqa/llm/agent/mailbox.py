"""Requests and answers as files, through which a run and the `agentqa` command meet."""

import hashlib
import itertools
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.files import write_whole

FOLDER_NAME = ".agent"
AgentRole = Literal["pilot", "evaluator"]
"""Every kind of judge counts as the evaluator."""


class Question(Data):
    """A request to a model, as the coding agent reads it."""

    format: Literal[1] = 1
    conversation: int
    turn: int
    role: AgentRole
    rules: str
    """The system prompt and the tools, which many conversations share."""
    earlier: str
    news: str
    tools: tuple[str, ...] = ()
    shape: Json | None = None
    """The JSON Schema that the answer must fit."""

    @property
    def id(self) -> str:
        return f"{self.conversation}.{self.turn}"


class Response(Data):
    format: Literal[1] = 1
    text: str = ""
    calls: tuple[tuple[str, Json], ...] = ()
    by: str = ""


class Mailbox:
    """The folder in which a run's questions wait for their answers."""

    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / FOLDER_NAME

    def new_conversation(self) -> int:
        """A number that no other process of the run has taken."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        return next(number for number in itertools.count(1) if self._take(number))

    def ask(self, question: Question) -> None:
        write_whole(self._path(question, "question"), question.model_dump_json())

    def waiting(self) -> list[Question]:
        """The oldest conversation first, so that one trial is finished before the next is taken up."""
        questions = []
        for path in self.folder.glob("*.question"):
            with suppress(FileNotFoundError):
                if not path.with_suffix(".answer").exists():
                    questions.append(Question.model_validate_json(path.read_bytes()))
        return sorted(questions, key=lambda question: question.conversation)

    def answer(self, question: Question, response: Response) -> None:
        self._rules_mark(question).touch()
        write_whole(self._path(question, "answer"), response.model_dump_json())

    def rules_were_read(self, question: Question) -> bool:
        """Whether a question with the same rules has been answered."""
        return self._rules_mark(question).exists()

    def last_answered(self) -> float:
        """When the agent last answered anything, in any role and process."""
        return max((mark.stat().st_mtime for mark in self.folder.glob("rules-*")), default=0)

    def response(self, question: Question) -> Response | None:
        path = self._path(question, "answer")
        return Response.model_validate_json(path.read_bytes()) if path.exists() else None

    def withdraw(self, question: Question) -> None:
        for kind in ("question", "answer"):
            self._path(question, kind).unlink(missing_ok=True)

    def _path(self, question: Question, kind: str) -> Path:
        return self.folder / f"{question.id}.{kind}"

    def _rules_mark(self, question: Question) -> Path:
        return self.folder / f"rules-{hashlib.sha256(question.rules.encode()).hexdigest()[:12]}"

    def _take(self, conversation: int) -> bool:
        try:
            (self.folder / f"conversation-{conversation}").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True
