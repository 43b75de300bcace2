"""Journey mode's key in [tool.agentqa]."""

from dataclasses import dataclass

from pytest_agentqa.core.settings import setting


@dataclass(frozen=True)
class JourneySettings:
    journey: bool = setting(False, "Run every trial in journey mode: no typed addresses.", flag="--agent-qa-journey")
