"""What the page's script is given. Failures have the first claim on the room for steps and pictures."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_agentqa.core import friction
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Artifact, Receipt, without_refs
from pytest_agentqa.core.result import Result, Run, Usage
from pytest_agentqa.core.text import clip, plural, printable
from pytest_agentqa.reports.exercised import exercised_in, shares_of
from pytest_agentqa.reports.explaining import failed_first, grounds_of, opinion_of, step_in_words
from pytest_agentqa.reports.page.changes import changes_in
from pytest_agentqa.reports.runs import receipts_of
from pytest_agentqa.reports.scores import scores_of
from pytest_agentqa.reports.wording import (
    GROUPS,
    cost,
    counts_of,
    duration,
    name_of,
    state_of,
    tickets_of,
    title,
    was_stopped,
    worst_first,
)
from pytest_agentqa.sentences.words import with_values

MOST_PICTURE_BYTES = 15_000_000
MOST_WITH_STEPS = 1000
MOST_PASSES_WITH_STEPS = 200
PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_LONGEST_OBSERVED = 3000


class Pictures:
    """The screenshots that a page embeds, up to a limit on their size."""

    def __init__(self, run_folder: Path) -> None:
        self.embedded: dict[str, str] = {}
        """Data URLs, by SHA-256."""
        self._run_folder = run_folder
        self._room = MOST_PICTURE_BYTES

    def embed(self, result: Result) -> None:
        for artifact in reversed(result.artifacts):
            if artifact.media_type in PICTURE_TYPES and artifact.sha256 not in self.embedded:
                path = self._run_folder / result.folder / artifact.path
                with suppress(OSError):  # The page then has a link in its place.
                    if (size := path.stat().st_size) <= self._room:
                        self._room -= size
                        content = base64.b64encode(path.read_bytes()).decode()
                        self.embedded[artifact.sha256] = f"data:{artifact.media_type};base64,{content}"


def summary_of(run: Run, folder: Path | None = None) -> Json:
    counts, rows = counts_of(run), friction.across(run.trials)
    exercised = exercised_in(folder) if folder else []
    worst = next((state for state in GROUPS if counts[state]), "skipped")
    return {
        "id": run.id,
        "started": run.started,
        "verdict": run.verdict,
        "tone": "xfailed" if run.verdict != "PASS" and worst not in ("failed", "error") else worst,
        "title": title(run),
        "groups": [{"outcome": outcome, "name": name, "count": counts[outcome]} for outcome, name in GROUPS.items()],
        "figures": _figures(run),
        "tickets": {
            printable(file): {
                "title": printable(ticket.title),
                "score": ticket.score,
                "whole": ticket.proven == ticket.total,
            }
            for file, ticket in tickets_of(run).items()
        },
        "friction": _with_seeds(rows),
        "coverage": [result.details["coverage"] for result in run.trials if "coverage" in result.details],
        "exercised": {"rows": exercised, "shares": shares_of(exercised)},
        "scores": [vars(scores) for scores in scores_of(run)],
    }


def trials_of(run: Run, folder: Path, pictures: Pictures | None = None) -> list[Json]:
    trials = []
    passes = 0
    for place, result in enumerate(worst_first(run.trials)):
        passes += result.outcome == "passed"
        if place < MOST_WITH_STEPS and passes <= MOST_PASSES_WITH_STEPS:
            if pictures:
                pictures.embed(result)
            trials.append(trial_of(result, receipts_of(result, folder)))
        else:
            trials.append(trial_of(result, ()) | {"steps_left_out": bool(result.last_receipt)})
    return trials + [_not_started(item) for item in run.not_started]


def _not_started(item: str) -> Json:
    blank = Result(id=item, verdict="SKIPPED", outcome="skipped", summary="The run stopped before this trial began.")
    return trial_of(blank, ()) | {"verdict": "NOT STARTED", "outcome": "not_started", "duration": ""}


def trial_of(result: Result, receipts: Sequence[Receipt]) -> Json:
    in_steps = {artifact.path for receipt in receipts for artifact in receipt.artifacts}
    cited = {name for criterion in result.criteria if criterion.verdict != "PASS" for name in criterion.receipts}
    return {
        "id": printable(result.id),
        "verdict": result.verdict,
        "name": printable(with_values(name_of(result), result.placeholders)),
        "outcome": state_of(result),
        "mode": "" if result.mode == "none" else result.mode,
        "summary": result.summary,
        "duration": duration(result.seconds),
        "spent": _spent(result.usage) if result.usage.model_calls else "",
        "models": result.models,
        "notes": result.notes,
        "rerun": printable(result.rerun),
        "folder": result.folder,
        "friction": _with_seeds(result.friction),
        "flaky": result.flaky,
        "changes": list(changes_in(result, receipts, lambda artifact: _artifact(artifact, result))),
        "accept": printable(f"{result.rerun} --agent-qa-update"),
        "opinion": opinion_of(result),
        "picture": _picture_of_failure(result, receipts),
        "details": {key: value for key, value in result.details.items() if key != "coverage"},
        "criteria": [
            criterion.model_dump(exclude={"quote", "reason", "shown", "mismatch"})
            | {"text": with_values(criterion.text, result.placeholders), "grounds": grounds_of(criterion, receipts)}
            for criterion in failed_first(result.criteria)
        ],
        "steps": [
            _step(receipt, result, receipt.id in cited or not receipt.ok or receipt.url is None)
            | {"sentence": step_in_words(receipt, receipts, result)}
            for receipt in receipts
        ],
        "artifacts": [_artifact(artifact, result) for artifact in result.artifacts if artifact.path not in in_steps],
    }


def _with_seeds(rows: Sequence[Json]) -> list[Json]:
    seeds = friction.seeds(rows)
    return [row | {"auto_seed": row in seeds} for row in rows]


def _picture_of_failure(result: Result, receipts: Sequence[Receipt]) -> Json | None:
    """A pilot may go on after a check has failed, so that check's own picture comes before the last one."""
    cited = {name for criterion in result.criteria if criterion.verdict == "FAIL" for name in criterion.receipts}
    failed = (receipt for receipt in receipts if receipt.id in cited and not receipt.ok)
    pictures = [artifact for receipt in failed for artifact in receipt.artifacts if artifact.name.startswith("page.")]
    pictures += [artifact for artifact in reversed(result.artifacts) if artifact.name.startswith("failure")]
    return _artifact(pictures[0], result) if pictures else None


