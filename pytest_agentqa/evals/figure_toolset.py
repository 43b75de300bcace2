"""Puts a figure before the evaluator named "figure". Its receipt holds a digest, so a replay notices any change."""

from typing import Any

from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Artifact, Check, Observation
from pytest_agentqa.core.toolset import Toolset, step
from pytest_agentqa.evals.figure import FIGURE, Figure
from pytest_agentqa.tools.browser.checks import pictures
from pytest_agentqa.tools.browser.toolset import Browser


class Figures(Toolset):
    name = FIGURE

    async def volunteers(self) -> bool:
        return bool(self._questions)

    async def view(self) -> str:
        return f"Criterion {', '.join(self._questions)}: check it with figure.capture() alone, once the figure shows."

    @step("check")
    async def capture(self) -> Observation:
        """shows the page, as it now looks, to a judge of figures"""
        driver = await self.bench.toolset(Browser).driver()
        return _shown(await pictures.screenshot(self.bench, driver.session, FIGURE, full_page=True))

    @step("check", offered=False)
    async def show(self, figures: list[Any]) -> Observation:
        if not (figures and all(isinstance(figure, Figure) for figure in figures)):
            raise ToolError("A test shows its figures with the qa_figure fixture.")
        return _shown(*(self.bench.keep(*figure.as_file()) for figure in figures))

    @property
    def _questions(self) -> list[str]:
        return [criterion.id for criterion in self.bench.case.criteria if criterion.evaluator == FIGURE]


def _shown(*kept: Artifact) -> Observation:
    digests = " ".join(f"#{artifact.sha256[:16]}" for artifact in kept)
    return Observation(observed=f"figure {digests}", check=Check(held=True), artifacts=kept)


def pytest_agentqa_toolsets() -> list[type[Toolset]]:
    return [Figures]
