"""A coding agent as the model."""

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class AgentSettings(Table):
    agent_timeout: float = setting(1800, "Seconds to wait for a coding agent's answer.", gt=0)
