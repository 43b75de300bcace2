import click

from pytest_agentqa.cli.agent_client import WAIT_OPTION, AgentClient
from pytest_agentqa.cli.project import project_root


@click.command()
@click.option("--evaluator", is_flag=True, help="Take the evaluator's requests. Do so in a fresh context.")
@click.option("--full", is_flag=True, help="Print the rules and the whole conversation, not only what is new.")
@WAIT_OPTION
def command(evaluator: bool, full: bool, wait: float) -> None:
    """Print the next request of a run with --agent-qa-model=agent, or how the run ended."""
    desk = AgentClient.of_newest_run(project_root(), wait)
    click.echo(desk.next("evaluator" if evaluator else "pilot", wait, full=full))
