"""How a trial reaches the app, by its `context`: the same for the browser, HTTP steps and logins."""

from contextlib import suppress

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import NoApp
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.toolset import TrialContext

CONNECTION_OPTIONS = ("http_credentials", "extra_http_headers", "proxy", "ignore_https_errors")
_UNTRUSTED = (
    "The certificate of {origin} is not trusted ({cause}). "
    "If it is your own, set ignore_https_errors = true under [tool.agentqa.context]."
)


async def connection_options(bench: TrialContext) -> Json:
    """With secrets filled in, and with credentials kept to one origin."""
    if "@" in (bench.settings.url or "") or bench.context_options.keys() & {"http_credentials", "extra_http_headers"}:
        with suppress(NoApp):
            await bench.app_url()
    options = {key: bench.context_options[key] for key in CONNECTION_OPTIONS if bench.context_options.get(key)}
    for key, table in options.items():
        if isinstance(table, dict):
            options[key] = {name: bench.fill(value) for name, value in table.items() if value is not None}
    if credentials := options.pop("http_credentials", None):
        origin = origin_of(credentials.get("origin") or bench.guards.app_url)
        options |= {"http_credentials": credentials | {"origin": origin}} if origin else {}
    return options


def headers_of_context(bench: TrialContext) -> dict[str, str]:
    """What a browser with these options would say of itself."""
    names = {"locale": "accept-language", "user_agent": "user-agent"}
    return {header: value for key, header in names.items() if (value := bench.context_options.get(key))}


def holds_credentials(bench: TrialContext) -> bool:
    private = ("http_credentials", "extra_http_headers", "storage_state", "client_certificates")
    options = bench.context_options
    return any(map(options.get, private)) or bool((options.get("proxy") or {}).get("password"))


def why_unreachable(url: str, cause: str) -> str:
    if "ERR_CERT" in cause or "certificate" in cause.lower():
        return _UNTRUSTED.format(origin=origin_of(url), cause=cause)
    return f'The app does not answer at {url} ({cause}). Start it, or check "url" and "serve".'
