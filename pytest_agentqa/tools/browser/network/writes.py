"""Counts each write once, however many requests it takes to reach the app."""

from collections.abc import Container
from urllib.parse import urlsplit

from playwright.async_api import Request, Response

from pytest_agentqa.core.guards import Guards
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.tools.browser.network.refusals import sent_to_a_page
from pytest_agentqa.tools.browser.network.requests import first_hop, is_redirect, was_aborted

_ABANDONED = 0
_KEEP_THE_METHOD = (307, 308)


def body_for(request: Request, guards: Guards) -> str:
    """As far as the guards need it."""
    return (request.post_data_buffer or b"").decode(errors="replace") if guards.settings.read_only_requests else ""


def is_write(request: Request, guards: Guards) -> bool:
    body = body_for(request, guards)
    return guards.is_write(request.method, request.url, body) and guards.belongs_to_app(request.url)


class Writes:
    """Each method is given the current step's writes, and brings them up to date."""

    def __init__(self, guards: Guards) -> None:
        self._guards = guards
        self._open: dict[Request, Write] = {}
        """By first hop."""
        self._relays: set[Request] = set()
        """A service worker's requests that are known to carry one of the page's."""
        self.sent: list[str] = []

    def take_sent(self) -> tuple[str, ...]:
        """The address and body of each write since this was last asked."""
        sent, self.sent = self.sent, []
        return tuple(sent)

    def begin(self, request: Request, writes: dict[object, Write], paths_read: Container[str]) -> None:
        if request.redirected_from:
            return
        self.sent += [request.url, (request.post_data_buffer or b"").decode(errors="replace")]
        # Nothing waits for a beacon's answer, and the browser reports none once its page has gone.
        status = _ABANDONED if request.resource_type == "ping" else None
        path = urlsplit(request.url).path
        write = Write(method=request.method, path=path, status=status, after_reading=path in paths_read)
        self._open[request] = writes[request] = write
        for other in list(self._open):
            own, relay = (other, request) if request.service_worker else (request, other)
            same = (own.method, own.url) == (relay.method, relay.url)
            if same and relay.service_worker and not own.service_worker and relay not in self._relays:
                self._relays.add(relay)
                self.forget(own, writes)
                return

    def answer(self, response: Response, writes: dict[object, Write]) -> None:
        request = first_hop(response.request)
        if request not in self._open:
            return
        if response.from_service_worker:  # Only what the worker itself sends reaches the app.
            self.forget(request, writes)
        elif is_redirect(response) and response.status in _KEEP_THE_METHOD:
            self._open[request] = writes[request] = self._open[request].but(status=response.status)
        elif sent_to_a_page(response):
            self._end(request, self._open[request].status, writes)
        else:
            self._end(request, response.status, writes)

    def fail(self, request: Request, writes: dict[object, Write]) -> None:
        if first_hop(request) in self._open:
            self._end(first_hop(request), _ABANDONED if was_aborted(request) else None, writes)

    def abandon(self, requests: list[Request], writes: dict[object, Write]) -> None:
        """Their page has gone. A keepalive write goes on without it, but its answer is not reported."""
        for request in requests:
            if request in self._open:
                self._end(request, _ABANDONED, writes)

    def forget(self, request: Request, writes: dict[object, Write]) -> None:
        if self._open.pop(first_hop(request), None):
            writes.pop(first_hop(request), None)

    def _end(self, request: Request, status: int | None, writes: dict[object, Write]) -> None:
        write = writes[request] = self._open.pop(request).but(status=status)
        self._relays.discard(request)
        self._guards.landed[write.kind] += not write.refused
