import socket
import threading
import webbrowser
from contextlib import suppress

import click

from pytest_agentqa.cli.project import project_root, project_settings


@click.command()
@click.option("--port", default=7118, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option("--open", "open_browser", is_flag=True, help="Open it in your browser.")
def command(port: int, open_browser: bool) -> None:
    """Browse the project's runs, datasets and recordings, and follow a run live. Only this computer can connect."""
    import uvicorn

    from pytest_agentqa.cli.library import library
    from pytest_agentqa.reports.viewer.server import Viewer

    root, settings = project_root(), project_settings()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.ClickException(
            f"Port {port} can't be used: {error.strerror}. Choose another with --port."
        ) from None
    viewer = Viewer(root, lambda: library(root, settings))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}{viewer.home}"
    click.echo(f"The viewer is at {address} (Ctrl-C stops it)")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(viewer.app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
