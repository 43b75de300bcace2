"""Where a trial may go and what it may write. Settings grant permission; a model never can."""

import ipaddress
import re
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from pytest_agentqa.core.action_words import names_an_action
from pytest_agentqa.core.errors import Blocked, HeldBack
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.core.settings import Settings

READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_PORTS = {"http": 80, "https": 443}
HELD_BACK = "was held back for the audit."
_LOGIN_PATH = re.compile(r"/((log|sign)[-_]?(in|out)|sessions?|token|authenticate)/?$", re.IGNORECASE)
_GRAPHQL_MUTATION = re.compile(r"(?:^|[^\w]|\\[nrt])mutation\b")
# As development servers send on their sockets.
_HEARTBEAT = re.compile(r'p[io]ng$|\{\s*"(type|event)":\s*"p[io]ng"')


def origin_of(url: str) -> str:
    """Scheme, host and port as a browser reads them, or "" for what is no web address."""
    try:
        # Browsers read a backslash as a slash, so "http://a\\@b" goes to a.
        parts = urlsplit(url.strip().replace("\\", "/"))
        host, port = parts.hostname, parts.port
    except ValueError:
        return ""
    if parts.scheme not in _PORTS or not host:
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")


def is_local(url: str) -> bool:
    host = urlsplit(origin_of(url)).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@dataclass
class Guards:
    """One trial's permissions."""

    settings: Settings
    app_url: str = ""
    own_origins: set[str] = field(default_factory=set)
    """Servers that the host itself runs for this trial."""
    logging_in: bool = False
    """Set by the host while a persona logs in, which is exempt from the write guard."""
    auditing: bool = False
    """Every write but a login's is held back."""
    at_login_form: bool = False
    held_back: int = 0
    landed: Counter[str] = field(default_factory=Counter)
    """How many writes of each kind the app has been sent."""
    write_quota: Counter[str] | None = None
    """While healing: how many writes of each kind the recording makes."""
    beside_others: bool = False
    """Other replays are running, so whatever may change the app is held back."""
    first_write: str = ""
    """The first thing that it sent, or tried to send, which may change the app."""

    def allows(self, url: str) -> bool:
        origin = origin_of(url)
        patterns = (origin_of(allowed) for allowed in self.settings.allowed_origins)
        own = origin == origin_of(self.app_url) or origin in self.own_origins
        return bool(origin) and (own or any(fnmatchcase(origin, pattern.replace("[", "[[]")) for pattern in patterns))

    def belongs_to_app(self, url: str) -> bool:
        """The app's own back ends, as against third parties such as analytics."""
        host, app = (urlsplit(spelling).hostname or "" for spelling in (url, self.app_url))
        return self.allows(url) or is_local(url) or host.split(".")[-2:] == app.split(".")[-2:]

    def is_write(self, method: str, url: str, body: str = "") -> bool:
        if method.upper() in READING_METHODS:
            return False
        return not self._is_listed_as_reading(method, url) or bool(_GRAPHQL_MUTATION.search(body))

    def _is_listed_as_reading(self, method: str, url: str) -> bool:
        address = url.partition("?")[0]
        spellings = [
            f"{prefix}{spelling}" for prefix in ("", f"{method.upper()} ") for spelling in (address, urlsplit(url).path)
        ]
        return any(
            fnmatchcase(spelling, pattern) for spelling in spellings for pattern in self.settings.read_only_requests
        )

    def may_change_the_app(self, method: str, url: str, body: str = "") -> bool:
        """Wider than what a recording counts as its writes: to any host, on a socket, or by a GET such as /logout."""
        if self.logging_in or (method == "WS" and _HEARTBEAT.match(body)):
            return False
        if method.upper() not in READING_METHODS:
            return self.is_write(method, url, body) and not self.is_read_only(url)
        parts = urlsplit(url)
        is_an_action = names_an_action(unquote(f"{parts.path}?{parts.query}"))
        return is_an_action and self.belongs_to_app(url) and not self._is_listed_as_reading(method, url)

    def note_request(self, method: str, url: str, body: str = "") -> None:
        """Call it only for this trial's own."""
        if not self.first_write and self.may_change_the_app(method, url, body):
            self.first_write = f"{method.upper()} {urlsplit(url).path}"

    def is_read_only(self, url: str) -> bool:
        allowed = self.settings.allow_writes
        return not (is_local(url) if allowed is None else allowed)

    def check_origin(self, url: str) -> None:
        if not origin_of(url):
            raise Blocked(f"{url[:80]} is not an http or https address, and no setting allows any other kind.")
        if not self.allows(url):
            raise Blocked(f'{origin_of(url)} is not the app\'s origin. To allow it, add it to "allowed_origins".')

    def check_write(self, method: str, url: str, body: str = "") -> None:
        if self.beside_others and self.may_change_the_app(method, url, body):
            raise Blocked(f"{method.upper()} {urlsplit(url).path} was not sent: other replays were running.")
        if self.logging_in or not self.is_write(method, url, body):
            return
        write = Write(method=method.upper(), path=urlsplit(url).path)
        if self.auditing and not (self.at_login_form or _LOGIN_PATH.search(write.path)):
            self.held_back += 1
            raise HeldBack(f"{write.method} {write.path} {HELD_BACK}")
        if self.is_read_only(url):
            by_default = self.settings.allow_writes is None
            why = f"{origin_of(url)} is not on this computer" if by_default else "the app is read-only"
            raise Blocked(
                f"{write.method} {write.path} was not sent: {why}. Set allow_writes = true, "
                'or list it in "read_only_requests" if it only reads.'
            )
        if self.write_quota is not None and self.landed[write.kind] >= max(self.write_quota[write.kind], 1):
            raise Blocked(f"{write.method} {write.path} was not sent: that write has already landed in this trial.")
