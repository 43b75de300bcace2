"""One request and its redirects. Each hop passes the guards before it is sent."""

import asyncio
import re
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import unquote_plus, urljoin, urlsplit

import httpx

from pytest_agentqa.checks.breakage import SAYING, error_in_body, unrendered_in
from pytest_agentqa.checks.captures import CREDENTIAL, withhold, withhold_credentials
from pytest_agentqa.checks.output import MAX_BYTES, NOT_JSON, Output
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, HarnessError
from pytest_agentqa.core.guards import READING_METHODS, is_local, origin_of
from pytest_agentqa.core.receipt import Status, Write
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.connection import connection_options, headers_of_context, why_unreachable
from pytest_agentqa.tools.http.client import basic_authorization, client_for
from pytest_agentqa.tools.http.identity import Identity

MAX_REDIRECTS = 10
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_HARMLESS = ("accept", "accept-language", "content-type", "user-agent")


@dataclass
class Exchange:
    request: httpx.Request
    follow: bool
    anonymous: bool
    status: int | None = None
    """None when no whole answer came."""
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    body: Output = field(default_factory=Output)
    content: bytes = b""
    hops: list[str] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    outcome: Status = "done"
    last: httpx.Request | None = None
    """The request that was answered, after any redirects."""

    @property
    def sent(self) -> str:
        form = "urlencoded" in self.request.headers.get("content-type", "")
        body = self.request.content.decode(errors="replace")
        return unquote_plus(body) if form else body

    @property
    def read(self) -> httpx.Request | None:
        """The request that only read, if any. A write that is redirected ends in one."""
        if not self.writes:
            return self.request
        return self.last if self.last and self.last.method == "GET" != self.request.method else None

    @property
    def redirected_to(self) -> str:
        """With its origin, if that is not the request's own."""
        arrived = str(self.last.url) if self.last and self.last is not self.request else ""
        if self.status and 300 <= self.status < 400 and self.last:
            arrived = urljoin(str(self.last.url), self.headers.get("location", ""))
        elsewhere = origin_of(arrived) if origin_of(arrived) != origin_of(str(self.request.url)) else ""
        return elsewhere + urlsplit(arrived).path

    @property
    def refusals(self) -> tuple[str, ...]:
        """What is wrong with its JSON, under a status that says nothing is."""
        if self.body.json is NOT_JSON or (self.status or 0) >= 400:
            return ()
        asked, signs = f"{self.request.method} {self.request.url.path}", unrendered_in(self.body.text)
        if error := error_in_body(self.body.json):
            signs.append(f"an error in the answer to {asked}{SAYING}{error}")
        if isinstance(self.body.json, dict | list) and "json" not in self.headers.get("content-type", ""):
            signs.append(f"JSON under another content type from {asked}")
        return tuple(signs)

    def without_answer(self, why: str, outcome: Status = "done") -> None:
        self.status, self.headers, self.outcome = None, httpx.Headers(), outcome
        self.hops.append(why)


