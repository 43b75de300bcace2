"""One discovery: survey, write, record, reproduce, review, and replay the whole suite."""

import json
import os
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from pytest_agentqa.cli.with_pytest import run_unlisted, with_runtime
from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import AgentQAError, HarnessError, UsageError
from pytest_agentqa.core.recording import picture_path, pictures_of
from pytest_agentqa.core.result import Result, Usage
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip, file_name, plural, printable
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.recording_writer import write_recording
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.features.discover import estimate, findings, stages
from pytest_agentqa.features.discover.plan import Plan
from pytest_agentqa.features.discover.review import Opinion, review
from pytest_agentqa.features.discover.state import Finding, State, Tried
from pytest_agentqa.features.discover.surveyor import MOST_STEPS, survey
from pytest_agentqa.features.discover.trial_files import free_path, mark_pending, write_plan
from pytest_agentqa.features.flows.collection import catalogue_of
from pytest_agentqa.features.flows.keys import FlowKeys
from pytest_agentqa.files import write_whole
from pytest_agentqa.plugin.runtime import CASE, Runtime, is_app_trial, runtime_of
from pytest_agentqa.reports.evidence import seal
from pytest_agentqa.reports.exercised import shares_of
from pytest_agentqa.reports.runs import ENDING, RECORD, RunRecord, receipts_of

_GO_ON = "Run `agentqa discover` again to go on from here."
_SURVEY_LIMITS: Json = {"max_steps": MOST_STEPS + 30, "token_budget": 1_000_000, "time_budget_seconds": 3600}
_NO_MODEL = "--agent-qa-mode=replay"


@dataclass(frozen=True)
class _Project:
    root: Path
    settings: Settings
    run_id: str
    folder_for_trials: Path
    cases: dict[str, Case]

    @classmethod
    def of(cls, runtime: Runtime) -> "_Project":
        runtime.models.get("pilot")
        config, session = runtime.config, runtime.config.pluginmanager.get_plugin("session")
        assert isinstance(session, pytest.Session)
        if session.testsfailed:
            raise UsageError("pytest can't collect this project's tests. Run `agentqa list` to see why.")
        # Where pytest will look without being told.
        tests = [path for name in config.getini("testpaths") if (path := runtime.root / name).is_dir()]
        cases = {item.nodeid: item.stash[CASE] for item in session.items if is_app_trial(item)}
        return cls(runtime.root, runtime.settings, runtime.run_id, [*tests, runtime.root][0] / "trials", cases)


