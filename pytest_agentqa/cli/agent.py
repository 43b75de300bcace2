"""`agentqa next` and `answer`: the coding agent's side of `agent` mode."""

import sys
import time
from pathlib import Path
from typing import Self

import click

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.files import MAX_FILE_BYTES
from pytest_agentqa.llm.agent import POLL_SECONDS
from pytest_agentqa.llm.agent.answers import read_answer
from pytest_agentqa.llm.agent.mailbox import AgentRole, Mailbox, Question
from pytest_agentqa.reports.runs import ENDING, StoredRun, find_run, runs_of
from pytest_agentqa.reports.wording import needs_attention, title, totals, worst_first

WAIT_OPTION = click.option(
    "--wait", default=60.0, type=click.FloatRange(min=0), metavar="SECONDS", help="How long to wait; 60 by default."
)
_START_SECONDS = 15
"""How long pytest may take to start, before the latest run is taken to be the one that is meant."""
_TRIALS_SHOWN = 20
_HOW_TO_START = "Start `pytest --agent-qa --agent-qa-model=agent` in the background. If you did, read its output."
_OTHER_ROLE_IS_WAITING: dict[AgentRole, str] = {
    "pilot": """\
The evaluator's request is waiting. It needs a context that has not seen the pilot's work.
Give a new subagent only this:

  In {here}, run `agentqa next --evaluator` and do as it says, until it has nothing more for you.
  Read no file but the images that it names.

Then go on with `agentqa next`.
If you can't start a subagent, run `agentqa next --evaluator` yourself, and add --same-context to your answer.""",
    "evaluator": "There is nothing more for the evaluator now. The pilot goes on with `agentqa next`.",
}


