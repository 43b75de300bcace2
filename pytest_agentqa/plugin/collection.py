"""Trials become pytest items. Each Case of a file is a test function in a made-up module, so that fixtures work."""

import inspect
import os
import types
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.case import Case, Scenario, added_scenario_keys
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.plugin.builtins import register_tools, scenario_key_models
from pytest_agentqa.plugin.pytest_compat import GeneratedModule
from pytest_agentqa.plugin.runtime import CASE, is_app_trial, is_dataset_entry, runtime_of

_CONFIGURED = pytest.StashKey[dict[Path, Source]]()


class CaseFile(GeneratedModule):
    """Collects the Cases of one file, or those that a hook gave one path."""

    def __init__(self, *, source: Source | None = None, cases: Sequence[Case] = (), **node: Any) -> None:
        super().__init__(**node)
        self._source = source
        self._given = cases

    @cached_property
    def cases(self) -> dict[str, Case]:
        settings, named = runtime_of(self.config).settings, _is_named(self.path, self.config)
        cases: dict[str, Case] = {}
        taken: set[str] = set()
        for case in self._source.load(self.path, settings, named) if self._source else self._given:
            name = " ".join(case.name.replace("::", ":").split())
            # Recordings are named after items, and some disks ignore case.
            if name.lower() in taken:
                raise UsageError(f'two trials are named "{name}". Rename one.')
            cases[name] = _with_keys_checked(case)
            taken.add(name.lower())
        return cases

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        try:
            cases = self.cases
        except UsageError as error:
            raise self.CollectError(f"{self.nodeid or self.path}: {error}") from None
        items: list[pytest.Item | pytest.Collector] = []
        for name, case in cases.items():
            for item in self._items_for(name, case):
                item.stash[CASE] = case
                items.append(item)
        return items

    def _items_for(self, name: str, case: Case) -> list[pytest.Function]:
        function = vars(self.obj)[name] = _test_function(case)
        made = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function)
        return made if isinstance(made, list) else [made]


def _with_keys_checked(case: Case) -> Case:
    """A source may have made its Scenario without `Scenario.read`."""
    if not case.scenario.model_extra:
        return case
    return case.but(scenario=Scenario.read(case.scenario.model_dump(exclude_unset=True), f'scenario "{case.name}"'))


def _case_file(parent: pytest.Collector, path: Path, **content: Any) -> CaseFile:
    # pytest gives every file outside its root the same, empty id.
    nodeid = Path(os.path.relpath(path, parent.config.rootpath)).as_posix()
    return CaseFile.from_parent(parent, path=path, nodeid=nodeid, **content)


def _body(**fixtures: object) -> None:
    """The trial is proven after the body, as for a marked test."""


def _test_function(case: Case) -> Any:
    place = _body.__code__.replace(co_filename=str(case.path), co_firstlineno=case.line)
    function: Any = types.FunctionType(place, {})
    function.__test__, function.__signature__ = True, inspect.Signature()
    marks = [pytest.mark.trial, *_marks_for(case.scenario, needs_app=not is_dataset_entry(case))]
    function.pytestmark = [decorator.mark for decorator in marks]
    return function


def _marks_for(scenario: Scenario, needs_app: bool = True) -> list[pytest.MarkDecorator]:
    """Fixtures are asked for while collecting, since that is when pytest-django and parametrising look."""
    asking = [pytest.mark.usefixtures(*scenario.fixtures, "agentqa_url")] if needs_app else []
    return [*asking, *(getattr(pytest.mark, name) for name in scenario.marks)]


def _names_no_path(config: pytest.Config) -> bool:
    return not config.getoption("file_or_dir")


