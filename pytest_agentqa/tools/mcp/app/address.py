"""A server as the settings or a test name it, made ready to start or to call."""

import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.settings.mcp import McpServer
from pytest_agentqa.core.toolset import TrialContext

_CREDENTIAL = re.compile(r"auth|token|key|secret|passw|cookie", re.IGNORECASE)
_SHORTEST_CREDENTIAL = 8


async def resolved(server: McpServer, bench: TrialContext) -> McpServer:
    """With a whole address or a list of arguments, and secrets filled in."""
    env = {key: bench.fill(value) for key, value in server.env.items()}
    headers = {key: bench.fill(value) for key, value in server.headers.items()}
    for key, value in (env | headers).items():
        # The last word, so that the token of "Bearer <token>" is hidden wherever it turns up.
        if _CREDENTIAL.search(key) and len(token := value.strip().rpartition(" ")[2]) >= _SHORTEST_CREDENTIAL:
            bench.hide(key, token)
    if server.url:
        url = bench.fill(server.url)
        url = urljoin(await bench.app_url(), url) if url.startswith("/") else url
        if not origin_of(url):
            raise UsageError('The "url" of an MCP server is a whole address, or a path of the app such as /mcp.')
        return replace(server, url=url, headers=headers)
    try:
        words = shlex.split(server.command, posix=os.name == "posix") if isinstance(server.command, str) else None
    except ValueError as error:
        raise UsageError(f'The "command" of an MCP server can\'t be read: {error}.') from None
    argv = [bench.fill(each).replace("{python}", sys.executable) for each in (*(words or server.command), *server.args)]
    # `python` should mean the one that runs pytest, whether or not its environment is activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), bench.environment.get("PATH", "")])
    return replace(server, command=tuple(argv), args=(), env={"PATH": path} | env)