class AgentClient:
    """Reads one run's waiting requests for a coding agent, and hands its answers back."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._mailbox = Mailbox(run.folder)
        self._tag = run.record.id[-6:]

    @classmethod
    def of_newest_run(cls, root: Path, wait: float) -> Self:
        """Among active runs, one that asks an agent comes first."""
        began, deadline = time.time(), time.monotonic() + min(wait, _START_SECONDS)
        while True:
            runs = runs_of(root)
            current = [run for run in runs if run.active or (run.record.ended or 0) > began]
            if current or time.monotonic() >= deadline:
                break
            time.sleep(4 * POLL_SECONDS)
        if not runs:
            raise UsageError(f"No run is under way in {root}. {_HOW_TO_START}")
        if not current:
            ago = time.time() - (runs[0].record.ended or began)
            click.echo(f"The latest run, {runs[0].record.id}, ended {ago:.0f} s ago. No run is under way now.")
        return cls(max(current or runs[:1], key=lambda run: Mailbox(run.folder).folder.exists()))

    @classmethod
    def of_request(cls, root: Path, request: str) -> Self:
        tag, _, rest = request.partition("-")
        if not (tag and rest):
            raise UsageError(f'"{request}" is not the id of a request. `agentqa next` prints it.')
        return cls(find_run(root, f"-{tag}"))

    def answer(self, request: str, text: str, by: str) -> Question:
        waiting = self._mailbox.waiting() if self._run.active else []
        question = next((asked for asked in waiting if self._name(asked) == request), None)
        if question is None:
            raise UsageError(f"The request {request} is not waiting. `agentqa next` prints what is.")
        try:
            self._mailbox.answer(question, read_answer(text, question).but(by=by))
        except UsageError as error:
            raise UsageError(printable(f"{error}\nNothing was sent. Answer {request} again.")) from None
        return question

    def next(self, role: AgentRole, wait: float, *, full: bool = False, after: Question | None = None) -> str:
        deadline = time.monotonic() + wait
        while StoredRun.at(self._run.folder).active:
            waiting = self._mailbox.waiting()
            if own := [question for question in waiting if question.role == role]:
                return printable(self._request(own[0], full, after))
            # A pilot that has been told to hand over, and asks again, wants to wait for the evaluator.
            if waiting and not (role == "pilot" and time.monotonic() < deadline and self._was_announced(waiting)):
                return _OTHER_ROLE_IS_WAITING[role].format(here=Path.cwd())
            if time.monotonic() >= deadline:
                command = "agentqa next --evaluator" if role == "evaluator" else "agentqa next"
                return f"The run is still at work. Run `{command}` again."
            time.sleep(POLL_SECONDS)
        return printable(self._ending())

    def _was_announced(self, waiting: list[Question]) -> bool:
        """One evaluator takes all the requests that are waiting, and the further turns of each."""
        marks = [self._mailbox.folder / f"{question.conversation}.announced" for question in waiting]
        announced = any(mark.exists() for mark in marks)
        for mark in marks:
            mark.touch()
        return announced

    def _request(self, question: Question, full: bool, after: Question | None) -> str:
        if question.role == "pilot":
            knows_rules, knows_earlier = not full and self._mailbox.rules_were_read(question), not full
        else:
            # Each evaluator is a new reader, who knows only what it has just answered.
            knows_rules = after is not None and after.rules == question.rules
            knows_earlier = after is not None and after.conversation == question.conversation
        name = self._name(question)
        heading, reminder = f"=== Request {name}, for the {question.role}", ""
        if question.turn == 1:
            heading += ": a new conversation"
            if question.role == "pilot":
                reminder = "(The rules are as before. `agentqa next --full` prints them.)"
        signature = "" if knows_rules else " --by 'YOUR MODEL NAME'"
        parts = [
            heading,
            reminder if knows_rules else question.rules,
            "" if knows_earlier else question.earlier,
            question.news,
            f"=== Answer with:\nagentqa answer {name}{signature} <<'END'\n{_form_of_answer(question)}\nEND",
        ]
        return "\n\n".join(filter(None, parts))

    def _ending(self) -> str:
        if (ending := self._run.folder / ENDING).exists():
            return f"The run has ended.\n{ending.read_text(encoding='utf-8')}"
        run = self._run.report()
        if run is None:
            return f"The run has ended with no report. Read pytest's output. Its evidence is in {self._run.folder}"
        lines = [f"The run has ended: {run.verdict}. {title(run)}."]
        for result in worst_first(run.trials)[:_TRIALS_SHOWN]:
            lines.append(f"{result.verdict:12} {result.id}: {clip(result.summary, 500)}")
            lines += [f"    {note}" for note in result.notes]
        if len(run.trials) > _TRIALS_SHOWN:
            lines.append(f"The other {len(run.trials) - _TRIALS_SHOWN} are in the report.")
        lines += [totals(run), f"Report: {self._run.folder / 'report.html'}"]
        if needs_attention(run.trials):
            lines.append(f"To fix: {self._run.folder / 'handoff.md'}")
        return "\n".join(lines)

    def _name(self, question: Question) -> str:
        """With the run's tag, so that a late answer can't reach another run."""
        return f"{self._tag}-{question.id}"


def _form_of_answer(question: Question) -> str:
    if "trial" in question.tools:
        return "One Python call a line: steps, where a line act() begins another batch, and tools with named arguments."
    if question.tools:
        return "One Python call a line: steps, each criterion's after act(criterion=ID) in a ticket, then any tools."
    return "Your reply." if question.shape is None else "The JSON, and nothing else."


@click.command()
@click.option("--evaluator", is_flag=True, help="Take the evaluator's requests. Do so in a fresh context.")
@click.option("--full", is_flag=True, help="Print the rules and the whole conversation, not only what is new.")
@WAIT_OPTION
def next_command(evaluator: bool, full: bool, wait: float) -> None:
    """Print the next request of a run with --agent-qa-model=agent, or how the run ended."""
    client = AgentClient.of_newest_run(project_root(), wait)
    click.echo(client.next("evaluator" if evaluator else "pilot", wait, full=full))


@click.command()
@click.argument("request")
@click.argument("text", required=False)
@click.option("--by", default="", metavar="NAME", help="Who answers, for the result. It is remembered for the role.")
@click.option("--same-context", is_flag=True, help="Record that the trial's pilot also judges it.")
@WAIT_OPTION
def answer_command(request: str, text: str | None, by: str, same_context: bool, wait: float) -> None:
    """Answer REQUEST with TEXT, or with the standard input, and print what follows."""
    client = AgentClient.of_request(project_root(), request)
    by = " ".join(by.split())[:80]
    if same_context:
        by = f"{by}, in the pilot's context" if by else "in the pilot's context"
    question = client.answer(request, _standard_input() if text is None else text, by)
    click.echo(client.next(question.role, wait, after=question))


def _standard_input() -> str:
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"The answer is larger than the limit of {MAX_FILE_BYTES:,} bytes. Send a shorter one.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("The answer is not valid UTF-8. Send it again in that encoding.") from None
