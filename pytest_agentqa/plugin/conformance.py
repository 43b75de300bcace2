"""--agent-qa-conformance: an item for each tool of the configured pages and servers, decided with no model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pytest

from pytest_agentqa.core.case import Case, Criterion, Scenario
from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import AgentQAError, UsageError
from pytest_agentqa.core.extensions import EvaluatorContext
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.result import Evidence, Judgment
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine.by_checks import judge_by_checks
from pytest_agentqa.engine.recording_writer import TrialId
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.engine.verdict import checks_of
from pytest_agentqa.plugin.builtins import register_tools
from pytest_agentqa.plugin.runtime import Runtime, runtime_of

if TYPE_CHECKING:
    from pytest_agentqa.tools.mcp.app.protocol import ServerTool
    from pytest_agentqa.tools.mcp.page.tab import PageTool
    from pytest_agentqa.tools.mcp.tool import Tool

T = TypeVar("T")
_NAME = "conformance"
_HAS_TOOLS = {"declared": "It lists its tools."}


class Findings:
    """As the evaluator "checks", with what a check found as the reason."""

    async def judge(
        self, criteria: Sequence[Criterion], evidence: Evidence, context: EvaluatorContext
    ) -> list[Judgment]:
        return [
            judge_by_checks(criterion.id, evidence.receipts).but(reason=check.observed)
            for criterion in criteria
            for check in checks_of(criterion.id, evidence.receipts)
        ]


def pytest_agentqa_evaluators() -> dict[str, Findings]:
    return {_NAME: Findings()}


def pytest_agentqa_cases(config: pytest.Config, settings: Settings, root: Path) -> list[Case]:
    if not settings.conformance:
        return []
    register_tools(config)
    runtime = runtime_of(config)
    paths = settings.webmcp_pages or (() if settings.mcp_servers else ("",))
    if paths and not (settings.url or settings.serve):
        raise UsageError('Conformance needs "mcp_servers", or "url" or "serve" for the pages in "webmcp_pages".')
    pages = {path: _discover(runtime, _tools_on_page, path) for path in paths}
    servers = {name: _discover(runtime, _tools_of_server, name) for name in settings.mcp_servers}
    found: list[Sequence[Tool]] = [*pages.values(), *servers.values()]
    names = {tool.name for tools in found for tool in tools}
    if all(found) and (unknown := sorted(settings.conformance_calls.keys() - names)):
        raise UsageError(f'"conformance_calls" names "{unknown[0]}", which is no tool. {nearest(unknown[0], names)}')
    return [*_page_cases(pages, settings, root), *_server_cases(servers, settings, root)]


def _page_cases(pages: Mapping[str, list[PageTool]], settings: Settings, root: Path) -> Iterator[Case]:
    from pytest_agentqa.tools.mcp.page.rules import page_rules

    seen: list[Json] = []
    for path, tools in pages.items():
        if not tools:
            yield _case(root, f"page {path or '/'}", _HAS_TOOLS, "webmcp", {"name": ""}, path)
        for tool in tools:
            # Most tools are on every page.
            if tool.declared not in seen:
                seen.append(tool.declared)
                name = f"page {path or '/'} {tool.name}"
                yield _case(root, name, page_rules(tool, settings), "webmcp", {"name": tool.name}, path)


def _server_cases(servers: Mapping[str, list[ServerTool]], settings: Settings, root: Path) -> Iterator[Case]:
    from pytest_agentqa.tools.mcp.app.rules import server_rules

    for server, tools in servers.items():
        if not tools:
            yield _case(root, f"server {server}", _HAS_TOOLS, "app", {"server": server, "name": ""})
        by_name = {tool.name: tool for tool in tools}
        for tool in by_name.values():
            rules = server_rules(tool, tools, settings)
            yield _case(root, f"server {server} {tool.name}", rules, "app", {"server": server, "name": tool.name})


def _case(root: Path, name: str, rules: Mapping[str, str], toolset: str, args: Json, page: str | None = None) -> Case:
    checks = [Step(name=f"{toolset}.conforms", args=args | {"rule": rule, "criterion": rule}) for rule in rules]
    return Case(
        name=name,
        path=root / _NAME,
        scenario=Scenario(name=name, starting_url=page),
        criteria=tuple(Criterion(id=rule, text=text, source="rule", evaluator=_NAME) for rule, text in rules.items()),
        script=(*([] if page is None else [Step(name="open", args={"path": page})]), *checks),
    )


def _discover(runtime: Runtime, find: Callable[[Trial, str], Awaitable[list[T]]], where: str) -> list[T]:
    """Nothing if it can't be reached. Its one item then meets the same trouble, and reports it."""
    from pytest_agentqa.tools.mcp.app.protocol import Breach

    case = Case.of(Scenario(name=_NAME), runtime.root / _NAME)
    trial = Trial(runtime.context, case, TrialId(_NAME, "", None), runtime.app_url)
    try:
        with suppress(AgentQAError, Breach):
            return runtime.wait(lambda: find(trial, where))
        return []
    finally:
        runtime.wait(trial.close)


async def _tools_on_page(trial: Trial, path: str) -> list[PageTool]:
    from pytest_agentqa.tools.mcp.page.toolset import WebMcp

    await trial.toolbox.call(Step(name="open", args={"path": path}), "host")
    return await trial.bench.toolset(WebMcp).offered()


async def _tools_of_server(trial: Trial, name: str) -> list[ServerTool]:
    from pytest_agentqa.tools.mcp.app.toolset import App

    return await (await trial.bench.toolset(App).host.connection(name)).tools()
