"""With --html, each trial's row in pytest-html's report gets its verdict and evidence."""

from html import escape
from pathlib import Path

import pytest

from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import printable
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.reports.html_rows import STYLE, evidence_html
from pytest_agentqa.reports.page.payload import Pictures


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("htmlpath", None) and not (runtime := runtime_of(config)).worker:
        config.pluginmanager.register(HtmlRows(runtime.out), "agentqa.html_rows")


class HtmlRows:
    def __init__(self, run_folder: Path) -> None:
        self._run_folder = run_folder
        self._pictures = Pictures(run_folder)

    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        prefix.append(f"<style>{STYLE.read_text(encoding='utf-8')}</style>")

    def pytest_html_results_table_header(self, cells: list[str]) -> None:
        cells.insert(1, '<th class="sortable" data-column-type="verdict">Verdict</th>')

    def pytest_html_results_table_row(self, report: pytest.TestReport, cells: list[str]) -> None:
        if not cells:
            return
        verdict = getattr(report, "agentqa", {}).get("verdict", "")
        # pytest-html puts ids in as markup, and a trial's id may come from a ticket or a dataset.
        name = escape(printable(report.nodeid))
        cells[:] = [each.replace(report.nodeid, name) if 'class="col-testId"' in each else each for each in cells]
        cells.insert(1, f'<td class="col-verdict">{verdict}</td>')

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa"):
            from pytest_html import extras  # type: ignore[import-untyped]

            evidence = evidence_html(Result.model_validate(report.agentqa), self._run_folder, self._pictures)
            vars(report)["extras"] = [*getattr(report, "extras", ()), extras.html(evidence)]
