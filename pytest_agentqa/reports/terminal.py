"""The summary that ends a run in the terminal."""

from collections.abc import Iterator
from textwrap import indent

from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.text import clip, printable, some_of
from pytest_agentqa.reports.explaining import findings_of
from pytest_agentqa.reports.wording import tickets_of, title, was_stopped

Line = tuple[str, str]
"""Its text, and its colour if it has one."""
ALL_SHOWN_UP_TO = 20
_COLOURS = {"PASS": "green", "FAIL": "red"}


def summary_lines(run: Run, *, verbose: bool) -> Iterator[Line]:
    """`verbose`: with the evidence of every pass. Otherwise only a ticket's is given."""
    few = len(run.trials) <= ALL_SHOWN_UP_TO
    for result in run.trials:
        findings = findings_of(result)
        if few or verbose or result.outcome != "passed" or result.notes or findings:
            heading = f"{result.verdict:12} {printable(result.id)} ({result.mode}, {result.seconds:.1f} s)"
            yield heading, _COLOURS.get(result.verdict, "yellow")
            lines = [clip(result.summary, 500)]
            if result.outcome == "passed":
                lines = _proof(result) if verbose or "ticket" in result.details else []
            yield from ((indent(printable(line), "    "), "") for line in (*lines, *findings, *result.notes))
    tickets = tickets_of(run)
    for ticket in tickets.values():
        if len(tickets) <= ALL_SHOWN_UP_TO or ticket.proven < ticket.total:
            yield printable(f"{clip(ticket.title, 200)}: {ticket.score}"), ""
    if was_stopped(run):
        yield f"{title(run)}.", "yellow"
    if run.not_started:
        yield printable(f"Not started: {some_of(run.not_started)}"), ""


def _proof(result: Result) -> list[str]:
    lines = []
    for criterion in result.criteria:
        if criterion.shown and criterion.verdict == "PASS":
            lines += [clip(" ".join(criterion.text.split()), 300), *(f"  {shown}" for shown in criterion.shown)]
    return lines
