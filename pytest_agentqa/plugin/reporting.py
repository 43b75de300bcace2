"""Gathers the Results of a run, wherever they ran, into its files, its summary and its exit status."""

import signal
import threading
import time
from contextlib import suppress
from datetime import datetime
from html import escape
from pathlib import Path

import pytest

from pytest_agentqa.core.result import Result, Run, Usage, overall
from pytest_agentqa.core.text import clip, file_name, printable
from pytest_agentqa.engine.summary import could_not_run
from pytest_agentqa.files import write_whole
from pytest_agentqa.plugin.run_record import PLANNED
from pytest_agentqa.plugin.runtime import CASE, TRIAL, Runtime, runtime_of
from pytest_agentqa.reports.evidence import EARLIER_ATTEMPTS
from pytest_agentqa.reports.html_rows import STYLE, evidence_html
from pytest_agentqa.reports.page.payload import Pictures
from pytest_agentqa.reports.terminal import summary_lines
from pytest_agentqa.reports.wording import totals

_NOTHING_PROVEN = "No trial reached PASS or FAIL, so this run proves nothing and does not succeed."
_NONE_FOUND = (
    "--agent-qa found no trial. Write a [[scenario]] in trial.toml (`agentqa init` makes a template), "
    "mark a test with @pytest.mark.trial, or name a ticket."
)


def pytest_configure(config: pytest.Config) -> None:
    runtime = runtime_of(config)
    if not runtime.worker and config.getoption("htmlpath", None):
        config.pluginmanager.register(HtmlRows(runtime.out), "agentqa.html_rows")
    if not runtime.worker and not config.option.collectonly:
        config.pluginmanager.register(Reporter(runtime), "agentqa.reporter")
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        # A cancelled CI job then keeps its evidence and stops its app, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        config.add_cleanup(_restore_sigterm)


def pytest_deselected(items: list[pytest.Item]) -> None:
    """Under pytest-xdist, only the workers know what they left out."""
    if _has_trial(items):
        getattr(items[0].config, "workeroutput", {})["agentqa_deselected"] = True


def _has_trial(items: list[pytest.Item]) -> bool:
    return any(CASE in item.stash for item in items)


def _restore_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


