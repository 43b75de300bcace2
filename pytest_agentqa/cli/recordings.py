"""`agentqa audit`, `export` and `prune`: commands about recordings."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import click
import pytest

from pytest_agentqa.cli.project import project_root, project_settings
from pytest_agentqa.cli.with_pytest import collect, run_aside
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import Recording, pictures_of
from pytest_agentqa.core.text import plural, printable
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.player import depending_on_writes
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.flows.catalogue import flow_recordings
from pytest_agentqa.features.old_runs.plugin import old_runs
from pytest_agentqa.features.old_runs.settings import OldRunSettings
from pytest_agentqa.files import about_file, write_whole
from pytest_agentqa.plugin.runtime import CASE
from pytest_agentqa.tools.browser.export import playwright_module


@dataclass(eq=False)
class _Auditor:
    """A plugin that replays with writes held back, and notes the criteria that pass anyway."""

    passed_anyway: list[str] = field(default_factory=list)
    audited: int = 0
    unaudited: dict[str, str] = field(default_factory=dict)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        trials = [item for item in items if CASE in item.stash and not item.stash[CASE].scenario.pending]
        items[:] = [item for item in trials if recordings.path_for(item.path, item.nodeid.partition("::")[2]).exists()]
        self.unaudited = dict.fromkeys((item.nodeid for item in items), "it could not be set up; run it with pytest")

    def pytest_agentqa_before_trial(self, trial: Trial) -> None:
        trial.bench.guards.auditing = True

    def pytest_agentqa_after_trial(self, trial: Trial) -> None:
        name, player = trial.identity.id, trial.runner.player
        if player is None or trial.inputs.run_error:
            self.unaudited[name] = trial.result().summary
            return
        findings = depending_on_writes(player)
        if findings and not player.held_a_write:
            self.unaudited[name] = "the replay never came to its write; run it with pytest"
            return
        del self.unaudited[name]
        for criterion, passed in findings:
            self.audited += 1
            if passed:
                self.passed_anyway.append(f"{name}, criterion {criterion.id}: {criterion.text}")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("paths", nargs=-1, type=click.UNPROCESSED)
def audit_command(paths: tuple[str, ...]) -> None:
    """Replay with the app's writes held back, and list criteria that pass regardless. Options go to pytest."""
    auditor = _Auditor()
    # Most checks are now meant to fail, and each would wait its full time first.
    os.environ.setdefault("AGENTQA_WAIT", "1")
    with run_aside(auditor, ["--agent-qa-mode=replay", *paths], may_reset=True) as (ended, _):
        if ended.status == pytest.ExitCode.NO_TESTS_COLLECTED:
            raise click.ClickException("There is no recorded trial to audit. Record one with: pytest --agent-qa")
        if ended.status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            raise click.ClickException(ended.output or "pytest could not run.")
    for line in auditor.passed_anyway:
        click.secho(f"Passes without its write: {printable(line)}", fg="red")
    for name, why in auditor.unaudited.items():
        click.secho(printable(f"Not audited: {name}: {why}"), fg="yellow")
    audited = plural(auditor.audited, "write-dependent result")
    click.echo(f"{len(auditor.passed_anyway)} of {audited} passed without the write.")
    if auditor.passed_anyway:
        click.echo('They check only what the page says. Add "after a reload" to each criterion, and record it again.')
    raise SystemExit(bool(auditor.passed_anyway or auditor.unaudited))


@click.command()
@click.argument("trials", nargs=-1, required=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write this new file.")
def export_command(trials: tuple[str, ...], output: Path | None) -> None:
    """Print recordings as pytest-playwright tests that run without this plugin.

    Each of TRIALS is an item such as trial.toml::checkout, a file of trials, or a recording.
    """
    found = [recording for name in trials for recording in _recordings_of(name)]
    sources = {project_root() / recording.trial.partition("::")[0] for recording in found}
    present = sorted(str(source) for source in sources if source.is_file())
    exported = playwright_module(found, collect(present, deselected_too=True) if present else {}, project_settings())
    module = exported.source
    for reason in exported.refused.values():
        click.echo(printable(reason), err=True)
    if output is None:
        click.echo(module, nl=False)
    elif output.exists():
        raise UsageError(f"{output} exists already, and was left as it is. Choose another --output.")
    else:
        with about_file(output):
            write_whole(output, module)
        click.echo(f"Run it with: pytest {output} --base-url=URL")


def _recordings_of(name: str) -> list[Recording]:
    file, _, item = name.partition("::")
    if not item and recordings.path_for(Path("trial.toml"), name).exists():
        file, item = "trial.toml", name
    path = recordings.path_for(Path(file), item)
    if item:
        paths = [path]
    elif file.endswith(".json"):
        paths = [Path(file)]
    else:
        paths = sorted(path.parent.glob("*.json"))
    if found := [recording for stored in paths if (recording := recordings.load(stored))]:
        return found
    if not (item or Path(file).exists()):
        raise UsageError(f"There is no file {file}. Name an item in full, as in trial.toml::{file}.")
    raise UsageError(f"There is no recording of {name}. Record it first with: pytest --agent-qa {name}")


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list them.")
@click.option("--runs", is_flag=True, help="Remove old runs from .agentqa/runs, and no recording.")
@click.option("--keep", type=click.IntRange(min=0), help='With --runs: how many stay. By default "keep_runs", or 1.')
def prune_command(dry_run: bool, runs: bool, keep: int | None) -> None:
    """Remove the recordings of trials that are gone, or with --runs, old runs."""
    if runs:
        _prune_runs(keep, dry_run=dry_run)
    elif keep is not None:
        raise click.UsageError("--keep goes with --runs.")
    else:
        _prune_recordings(dry_run=dry_run)


def _prune_runs(keep: int | None, *, dry_run: bool) -> None:
    if keep is None:
        keep = project_settings().get(OldRunSettings).keep_runs or 1
    folders = old_runs(project_root(), keep)
    for folder in folders:
        if not dry_run:
            with about_file(folder):
                shutil.rmtree(folder)
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {os.path.relpath(folder)}")
    click.echo(f"{plural(len(folders), 'old run')}.")


def _prune_recordings(*, dry_run: bool) -> None:
    by_source = {folder.parent.parent / folder.name: folder for folder in recordings.folders_in(project_root())}
    # A mission has no file whose absence would tell that it is gone.
    by_source = {source: folder for source, folder in by_source.items() if source.suffix}
    present = [str(source) for source in by_source if source.is_file()]
    # Each source is named, so that neither testpaths nor a filter in addopts or conftest.py can hide a trial.
    cases = collect(present, deselected_too=True) if present else {}
    wanted = {recordings.path_for(case.path, name.partition("::")[2]) for name, case in cases.items()}
    wanted |= {path for source in map(Path, present) if source.suffix == ".toml" for path in flow_recordings(source)}
    collected = {case.path for case in cases.values()}
    gone: list[Path] = []
    for source, folder in by_source.items():
        if source.suffix == ".py" and source.is_file() and source not in collected and b"trial" in source.read_bytes():
            click.echo(f"Kept {folder}: its module was skipped here.")
        else:
            gone += sorted(set(folder.glob("*.json")) - wanted)
    for path in gone:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {os.path.relpath(path)}")
        if not dry_run:
            for file in (*pictures_of(path), path):
                file.unlink()
            with suppress(OSError):  # They still hold something.
                path.parent.rmdir()
                path.parent.parent.rmdir()
    click.echo(f"{plural(len(gone), 'recording')} had no trial.")
