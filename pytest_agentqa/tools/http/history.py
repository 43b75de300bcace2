"""What the app answered earlier, so that a check can tell a change from what was always so."""

from collections import deque
from collections.abc import Callable, Sequence

import httpx

from pytest_agentqa.checks.expectation import Finding, all_hold
from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.tools.http.exchange import Exchange
from pytest_agentqa.tools.moments import START, Moment, moment_of

_ANSWERS_REMEMBERED = 50


class History:
    """The browser's actions and commands count as writes here, since they are made on the same app."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._unique = bench.variables["unique"]
        self._own_writes = 0
        self._reads: deque[tuple[Moment, Exchange]] = deque(maxlen=_ANSWERS_REMEMBERED)

    def note(self, exchange: Exchange) -> None:
        self._own_writes += bool(exchange.writes)
        if _read_in(exchange) and exchange.status is not None:
            self._reads.append((self._now(), exchange))

    def held_before(self, exchange: Exchange, test: Callable[[Exchange], Sequence[Finding]]) -> bool:
        """The answer to a write is that write's effect. A read is compared with the same read before the latest write.

        With no such read, it is compared with the last one that asked the same path in another way, as for a filter.
        With neither, it shows a change only if nothing was written, or if only this run can have made what it finds.
        """
        if not (read := _read_in(exchange)):
            return False
        now = next((moment for moment, each in self._reads if each is exchange), START)
        before, otherwise = [], []
        for moment, each in self._reads:
            other = _read_in(each)
            if not other or (each.status or 0) >= 500 or _path(other) != _path(read):
                continue
            same = (*_asked(other), each.anonymous) == (*_asked(read), exchange.anonymous)
            # Only a wider question shows what a narrower one changes.
            wider = (each.status or 0) < 400 and {*other.url.params} <= {*read.url.params}
            before += [each] * (same and moment < now)
            otherwise += [each] * (wider and not same and moment == now)
        if baselines := before or otherwise:
            return all_hold(test(baselines[-1]))
        findings = [each for each in test(exchange) if not each.echo]
        if any(each.absence for each in findings) and all(each.absence or each.expected is None for each in findings):
            return True
        own_data = any(self._unique in str(each.expected).lower() for each in findings if not each.absence)
        found_at_own_address = self._unique in read.url.path.lower() and (exchange.status or 0) < 300
        return now > START and not (own_data or found_at_own_address)

    def is_first_look(self, exchange: Exchange) -> bool:
        return any(each is exchange and moment == START for moment, each in self._reads)

    def _now(self) -> Moment:
        """A write of our own counts even if it was refused."""
        moment = moment_of(self._bench)
        return moment._replace(writes=moment.writes + self._own_writes)


def _read_in(exchange: Exchange) -> httpx.Request | None:
    """A write that is redirected ends in a read."""
    if not exchange.writes:
        return exchange.request
    return exchange.last if exchange.last and exchange.last.method == "GET" != exchange.request.method else None


def _path(request: httpx.Request) -> object:
    return request.method, request.url.copy_with(query=None)


def _asked(request: httpx.Request) -> tuple[object, ...]:
    return request.url, request.content, request.headers
