"""How a run and a failure are put in words and in order: once, so that the terminal and every report agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from textwrap import indent

from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import CriterionResult, Outcome, Result, Run, Usage
from pytest_agentqa.core.text import clip, plural

GROUPS: dict[Outcome, str] = {
    "failed": "failed",
    "error": "could not run",
    "xfailed": "not proven",
    "passed": "passed",
    "skipped": "skipped",
}
"""What each of pytest's outcomes is called, worst first."""
_RANKS = {outcome: rank for rank, outcome in enumerate(GROUPS)}
_STEPS_SHOWN = 40


def worst_first(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: _RANKS[result.outcome])


def needs_attention(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.outcome not in ("passed", "skipped")]


def title(run: Run) -> str:
    """Such as "2 of 7 trials failed"."""
    counts, total = Counter(result.outcome for result in run.trials), len(run.trials)
    worst = next((outcome for outcome in GROUPS if counts[outcome]), None)
    if worst is None:
        return "No trial ran"
    share = "All " if total > 1 else ""
    if counts[worst] < total:
        share = f"{counts[worst]:,} of "
    unfinished = ", but the run did not finish" if worst == "passed" and run.verdict == "NOT_VERIFIED" else ""
    return f"{share}{plural(total, 'trial')} {GROUPS[worst]}{unfinished}"


def tally(results: Iterable[Result]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(result.verdict for result in results).items())


def totals(run: Run) -> str:
    counts, usage = tally(run.trials), run.usage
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


def evidence_for(criterion: CriterionResult, receipts: Sequence[Receipt]) -> str:
    """The verified quote, or else what its failed check saw."""
    failed = (receipt.observed for receipt in receipts if receipt.id in criterion.receipts and not receipt.ok)
    return criterion.quote or next(failed, "")


def headline(result: Result) -> str:
    return f"{result.verdict}: {result.summary}"


def explanation(result: Result, receipts: Sequence[Receipt]) -> str:
    """A result that is not a pass, as plain text that needs nothing else beside it."""
    parts = [headline(result)]
    if receipts:
        parts += [_criterion(criterion, receipts) for criterion in result.criteria]
        earlier = [f"({len(receipts) - _STEPS_SHOWN} earlier steps)"] if len(receipts) > _STEPS_SHOWN else []
        cause = _action_before_failure(receipts)
        steps = [
            clip(receipt.headline, 300) + (f"\n{indent(clip(receipt.news, 300), '    ')}" if receipt is cause else "")
            for receipt in receipts[-_STEPS_SHOWN:]
        ]
        parts.append("Steps:\n" + indent("\n".join(earlier + steps), "  "))
    return "\n\n".join([*parts, "\n".join([*result.notes, f"Rerun: {result.rerun}"])])


def _action_before_failure(receipts: Sequence[Receipt]) -> Receipt | None:
    """What it caused, such as a refused write, is often why the check failed."""
    failed = max((at for at, receipt in enumerate(receipts) if receipt.status == "failed"), default=0)
    return next((receipt for receipt in reversed(receipts[:failed]) if receipt.kind == "act" and receipt.news), None)


def _criterion(criterion: CriterionResult, receipts: Sequence[Receipt]) -> str:
    advisory = " (advisory)" if criterion.advisory else ""
    facts = {"expected": criterion.text}
    if criterion.verdict != "PASS":
        facts |= {"observed": evidence_for(criterion, receipts), "why": criterion.reason}
    lines = [
        f"  {label + ':':9} {indent(clip(text, 1000), ' ' * 12).lstrip()}" for label, text in facts.items() if text
    ]
    return "\n".join([f"Criterion {criterion.id}{advisory}: {criterion.verdict}", *lines])
