"""The `agentqa` command. Each subcommand is one file in commands/, and none is a second test runner."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from pytest_agentqa.cli import commands
from pytest_agentqa.core.errors import AgentQAError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command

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
