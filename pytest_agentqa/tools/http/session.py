"""One trial's requests, from the first that it sends."""

import asyncio
import time
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

import httpx

from pytest_agentqa.checks.breakage import SAYING, data_in_refusal
from pytest_agentqa.checks.captures import Captures, Source
from pytest_agentqa.checks.output import BRIEF, FULL, MAX_BYTES, Output
from pytest_agentqa.checks.proof import Finding, all_hold, check_of, observation_of
from pytest_agentqa.checks.timeline import Sighting
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, Missing, ToolError, UsageError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.files import read_text
from pytest_agentqa.tools.http.checking import Expected
from pytest_agentqa.tools.http.composing import compose
from pytest_agentqa.tools.http.exchange import Exchange, Sender, shown_header
from pytest_agentqa.tools.http.identity import Identity

if TYPE_CHECKING:
    from pytest_agentqa.tools.http.openapi import Api

_POLL_SECONDS = 0.2
_READS_REMEMBERED = 20
_TELLING_HEADERS = ("content-type", "location", "link", "allow", "retry-after", "www-authenticate", "set-cookie")


class Session:
    def __init__(self, bench: TrialContext, identity: Identity) -> None:
        self.captures = Captures(bench)
        self._bench = bench
        self._sender = Sender(bench, identity)
        self._latest: Sighting[Exchange] | None = None
        self._reads: deque[Sighting[Exchange]] = deque(maxlen=_READS_REMEMBERED)
        self._error_expected: Exchange | None = None
        self._api: Api | None = None

    @property
    def latest(self) -> Exchange:
        return self._sighting.seen

    @property
    def _sighting(self) -> Sighting[Exchange]:
        if self._latest is None:
            raise ToolError("There is no answer to look at. Send a request first.")
        return self._latest

    def forget(self) -> None:
        """After a request that was not sent, a check must not be made on the one before it."""
        self._latest = None

    async def send(self, request: httpx.Request, *, follow: bool, anonymous: bool) -> Observation:
        exchange = await self._exchange(request, follow=follow, anonymous=anonymous)
        headers = [shown_header(*header) for header in exchange.headers.multi_items() if header[0] in _TELLING_HEADERS]
        lines = [*exchange.hops, *headers]
        shown = [*(clip(self._bench.redact(line), 300) for line in lines), exchange.body.shown(self._bench.redact)]
        long = len(exchange.body.text) > BRIEF and "\0" not in exchange.body.text
        return Observation(
            observed="\n".join(filter(None, shown)),
            status=exchange.outcome,
            writes=tuple(exchange.writes),
            faults=tuple(exchange.faults),
            refusals=(*exchange.refusals, *self._leaks(exchange)),
            ending=f"status {exchange.status}" if (exchange.status or 0) >= 400 else "",
            redirected_to=exchange.redirected_to,
            only_looked=not exchange.writes,
            data=lambda: exchange.body.data,
            artifacts=(self._bench.keep("response.txt", exchange.body.text),) if long else (),
        )

    def _leaks(self, exchange: Exchange) -> list[str]:
        if exchange.status not in (401, 403, 404):
            return []
        path = exchange.request.url.path
        same = (read.seen for read in reversed(self._reads) if read.seen.request.url.path == path)
        granted = next((other.body.json for other in same if other.status == 200), None)
        fields = data_in_refusal(exchange.body.json, granted)
        return [f"data in the refusal of {exchange.request.method} {path}{SAYING}{fields}"] if fields else []

    async def check(self, expected: Expected, *, wait: bool) -> Observation:
        exchange, deadline = self.latest, time.monotonic() + self._bench.settings.wait
        if wait and exchange.writes:
            raise ToolError("wait= sends the request again, so it is only for one that reads.")
        faults: list[str] = []
        while True:
            placed = expected.placed(exchange)
            if all_hold(findings := placed.findings(exchange)) or not wait or time.monotonic() >= deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
            again = await self._exchange(exchange.request, follow=exchange.follow, anonymous=exchange.anonymous)
            exchange, faults = self.latest, faults + again.faults
        if expected.status is not None and findings[0].held:
            self._error_expected = exchange
        status, absence = exchange.status or 0, any(finding.absence for finding in findings)
        unnamed = expected.status is None and self._error_expected is not exchange
        if findings and unnamed and status >= (400 if absence else 500):
            findings.append(Finding(False, f"status {status} is an error. If it is expected, give status= too."))
        check = check_of(
            self._bench,
            self._sighting,
            findings,
            lambda earlier: all_hold(_leniently(placed, earlier)),
            similar=self._wider_read(self._sighting),
            own_effect=self._is_own_effect,
        )
        subject = " then ".join(exchange.hops if exchange.status else ["no answer"])
        seen = observation_of(self._bench, subject, findings, check)
        return seen.but(faults=tuple(dict.fromkeys(faults)), durable=placed.durable, data=lambda: exchange.body.data)

    def source(self, header: str | None) -> Source:
        """The latest answer's body or header, for a capture."""
        sighting, exchange = self._sighting, self.latest
        if header and header not in exchange.headers:
            raise Missing(f"There is no header {header}. There are: {', '.join(exchange.headers)}.")
        output, *earlier = (
            Output(answer.headers.get(header, "")) if header else answer.body
            for answer in (exchange, *(sighting.earlier() or self._wider_read(sighting)))
        )
        return Source(output, earlier, exchange.sent, bool(exchange.writes), sighting.first_look, self._is_own_effect)

    @property
    def _is_own_effect(self) -> bool:
        return not self.latest.read or (self._sighting.first_look and _asks_something(self.latest))

    def _wider_read(self, narrower: Sighting[Exchange]) -> list[Exchange]:
        """The same path, asked in a wider way with no action since, shows what a filter changes."""
        if not (asked := narrower.seen.read):
            return []
        for sighting in reversed(self._reads):
            other = sighting.seen.read
            if not other or sighting.key == narrower.key or sighting.moment.actions != narrower.moment.actions:
                continue
            same_path = (other.method, other.url.copy_with(query=None)) == (
                asked.method,
                asked.url.copy_with(query=None),
            )
            if same_path and (sighting.seen.status or 0) < 400 and {*other.url.params} <= {*asked.url.params}:
                return [sighting.seen]
        return []

    def show(self, path: str | None) -> Observation:
        exchange = self.latest
        if path:
            return Observation(observed=exchange.body.part(path).shown(self._bench.redact, FULL))
        headers = Output("\n".join(shown_header(*header) for header in exchange.headers.multi_items()))
        shown = [headers.shown(self._bench.redact, 1000), exchange.body.shown(self._bench.redact, FULL - 1000)]
        return Observation(observed="\n".join(shown))

    async def api(self, where: str | None) -> "Api":
        from pytest_agentqa.tools.http.openapi import Api

        if not where:
            raise ToolError('There is no OpenAPI document. Name it in the setting "openapi".')
        try:
            self._api = self._api or Api(await self._document(where))
        except UsageError as error:
            raise HarnessError(f'"openapi" ({where}): {error}') from None
        return self._api

    async def _document(self, where: str) -> str:
        file = self._bench.root / where
        if file.is_file() or not where.startswith(("/", "http:", "https:")):
            return read_text(file, MAX_BYTES)
        exchange = await self._sender.send(compose(await self._bench.app_url(), "GET", where, None, {}, {}))
        if exchange.status != 200 or exchange.outcome != "done":
            raise UsageError(f"it is no file, and the app gave {exchange.hops[-1]}.")
        return exchange.body.text

    async def _exchange(self, request: httpx.Request, *, follow: bool, anonymous: bool) -> Exchange:
        exchange = await self._sender.send(request, follow=follow, anonymous=anonymous)
        sighting = self._bench.timeline.note(_key_of(exchange), exchange, reads=not exchange.writes)
        if sighting.key:
            self._reads.append(sighting)
        self._latest = sighting if exchange.outcome == "done" else None
        return exchange


