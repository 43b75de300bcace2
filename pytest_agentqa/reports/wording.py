"""How a run is put in words and in order: once, so that the terminal and every report agree."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_agentqa.core.result import Result, Run, Usage
from pytest_agentqa.core.text import plural

GROUPS = {
    "failed": "failed",
    "error": "could not run",
    "xfailed": "not proven",
    "passed": "passed",
    "skipped": "skipped",
    "stopped": "stopped",
    "not_started": "not started",
}
"""What each state of a trial is called: pytest's outcomes, worst first, and those of a run that stopped."""
_RANKS = {state: rank for rank, state in enumerate(["failed", "error", "stopped", "xfailed", "passed", "skipped"])}


@dataclass(frozen=True)
class Ticket:
    title: str
    proven: int
    total: int
    """With the criteria that this run left out."""
    left_out: int

    @property
    def score(self) -> str:
        return f"{self.proven} of {self.total} proven" + (f", {self.left_out} not run" if self.left_out else "")


def state_of(result: Result) -> str:
    return "stopped" if result.stopped else result.outcome


def counts_of(run: Run) -> Counter[str]:
    return Counter(map(state_of, run.trials)) + Counter(not_started=len(run.not_started))


def was_stopped(run: Run) -> bool:
    return bool(run.not_started) or any(result.stopped for result in run.trials)


def worst_first(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: _RANKS[state_of(result)])


def needs_attention(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.outcome not in ("passed", "skipped")]


def file_of(item: str) -> str:
    return item.partition("::")[0]


def name_of(result: Result) -> str:
    """A ticket's item is known by its criterion. Its id is only a slug of that."""
    asked = [criterion.text for criterion in result.criteria if criterion.source == "ticket" and not criterion.advisory]
    return asked[0] if len(asked) == 1 else result.id.partition("::")[2] or result.id


def tickets_of(run: Run) -> dict[str, Ticket]:
    """By file."""
    facts = {file_of(result.id): result.details["ticket"] for result in run.trials if "ticket" in result.details}
    ran = Counter(file_of(result.id) for result in run.trials)
    waiting = Counter(map(file_of, run.not_started))
    proven = Counter(file_of(result.id) for result in run.trials if result.verdict == "PASS")
    totals = {file: max(ticket.get("items", 0), ran[file] + waiting[file]) for file, ticket in facts.items()}
    return {
        file: Ticket(facts[file].get("title") or file, proven[file], total, total - ran[file])
        for file, total in totals.items()
    }


def title(run: Run) -> str:
    """Such as "2 of 7 trials failed"."""
    counts, total = counts_of(run), len(run.trials)
    if was_stopped(run):
        return "The run stopped: " + ", ".join(
            f"{counts[state]:,} {name}" for state, name in GROUPS.items() if counts[state]
        )
    worst = next((state for state in GROUPS if counts[state]), None)
    if worst is None:
        return "No trial ran"
    share = "All " if total > 1 else ""
    if counts[worst] < total:
        share = f"{counts[worst]:,} of "
    unfinished = ", but the run did not finish" if worst == "passed" and run.verdict == "NOT_VERIFIED" else ""
    flaky = sum(result.flaky for result in run.trials)
    remark = f", {flaky:,} flaky" if flaky else ""
    return f"{share}{plural(total, 'trial')} {GROUPS[worst]}{remark}{unfinished}"


def tally(results: Iterable[Result]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(result.verdict for result in results).items())


def totals(run: Run) -> str:
    counts, usage = tally(run.trials) or "No verdict", run.usage
    if not usage.model_calls:
        return f"{counts}; no model calls, 0 tokens, $0"
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"
    return f"{counts}; {plural(usage.model_calls, 'model call')}, {tokens}, {cost(usage)}"


def cost(usage: Usage) -> str:
    if usage.unpriced_calls and usage.unpriced_calls == usage.model_calls:
        return "cost unknown"
    priced = f"${usage.cost_usd:.4f}" if usage.cost_usd else "$0"
    return f"{priced}+" if usage.unpriced_calls else priced


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60))
