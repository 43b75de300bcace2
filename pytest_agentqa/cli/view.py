"""`agentqa view`: starts the viewer, and reads the project's datasets and recordings for it."""

import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pytest_agentqa.cli.project import project_root, project_settings
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine import recordings
from pytest_agentqa.evals.dataset import MAX_BYTES, Datasets, cases_of, read_dataset
from pytest_agentqa.evals.types import Entry

if TYPE_CHECKING:
    from pytest_agentqa.reports.viewer.project_files import ShownDataset


@click.command()
@click.option("--port", default=7118, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option("--open", "open_browser", is_flag=True, help="Open it in your browser.")
def view_command(port: int, open_browser: bool) -> None:
    """Browse the project's runs, datasets and recordings, and follow a run live. Only this computer can connect."""
    import uvicorn

    from pytest_agentqa.reports.viewer import Viewer
    from pytest_agentqa.reports.viewer.project_files import ProjectFiles

    root, settings = project_root(), project_settings()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Port {port} can't be used: {error.strerror}. Choose another with --port.") from None
    files = ProjectFiles(
        root,
        recordings=lambda: _recordings(root),
        load_recording=recordings.load,
        datasets=lambda: list(Datasets().files(root, settings)),
        load_dataset=_dataset,
    )
    viewer = Viewer(root, files)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}{viewer.home}"
    click.echo(f"The viewer is at {address} (Ctrl-C stops it)")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(viewer.app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _recordings(root: Path) -> list[Path]:
    return sorted(path for folder in recordings.folders_in(root) for path in folder.glob("*.json"))


def _dataset(path: Path) -> "ShownDataset":
    from pytest_agentqa.reports.viewer.project_files import ShownDataset, ShownEntry

    dataset = read_dataset(path, MAX_BYTES)
    entries = []
    for case in cases_of(dataset, path):
        entry: Entry = case.data["entry"]
        given = {"Input": entry.input_data, **entry.inputs, "Expected": entry.expectation, "Metadata": entry.metadata}
        entries.append(ShownEntry(case.name, given, [criterion.id for criterion in case.criteria]))
    return ShownDataset(dataset.name or path.stem.removesuffix(".dataset"), dataset.runnable, entries)
