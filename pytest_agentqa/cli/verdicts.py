"""A run's verdicts as the commands print them."""

from collections.abc import Mapping, Sequence

import click

from pytest_agentqa.core.result import Result, Run
from pytest_agentqa.core.text import clip, printable

_ALL_SHOWN_UP_TO = 20


def show_verdicts(results: Sequence[Result], evaluations: Mapping[int, Run]) -> None:
    """Each trial's own verdict, and under it every later one."""
    later: dict[str, list[tuple[int, Result]]] = {}
    for number, evaluation in evaluations.items():
        for result in evaluation.trials:
            later.setdefault(result.id, []).append((number, result))
    for result in results:
        again = later.get(result.id, [])
        if len(results) > _ALL_SHOWN_UP_TO and all(each.verdict == "PASS" for each in (result, *dict(again).values())):
            continue
        click.echo(printable(f"{result.verdict:12} {result.id}{_why(result)}"))
        for number, each in again:
            by = f" by {each.models['evaluator']}" if "evaluator" in each.models else ""
            said = f" {each.notes[0]}" if each.notes else _why(each)
            click.echo(printable(f"    evaluation {number}{by}: {each.verdict}{said}"))


def _why(result: Result) -> str:
    return "" if result.verdict == "PASS" else f" - {clip(' '.join(result.summary.split()), 300)}"
