"""WebMCP and MCP servers."""

from dataclasses import dataclass, field
from typing import Any

from pytest_agentqa.core.settings.base import Table, group, setting


@dataclass(frozen=True)
class McpServer(Table):
    """A program that speaks MCP on its standard streams, or an address that does so over HTTP."""

    command: str | tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if bool(self.command.strip() if isinstance(self.command, str) else self.command) == bool(self.url):
            raise ValueError('a server needs either "command" or "url"')
        if (self.args or self.env or self.cwd) if self.url else self.headers:
            raise ValueError('"args", "env" and "cwd" go with "command", and "headers" with "url"')


@group
class McpSettings(Table):
    mcp_servers: dict[str, McpServer] = setting({}, "The MCP servers that the pilot may use, by name.")
    allowed_tools: tuple[str, ...] = setting((), "Consequential tools that may be called.")
    tool_timeout: float = setting(30, "Seconds to wait for a tool's answer.", gt=0)
    handshake_timeout: float = setting(10, "Seconds to wait for the handshake of an MCP App's view.", gt=0)

    conformance: bool = setting(
        False, "Collect an item for each tool of webmcp_pages and mcp_servers.", flag="--agent-qa-conformance"
    )
    webmcp_pages: tuple[str, ...] = setting((), "Pages whose WebMCP tools are checked for conformance.")
    conformance_calls: dict[str, dict[str, Any]] = setting(
        {}, "A valid input for each tool, by name. Conformance calls these too, though they may write."
    )
