"""Finds the [[flow]] tables of a project's trial files, and checks the uses of them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from pytest_agentqa.core.case import Case, Scenario
from pytest_agentqa.core.data import Json, explain, nearest
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.engine import recordings
from pytest_agentqa.features.flows.keys import NOT_FOR_FLOWS, FlowKeys, FlowOwnKeys
from pytest_agentqa.files import about_file, project_folders, read_text, read_toml
from pytest_agentqa.sources.trial import is_trial_file, tables_of

_ITEM_NAME = "flow.{}"


@dataclass(frozen=True)
class Flow:
    case: Case
    keys: FlowOwnKeys

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def item_name(self) -> str:
        return _ITEM_NAME.format(self.name)

    @property
    def recording(self) -> Path:
        return recordings.path_for(self.case.path, self.item_name)


def flows_in(path: Path) -> list[Flow]:
    text = read_text(path)
    if "flow" not in text:  # A file with none may be broken without breaking the users of flows.
        return []
    return [_flow(table, where, path, line) for table, where, line in tables_of("flow", read_toml(path), text)]


def flow_recordings(path: Path) -> list[Path]:
    """Of a file that has been collected, and so is sound."""
    return [
        recordings.path_for(path, _ITEM_NAME.format(table["name"].strip())) for table in read_toml(path).get("flow", ())
    ]


def _flow(table: Json, where: str, path: Path, line: int) -> Flow:
    if key := next((key for key in NOT_FOR_FLOWS if key in table), None):
        raise UsageError(f'{where}: a flow can\'t have "{key}". Give that to the trials that use it.')
    try:
        keys = FlowOwnKeys.model_validate({key: table[key] for key in FlowOwnKeys.model_fields if key in table})
    except ValidationError as error:
        raise UsageError(f"{where}: {explain(error, FlowOwnKeys)}") from None
    scenario = Scenario.read({key: table[key] for key in table.keys() - FlowOwnKeys.model_fields.keys()}, where)
    case = Case.of(scenario, path, line)
    if not case.criteria:
        raise UsageError(f'{where}: it needs "tasks" or "criteria".')
    if isinstance(scenario.device, tuple):
        raise UsageError(f"{where}: a flow runs on one device.")
    if keys.captures:
        task = f"Use capture to keep each of these under its name: {', '.join(keys.captures)}"
        case = case.but(scenario=scenario.but(tasks=(*scenario.tasks, task)))
    return Flow(case, keys)


class Catalogue:
    def __init__(self, root: Path, named: Iterable[Path]) -> None:
        """`named`: files on the command line, which are trial files whatever they are called."""
        self._root = root
        self._named = named

    @cached_property
    def flows(self) -> dict[str, Flow]:
        found = (
            folder / name for folder, files in project_folders(self._root) for name in files if is_trial_file(name)
        )
        flows: dict[str, Flow] = {}
        for path in sorted({*found, *self._named}):
            with about_file(self.shown(path)):
                for flow in flows_in(path):
                    if other := next(
                        (known for name, known in flows.items() if name.lower() == flow.name.lower()), None
                    ):
                        place = f"{self.shown(other.case.path)}:{other.case.line}"
                        raise UsageError(f'there is a flow "{flow.name}" at {place} already. Rename one.')
                    flows[flow.name] = flow
        return flows

    def shown(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()

    def check_uses(self, scenario: Scenario, within: tuple[str, ...] = ()) -> None:
        """`within`: the flows through which this one is used."""
        keys = scenario.get(FlowKeys)
        for use in (*keys.setup, *keys.teardown):
            if use.flow in within:
                raise UsageError(f"these flows use each other: {' > '.join([*within, use.flow])}.")
            if use.flow not in self.flows:
                raise UsageError(f'there is no flow "{use.flow}". {nearest(use.flow, self.flows)}')
            flow = self.flows[use.flow]
            for name in use.values.keys() - flow.keys.parameters.keys():
                advice = nearest(name, flow.keys.parameters)
                raise UsageError(f'the flow "{flow.name}" has no parameter "{name}". {advice}')
            self.check_uses(flow.case.scenario, (*within, use.flow))
