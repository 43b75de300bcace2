"""Reports what a ticket holds beside its criteria, and counts the tickets that have none."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_agentqa.core.text import clip, plural, printable, some_of
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.plugin.collection import CaseFile
from pytest_agentqa.sources.ticket import SUFFIXES

_LISTS = {"ready": "Definition of Ready", "done": "Definition of Done"}


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(TicketSummary(), "agentqa.ticket_summary")


def pytest_agentqa_before_trial(trial: Trial) -> None:
    if "ticket" in trial.case.data:
        trial.details["ticket"] = trial.case.data["ticket"]


class TicketSummary:
    def __init__(self) -> None:
        self._empty: set[str] = set()
        self._tickets: dict[str, Any] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        is_ticket = isinstance(collector, CaseFile) and collector.path.suffix.lower() in SUFFIXES
        if is_ticket and report.passed and not report.result:
            self._empty.add(collector.nodeid)
            getattr(collector.config, "workeroutput", {}).setdefault("agentqa_empty", []).append(collector.nodeid)
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._empty.update(getattr(node, "workeroutput", {}).get("agentqa_empty", ()))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if ticket := getattr(report, "agentqa", {}).get("details", {}).get("ticket"):
            self._tickets[report.nodeid.partition("::")[0]] = ticket

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [
            f"{name}: {title}: {_ticks(ticket[role])}"
            for name, ticket in self._tickets.items()
            for role, title in _LISTS.items()
            if ticket[role]
        ]
        if self._empty:
            lines.append(f"{plural(len(self._empty), 'ticket')} with no criteria: {some_of(sorted(self._empty))}")
        for line in lines:
            terminalreporter.write_line(printable(line))


def _ticks(lines: list[dict[str, Any]]) -> str:
    left = [clip(" ".join(line["text"].split()), 100) for line in lines if not line["ticked"]]
    count = f"{len(lines) - len(left)} of {len(lines)} ticked"
    return f"{count}; not: {some_of(left, 3)}" if left else count