def _key_of(exchange: Exchange) -> tuple[object, ...] | None:
    """Equal for the same read. The answer to a write, or a server's error, is compared with nothing."""
    if not (read := exchange.read) or (exchange.status or 500) >= 500:
        return None
    return "http", read.method, str(read.url), read.content, tuple(sorted(read.headers.items())), exchange.anonymous


def _asks_something(exchange: Exchange) -> bool:
    """Such a request is itself the action: a search, or an attempt that is refused."""
    return bool(exchange.request.url.query or exchange.request.content or (exchange.status or 0) >= 300)


def documented(api: "Api | None", schema: bool | str | Json, exchange: Exchange) -> Json | None:
    """A schema as it was given, by its name, or for True, the one that the document promises for this answer."""
    if isinstance(schema, dict):
        return schema
    if api is None:
        raise ToolError("schema= is a JSON Schema, the name of one, or True.")
    request = exchange.last or exchange.request
    if isinstance(schema, str):
        return api.named(schema)
    return api.promised(request.method, request.url.path, exchange.status or 0)


def _leniently(expected: Expected, earlier: Exchange) -> list[Finding]:
    """An earlier answer may be of a kind for which the document has no schema."""
    try:
        return expected.findings(earlier)
    except ToolError:
        return replace(expected, schema=None).findings(earlier)
