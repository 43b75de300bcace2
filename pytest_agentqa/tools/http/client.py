"""The HTTP clients that a process's trials share: one for each way of connecting."""

from base64 import b64encode
from fnmatch import fnmatch
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit

import httpx

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.guards import is_local, origin_of
from pytest_agentqa.core.toolset import TrialContext


async def client_for(bench: TrialContext, url: str, options: Json) -> httpx.AsyncClient:
    """`options`: the trial's connection options. A proxy from the environment is only for other computers."""
    proxy, verify = options.get("proxy"), not options.get("ignore_https_errors")
    by_environment = not (proxy or is_local(url))
    if proxy and _bypasses(proxy, url):
        proxy = None
    key = "http", by_environment, verify, tuple((proxy or {}).items())
    return await bench.shared(key, partial(_client, proxy, by_environment=by_environment, verify=verify))


def basic_authorization(options: Json, url: str) -> dict[str, str]:
    credentials = options.get("http_credentials")
    if not credentials or credentials["origin"] != origin_of(url):
        return {}
    login = f"{credentials['username']}:{credentials['password']}"
    return {"authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _bypasses(proxy: Json, url: str) -> bool:
    patterns = (pattern.strip() for pattern in proxy.get("bypass", "").split(","))
    host = urlsplit(url).hostname or ""
    return any(fnmatch(host, f"*{pattern}" if pattern.startswith(".") else pattern) for pattern in patterns)


def _client(proxy: Json | None, *, by_environment: bool, verify: bool) -> httpx.AsyncClient:
    """Connections are not kept: one that the app closed meanwhile would look like the app's fault."""
    limits = httpx.Limits(max_keepalive_connections=0)
    try:
        transport = None if by_environment else httpx.AsyncHTTPTransport(verify, limits=limits, proxy=_proxy(proxy))
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise UsageError(f'HTTP steps can\'t use the "proxy" of "context": {error}') from None
    cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    return httpx.AsyncClient(timeout=None, limits=limits, cookies=cookies, verify=verify, transport=transport)


def _proxy(proxy: Json | None) -> httpx.Proxy | None:
    if not proxy:
        return None
    server = proxy["server"] if "://" in proxy["server"] else f"http://{proxy['server']}"
    return httpx.Proxy(server, auth=(proxy["username"], proxy.get("password", "")) if "username" in proxy else None)
