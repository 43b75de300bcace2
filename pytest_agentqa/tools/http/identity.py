"""Who a trial's requests come from: its cookies, and the headers of its login."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pytest_agentqa.core.toolset import TrialContext

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

_SHORTEST_PART = 8


class Identity:
    def __init__(self, bench: TrialContext) -> None:
        self.headers: dict[str, str] = {}
        """Sent to the app's origin only."""
        self._bench = bench

    @cached_property
    def jar(self) -> "CookieJar":
        from http.cookiejar import CookieJar

        return CookieJar()

    def adopt(self, headers: Mapping[str, str] | None = None, cookies: Iterable[Mapping[str, Any]] = ()) -> None:
        """Cookies have the keys of Playwright's storage state: name, value, domain, and perhaps path and secure."""
        for name, value in (headers or {}).items():
            self.headers[name] = value
            self.hide_header(name, value)
        for cookie in cookies:
            self._set(cookie)
        self.hide_cookies()

    def cookies(self) -> list[dict[str, Any]]:
        """As a storage state has them."""
        return [
            {
                "name": cookie.name,
                "value": cookie.value or "",
                "domain": "localhost" if cookie.domain == "localhost.local" else cookie.domain,
                "path": cookie.path,
                "expires": cookie.expires or -1,
                "secure": cookie.secure,
                "httpOnly": any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly"))),
                "sameSite": "Lax",
            }
            for cookie in self.jar
        ]

    def hide_header(self, name: str, value: str) -> None:
        """The credential is hidden without its scheme too, as an app would echo it."""
        credential = value.rpartition(" ")[2]
        if len(credential) >= _SHORTEST_PART:
            self._bench.hide(name.lower(), credential)
        elif name.lower().endswith(("authorization", "cookie")):
            self._bench.hide(name.lower(), value)

    def hide_cookies(self) -> None:
        from pytest_agentqa.checks.captures import withhold

        for cookie in self.jar:
            withhold(self._bench, f"cookie.{cookie.name}", cookie.value or "")

    def _set(self, cookie: Mapping[str, Any]) -> None:
        from http.cookiejar import Cookie

        domain = str(cookie["domain"])
        shared = domain.startswith(".")
        self.jar.set_cookie(
            Cookie(
                version=0,
                name=cookie["name"],
                value=cookie["value"],
                port=None,
                port_specified=False,
                # The jar knows a host with no dot, such as localhost, by this name.
                domain=domain if "." in domain else f"{domain}.local",
                domain_specified=shared,
                domain_initial_dot=shared,
                path=cookie.get("path", "/"),
                path_specified=True,
                secure=bool(cookie.get("secure")),
                expires=None,
                discard=True,
                comment=None,
                comment_url=None,
                rest={},
            )
        )
