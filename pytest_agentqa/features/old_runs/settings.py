"""The key for old runs in [tool.agentqa]."""

from dataclasses import dataclass

from pytest_agentqa.core.settings import setting


@dataclass(frozen=True)
class OldRunSettings:
    keep_runs: int | None = setting(None, "How many runs stay in .agentqa/runs. By default, all do.", gt=0)
