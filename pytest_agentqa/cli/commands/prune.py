import os
from contextlib import suppress
from pathlib import Path

import click

from pytest_agentqa.cli.project import project_root
from pytest_agentqa.cli.with_pytest import collect
from pytest_agentqa.core.text import plural
from pytest_agentqa.engine import recordings


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list them.")
def command(dry_run: bool) -> None:
    """Remove the recordings of trials that are gone."""
    by_source = {folder.parent.parent / folder.name: folder for folder in recordings.folders_in(project_root())}
    # A mission has no file whose absence would tell that it is gone.
    by_source = {source: folder for source, folder in by_source.items() if source.suffix}
    present = [str(source) for source in by_source if source.is_file()]
    # Each source is named, so that neither testpaths nor a filter in addopts or conftest.py can hide a trial.
    cases = collect(present, deselected_too=True) if present else {}
    wanted = {recordings.path_for(case.path, name.partition("::")[2]) for name, case in cases.items()}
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
            for file in (*recordings.pictures_of(path), path):
                file.unlink()
            with suppress(OSError):  # They still hold something.
                path.parent.rmdir()
                path.parent.parent.rmdir()
    click.echo(f"{plural(len(gone), 'recording')} had no trial.")
