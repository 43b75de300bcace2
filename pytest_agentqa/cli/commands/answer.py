import sys

import click

from pytest_agentqa.cli.agent_client import WAIT_OPTION, AgentClient
from pytest_agentqa.cli.project import project_root
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.files import MAX_FILE_BYTES


@click.command()
@click.argument("request")
@click.argument("text", required=False)
@click.option("--by", default="", metavar="NAME", help="Who answers, for the result. It is remembered for the role.")
@click.option("--same-context", is_flag=True, help="Record that the one who flew the trial also judges it.")
@WAIT_OPTION
def command(request: str, text: str | None, by: str, same_context: bool, wait: float) -> None:
    """Answer REQUEST with TEXT, or with the standard input, and print what follows."""
    desk = AgentClient.of_request(project_root(), request)
    by = ", ".join(filter(None, [" ".join(by.split())[:80], "in the pilot's context" * same_context]))
    question = desk.answer(request, _standard_input() if text is None else text, by)
    click.echo(desk.next(question.role, wait, after=question))


def _standard_input() -> str:
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"The answer is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("The answer is not UTF-8.") from None
