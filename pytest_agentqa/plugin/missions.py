"""--agent-qa-ticket, --agent-qa-mission and --agent-qa-contract. With no path beside them, nothing else runs."""

import json
import os
from pathlib import Path

import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import NoApp, UsageError
from pytest_agentqa.core.extensions import Report
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import plural, printable, some_of
from pytest_agentqa.core.toolset import Toolset
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.runtime import Runtime, runtime_of


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if _asks_for_trials(runtime.settings) or _names_base(config):
        try:
            config.pluginmanager.register(RequestedTrials(runtime), "agentqa.requested_trials")
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None


def _asks_for_trials(settings: Settings) -> bool:
    return bool(settings.ticket or settings.contract or settings.mission is not None)


def _names_base(config: pytest.Config) -> bool:
    """On the command line, a base asks for its changes. As a setting, it is only a default."""
    return config.option.agentqa_base is not None


class RequestedTrials:
    """Collects the tickets and the mission that flags ask for, and reports the code changes."""

    def __init__(self, runtime: Runtime) -> None:
        from pytest_agentqa.project.changes import changes_in
        from pytest_agentqa.sources.mission import read_contract

        self._runtime, self._mission = runtime, None
        config, settings = runtime.config, runtime.settings
        contract = read_contract(settings.contract) if settings.contract else None
        # A contract's tickets run in full, so that it can't leave a criterion out.
        tickets = [self._find(reference) for reference in (*settings.ticket, *(contract.ticket if contract else ()))]
        tickets = list(dict.fromkeys(tickets))
        self._paths = list(dict.fromkeys([*(config.option.file_or_dir or ()), *map(str, tickets)]))
        config.option.file_or_dir = self._paths

        place = settings.target or runtime.root
        self._changes = changes_in(place if place.is_dir() else place.parent, settings.base)
        request = (settings.mission or "").strip()
        self._wants_changes = _names_base(config) or (settings.mission is not None and not request)
        if contract or settings.mission is not None:
            from pytest_agentqa.sources.mission import Mission

            self._mission = Mission(
                runtime.root, request, self._changes, self._wants_changes, contract, tickets, settings.contract
            ).case()

    def pytest_collection(self, session: pytest.Session) -> None:
        if _asks_for_trials(self._runtime.settings):
            session.config.args = list(self._paths)

    def pytest_agentqa_reports(self) -> dict[str, Report]:
        return {"changes.json": lambda run, folder: json.dumps(self._changes.without_patches(), indent=2) + "\n"}

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        changes = self._changes
        unsupported = [f"{file.path} ({file.unsupported})" for file in changes.files if file.unsupported]
        if changes.files:
            terminalreporter.write_line(
                printable(f"Tried with the {changes.scope}: {plural(len(changes.files), 'file')}")
            )
        elif self._wants_changes:
            terminalreporter.write_line(printable(changes.problem))
        if unsupported:
            terminalreporter.write_line(printable(f"Unsupported evidence: {some_of(unsupported)}"))

    def pytest_agentqa_cases(self) -> list[Case]:
        return [self._mission] if self._mission else []

    def pytest_agentqa_toolsets(self) -> list[type[Toolset]]:
        from pytest_agentqa.plugin.mission_cases import MissionSteps

        return [MissionSteps]

    def _is_mission(self, case: Case) -> bool:
        """Its item may have a copy of the case."""
        return bool(self._mission and (case.path, case.name) == (self._mission.path, self._mission.name))

    def pytest_agentqa_before_trial(self, trial: Trial) -> None:
        from pytest_agentqa.plugin.mission_cases import MissionSteps

        if not self._is_mission(trial.case):
            return
        data, bench = trial.case.data, trial.bench
        bench.toolset(MissionSteps).wanted = bool((bench.settings.mission or "").strip())
        trial.notes += data["notes"]
        trial.details["changes"] = data["changes"]
        if origin_of(data["address"]) and not bench.settings.serve:
            try:
                self._runtime.wait(bench.app_url)
            except NoApp:  # The address in "smoke test https://example.com/login" is then the app's.
                bench.guards.app_url, bench.variables["url"] = data["address"], origin_of(data["address"])

    def pytest_agentqa_after_trial(self, trial: Trial) -> None:
        from pytest_agentqa.plugin.mission_cases import case_lines, cases_in

        if not self._is_mission(trial.case):
            return
        inputs = trial.inputs
        if cases := cases_in(trial.ledger.receipts, inputs.criteria(), inputs.judgments, trial.bench.variables):
            trial.details["mission_cases"] = cases
            trial.notes += case_lines(cases)

    def _find(self, reference: str) -> Path:
        from pytest_agentqa.sources.ticket import SUFFIXES, Tickets
        from pytest_agentqa.sources.ticket.lookup import TicketFinder, has_link

        root, here = self._runtime.root, self._runtime.config.invocation_params.dir
        if reference.lower().endswith(SUFFIXES):
            for path in (Path(os.path.normpath(base / Path(reference).expanduser())) for base in (here, root)):
                if has_link(path, root):
                    raise UsageError(
                        f"The ticket {reference} is reached through a symbolic link, which is not followed."
                    )
                if path.is_file():
                    return path
            if Path(reference).name != reference:
                raise UsageError(f"There is no ticket {reference}.")
            reference = Path(reference).stem
        finder = TicketFinder(root, Tickets().files(root, self._runtime.settings))
        return finder.find_for_branch(_branch_of(root)) if reference == "branch" else finder.find(reference)


def _branch_of(root: Path) -> str:
    from pytest_agentqa.project.checkout import Checkout

    with Checkout(root.resolve()) as checkout:
        if not checkout.branch:
            raise UsageError(f"{checkout.problem or 'HEAD is detached.'} With no branch, name the ticket by its id.")
        return checkout.branch
