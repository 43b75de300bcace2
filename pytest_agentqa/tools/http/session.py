"""One trial's requests, from the first that it sends."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import httpx

from pytest_agentqa.checks.captures import Captures
from pytest_agentqa.checks.expectation import Finding, all_hold, report
from pytest_agentqa.checks.output import BRIEF, FULL, MAX_BYTES, Output
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.files import read_text
from pytest_agentqa.tools.http.checking import Expected
from pytest_agentqa.tools.http.composing import compose
from pytest_agentqa.tools.http.exchange import Exchange, Sender, shown_header
from pytest_agentqa.tools.http.history import History
from pytest_agentqa.tools.http.identity import Identity

if TYPE_CHECKING:
    from pytest_agentqa.tools.http.openapi import Api

_POLL_SECONDS = 0.2
_TELLING_HEADERS = ("content-type", "location", "link", "allow", "retry-after", "www-authenticate", "set-cookie")


class Session:
    def __init__(self, bench: Workbench, identity: Identity) -> None:
        self.captures = Captures(bench)
        self._bench = bench
        self._sender = Sender(bench, identity)
        self._history = History(bench)
        self._latest: Exchange | None = None
        self._error_expected: Exchange | None = None
        self._api: Api | None = None

    @property
    def latest(self) -> Exchange:
        if self._latest is None:
            raise ToolError("There is no answer to look at. Send a request first.")
        return self._latest

    def forget(self) -> None:
        """After a request that was not sent, a check must not be made on the one before it."""
        self._latest = None

    async def send(self, request: httpx.Request, *, follow: bool, anonymous: bool) -> Observation:
        exchange = await self._exchange(request, follow=follow, anonymous=anonymous)
        headers = [shown_header(*each) for each in exchange.headers.multi_items() if each[0] in _TELLING_HEADERS]
        lines = [*exchange.hops, *headers]
        shown = [*(clip(self._bench.redact(each), 300) for each in lines), exchange.body.shown(self._bench.redact)]
        long = len(exchange.body.text) > BRIEF and "\0" not in exchange.body.text
        return Observation(
            observed="\n".join(filter(None, shown)),
            status=exchange.outcome,
            writes=tuple(exchange.writes),
            faults=tuple(exchange.faults),
            artifacts=(self._bench.keep("response.txt", exchange.body.text),) if long else (),
        )

    async def check(self, expected: Expected, *, wait: bool) -> Observation:
        exchange, deadline = self.latest, time.monotonic() + self._bench.settings.wait
        if wait and exchange.writes:
            raise ToolError("wait= sends the request again, so it is only for one that reads.")
        faults: list[str] = []
        while not all_hold(findings := expected.findings(exchange)) and wait and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
            again = await self._exchange(exchange.request, follow=exchange.follow, anonymous=exchange.anonymous)
            exchange, faults = self.latest, faults + again.faults
        if expected.status is not None and findings[0].held:
            self._error_expected = exchange
        status, absence = exchange.status or 0, any(each.absence for each in findings)
        unnamed = expected.status is None and self._error_expected is not exchange
        if findings and unnamed and status >= (400 if absence else 500):
            findings.append(Finding(False, f"status {status} is an error. If it is expected, give status= too."))
        held_before = all_hold(findings) and self._history.held_before(exchange, partial(_leniently, expected))
        subject = " then ".join(exchange.hops if exchange.status else ["no answer"])
        first_look = self._history.is_first_look(exchange)
        seen = report(subject, findings, self._bench.redact, held_before=held_before, first_look=first_look)
        return seen.but(faults=tuple(dict.fromkeys(faults)))

    def show(self, path: str | None) -> Observation:
        exchange = self.latest
        if path:
            return Observation(observed=exchange.body.part(path).shown(self._bench.redact, FULL))
        headers = Output("\n".join(shown_header(*each) for each in exchange.headers.multi_items()))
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
        self._history.note(exchange)
        self._latest = exchange if exchange.outcome == "done" else None
        return exchange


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
