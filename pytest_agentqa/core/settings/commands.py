"""HTTP requests, programs and their workspace."""

from pathlib import Path
from typing import Literal

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class CommandSettings(Table):
    openapi: str | None = setting(None, "The API's OpenAPI document: a file, or an address on the app.")
    request_timeout: float = setting(30, "Seconds that the app has to answer an HTTP step.", gt=0)

    commands: tuple[str, ...] = setting((), 'Programs that the pilot may run. ["*"] gives it a shell.')
    under_test: tuple[str, ...] = setting((), "Programs that are the product, though known as test or build tools.")
    command_timeout: float = setting(30, "Seconds after which a command is ended.", gt=0)
    command_env: tuple[str, ...] = setting((), "Variables that commands get, though they look secret or are in .env.")
    command_network: bool | None = setting(
        None, "Whether confined commands reach the network. By default, listed programs do and a shell does not."
    )
    sandbox: Literal["auto", "on", "off"] = setting(
        "auto", "Confine the pilot's commands with bubblewrap. auto: where it works."
    )
    sandbox_paths: tuple[str, ...] = setting((), "More files and folders that confined commands may read.")

    target: Path | None = setting(
        None, "The file or folder that the workspace holds, in place of the project.", flag="--agent-qa-target"
    )
    workspace_exclude: tuple[str, ...] = setting((), "Globs of files and folders to leave out of the workspace.")
    workspace_writable: tuple[str, ...] = setting((), "Globs of copied files that are data, which commands may change.")
    workspace_files: int = setting(20_000, "The most files that are copied to a workspace.", gt=0)
    workspace_megabytes: float = setting(512, "The most megabytes that are copied to a workspace.", gt=0)
