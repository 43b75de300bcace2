"""The `agentqa` command. No subcommand is a second test runner."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from pytest_agentqa.core.errors import AgentQAError

_COMMANDS_BY_MODULE = {
    "agent": ("next", "answer"),
    "analyze": ("analyze",),
    "demo": ("demo",),
    "discover": ("discover",),
    "doctor": ("doctor", "install-browser"),
    "evaluate": ("evaluate",),
    "listing": ("list", "inventory"),
    "recordings": ("audit", "export", "prune"),
    "runs": ("status", "cancel", "verify"),
    "scaffold": ("init",),
    "schemas": ("schema",),
    "traces": ("trace", "format"),
    "view": ("view",),
}
"""The command NAME is the function NAME_command. Only its own module is imported, so that it starts quickly."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in _COMMANDS_BY_MODULE.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _COMMANDS_BY_MODULE.items():
            if cmd_name in names:
                function = f"{cmd_name.replace('-', '_')}_command"
                command: click.Command = getattr(import_module(f"{__name__}.{module}"), function)
                return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AgentQAError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="pytest-agentqa")
def main() -> None:
    """Agent-driven behavioural QA. Trials themselves run with `pytest --agent-qa`."""
    # On Windows a pipe has a narrow encoding, and a page's text must not crash the command that prints it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
