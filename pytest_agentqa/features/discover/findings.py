"""What came of each trial, as one of three lists: proven and recorded, suspected bugs, and questions."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.features.discover.review import Opinion
from pytest_agentqa.features.discover.state import Finding, Tried
from pytest_agentqa.reports.explaining import step_in_words
from pytest_agentqa.reports.runs import receipts_of

_LONGEST = 400
_SOURCES = {
    "quoted": "quoted from the description",
    "expected": "expected of any such app",
    "observed": "observed, not a requirement",
}


def quote_of(case: Case) -> str:
    return next((written.quote for written in case.scenario.criteria), "")


def finding(case: Case, tried: Tried, kind: Literal["bug", "question"], title: str) -> Finding:
    result, (criterion,) = tried.result, case.criteria
    return Finding(
        trial=result.id,
        kind=kind,
        title=_line(title),
        criterion=criterion.text,
        source=criterion.source,
        quote=quote_of(case),
        found=_line(result.summary) if result.verdict == "FAIL" else "",
    )


def of_failure(case: Case, tried: Tried, opinion: Opinion, reproduce: str) -> Finding:
    """Of one that recurs with no model. What was only observed is no requirement, so its failure is never a bug."""
    is_bug = opinion.answer == "bug" and case.criteria[0].source != "observed"
    receipts = receipts_of(tried.result, tried.run_folder)
    done = [receipt for receipt in receipts if receipt.kind != "look" and receipt.status in ("done", "failed")]
    steps = [
        _line(step_in_words(receipt, receipts, tried.result)) + ("" if receipt.ok else ": FAILED") for receipt in done
    ]
    return finding(case, tried, "bug" if is_bug else "question", opinion.title or opinion.reason).but(
        steps=tuple(steps), reproduce=reproduce, same_as=opinion.same_as if is_bug else ""
    )


def why_unsettled(result: Result) -> str:
    """For a trial that ran, and gave neither a recording nor a failure."""
    if result.verdict == "PASS":
        why = next((note for note in result.notes if "rehearsal" in note), "It could not be recorded.")
        return f"It held once, and does not replay. {why.splitlines()[0]}"
    return result.summary


def pending_reason(found: Finding) -> str:
    if found.kind == "question":
        return f"Question: {found.title}"
    return f"Suspected bug: {found.title} To see it: {found.reproduce}"


def three_lists(proven: dict[str, Case], findings: Sequence[Finding]) -> Iterator[str]:
    yield f"Proven and recorded ({len(proven)})"
    for item, case in proven.items():
        yield f"  {item} ({_SOURCES[case.criteria[0].source]})"
    causes = _by_cause([found for found in findings if found.kind == "bug"])
    yield f"\nSuspected bugs ({len(causes)})"
    for number, (first, *others) in enumerate(causes, 1):
        yield from _entry(number, first)
        yield from (f"       {at}. {step}" for at, step in enumerate(first.steps, 1))
        yield f"     With no model: {first.reproduce}"
        yield from (f"     Same cause: {other.trial}: {other.title}" for other in others)
    questions = [found for found in findings if found.kind == "question"]
    yield f"\nQuestions ({len(questions)})"
    for number, question in enumerate(questions, 1):
        yield from _entry(number, question)


def _by_cause(bugs: Sequence[Finding]) -> list[list[Finding]]:
    by_trial = {bug.trial: bug for bug in bugs}
    causes: dict[str, list[Finding]] = {}
    for bug in sorted(bugs, key=lambda bug: bool(bug.same_as)):
        first = by_trial.get(bug.same_as)
        causes.setdefault(first.trial if first and not first.same_as else bug.trial, []).append(bug)
    return list(causes.values())


def _entry(number: int, found: Finding) -> Iterator[str]:
    quote = f': "{_line(found.quote)}"' if found.quote else ""
    yield f"  {number}. {found.title}"
    yield f"     {found.trial} ({_SOURCES[found.source]}{quote})"
    yield f"     Criterion: {_line(found.criterion, 1000)}"
    if found.found:
        yield f"     Found: {found.found}"


def _line(text: str, limit: int = _LONGEST) -> str:
    return printable(clip(" ".join(text.split()), limit))
