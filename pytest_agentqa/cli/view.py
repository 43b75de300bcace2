"""`agentqa view`: starts the viewer, and lists the project's datasets and recordings for it."""

import os
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from pytest_agentqa.cli.project import project_root, project_settings
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError, UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import plural, printable
from pytest_agentqa.engine import recordings
from pytest_agentqa.evals.dataset import MAX_BYTES, Datasets, read_dataset


@click.command()
@click.option("--port", default=7118, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option("--open", "open_browser", is_flag=True, help="Open it in your browser.")
def view_command(port: int, open_browser: bool) -> None:
    """Browse the project's runs, datasets and recordings, and follow a run live. Only this computer can connect."""
    import uvicorn

    from pytest_agentqa.reports.viewer import Viewer

    root, settings = project_root(), project_settings()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Port {port} can't be used: {error.strerror}. Choose another with --port.") from None
    viewer = Viewer(root, lambda: _project_files(root, settings))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}{viewer.home}"
    click.echo(f"The viewer is at {address} (Ctrl-C stops it)")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(viewer.app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _project_files(root: Path, settings: Settings) -> Json:
    recorded = (path for folder in recordings.folders_in(root) for path in folder.glob("*.json"))
    return {
        "datasets": list(_described(root, Datasets().files(root, settings), _dataset)),
        "recordings": list(_described(root, sorted(recorded), _recording)),
    }


def _described(root: Path, paths: Iterable[Path], describe: Callable[[Path], Json]) -> Iterator[Json]:
    for path in paths:
        try:
            facts = describe(path)
        except AgentQAError as error:
            facts = {"name": path.stem, "problem": str(error)}
        facts["path"] = os.path.relpath(facts.get("path", path), root)
        yield {key: printable(text) for key, text in facts.items()}


def _dataset(path: Path) -> Json:
    dataset = read_dataset(path, MAX_BYTES)
    count = len(dataset.entries)
    return {
        "name": dataset.name or path.stem.removesuffix(".dataset"),
        "holds": f"{count:,} {'entry' if count == 1 else 'entries'}",
    }


def _recording(path: Path) -> Json:
    recording = recordings.load(path)
    source = path.parents[2] / path.parent.name
    return {"name": path.stem, "path": source, "holds": plural(len(recording.steps) if recording else 0, "step")}