class Sender:
    def __init__(self, bench: TrialContext, identity: Identity) -> None:
        self._bench = bench
        self._identity = identity

    async def send(self, request: httpx.Request, *, follow: bool = True, anonymous: bool = False) -> Exchange:
        exchange = Exchange(request, follow, anonymous)
        jar = CookieJar() if anonymous else self._identity.jar
        self._guard(request)
        limit = self._bench.settings.request_timeout
        try:
            async with asyncio.timeout(limit):
                await self._follow(exchange, jar)
        except Blocked as blocked:
            exchange.without_answer(f"{blocked} With follow=False, the redirect is the answer.", "blocked")
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            self._unanswered(exchange, error)
        return exchange

    async def _follow(self, exchange: Exchange, jar: CookieJar) -> None:
        request = exchange.request
        for _ in range(MAX_REDIRECTS + 1):
            following = await self._hop(exchange, request, jar)
            if following is None:
                return
            self._guard(request := following)
        exchange.without_answer(f"no answer after {MAX_REDIRECTS} redirects")

    async def _hop(self, exchange: Exchange, request: httpx.Request, jar: CookieJar) -> httpx.Request | None:
        url, guards = str(request.url), self._bench.guards
        options = await connection_options(self._bench)
        client = await client_for(self._bench, url, options)
        sending = self._signed(request, jar, options, anonymous=exchange.anonymous)
        exchange.last, exchange.status = request, None
        try:
            response = await client.send(sending, stream=True)
            try:
                exchange.status, exchange.headers = response.status_code, response.headers
                self._keep_credentials(response, jar)
                exchange.hops.append(f"{response.status_code} from {request.method} {self._address(request)}")
                if exchange.follow and response.next_request:
                    return _redirected(request, response.next_request)
                await self._read(exchange, response)
                return None
            finally:
                await response.aclose()
        finally:
            status = exchange.status
            if guards.is_write(_method_of(request), url, request.content.decode(errors="replace")):
                exchange.writes.append(Write(method=_method_of(request), path=request.url.path, status=status))
                guards.landed[exchange.writes[-1].kind] += status is None or not 400 <= status < 500
            if status and status >= 500:
                exchange.faults.append(f"{status} from {request.method} {request.url.path}")

    def _guard(self, request: httpx.Request) -> None:
        self._bench.guards.check_origin(str(request.url))
        sent = _method_of(request), str(request.url), request.content.decode(errors="replace")
        self._bench.guards.note_request(*sent)
        self._bench.guards.check_write(*sent)

    def _signed(self, request: httpx.Request, jar: CookieJar, options: Json, *, anonymous: bool) -> httpx.Request:
        url = str(request.url)
        at_home = origin_of(url) == origin_of(self._bench.guards.app_url)
        headers = httpx.Headers({"accept": "*/*", "user-agent": "pytest-agentqa"})
        headers.update(headers_of_context(self._bench))
        # These are not a user's login but the way to the app, so an anonymous request has them too.
        headers.update(basic_authorization(options, url))
        headers.update(options.get("extra_http_headers", {}) if at_home else {})
        headers.update(self._identity.headers if at_home and not anonymous else {})
        headers.update(request.headers)
        signed = httpx.Request(request.method, request.url, headers=headers, content=request.content)
        # As in a browser, this computer counts as secure.
        jar.set_policy(DefaultCookiePolicy(secure_protocols=("https", "http") if is_local(url) else ("https",)))
        httpx.Cookies(jar).set_cookie_header(signed)
        return signed

    def _keep_credentials(self, response: httpx.Response, jar: CookieJar) -> None:
        httpx.Cookies(jar).extract_cookies(response)
        for name, value in response.headers.multi_items():
            if name == "set-cookie":
                cookie, _, content = value.partition(";")[0].partition("=")
                withhold(self._bench, f"cookie.{cookie.strip()}", content.strip())
            elif CREDENTIAL.search(name):
                withhold(self._bench, name, value.rpartition(" ")[2])

    async def _read(self, exchange: Exchange, response: httpx.Response) -> None:
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                exchange.hops.append(f"The body is over the limit of {MAX_BYTES:,} bytes, and was not read.")
                exchange.outcome = "refused"
                return
        exchange.content = bytes(content)
        exchange.body = Output.of_bytes(exchange.content, response.encoding or "utf-8")
        withhold_credentials(self._bench, exchange.body, f"{exchange.sent} {exchange.request.url}")

    def _unanswered(self, exchange: Exchange, error: Exception) -> None:
        request, limit = exchange.last or exchange.request, self._bench.settings.request_timeout
        if isinstance(error, httpx.ConnectError | httpx.ProxyError):
            raise HarnessError(why_unreachable(origin_of(str(request.url)), str(error))) from None
        if isinstance(error, httpx.LocalProtocolError):
            exchange.writes.clear()
            exchange.without_answer(f"The request can't be sent: {error}", "refused")
            return
        why = f'none in {limit:g} s, the limit in "request_timeout"' if isinstance(error, TimeoutError) else error
        exchange.without_answer(f"no whole answer from {request.method} {self._address(request)}: {why}")
        exchange.faults.append(f"no answer from {request.method} {request.url.path}")

    def _address(self, request: httpx.Request) -> str:
        origin = origin_of(str(request.url))
        return origin * (origin != origin_of(self._bench.guards.app_url)) + request.url.raw_path.decode()


def shown_header(name: str, value: str) -> str:
    """A cookie's attributes can be checked, and its value is never shown."""
    return f"{name}: " + (re.sub(r"=[^;]+", "=(hidden)", value, count=1) if name.lower() == "set-cookie" else value)


def _redirected(request: httpx.Request, to: httpx.Request) -> httpx.Request:
    """The step's own headers stay on their origin."""
    at_home, again = origin_of(str(to.url)) == origin_of(str(request.url)), to.method == request.method
    headers = {
        name: value
        for name, value in request.headers.items()
        if name != "host" and (at_home or name in _HARMLESS) and (again or not name.startswith("content-"))
    }
    return httpx.Request(to.method, to.url, headers=headers, content=request.content if again else b"")


def _method_of(request: httpx.Request) -> str:
    """Many frameworks let a header turn one method into another."""
    named = (request.headers[name].upper() for name in _OVERRIDES if name in request.headers)
    return next((method for method in named if method not in READING_METHODS), request.method)
