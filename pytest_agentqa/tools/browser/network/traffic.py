"""What the browser reports while a step runs: requests, errors, dialogs, downloads and new tabs."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import (
    BrowserContext,
    Dialog,
    Download,
    Error,
    Frame,
    Page,
    Request,
    Response,
    WebError,
    WebSocket,
)

from pytest_agentqa.core.guards import Guards, origin_of
from pytest_agentqa.core.receipt import Write
from pytest_agentqa.tools.browser import chromium
from pytest_agentqa.tools.browser.network.fetches import Fetches, Socket
from pytest_agentqa.tools.browser.network.log import Log
from pytest_agentqa.tools.browser.network.refusals import failure_of, refusal_in
from pytest_agentqa.tools.browser.network.requests import (
    DATA_KINDS,
    is_for_a_page,
    is_redirect,
    name_of,
    tab_of,
    was_aborted,
)
from pytest_agentqa.tools.browser.network.writes import Writes, body_for, is_write

_SECONDS_TO_WAIT = {"page": 30.0, "write": 10.0, "other": 3.0}


@dataclass
class StepEvents:
    writes: dict[object, Write] = field(default_factory=dict)
    paths_read: set[str] = field(default_factory=set)
    """Of the requests for data that have been answered."""
    faults: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    dialogs: list[str] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    pages: dict[Page, list[Request]] = field(default_factory=dict)
    """Each tab that navigated, if only within its page, and the requests whose documents it showed."""
    arrivals: int = 0
    """Navigations that have ended, in a page, a tab, a download or nothing."""
    began_a_page: bool = False
    """A document was asked for, or a tab or a download began."""
    stayed: asyncio.Event = field(default_factory=asyncio.Event)
    """A "Leave site?" prompt was dismissed."""
    app_down: str = ""
    dropped: str = ""
    """How a connection to the app broke, as it does when the app dies."""


class Traffic:
    def __init__(self, context: BrowserContext, guards: Guards) -> None:
        self.happened = StepEvents()
        self.statuses: dict[Page, int] = {}
        self.shown: dict[Page, Request] = {}
        """The request whose answer each tab shows."""
        self.form_pages: dict[str, str] = {}
        """For each address that answered a form with a page, the address of the page that the form was on."""
        self.fetches = Fetches()
        self.log = Log()
        self.sockets: dict[Page, list[Socket]] = {}
        self.next_dialog: tuple[bool, str | None] | None = None
        self._held_back: set[str] = set()
        """Addresses that a guard stopped, whose failure is not the app's."""
        self._guards = guards
        self._awaited: dict[Request, float] = {}
        self._open: set[Request] = set()
        """Of every kind."""
        self._serving: dict[object, float] = {}
        self.writes = Writes(guards)
        self._mocked: set[Request] = set()
        self._unsent: set[Request] = set()
        self._shared_workers: set[str] = set()
        self._addresses: dict[Page, str] = {}
        self._answered: dict[Request, int] = {}
        self._changed = asyncio.Event()
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_finished)
        context.on("requestfailed", self._on_failed)
        context.on("weberror", self._on_error)
        context.on("dialog", self._on_dialog)
        context.on("page", self._on_page)
        for page in context.pages:
            self._on_page(page)

    def take(self) -> StepEvents:
        happened, self.happened = self.happened, StepEvents()
        return happened

    @property
    def busy(self) -> bool:
        now = time.monotonic()
        self._awaited = {request: deadline for request, deadline in self._awaited.items() if deadline > now}
        return bool(self._awaited) or any(deadline > now for deadline in self._serving.values())

    def is_silent(self, page: Page) -> bool:
        """Whether nothing is on its way to it, or could be sent unasked."""
        answer = self.shown[page].existing_response if page in self.shown else None
        has_socket = any(not socket.is_closed() for socket in self.sockets.get(page, ()))
        will_refresh = answer is not None and "refresh" in answer.headers
        return not (self._open or self._serving or self._shared_workers or has_socket or will_refresh)

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Work that is done for the page, such as a relayed tool call, is waited for as a write is."""
        work = object()
        self._serving[work] = time.monotonic() + _SECONDS_TO_WAIT["write"]
        try:
            yield
        finally:
            del self._serving[work]
            self._changed.set()

    async def until(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done() and (left := deadline - time.monotonic()) > 0:
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), min(left, 0.25))

    async def departure(self, number: int) -> None:
        """The page says that it is leaving; the browser says where to a moment later."""
        await self.until(lambda: self.busy or self.happened.arrivals >= number, 1)

    async def new_tab(self) -> None:
        """An arrival won't do: the link that opens the tab may also jump to a fragment of its own page."""
        await self.until(lambda: self.happened.began_a_page or bool(self.happened.blocked), 1)

    def never_sent(self, request: Request) -> None:
        self._unsent.add(request)
        self.log.hold_back(request)
        self.writes.forget(request, self.happened.writes)

    def on_shared_worker(self, url: str) -> None:
        """The answer to the request for its script is never reported."""
        self._shared_workers.add(url)
        for request in self.fetches.requests_for(url):
            self.fetches.end(request)
            self._finish(request)

    def on_blocked(self, url: str, reason: str, matters: bool) -> None:
        (self.happened.blocked if matters else self.happened.remarks).append(reason)
        self._held_back.add(url)

    def on_mocked(self, request: Request, remark: str) -> None:
        """Its answer is the author's, and so is neither a write nor a fault of the app."""
        self._mocked.add(request)
        self.writes.forget(request, self.happened.writes)
        self.happened.remarks.append(remark)

    def arrive(self) -> None:
        self.happened.arrivals += 1
        self._changed.set()

    def _on_request(self, request: Request) -> None:
        self._open.add(request)
        kind = request.resource_type
        if kind not in ("document", "script", "ping", *DATA_KINDS) or request.url in self._shared_workers:
            return
        self.log.note(request, to_the_app=self._guards.belongs_to_app(request.url))
        if kind != "script":
            self._guards.note_request(request.method, request.url, body_for(request, self._guards))
        self.happened.began_a_page |= kind == "document"
        wait = "other" if kind in ("document", "script") else None
        if writes := is_write(request, self._guards):
            self.writes.begin(request, self.happened.writes, self.happened.paths_read)
            path = urlsplit(request.url).path
            # A page that posts over and over is polling.
            if sum(write.path == path for write in self.happened.writes.values()) <= 10:
                wait = "other" if kind == "ping" else "write"
        if is_for_a_page(request):
            wait = "page"
        if kind != "ping" and self._guards.belongs_to_app(request.url):
            self.fetches.begin(request, is_write=writes)
        if wait:
            self._awaited[request] = time.monotonic() + _SECONDS_TO_WAIT[wait]
            self._changed.set()

    def _on_response(self, response: Response) -> None:
        request, status = response.request, response.status
        self.writes.answer(response, self.happened.writes)
        if request.method == "GET" and request.resource_type in DATA_KINDS:
            self.happened.paths_read.add(urlsplit(request.url).path)
        mocked = request in self._mocked
        problem = "" if mocked else refusal_in(response, self._guards)
        self._note_refusal(request, problem)
        if status >= 500 and not mocked and self._guards.belongs_to_app(request.url):
            problem = f"{status} from {name_of(request, self._guards.app_url)}"
            self.happened.faults.append(problem)
        if not is_redirect(response):
            self.fetches.answer(response, problem)
        if is_for_a_page(request) and status != 204:
            # It is awaited until its page shows, it fails, or the next hop of a redirect is answered.
            self._answered[request] = status
        else:
            self._finish(request)

    def _on_finished(self, request: Request) -> None:
        self._open.discard(request)
        response = request.existing_response
        if not (response and is_redirect(response)):
            self.fetches.end(request)
            self._changed.set()

    def _on_failed(self, request: Request) -> None:
        self._open.discard(request)
        failure, problem = request.failure or "", ""
        if request.url in self._held_back:
            self.never_sent(request)
        elif request not in self._mocked:
            self.writes.fail(request, self.happened.writes)
            problem = failure_of(request, self._guards)
        self._note_refusal(request, problem)
        self.fetches.end(request, problem)
        self._finish(request)
        if request.resource_type == "document":
            self.arrive()
            if was_aborted(request) or not is_for_a_page(request):
                self._expect_download(request)
            else:  # The browser's own error page takes its place a moment later.
                self._answered.setdefault(request, 0)
                self._awaited[request] = time.monotonic() + 1
        is_the_apps = origin_of(request.url) == origin_of(self._guards.app_url) and request not in self._mocked
        if is_the_apps and not was_aborted(request):
            self.happened.dropped = failure
            if chromium.CONNECTION_REFUSED.search(failure):
                self.happened.app_down = failure

    def _note_refusal(self, request: Request, refusal: str) -> None:
        if refusal:
            self.happened.refusals.append(refusal)
            if request.resource_type in DATA_KINDS and request.method == "GET":
                self.happened.remarks.append(refusal)

    def _expect_download(self, request: Request) -> None:
        """A page that was answered and then aborted has become a download, which is announced a moment later."""
        if self._answered.pop(request, 0) and not self.happened.downloads:
            self._awaited[request] = time.monotonic() + 1

    def _finish(self, request: Request | None) -> None:
        while request:
            self._awaited.pop(request, None)
            request = request.redirected_from
        self._changed.set()

    def _on_page(self, page: Page) -> None:
        self.happened.began_a_page = True
        page.on("framenavigated", self._on_navigated)
        sockets = self.sockets[page] = []
        page.on("websocket", lambda socket: sockets.append(Socket(socket)))
        page.on("websocket", self._on_socket)
        page.on("download", self._on_download)
        page.on("close", self._on_close)
        self._show(page, [request for request in self._pages_awaited() if tab_of(request) in (page, None)])

    def _on_socket(self, socket: WebSocket) -> None:
        url = "http" + socket.url.removeprefix("ws")
        socket.on("framesent", lambda message: self._guards.note_request("WS", url, str(message)))

    def _on_navigated(self, frame: Frame) -> None:
        """It may be a jump within the page, which ends the wait neither for the next page nor for another tab."""
        if frame.parent_frame is None:
            self.happened.pages.setdefault(frame.page, [])
            address = frame.url.partition("#")[0]
            own = (request for request in self._pages_awaited() if tab_of(request) is frame.page)
            self._show(frame.page, [request for request in own if request in self._answered or request.url == address])
            self.fetches.on_address(frame.page, frame.url)
            self._addresses[frame.page] = frame.url
        else:
            self.arrive()

    def _show(self, page: Page, requests: list[Request]) -> None:
        for request in requests:
            self._finish(request)
            if (status := self._answered.pop(request, None)) is not None:
                self.statuses[page] = status
                if not request.redirected_to:
                    self._on_new_document(page, request)
        self.arrive()

    def _on_new_document(self, page: Page, request: Request) -> None:
        self.happened.pages.setdefault(page, []).append(request)
        if request.method != "GET" and request not in self._unsent:
            left = self.shown.get(page)
            came_from = urldefrag(self._addresses.get(page) or request.headers.get("referer", "")).url
            # A form on a form's answer, such as one that was sent back with errors, leads back to the first.
            self.form_pages[request.url] = self.form_pages[left.url] if left and left.method != "GET" else came_from
        self.shown[page] = request
        self._leave(page, request)

    def _leave(self, page: Page, shown: Request | None) -> None:
        gone = self.fetches.on_new_document(page, shown)
        self.writes.abandon(gone, self.happened.writes)
        for request in gone:
            self._finish(request)

    def _on_close(self, page: Page) -> None:
        self._show(page, [request for request in self._pages_awaited() if tab_of(request) is page])
        self._leave(page, None)

    def _on_download(self, download: Download) -> None:
        self.happened.downloads.append(download)
        self.happened.began_a_page = True
        for request in self._pages_awaited():
            self._finish(request)
        self._answered.clear()
        self.arrive()

    def _pages_awaited(self) -> list[Request]:
        """In order, so that the last hop of a redirect gives the status."""
        requests = self._answered | self._awaited
        return [request for request in requests if is_for_a_page(request)]

    def _on_error(self, event: WebError) -> None:
        error = event.error
        self.happened.faults.append(f"uncaught {error.name or 'error'}: {(error.message or '').partition(chr(10))[0]}")

    async def _on_dialog(self, dialog: Dialog) -> None:
        planned, self.next_dialog = self.next_dialog, None
        accept, text = planned or (dialog.type in ("alert", "beforeunload"), None)
        how = "accepted" if accept else "dismissed" if planned else "dismissed, as no on_dialog(True) came first"
        self.happened.dialogs.append(dialog.message)
        if dialog.type != "alert":
            self.log.questions.add(" ".join(dialog.message.split()))
        if dialog.type == "beforeunload" and not accept:
            self.happened.stayed.set()
        self.happened.remarks.append(f'{dialog.type} dialog "{dialog.message}" was {how}')
        with suppress(Error):
            await (dialog.accept(dialog.default_value if text is None else text) if accept else dialog.dismiss())
