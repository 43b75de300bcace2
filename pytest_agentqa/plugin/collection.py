"""Sources' Cases become pytest items: real test functions in a made-up module, so that fixtures just work."""

import inspect
import os
import types
from collections.abc import Generator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.extensions import Source
from pytest_agentqa.plugin.builtins import register_tools
from pytest_agentqa.plugin.preconditions import is_dataset_entry
from pytest_agentqa.plugin.runtime import CASE, runtime_of

_CONFIGURED = pytest.StashKey[dict[Path, Source]]()


class CaseFile(pytest.Module):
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
            cases[name] = case
            taken.add(name.lower())
        return cases

    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.name)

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
    function.pytestmark = list(_marks(case.scenario.fixtures, case.scenario.marks, not is_dataset_entry(case)))
    return function


@cache
def _marks(fixtures: tuple[str, ...], marks: tuple[str, ...], needs_app: bool) -> list[pytest.Mark]:
    return [each.mark for each in (pytest.mark.trial, *marks_for(fixtures, marks, needs_app))]


def marks_for(fixtures: Sequence[str], marks: Sequence[str], needs_app: bool = True) -> list[pytest.MarkDecorator]:
    """Fixtures are asked for while collecting, since that is when pytest-django and parametrising look."""
    asking = [pytest.mark.usefixtures(*fixtures, "agentqa_url")] if needs_app else []
    return [*asking, *(getattr(pytest.mark, name) for name in marks)]


def _names_no_path(config: pytest.Config) -> bool:
    return not config.getoption("file_or_dir")


def _is_named(path: Path, config: pytest.Config) -> bool:
    here = config.invocation_params.dir
    named = (each.partition("::")[0] for each in config.getoption("file_or_dir") or ())
    return any(Path(each).name == path.name and (here / each).resolve() == path.resolve() for each in named)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    config, runtime = session.config, runtime_of(session.config)
    try:
        sources = reversed(runtime.registry.sources())
        configured = {path: source for source in sources for path in source.files(runtime.root, runtime.settings)}
    except (UsageError, ValueError, NotImplementedError) as error:  # The last two are for a bad glob.
        raise pytest.UsageError(str(error)) from None
    config.stash[_CONFIGURED] = {Path(path).resolve(): source for path, source in configured.items()}
    if _names_no_path(config):
        config.args = [*config.args, *map(str, config.stash[_CONFIGURED])]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    if any(CASE in item.stash and not is_dataset_entry(item.stash[CASE]) for item in session.items):
        register_tools(session.config)


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Configured files are collected even from folders that pytest passes over, such as .kiro."""
    hidden = collection_path.name.startswith(".") or collection_path.name in config.getini("norecursedirs")
    if (
        hidden
        and _names_no_path(config)
        and any(each.is_relative_to(collection_path) for each in config.stash[_CONFIGURED])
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
        source = next((each for each in runtime_of(config).registry.sources() if each.claims(file_path, named)), None)
    return _case_file(parent, file_path, source=source) if source else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if isinstance(collector, pytest.Session) and report.passed:
        config, runtime = collector.config, runtime_of(collector.config)
        try:
            groups = config.hook.pytest_agentqa_cases(config=config, settings=runtime.settings, root=runtime.root)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        by_path: dict[Path, list[Case]] = {}
        for case in (case for group in groups for case in group):
            by_path.setdefault(case.path, []).append(case)
        report.result += [_case_file(collector, path, cases=cases) for path, cases in by_path.items()]
    return report
