"""How far a trial has got, counted in actions, so that an answer can be placed before or after one."""

from typing import NamedTuple

from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.tools.browser.toolset import Browser


class Moment(NamedTuple):
    """A later moment is the greater. Looking at the product moves nothing on."""

    writes: int = 0
    """Of any toolset, commands included."""
    browser_action: float = 0
    """When the latest began. It counts though it sent no write, since that is just what a dead button does."""


START = Moment()


def moment_of(bench: Workbench) -> Moment:
    browser = bench.toolset(Browser).running
    return Moment(bench.guards.landed.total(), browser.acted_at if browser else 0)
