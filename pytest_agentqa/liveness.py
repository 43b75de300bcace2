"""Whether an app on this computer takes connections. These functions block."""

import socket
import time
from urllib.parse import urlsplit

from pytest_agentqa.core.guards import is_local

_DYING_SECONDS = 0.1


def port_of(url: str) -> int:
    parts = urlsplit(url)
    return parts.port or (443 if parts.scheme == "https" else 80)


def connection_error(url: str, timeout: float | None = None) -> OSError | None:
    host = str(urlsplit(url).hostname)
    try:
        socket.create_connection(("localhost" if host.endswith(".localhost") else host, port_of(url)), timeout).close()
    except OSError as error:
        return error
    return None


def has_died(app_url: str) -> bool:
    """As against dropping one connection. Never said of an app elsewhere, since a proxy may lie between us."""
    if not is_local(app_url):
        return False
    time.sleep(_DYING_SECONDS)  # A dying process may close its connections before its port.
    error = connection_error(app_url, timeout=5)
    return error is not None and not isinstance(error, TimeoutError)
