"""While collecting: a faulty flow, an unknown name or a cycle is an error of the file that has it."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_agentqa.core.case import Scenario
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.features.flows.catalogue import Catalogue, flows_in
from pytest_agentqa.features.flows.keys import FlowKeys
from pytest_agentqa.plugin.collection import CaseFile
from pytest_agentqa.plugin.runtime import CASE, RUNS_ALONE
from pytest_agentqa.sources.trial import is_trial_file

_CATALOGUE = pytest.StashKey[Catalogue]()


def catalogue_of(config: pytest.Config) -> Catalogue:
    if _CATALOGUE not in config.stash:
        here = config.invocation_params.dir
        named = [Path(os.path.normpath(here / argument.partition("::")[0])) for argument in config.args]
        files = [path for path in named if path.suffix == ".toml" and path.is_file()]
        config.stash[_CATALOGUE] = Catalogue(config.rootpath, files)
    return config.stash[_CATALOGUE]


def uses_flows(scenario: Scenario) -> bool:
    return not {"setup", "teardown"}.isdisjoint(scenario.model_extra or ())


def tears_down(scenario: Scenario, config: pytest.Config) -> bool:
    """Whether it has a teardown, or one of its setup flows has."""
    keys = scenario.get(FlowKeys)
    inner = (catalogue_of(config).flows[use.flow].case.scenario for use in keys.setup)
    return bool(keys.teardown) or any(tears_down(flow, config) for flow in inner)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    where = ""
    try:
        has_flows = report.passed and isinstance(collector, CaseFile) and is_trial_file(collector.path.name)
        for flow in flows_in(collector.path) if has_flows else ():
            where = f'flow "{flow.name}": '
            catalogue_of(collector.config).check_uses(flow.case.scenario, (flow.name,))
        for item in report.result:
            if CASE in item.stash and uses_flows(scenario := item.stash[CASE].scenario) and not scenario.pending:
                where = f"{item.name}: "
                catalogue_of(collector.config).check_uses(scenario)
                item.stash[RUNS_ALONE] = True
    except UsageError as error:
        return pytest.CollectReport(collector.nodeid, "failed", f"{collector.nodeid}: {where}{error}", [])
    return report