class Discovery:
    """Its folder is a run's, so `agentqa next`, `status` and `cancel` find it. Each stage has a folder in that."""

    def __init__(self, about: str, options: Sequence[str], say: Callable[[str], None]) -> None:
        self._say = say
        self._options = list(options)
        self._project = project = self._read_project()
        self._root, self._folder = project.root, project.root / ".agentqa" / "runs" / project.run_id
        self._state = State.load(self._root)
        self._state.about = about or self._state.about
        self._unfinished: dict[str, str] = {}

    def run(self, most: int, *, only_plan: bool) -> bool:
        """Whether it got to its end."""
        record = RunRecord.of_this_process(self._folder.name, None)
        self._folder.mkdir(mode=0o700, parents=True)
        write_whole(self._root / ".agentqa" / ".gitignore", "*\n")
        write_whole(self._folder / RECORD, record.model_dump_json(indent=2))
        ending = "It crashed. Read its output."
        try:
            ending = self._go(most, only_plan=only_plan)
        except (KeyboardInterrupt, AgentQAError) as error:
            record = record.but(interrupted=isinstance(error, KeyboardInterrupt))
            ending = f"{str(error) or 'It was stopped.'}\n{_GO_ON}"
            raise HarnessError(printable(ending)) from None
        finally:
            self._state.save(self._root)
            write_whole(self._folder / ENDING, ending + "\n")
            record = record.but(ended=time.time(), sealed=seal(self._folder))
            write_whole(self._folder / RECORD, record.model_dump_json(indent=2))
        self._say(f"\n{ending}")
        return not self._unfinished

    def _go(self, most: int, *, only_plan: bool) -> str:
        state, settings = self._state, self._project.settings
        if "agent" in (settings.model, settings.evaluator_model):
            self._say("Model requests wait for your coding agent. Leave this running, and have it run `agentqa next`.")
        if state.stage == "done":
            state.usage, state.tried, state.findings = Usage(), {}, {}
        if state.stage == "surveying" or not (self._unrecorded() or self._tried()):
            self._survey(most)
        else:
            self._say("Going on with the trials that are planned already.")
        state.stage = "recording"
        waiting = self._unrecorded()
        cost = f"{estimate.estimate(waiting.values(), settings, state.usage)} {estimate.caps(settings)}"
        if only_plan:
            advice = "Edit the files as you like, and run `agentqa discover` again to record them."
            return f"{cost}\n{advice}" if waiting else "There is nothing to record."
        if waiting:
            self._say(cost)
            self._record(waiting)
        self._settle()
        rows = self._replay_suite()
        state.stage = "recording" if self._unfinished else "done"
        return self._ending(rows)

    def _read_project(self) -> _Project:
        return with_runtime(_Project.of, self._options)

    def _run(self, stage: stages.Stage, *more: str, with_progress: bool = False) -> None:
        verbosity = ["-vv"] if with_progress else []
        ended = run_unlisted(stage, [*self._options, *verbosity, *more], self._folder / ".cache")
        write_whole(stage.folder / "pytest.log", ended.output + "\n")
        if ended.status == pytest.ExitCode.INTERRUPTED and "KeyboardInterrupt" in ended.output:
            raise KeyboardInterrupt
        if ended.status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            raise HarnessError(clip(ended.output, 4000))

    def _task(self, scenario: Scenario, work: Callable[[pytest.Item, Trial], None]) -> None:
        task = stages.Task(discovery=self._folder, folder=self._folder / scenario.name, scenario=scenario, work=work)
        try:
            self._run(task, with_progress=True)
        finally:
            self._state.usage += task.usage
        if not task.done:
            summaries = " ".join(result.summary for result in task.results.values())
            raise HarnessError(task.error or f"{summaries} See {task.folder / 'pytest.log'}")

    def _survey(self, most: int) -> None:
        state, settings = self._state, self._project.settings

        def work(item: pytest.Item, trial: Trial) -> None:
            state.about = trial.bench.clean(state.about)
            flows = {name: flow.case for name, flow in catalogue_of(item.config).flows.items()}
            state.flows = [flow for flow in state.flows if flow.name not in flows]
            plan = Plan(state, trial.bench, list(self._project.cases.values()), flows, most)
            routes = [path for paths in item.config.hook.pytest_agentqa_routes(config=item.config) for path in paths]
            runtime_of(item.config).wait(partial(survey, trial, plan, routes))

        self._say(f"Surveying the app, which takes about ten model calls. {estimate.caps(settings)}")
        state.stage = "surveying"
        # An interruption may have come after some of the files were written.
        names = {case.name for case in self._project.cases.values()}
        state.planned = [trial for trial in state.planned if trial.name not in names]
        self._task(Scenario(name="survey", personas=tuple(settings.personas), **_SURVEY_LIMITS), work)
        written = write_plan(self._project.folder_for_trials, state.planned, state.flows)
        self._say(f"\nPlanned {plural(len(state.planned), 'new trial')} ({estimate.spent(state.usage)}).")
        for path in written:
            self._say(f"  wrote {_shown(path)}")
        state.stage, state.planned, state.flows = "recording", [], []
        state.save(self._root)
        self._project = self._read_project()

    def _open(self) -> dict[str, Case]:
        """The discovered trials that are not pending."""
        return {
            item: case for item, case in self._project.cases.items() if case.is_discovered and not case.scenario.pending
        }

    def _tried(self) -> dict[str, Tried]:
        """Without those that were edited or marked since, or whose evidence has been pruned."""
        cases = self._open()
        return {
            item: tried
            for item, tried in self._state.tried.items()
            if item in cases and cases[item].digest == tried.digest and tried.run_folder.is_dir()
        }

    def _unrecorded(self) -> dict[str, Case]:
        tried = self._tried()
        return {item: case for item, case in self._open().items() if not (item in tried or _is_recorded(item, case))}

    def _record(self, cases: dict[str, Case]) -> None:
        state, folder = self._state, self._folder / "record"
        broken_flows: set[str] = set()

        def keep(result: Result) -> None:
            case = cases[result.id]
            self._say(f"\n[{len(stage.results)}/{len(cases)}] {result.verdict} {result.id}")
            flows = result.details.get("flows", ())
            broken_flows.update(flow["name"] for flow in flows if flow["outcome"] in ("failed", "xfailed"))
            receipts = receipts_of(result, folder)
            # Another try would end in the same way.
            is_stuck = any(receipt.status == "blocked" for receipt in receipts) or any(
                use.flow in broken_flows for use in case.scenario.get(FlowKeys).setup
            )
            state.usage += result.usage
            state.surface.add_receipts(receipts)
            if (result.outcome == "error" and not is_stuck) or result.verdict in ("STALE", "SKIPPED"):
                self._unfinished[result.id] = result.summary
            else:
                state.findings.pop(result.id, None)  # Its owner has taken it up again.
                state.tried[result.id] = Tried(result=result, digest=case.digest, run_folder=folder)
            state.save(self._root)

        stage = stages.Recording(discovery=self._folder, folder=folder, items=cases, on_result=keep, notes=state.notes)
        self._run(stage, with_progress=True)

    def _settle(self) -> None:
        """Each trial that was tried is left as proven, or made pending."""
        cases, tried = self._open(), self._tried()
        failed = {item: tried[item] for item in tried if tried[item].result.verdict == "FAIL"}
        recurring = self._reproduce(failed)
        recorded = [item for item in tried if tried[item].result.verdict == "PASS" and _is_recorded(item, cases[item])]
        observed = [item for item in recorded if cases[item].criteria[0].source == "observed"]
        opinions = self._review({item: tried[item] for item in (*recurring, *observed)})
        for item, attempt in tried.items():
            case = cases[item]
            if item in self._unfinished:
                continue
            if item in recurring:
                command = self._keep_reproduction(case, attempt)
                self._set_aside(case, findings.of_failure(case, attempt, opinions[item], command))
            elif item in failed:
                why = "It failed once, and its steps don't show that again with no model. Is the app unsteady here?"
                self._set_aside(case, findings.finding(case, attempt, "question", why))
            elif item not in recorded:
                self._set_aside(
                    case, findings.finding(case, attempt, "question", findings.why_unsettled(attempt.result))
                )
            elif item in observed and opinions[item].answer != "fine":
                doubt = opinions[item].title or opinions[item].reason
                self._set_aside(case, findings.finding(case, attempt, "question", doubt))
        self._project = self._read_project()

    def _reproduce(self, failed: dict[str, Tried]) -> list[str]:
        """Those that fail again with no model."""
        if not failed:
            return []
        self._say(f"Reproducing {plural(len(failed), 'failure')} with no model.")
        files = {item: _reproduction_of(tried) for item, tried in failed.items()}
        stage = stages.Reproducing(discovery=self._folder, folder=self._folder / "reproduce", items=files, files=files)
        self._run(stage, _NO_MODEL)
        self._unfinished |= {
            item: result.summary for item, result in stage.results.items() if result.outcome == "error"
        }
        return [item for item, result in stage.results.items() if result.verdict == "FAIL"]

    def _review(self, trials: dict[str, Tried]) -> dict[str, Opinion]:
        opinions: dict[str, Opinion] = {}

        def work(item: pytest.Item, trial: Trial) -> None:
            quotes = {name: findings.quote_of(self._project.cases[name]) for name in trials}
            trial.toolbox.on_step("waiting for the evaluator")
            asking = partial(review, trial.models.get("evaluator"), self._state.about, trials, quotes)
            opinions.update(runtime_of(item.config).wait(asking))

        if trials:
            self._say("Telling bugs from wrong guesses.")
            self._task(Scenario(name="review"), work)
        return opinions

    def _keep_reproduction(self, case: Case, tried: Tried) -> str:
        """Beside the trial, since runs are not committed. Returns the command that replays it."""
        source = _reproduction_of(tried)
        reproduction = recordings.load(source)
        assert reproduction
        path = free_path(case.path.parent / "reproductions", file_name(case.name), ".json")
        pictures = {picture_path(path, recordings.number_of(picture)): picture for picture in pictures_of(source)}
        write_recording(path, reproduction, pictures)
        return f"{tried.result.rerun} {shlex.quote(f'--agent-qa-reproduce={_shown(path)}')}"

    def _set_aside(self, case: Case, found: Finding) -> None:
        mark_pending(case, findings.pending_reason(found))
        if self._state.tried[found.trial].result.verdict == "PASS":  # What is in doubt is not kept as right.
            recording = _recording_of(found.trial, case)
            for path in (recording, *pictures_of(recording)):
                path.unlink(missing_ok=True)
        self._state.findings[found.trial] = found
        self._state.save(self._root)

    def _replay_suite(self) -> list[Json]:
        """Each new trial was rehearsed alone. Now it must hold among the data that all the others have left."""
        self._say("Replaying the whole suite with no model.")
        state, tried = self._state, self._tried()
        suite = stages.WholeSuite(
            discovery=self._folder, folder=self._folder, items=list(self._unfinished), surface=state.surface
        )
        self._run(suite, _NO_MODEL)
        for item, result in suite.results.items():
            if item in tried and result.outcome == "failed":
                case, why = self._project.cases[item], f"It held once, and does not replay. {result.summary}"
                self._set_aside(case, findings.finding(case, tried[item], "question", why))
            elif item in tried and result.outcome != "passed":
                self._unfinished[item] = result.summary
        state.untouched = [f"{row['kind']} {row['name']}" for row in suite.rows if not row["trials"]]
        return suite.rows

    def _ending(self, rows: list[Json]) -> str:
        state = self._state
        found = [finding for item, finding in state.findings.items() if item in self._project.cases]
        settled = [item for item in self._tried() if item not in (*state.findings, *self._unfinished)]
        lists = {"proven": settled} | {
            f"{kind}s": [finding.model_dump(exclude={"kind"}) for finding in found if finding.kind == kind]
            for kind in ("bug", "question")
        }
        facts = {"schema_version": 1, **lists, "unfinished": self._unfinished, "usage": state.usage.model_dump()}
        write_whole(self._folder / "discovery.json", json.dumps(facts, indent=2) + "\n")
        lines = [*findings.three_lists({item: self._project.cases[item] for item in settled}, found), ""]
        noticed = (tried.result.details.get("noticed") for tried in state.tried.values())
        lines += [f"The pilot also noticed, with no proof: {' '.join(words.split())}" for words in noticed if words]
        if found:
            lines.append("Bugs and questions are `pending`. Settle one, delete that line, and run this again.")
        lines += [shares_of(rows), f"Used: {estimate.spent(state.usage)}.", f"Report: {self._folder / 'report.html'}"]
        live_runs = dict.fromkeys(tried.run_folder for tried in state.tried.values())
        lines += [f"Evidence of the live runs: {folder / 'report.html'}" for folder in live_runs]
        if self._unfinished:
            lines.append(f"\nNot finished ({len(self._unfinished)}). {_GO_ON}")
            lines += [f"  {clip(why, 500)}" for why in dict.fromkeys(self._unfinished.values())]
        return "\n".join(lines)


def _recording_of(item: str, case: Case) -> Path:
    return recordings.path_for(case.path, item.partition("::")[2])


def _is_recorded(item: str, case: Case) -> bool:
    recording = recordings.load(_recording_of(item, case))
    return recording is not None and recording.is_current_for(case)


def _reproduction_of(tried: Tried) -> Path:
    return tried.run_folder / tried.result.folder / "reproduction.json"


def _shown(path: Path) -> str:
    return os.path.relpath(path)
