"""The steps of `qa_app`. The host behind them is imported at the first one."""

from collections.abc import Awaitable, Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.receipt import Check, Observation, Step
from pytest_agentqa.core.settings import McpServer
from pytest_agentqa.core.toolset import TrialContext, step
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.mcp.app.log import Log
from pytest_agentqa.tools.mcp.app.protocol import Breach, DisplayMode, ServerTool, Theme
from pytest_agentqa.tools.mcp.caller import ToolCaller
from pytest_agentqa.tools.mcp.tool import no_such_tool

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.app.connection import Connection
    from pytest_agentqa.tools.mcp.app.host import AppHost

Method = TypeVar("Method", bound=Callable[..., Awaitable[Observation]])


def _reports_breaches(method: Method) -> Method:
    """A breach of the protocol is the product's failure, and so is an observation."""

    @wraps(method)
    async def watched(*positional: Any, **named: Any) -> Observation:
        try:
            return await method(*positional, **named)
        except Breach as breach:
            return Observation(status="failed", observed="The step could not be done.", breaches=(str(breach),))

    return cast(Method, watched)


class App(ToolCaller):
    name = "app"
    guide = (
        "A tool's own success proves no effect: check its view, or another tool's answer. "
        "To see what was saved, app.open again; reload shows the old result."
    )

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.traffic = Log(bench.redact)

    @cached_property
    def host(self) -> "AppHost":
        from pytest_agentqa.tools.mcp.app.host import AppHost

        return AppHost(self, self.traffic)

    async def opening(self) -> list[Step]:
        servers = self.bench.settings.mcp_servers
        if len(servers) < 2 or self.traffic.entries:
            return [Step(name="app.tools")]
        return [Step(name="app.tools", args={"server": name}) for name in servers]

    async def conclude(self, passed: bool) -> None:
        if self.traffic.entries and not passed:
            self.bench.keep("app-log.txt", "\n".join(map(str, self.traffic.entries)))

    async def close(self) -> None:
        if "host" in vars(self):
            await self.host.close()

    async def offered(self) -> list[ServerTool]:
        return [tool for tool in await self.all_tools(await self.host.connection()) if "model" in tool.visibility]

    async def all_tools(self, connection: "Connection") -> list[ServerTool]:
        view = self.host.view
        own = await view.own_tools(self.bench.settings.wait) if view and view.connection is connection else []
        return await connection.tools() + own

    check = _reports_breaches(ToolCaller.check)

    @step("look", offered=False)
    @_reports_breaches
    async def connect(
        self,
        server: str | list[str | Path] | None = None,
        *,
        command: str | list[str | Path] | None = None,
        url: str | None = None,
        env: dict[str, str] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Observation:
        """`server`: a name from the settings, or a command as a list, or an address."""
        if isinstance(server, list):
            server, command = None, server
        elif server and origin_of(server):
            server, url = None, server
        if not (command or url):
            servers = self.bench.settings.mcp_servers
            if env or headers or (server and server not in servers and not self.host.is_connected(server)):
                raise ToolError(
                    'Write connect(command=["program", "argument"], env=...) or connect(url="/mcp", headers=...), '
                    f'or only a name from "mcp_servers". {nearest(server or "", servers)}'
                )
            return Observation(observed=f"connected to {(await self.host.connection(server)).name}")
        if self.bench.actor not in ("test", "setup"):
            raise Blocked('Only a test\'s own code may name a program or an address. Add it to "mcp_servers".')
        argv = command if isinstance(command, str) else tuple(map(str, command or ()))
        try:
            named = McpServer(command=argv, url=url or "", env=env or {}, headers=headers or {})
        except ValueError as error:
            raise ToolError(f"{error}.") from None
        name = server or url or (argv if isinstance(argv, str) else " ".join(Path(word).name for word in argv))
        return Observation(observed=f"connected to {await self.host.connect(name, named)}")

    @step("look")
    @_reports_breaches
    async def tools(self, server: str | None = None) -> Observation:
        connection = await self.host.connection(server)
        tools = await self.all_tools(connection)
        if self.bench.actor == "host" and any(tool.view_uri for tool in tools):
            # Once the browser runs, its steps are offered too.
            await self.bench.toolset(Browser).driver()
        shown = [tool for tool in tools if "model" in tool.visibility or self.bench.actor == "test"]
        return self.calls.listing(tools, shown).but(durable=self._durable_args(connection))

    # A tool is a way round the view's controls, so healing may take neither of these.
    @step(address=True)
    @_reports_breaches
    async def call(self, tool: str, input: Json | None = None, server: str | None = None) -> Observation:
        connection = await self.host.connection(server)
        if isinstance(found := await self._tool(connection, tool), Observation):
            return found
        call, durable = self.calls.begin(found, input or {}), self._durable_args(connection)
        if not (self.host.view and self.host.host_page):
            return (await self.host.call(connection, found, call))[1].but(durable=durable)

        async def beside_view() -> Observation:
            return self.host.report_writes((await self.host.call(connection, found, call))[1])

        return await self.host.host_page.driver.act(beside_view, only_looks=bool(found.read_only), **durable)

    @step(address=True)
    @_reports_breaches
    async def open(
        self,
        tool: str,
        input: Json | None = None,
        server: str | None = None,
        *,
        theme: Theme | None = None,
        display_mode: DisplayMode | None = None,
        streamed: bool = False,
    ) -> Observation:
        """calls it and shows its view, in which the browser's steps then act"""
        from pytest_agentqa.tools.mcp.app.view import ViewCall

        connection = await self.host.connection(server)
        if isinstance(found := await self._tool(connection, tool), Observation):
            return found
        if not (found.view_uri or found.flaw):
            return Observation(
                status="failed", observed=f"{tool} has no UI: it lacks _meta.ui.resourceUri. Use call()."
            )
        resource = await self.host.resource(connection, found)
        self.host.choose_appearance(theme, display_mode)
        result, said = await self.host.call(connection, found, self.calls.begin(found, input or {}), brief=True)
        call = ViewCall(found, resource, input or {}, result, streamed)
        said = said.but(durable=self._durable_args(connection))
        return await self.host.show(connection, call, said)

    @step()
    async def set_host(self, theme: Theme | None = None, display_mode: DisplayMode | None = None) -> Observation:
        view, host_page = self.host.view, self.host.host_page
        if not (view and host_page):
            raise ToolError("No view is open. Begin with app.open(), which takes these too.")
        appearance = self.host.choose_appearance(theme, display_mode or view.appearance.mode)
        return await host_page.driver.act(lambda: view.restyle(appearance))

    @step("look")
    async def log(self) -> Observation:
        entries = list(self.traffic.entries)
        whole = self.bench.keep("app-log.txt", "\n".join(map(str, entries)))
        # Raw messages echo inputs and carry tools' own words, so they are no evidence, and a pilot is spared them.
        shown = [entry for entry in entries if not entry.is_traffic or self.bench.actor == "test"]
        echoes = tuple(self.traffic.line(entry) for entry in shown if entry.is_traffic)
        observed = "\n".join(map(self.traffic.line, shown)) or "The log is empty."
        return Observation(observed=observed, artifacts=(whole,), own_input=echoes)

    @step("check")
    async def check_log(self, text: str) -> Observation:
        """the view sent such a chat message, link, model context or tool call"""
        return await self.host.check_log(text)

    @step("check", offered=False)
    async def conforms(
        self, server: str, name: str, rule: Literal["declared", "read_only", "input", "view"]
    ) -> Observation:
        from pytest_agentqa.tools.mcp.app.rules import ServerRules

        try:
            return await ServerRules(self, await self.host.connection(server)).run(name, rule)
        except Breach as breach:
            return Observation(observed=str(breach), check=Check(held=False))

    async def _tool(self, connection: "Connection", name: str) -> ServerTool | Observation:
        """Or the failed step that says why there is none."""
        self.calls.latest = None
        tools = await self.all_tools(connection)
        visible = [tool for tool in tools if "model" in tool.visibility]
        if found := next((tool for tool in visible if tool.name == name), None):
            return found
        hidden = f'{name} is not for the model: its _meta.ui.visibility lacks "model", so only its view may call it.'
        known = any(tool.name == name for tool in tools)
        return Observation(status="failed", observed=hidden if known else no_such_tool(name, visible))

    def _durable_args(self, connection: "Connection") -> Json:
        servers = self.bench.settings.mcp_servers
        return {"server": connection.name} if len(servers) > 1 and connection.name in servers else {}
