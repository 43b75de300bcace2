"""Tells an app that has died from one that dropped a single connection."""

import socket
import time
from urllib.parse import urlsplit

from pytest_agentqa.core.guards import is_local

_DYING_SECONDS = 0.1


def has_died(app_url: str) -> bool:
    """Only of an app on this computer, since a proxy may lie between us and any other. It blocks for a moment."""
    if not is_local(app_url):
        return False
    parts = urlsplit(app_url)
    host = "localhost" if str(parts.hostname).endswith(".localhost") else parts.hostname
    time.sleep(_DYING_SECONDS)  # A dying process may close its connections before its port.
    try:
        socket.create_connection((host, parts.port or socket.getservbyname(parts.scheme)), timeout=5).close()
    except OSError as error:
        return not isinstance(error, TimeoutError)
    return False
