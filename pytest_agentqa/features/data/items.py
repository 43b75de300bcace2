"""An item for each row of `examples`, and for each of a list of devices."""

import re
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import pytest

from pytest_agentqa.checks.captures import CREDENTIAL
from pytest_agentqa.core.case import Case, Example
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.features.data.keys import DataKeys
from pytest_agentqa.features.data.values import as_text
from pytest_agentqa.plugin.collection import scenario_of
from pytest_agentqa.plugin.runtime import CASE, is_app_trial

ROWS = pytest.StashKey[list[pytest.Item]]()
"""On an item that is a row: all the rows of its outline, selected or not."""
_EXAMPLE, _DEVICE = "agentqa_example", "agentqa_device"
_LONGEST_ID = 60


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not (scenario := scenario_of(metafunc.definition)):
        return
    if rows := scenario.model_extra and scenario.get(DataKeys).examples:
        _parametrize(metafunc, _EXAMPLE, rows, [_id_of(row) for row in rows])
    if isinstance(scenario.device, tuple):
        _parametrize(metafunc, _DEVICE, scenario.device, scenario.device)


def _parametrize(metafunc: pytest.Metafunc, name: str, values: Sequence[object], ids: Sequence[str]) -> None:
    if name not in metafunc.fixturenames:
        metafunc.fixturenames.append(name)
    metafunc.parametrize(name, values, ids=ids)


def _id_of(row: Mapping[str, object]) -> str:
    """In lower case, since recordings are named after items and some disks ignore case."""
    shown = (as_text(value) for name, value in row.items() if not CREDENTIAL.search(name))
    return "-".join(re.findall(r"\w+", " ".join(shown).lower()))[:_LONGEST_ID] or "row"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    outlines: dict[object, list[pytest.Item]] = defaultdict(list)
    for item in report.result:
        if not (isinstance(item, pytest.Function) and is_app_trial(item)):
            continue
        params = dict(item.callspec.params) if hasattr(item, "callspec") else {}
        try:
            case = item.stash[CASE] = _narrowed(item.stash[CASE], params)
        except UsageError as error:
            return pytest.CollectReport(collector.nodeid, "failed", f"{item.nodeid}: {error}", [])
        if case.example:
            others = {name: value for name, value in params.items() if name != _EXAMPLE}
            item.stash[ROWS] = outlines[case.example.outline or item.originalname, repr(others)]
            item.stash[ROWS].append(item)
    return report


def _narrowed(case: Case, params: Mapping[str, Any]) -> Case:
    """To its item's own row and device, so that adding another outdates no recording."""
    scenario, example = case.scenario, case.example
    has_rows = "examples" in (scenario.model_extra or {})
    if (has_rows and _EXAMPLE not in params) or (isinstance(scenario.device, tuple) and _DEVICE not in params):
        raise UsageError("this kind of test can't be parametrised, so it can't have \"examples\" or several devices.")
    if _DEVICE in params:
        scenario = scenario.but(device=params[_DEVICE])
    if has_rows:
        row = params[_EXAMPLE]
        scenario = scenario.but(examples=[row])
        claim = "\n".join(criterion.text for criterion in case.criteria)
        example = Example(
            values={name: as_text(value) for name, value in row.items()},
            wording="\n".join([*scenario.tasks, scenario.starting_url or "", claim]),
            claim=claim,
        )
    return case.but(scenario=scenario, example=example)