class Reporter:
    """Runs in the process that started the run, where every report arrives."""

    def __init__(self, runtime: Runtime) -> None:
        self.results: dict[str, Result] = {}
        self._runtime = runtime
        self._begun: dict[str, str] = {}
        """The folder of each trial's latest attempt."""
        self._earlier: dict[str, list[Result]] = {}
        self._deselected = False
        self._all_collected = True
        self._started, self._clock = datetime.now().astimezone(), time.monotonic()
        self._run: Run | None = None
        self._warnings: list[str] = []
        if runtime.out.exists():  # An earlier run's spending must not count against this one.
            from pytest_agentqa.llm.meter import TALLY_FILE

            (runtime.out / TALLY_FILE).unlink(missing_ok=True)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # Under --lf, pytest runs everything if nothing failed last time.
        if session.config.getoption("lf", False) and session.config.cache.get("cache/lastfailed", {}):
            self._deselected = True

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected |= _has_trial(items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        self._deselected |= getattr(node, "workeroutput", {}).get("agentqa_deselected", False)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._all_collected &= not report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa_began"):
            self._begun[report.nodeid] = getattr(report, "agentqa_folder", f"trials/{file_name(report.nodeid)}")
            if earlier := self.results.pop(report.nodeid, None):
                self._earlier.setdefault(report.nodeid, []).append(earlier)
        for retried in map(Result.model_validate, getattr(report, "agentqa_earlier", ())):
            self._write(f"{retried.folder}/result.json", retried.model_dump_json(indent=2) + "\n")
            self._earlier.setdefault(report.nodeid, []).append(retried)
        known = self.results.get(report.nodeid)
        if hasattr(report, "agentqa"):
            self._keep(Result.model_validate(report.agentqa))
        elif (
            report.outcome in ("failed", "rerun")
            and report.when != "call"
            and report.nodeid in self._begun
            and (not known or known.outcome != "failed")
        ):
            self._keep(self._broken(report.nodeid, f"Its teardown failed or its process died: {report.longreprtext}"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        cut_off = {item.nodeid: item.stash[TRIAL] for item in session.items if TRIAL in item.stash}
        for nodeid in self._begun.keys() - self.results.keys():
            if nodeid in cut_off:
                self.results[nodeid] = cut_off[nodeid].result()
            stopped = self._broken(nodeid, "")
            self._keep(stopped.but(stopped=True, summary="The run was stopped during this trial."))
        not_started = tuple(nodeid for nodeid in session.config.stash.get(PLANNED, ()) if nodeid not in self._begun)
        results = tuple(map(self._with_earlier_attempts, self.results.values()))
        verdict = overall(results)
        complete = self._all_collected and exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = complete and not not_started
        self._run = Run(
            id=self._runtime.run_id,
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._clock, 3),
            verdict="NOT_VERIFIED" if verdict == "PASS" and not complete else verdict,
            usage=Usage.total(result.usage for result in results),
            trials=results,
            not_started=not_started,
        )
        if results or self._runtime.settings.out:
            with suppress(OSError):  # Each report says so below.
                self._runtime.claim_folder()
            for name, report in self._runtime.registry.reports().items():
                self._write(name, report(self._run, self._runtime.out))
        settled = any(result.verdict in ("PASS", "FAIL") for result in results)
        if exitstatus == pytest.ExitCode.OK and not settled and (results or self._asked_for_trials()):
            self._warnings.append(_NOTHING_PROVEN if results else _NONE_FOUND)
        if exitstatus == pytest.ExitCode.OK and self._warnings:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        run, write = self._run, terminalreporter.write_line
        if not (run and (run.trials or self._warnings)):
            return
        terminalreporter.section("agent QA")
        for line, colour in summary_lines(run, verbose=terminalreporter.verbosity > 0):
            write(line, **({colour: True} if colour else {}))
        settings, root = self._runtime.settings, self._runtime.root
        for pattern in (*settings.tickets, *settings.datasets):
            if not Path(pattern).is_absolute() and not any(root.glob(pattern)):
                write(f"No file matches {pattern} in the settings.", yellow=True)
        if run.trials:
            write(totals(run), bold=True)
            write(f"Report: {self._runtime.out / 'report.html'}")
        for warning in self._warnings:
            write(warning, red=True, bold=True)

    def _asked_for_trials(self) -> bool:
        """Not when the user picked other tests by name."""
        option = self._runtime.config.option
        narrowed = self._deselected or any("::" in path for path in option.file_or_dir)
        return not (narrowed or option.setuponly or option.showfixtures)

    def _broken(self, nodeid: str, why: str) -> Result:
        blank = Result(id=nodeid, verdict="NOT_VERIFIED", outcome="error", summary="", folder=self._begun[nodeid])
        return self.results.get(nodeid, blank).but(
            verdict="NOT_VERIFIED", outcome="error", summary=could_not_run(printable(clip(why, 1000)))
        )

    def _keep(self, result: Result) -> None:
        self.results[result.id] = result
        text = self._with_earlier_attempts(result).model_dump_json(indent=2)
        self._write(f"{result.folder}/result.json", text + "\n")

    def _with_earlier_attempts(self, result: Result) -> Result:
        if not (attempts := self._earlier.get(result.id)):
            return result
        notes = (
            f"An earlier attempt was {attempt.verdict} (evidence in {attempt.folder}): {clip(attempt.summary, 300)}"
            for attempt in attempts
        )
        return result.but(
            notes=(*result.notes, *notes),
            usage=Usage.total(attempt.usage for attempt in (*attempts, result)),
            details=result.details | {EARLIER_ATTEMPTS: [attempt.folder for attempt in attempts]},
        )

    def _write(self, name: str, text: str) -> None:
        try:
            write_whole(f"{self._runtime.folder()}/{name}", text)
        except OSError as error:
            self._warnings.append(f"{name} could not be written: {error.strerror}.")


class HtmlRows:
    """With --html, gives each trial's row in pytest-html's report its verdict and evidence."""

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
        cells[:] = [cell.replace(report.nodeid, name) if 'class="col-testId"' in cell else cell for cell in cells]
        cells.insert(1, f'<td class="col-verdict">{verdict}</td>')

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "agentqa"):
            from pytest_html import extras  # type: ignore[import-untyped]

            evidence = evidence_html(Result.model_validate(report.agentqa), self._run_folder, self._pictures)
            vars(report)["extras"] = [*getattr(report, "extras", ()), extras.html(evidence)]
