import os
from dataclasses import dataclass, field

import click
import pytest

from pytest_agentqa.cli.with_pytest import run_aside
from pytest_agentqa.core.text import plural, printable
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.audit import depending_on_writes
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import CASE


@dataclass(eq=False)
class _Auditor:
    trusting: list[str] = field(default_factory=list)
    audited: int = 0
    unaudited: dict[str, str] = field(default_factory=dict)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        trials = [each for each in items if CASE in each.stash and not each.stash[CASE].scenario.pending]
        items[:] = [each for each in trials if recordings.path_for(each.path, each.nodeid.partition("::")[2]).exists()]
        self.unaudited = dict.fromkeys((each.nodeid for each in items), "it could not be set up; run it with pytest")

    def pytest_agentqa_before_trial(self, trial: Trial) -> None:
        trial.bench.guards.auditing = True

    def pytest_agentqa_after_trial(self, trial: Trial) -> None:
        name, player = trial.identity.id, trial.runner.player
        if player is None or trial.inputs.run_error:
            self.unaudited[name] = trial.result().summary
            return
        findings = depending_on_writes(player)
        if findings and not player.held_a_write:
            self.unaudited[name] = "the replay never came to its write; run it with pytest"
            return
        del self.unaudited[name]
        for criterion, passed in findings.items():
            self.audited += 1
            self.trusting += [f"{name}, criterion {criterion.id}: {criterion.text}"] * passed


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("paths", nargs=-1, type=click.UNPROCESSED)
def command(paths: tuple[str, ...]) -> None:
    """Replay with the app's writes held back, and list criteria that pass regardless. Options go to pytest."""
    auditor = _Auditor()
    # Most checks are now meant to fail, and each would wait its full time first.
    os.environ.setdefault("AGENTQA_WAIT", "1")
    with run_aside(auditor, ["--agent-qa-mode=replay", *paths], may_reset=True) as (ended, _):
        if ended.status == pytest.ExitCode.NO_TESTS_COLLECTED:
            raise click.ClickException("There is no recorded trial to audit.")
        if ended.status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            raise click.ClickException(ended.output or "pytest could not run.")
    for line in auditor.trusting:
        click.secho(f"Passes without its write: {printable(line)}", fg="red")
    for name, why in auditor.unaudited.items():
        click.secho(printable(f"Not audited: {name}: {why}"), fg="yellow")
    click.echo(
        f"{len(auditor.trusting)} of {plural(auditor.audited, 'write-dependent result')} passed without the write."
    )
    if auditor.trusting:
        click.echo('They trust the page\'s word. Add "after a reload" to each criterion, and fly it again.')
    raise SystemExit(bool(auditor.trusting or auditor.unaudited))
