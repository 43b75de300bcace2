"""Datasets and their evaluators, and how many things run at once."""

from pathlib import Path

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class EvalSettings(Table):
    datasets: tuple[str, ...] = setting((), "Globs of datasets to collect.")
    jobs: int = setting(1, "Trials that run at once. They share the app.", flag="--agent-qa-jobs", gt=0)
    eval_jobs: int = setting(16, "Entries of a dataset that run at once.", flag="--agent-qa-eval-jobs", gt=0)
    eval_timeout: float = setting(120, "Seconds for one entry's run of the app, or one of your evaluators.", gt=0)
    judge_cache: Path | None = setting(None, "Where judges' answers are kept; .agentqa/judgments by default.")
    dry_run: bool = setting(False, "Show judges' prompts in place of sending them.", flag="--agent-qa-dry-run")
