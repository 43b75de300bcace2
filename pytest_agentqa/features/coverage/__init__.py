"""Every page, as every persona, with no model."""

from typing import TYPE_CHECKING

from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.toolset import Toolset, step

if TYPE_CHECKING:
    from pytest_agentqa.features.coverage.table import Table


class Coverage(Toolset):
    name = "coverage"
    table: "Table"
    """Filled in at setup: a crawl outlasts any one step."""

    @step("check", offered=False)
    async def none(self, kind: str) -> Observation:
        problems = self.table.problems(kind)
        return Observation(observed="\n".join(problems) or self.table.totals(), check=Check(held=not problems))


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Coverage]