def _is_named(path: Path, config: pytest.Config) -> bool:
    here = config.invocation_params.dir
    named = (argument.partition("::")[0] for argument in config.getoption("file_or_dir") or ())
    return any(Path(name).name == path.name and (here / name).resolve() == path.resolve() for name in named)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    config, runtime = session.config, runtime_of(session.config)
    try:
        keys_added = ExitStack()
        keys_added.enter_context(added_scenario_keys(scenario_key_models(config)))
        config.add_cleanup(keys_added.close)
        sources = reversed(runtime.registry.sources())
        configured = {path: source for source in sources for path in source.files(runtime.root, runtime.settings)}
    except (UsageError, ValueError, NotImplementedError) as error:  # The last two are for a bad glob.
        raise pytest.UsageError(str(error)) from None
    config.stash[_CONFIGURED] = {Path(path).resolve(): source for path, source in configured.items()}
    if _names_no_path(config):
        config.args = [*config.args, *map(str, config.stash[_CONFIGURED])]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    if any(map(is_app_trial, session.items)):
        register_tools(session.config)


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Configured files are collected even from folders that pytest passes over, such as .kiro."""
    hidden = collection_path.name.startswith(".") or collection_path.name in config.getini("norecursedirs")
    if (
        hidden
        and _names_no_path(config)
        and any(path.is_relative_to(collection_path) for path in config.stash[_CONFIGURED])
    ):
        return False
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> CaseFile | None:
    config = parent.config
    if file_path.suffix == ".py":
        return None
    source = config.stash[_CONFIGURED].get(file_path.resolve())
    if source is None:
        named = _is_named(file_path, config)
        source = next(
            (candidate for candidate in runtime_of(config).registry.sources() if candidate.claims(file_path, named)),
            None,
        )
    return _case_file(parent, file_path, source=source) if source else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if not report.passed:
        return report
    if isinstance(collector, pytest.Session):
        report.result += _files_from_hooks(collector)
    for item in report.result:
        if isinstance(item, pytest.Function) and CASE not in item.stash and (marks := list(item.iter_markers("trial"))):
            try:
                item.stash[CASE] = Case.of(_scenario(marks, item.name), item.path, (item.location[1] or 0) + 1)
            except UsageError as error:
                return pytest.CollectReport(collector.nodeid, "failed", f"{collector.nodeid}: {error}", [])
            _add_fixtures_and_marks(item, item.stash[CASE].scenario)
    return report


def _files_from_hooks(session: pytest.Session) -> list[CaseFile]:
    config, runtime = session.config, runtime_of(session.config)
    try:
        groups = config.hook.pytest_agentqa_cases(config=config, settings=runtime.settings, root=runtime.root)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    by_path: dict[Path, list[Case]] = {}
    for case in (case for group in groups for case in group):
        by_path.setdefault(case.path, []).append(case)
    return [_case_file(session, path, cases=cases) for path, cases in by_path.items()]


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: Any) -> None:
    if isinstance(collector, CaseFile) or not (inspect.isfunction(obj) and collector.istestfunction(obj, name)):
        return
    marks = [mark for mark in (*getattr(obj, "pytestmark", ()), *collector.iter_markers()) if mark.name == "trial"]
    if marks:
        with suppress(UsageError):  # pytest_make_collect_report reports it.
            for mark in _marks_for(_scenario(marks, name)):
                mark(obj)


def scenario_of(definition: pytest.Function) -> Scenario | None:
    """Of a test function that is not yet made into items. None if it is no trial, or a faulty one."""
    if isinstance(definition.parent, CaseFile):
        return definition.parent.cases[definition.name].scenario
    with suppress(UsageError):  # pytest_make_collect_report reports it.
        if marks := list(definition.iter_markers("trial")):
            return _scenario(marks, definition.name)
    return None


def _add_fixtures_and_marks(item: pytest.Function, scenario: Scenario) -> None:
    """For what is made into an item without pytest_pycollect_makeitem, as unittest's methods are."""
    item.fixturenames += [name for name in (*scenario.fixtures, "agentqa_url") if name not in item.fixturenames]
    for name in scenario.marks:
        if not item.get_closest_marker(name):
            item.add_marker(name)


def _scenario(marks: list[pytest.Mark], name: str) -> Scenario:
    """`marks`: nearest first, so a test's keys beat those of its class or module."""
    if any(mark.args for mark in marks):
        raise UsageError(f'{name}: the trial marker takes only keywords, as in trial(tasks=["..."]).')
    return Scenario.read(
        {"name": name} | {key: value for mark in reversed(marks) for key, value in mark.kwargs.items()}, name
    )
