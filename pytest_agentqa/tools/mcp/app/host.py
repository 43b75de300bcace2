"""One trial's host: its connections, and the view that it shows."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from pytest_agentqa.checks.expectation import Expectation
from pytest_agentqa.checks.output import FULL, Output
from pytest_agentqa.checks.proof import all_hold
from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import Blocked, ToolError, UsageError
from pytest_agentqa.core.receipt import Check, Observation, Write
from pytest_agentqa.core.settings import McpServer
from pytest_agentqa.process import happens_within
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.mcp.app.bridge import Bridge
from pytest_agentqa.tools.mcp.app.connection import Connection, resolved
from pytest_agentqa.tools.mcp.app.host_page import HostPage
from pytest_agentqa.tools.mcp.app.log import TOOL_CALL, Entry, Log
from pytest_agentqa.tools.mcp.app.protocol import (
    Breach,
    DisplayMode,
    Resource,
    RpcError,
    ServerTool,
    Theme,
    content_item,
    declared_ui,
)
from pytest_agentqa.tools.mcp.app.view import Appearance, View, ViewCall, ViewRequests
from pytest_agentqa.tools.mcp.caller import ToolCaller
from pytest_agentqa.tools.mcp.calls import Call
from pytest_agentqa.tools.mcp.tool import Answer, NoAnswer

_REQUESTS = "requests of views"
_ENTRIES_SHOWN = 8
_ANSWER_BESIDE_VIEW = 400


class AppHost:
    """What the MCP Apps specification calls the host."""

    def __init__(self, caller: ToolCaller, log: Log) -> None:
        self.appearance = Appearance()
        self.host_page: HostPage | None = None
        self._caller = caller
        self._bench = caller.bench
        self._log = log
        self._connections: dict[str, Connection] = {}
        self._current: Connection | None = None
        self._view: View | None = None
        self._bench.timeline.watch(_REQUESTS, log.current_requests)

    @property
    def view(self) -> View | None:
        """The one that is open, unless the browser has gone elsewhere."""
        view, page = self._view, self.host_page
        return view if view and view.ready.is_set() and page and page.is_showing(view.bridge.page) else None

    def choose_appearance(self, theme: Theme | None, mode: DisplayMode | None) -> Appearance:
        """For the next view. The theme lasts; a display mode is one view's."""
        self.appearance = Appearance(theme or self.appearance.theme, mode or "inline")
        return self.appearance

    def is_connected(self, name: str) -> bool:
        return name in self._connections

    async def connect(self, name: str, server: McpServer) -> str:
        server = await resolved(server, self._bench)
        await self._disconnect(name)
        connection = self._connections[name] = Connection(self._bench.redact(name), server, self._bench, self._log)
        try:
            answered = await connection.open()
        except BaseException:
            await self._disconnect(name)
            raise
        self._current = connection
        return answered

    async def connection(self, name: str | None = None) -> Connection:
        """The named one, else the latest, else the only one in the settings."""
        servers = self._bench.settings.mcp_servers
        if name is None and self._current:
            return self._current
        if name is None and not servers:
            raise UsageError('There is no MCP server. Name one under "mcp_servers", or call qa_app.connect().')
        if name is None and len(servers) > 1:
            raise ToolError(f"Say which server with server=: {', '.join(servers)}.")
        name = name or next(iter(servers))
        if name not in self._connections:
            if name not in servers:
                refusal = Blocked if "://" in name else ToolError
                raise refusal(f'"{name}" is not one of "mcp_servers". {nearest(name, servers)}')
            await self.connect(name, servers[name])
        self._current = self._connections[name]
        return self._current

    async def call(
        self, connection: Connection, tool: ServerTool, call: Call, *, brief: bool = False
    ) -> tuple[Json | str, Observation]:
        """The result, or why there is none, and what to say of it. `brief`: it is data for a view."""
        writes: list[Write] = []
        result: Json | str
        try:
            if tool.of_view and self.view:
                tool.check_allowed(self._bench.settings)
                asked = {"name": tool.name, "arguments": call.input}
                result = await self.view.bridge.request("tools/call", asked, self._bench.settings.tool_timeout)
            else:
                result = await connection.call(tool, call.input, writes.append)
            answer = Answer.of(result)
        except RpcError as error:
            result, answer = str(error), Answer(str(error), error=True)
        except NoAnswer as error:
            return str(error), Observation(status="failed", observed=str(error), writes=tuple(writes))
        faults = tuple(f"{write.status} from {write.method} {write.path}" for write in writes if write.broke)
        self._caller.calls.answer(call, answer)
        said = self._caller.calls.account_of(call, _ANSWER_BESIDE_VIEW if brief else FULL)
        return result, said.but(writes=tuple(writes), faults=faults)

    async def resource(self, connection: Connection, tool: ServerTool) -> Resource:
        if tool.flaw:
            raise Breach(tool.flaw)
        try:
            item = content_item(tool.view_uri, await connection.request("resources/read", {"uri": tool.view_uri}))
            listed = None if declared_ui(item) else await connection.listed_resource(tool.view_uri)
            return Resource.read(tool.view_uri, item, listed)
        except (RpcError, NoAnswer) as error:
            raise Breach(f"The view of {tool.name}, {tool.view_uri}, can't be read: {error}") from None

    async def show(
        self,
        connection: Connection,
        call: ViewCall,
        said: Observation,
        may_call: Callable[[ServerTool], bool] = lambda tool: True,
    ) -> Observation:
        """`said`: the account of the call that the view is for."""
        host_page = self.host_page = self.host_page or await HostPage.start(await self._bench.toolset(Browser).driver())
        session, limit = host_page.driver.session, self._bench.settings.handshake_timeout
        looks_again = bool(call.tool.read_only and self._view)
        await self._tear_down()
        if not session.tabs:
            await session.context.new_page()
        view = self._view = View(Bridge(session.page, session.traffic, self._log), connection, call, self.appearance)
        ViewRequests(view, self._caller, session, self._log, may_call)
        go = host_page.prepare(call.tool.name, call.resource, view.bridge)
        self._log.add("CSP", call.resource.policy)

        silent = False

        async def load() -> Observation:
            nonlocal silent
            await go()
            silent = not await happens_within(view.ready, limit)
            return self.report_writes(said)

        seen = await host_page.driver.act(load, only_looks=looks_again)
        breaches = seen.breaches
        if silent:
            breaches = (self._log.add("breach", view.why_silent(limit, host_page.missed)).text, *breaches)
        elif view.needs_openai() and any(fault.startswith("uncaught") for fault in seen.faults):
            breaches = (f"The view threw. {view.needs_openai()}", *breaches)
        served = self._bench.keep(f"view-{call.tool.name}.html", call.resource.html)
        return seen.but(breaches=breaches, artifacts=(*seen.artifacts, served))

    async def check_log(self, text: str) -> Observation:
        if not self.host_page:
            raise ToolError("No view has been open. Begin with app.open().")
        expected, driver = Expectation(self._bench, text), self.host_page.driver

        def matching(entries: Sequence[Entry]) -> list[Entry]:
            return [entry for entry in entries if all_hold(expected.findings(Output(str(entry))))]

        requests = self._log.current_requests
        await driver.session.traffic.until(lambda: bool(matching(requests())), self._bench.settings.wait)
        found = matching(requests())
        lines = "\n".join(map(self._log.line, (found or requests())[-_ENTRIES_SHOWN:]))
        # The log only grows, so an entry is a change if it is itself new. That a tool was called shows no effect.
        proofs = [entry for entry in found if entry.kind != TOOL_CALL]
        sighting = self._bench.timeline.note(_REQUESTS, requests())
        earlier = sighting.earlier()[:1]
        changed = any(proof not in before for before in earlier for proof in proofs)
        observed = lines if found else f"instead, the view sent:\n{lines or '(nothing)'}"
        check = Check(held=bool(found), held_before=bool(found) and not changed)
        return await driver.observer.observe(Observation(observed=observed, check=check))

    def report_writes(self, said: Observation) -> Observation:
        """Hands a call's writes to the browser's observer, which reports them with the page's own."""
        assert self.host_page
        happened = self.host_page.driver.session.traffic.happened
        happened.writes |= {object(): write for write in said.writes}
        happened.faults += said.faults
        return said

    async def close(self) -> None:
        await self._tear_down()
        if self.host_page:
            self.host_page.close()
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def _tear_down(self) -> None:
        if view := self._view:
            with suppress(TimeoutError):  # A view that loops for ever holds up the host's page too.
                await asyncio.wait_for(view.tear_down() if self.view else view.bridge.close(), 3)
            view.connection.on_notification = None

    async def _disconnect(self, name: str) -> None:
        if old := self._connections.pop(name, None):
            self._current = None if self._current is old else self._current
            await old.close()
