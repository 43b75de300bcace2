"""The repairs that a model has found in this run, for other recordings in which the same control is gone."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import TypeAdapter

from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.files import write_whole

if TYPE_CHECKING:
    from filelock import AsyncFileLock

_FILE = ".repairs.json"


class Repair(Data):
    broken: Step
    steps: tuple[Step, ...]

    def fitted_to(self, broken: Step) -> Self | None:
        """For the same control in another row, or with another value. None if it is not the same control."""
        (old_scope, old_control), (scope, control) = _split(self.broken), _split(broken)
        if (broken.name, control) != (self.broken.name, old_control):
            return None
        old_values, values = _values(self.broken), _values(broken)
        *first, last = self.steps
        if values != old_values:
            if last.name != broken.name or _values(last) != old_values:
                return None
            last = last.but(args={"target": last.args.get("target")} | values)
        steps = [*first, last]
        if scope != old_scope:
            if not (scope and old_scope and any(_split(step)[0] == old_scope for step in steps)):
                return None
            steps = [_moved(step, scope) if _split(step)[0] == old_scope else step for step in steps]
        return self.but(broken=broken, steps=tuple(steps))


def _split(step: Step) -> tuple[str, str]:
    scope, _, control = str(step.args.get("target", "")).rpartition(" >> ")
    return scope, control


def _values(step: Step) -> Json:
    return {key: value for key, value in step.args.items() if key != "target"}


def _moved(step: Step, scope: str) -> Step:
    return step.but(args=step.args | {"target": f"{scope} >> {_split(step)[1]}"})


class SharedRepairs:
    """In the run's folder, where pytest-xdist's workers find them too."""

    def __init__(self, run_folder: Callable[[], Path]) -> None:
        self._run_folder = run_folder

    @cached_property
    def lock(self) -> "AsyncFileLock":
        """Held by the one trial that is asking the model, so that the others can use what it finds."""
        from filelock import AsyncFileLock

        return AsyncFileLock(self._run_folder() / f"{_FILE}.lock", run_in_executor=False)

    def fitting(self, broken: Step) -> list[Repair]:
        return list(filter(None, (repair.fitted_to(broken) for repair in self._read())))

    def add(self, repairs: list[Repair]) -> None:
        write_whole(self._run_folder() / _FILE, TypeAdapter(list[Repair]).dump_json([*self._read(), *repairs]))

    def _read(self) -> list[Repair]:
        path = self._run_folder() / _FILE
        return TypeAdapter(list[Repair]).validate_json(path.read_bytes()) if path.exists() else []
