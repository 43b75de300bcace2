"""`agentqa list` and `inventory`: a project's trials, and its app's pages."""

import json
from dataclasses import dataclass

import click
import pytest

from pytest_agentqa.cli.with_pytest import collect, run_aside
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.result import Result, standing_of
from pytest_agentqa.core.text import printable
from pytest_agentqa.features.coverage.plugin import COVERAGE
from pytest_agentqa.plugin.runtime import CASE

SCHEMA_VERSION = 1


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.argument("paths", nargs=-1, type=click.UNPROCESSED)
def list_command(as_json: bool, paths: tuple[str, ...]) -> None:
    """Show the trials that would be collected, with their criteria. Other options go to pytest."""
    cases = collect(paths)
    if as_json:
        fields = {"id", "text", "source", "advisory", "opinion"}
        listed = [
            {
                "id": name,
                "line": case.line,
                "criteria": [criterion.model_dump(include=fields) for criterion in case.criteria],
            }
            for name, case in cases.items()
        ]
        click.echo(json.dumps(listed, indent=2))
        return
    for name, case in cases.items():
        click.secho(printable(f"{name} (pending)" if case.scenario.pending else name), bold=True)
        for criterion in case.criteria:
            line = f"  {criterion.id}: {' '.join(criterion.text.split())}"
            click.echo(printable(line + standing_of(criterion)))


def with_url(url: str | None, options: tuple[str, ...]) -> tuple[str, ...]:
    """pytest's options, with the address that --url gave, or that stands first among them."""
    if options and not url and origin_of(options[0]):
        url, options = options[0], options[1:]
    return (f"--agent-qa-url={url}", *options) if url else options


@dataclass(eq=False)
class _CoverageAlone:
    """A plugin that runs only the coverage trial, and keeps its result."""

    result: Result | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if CASE in item.stash and COVERAGE in item.stash[CASE].data]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa"):
            self.result = Result.model_validate(report.agentqa)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--url", help="The app's address, if the settings give none. It may also stand alone.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.argument("options", metavar="[URL]", nargs=-1, type=click.UNPROCESSED)
def inventory_command(url: str | None, as_json: bool, options: tuple[str, ...]) -> None:
    """List the app's pages, from its links, sitemap, OpenAPI document and routes. Other options go to pytest."""
    run = _CoverageAlone()
    with run_aside(run, ["--agent-qa-coverage", *with_url(url, options)]) as (ended, _):
        if not (run.result and (found := run.result.details.get(COVERAGE))):
            raise click.ClickException(run.result.summary if run.result else ended.output or "pytest did not run.")
    pages = [{key: page[key] for key in ("url", "sources", "linked_from")} for page in found["pages"]]
    if as_json:
        whole = {"schema_version": SCHEMA_VERSION, "count": len(pages), "pages": pages}
        click.echo(json.dumps(whole | {key: found[key] for key in ("skipped", "unsampled", "complete")}, indent=2))
        return
    for page in pages:
        click.echo(printable(f"{page['url']}  ({', '.join(page['sources'])})"))
    for page in found["skipped"]:
        click.echo(printable(f"{page['url']}  (not visited: {page['reason']})"))
    if not found["complete"]:
        click.echo('There are more pages than "coverage_pages" allows. Raise it to list them all.', err=True)