def _step(receipt: Receipt, result: Result, with_view: bool) -> Json:
    # Only a page has refs. In a program's output, e4 is text.
    plain = str if receipt.url is None else without_refs
    return {
        "id": receipt.id,
        "call": printable(clip(str(receipt.step), 500)),
        "status": receipt.status,
        "outcome": receipt.outcome,
        "observed": clip(plain(receipt.news), _LONGEST_OBSERVED),
        "view": clip(plain(receipt.view), _LONGEST_OBSERVED) if with_view else "",
        "faults": receipt.faults,
        "seconds": receipt.seconds,
        "artifacts": [_artifact(artifact, result) for artifact in receipt.artifacts],
    }


def _artifact(artifact: Artifact, result: Result) -> Json:
    return {
        "name": printable(artifact.name),
        "path": f"{result.folder}/{artifact.path}",
        "sha256": artifact.sha256,
        "is_picture": artifact.media_type in PICTURE_TYPES,
    }


def _figures(run: Run) -> list[tuple[str, str, str]]:
    ran = [result for result in run.trials if result.outcome != "skipped"]
    required = [criterion for result in ran for criterion in result.criteria if not criterion.advisory]
    # What was only inferred can be contradicted, and is never proven.
    criteria = Counter(
        criterion.verdict
        for criterion in required
        if criterion.source != "inferred_from_diff" or criterion.verdict == "FAIL"
    )
    modes = Counter[str](result.mode for result in ran if result.mode != "none")
    modes["not started"] = len(run.not_started)
    unproven = criteria.total() - criteria["PASS"] - criteria["FAIL"]
    not_passed = {"contradicted": criteria["FAIL"], "unproven": unproven}
    proof = _counted(not_passed.items()) or ("none unproven" if criteria else "none to show")
    if was_stopped(run):
        proof = "in the trials that began; the run stopped"
    slowest = max((result.seconds for result in ran), default=0)
    return [
        ("Trials", f"{len(run.trials) + len(run.not_started):,}", _counted(modes.items()) or "none ran"),
        ("Criteria proven", f"{criteria['PASS']:,} of {criteria.total():,}", proof),
        ("Time", duration(run.seconds), f"slowest trial {duration(slowest)}"),
        ("Model cost", cost(run.usage).removeprefix("cost "), _calls(run.usage)),
    ]


def _counted(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{count:,}\xa0{name}" for name, count in counts if count)


def _spent(usage: Usage) -> str:
    return f"{_calls(usage)}, {cost(usage)}"


def _calls(usage: Usage) -> str:
    return f"{plural(usage.model_calls, 'call')}, {usage.tokens:,} tokens" if usage.model_calls else "no model calls"
