"""The conformance rules that hold for any tool, a page's or a server's."""

import json
from collections.abc import Sequence
from typing import Generic, TypeVar

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import as_json, plural
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.mcp import schemas
from pytest_agentqa.tools.mcp.tool import Answer, Tool, no_such_tool

ToolT = TypeVar("ToolT", bound=Tool)
DECLARED_RULE = "It has a description and a valid input schema."
INPUT_RULE = "It refuses missing and mistyped input."
CLOCK_TICK_SECONDS = 1.1
"""Long enough to see a clock tick by itself."""
_MOST_BAD_INPUTS = 12
_MOST_READERS = 8


def may_call(tool: Tool, settings: Settings) -> bool:
    return (bool(tool.read_only) and not tool.consequential) or tool.name in settings.conformance_calls


def valid_input(tool: Tool, settings: Settings) -> Json:
    if tool.name in settings.conformance_calls:
        return dict(json.loads(as_json(settings.conformance_calls[tool.name])))  # TOML has dates, and JSON has none.
    return {} if schemas.flaw_in(tool.schema) else schemas.example_for(tool.schema)


def bad_inputs(tool: Tool, settings: Settings) -> list[tuple[str, Json]]:
    if schemas.flaw_in(tool.schema):
        return []
    return list(schemas.bad_inputs(tool.schema, valid_input(tool, settings)))[:_MOST_BAD_INPUTS]


def other_readers(tool: Tool, tools: Sequence[ToolT]) -> list[ToolT]:
    """The other read-only tools that need no input."""
    readers = (other for other in tools if other.read_only and other.name != tool.name)
    sound = (reader for reader in readers if not schemas.flaw_in(reader.schema))
    return [reader for reader in sound if not schemas.mismatches(reader.schema, {})][:_MOST_READERS]


def held(finding: str) -> Observation:
    return Observation(observed=finding, check=Check(held=True))


def broken(finding: str) -> Observation:
    return Observation(observed=finding, check=Check(held=False))


class Rules(Generic[ToolT]):
    """Each rule is a method named `rule_<name>`."""

    def __init__(self, bench: TrialContext) -> None:
        self.settings = bench.settings
        self._redact = bench.redact

    async def tools(self) -> Sequence[ToolT]:
        raise NotImplementedError

    async def ask(self, tool: ToolT, input: Json) -> Answer | None:
        raise NotImplementedError

    async def run(self, name: str, rule: str) -> Observation:
        tools = await self.tools()
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            return broken(no_such_tool(name, tools) if name else "It offers no tools.")
        seen: Observation = await getattr(self, f"rule_{rule}")(tool)
        return seen

    async def rule_declared(self, tool: ToolT) -> Observation:
        if not tool.description.strip():
            return broken(f"{tool.name} has no description.")
        if flaw := schemas.flaw_in(tool.schema):
            return broken(f"The input schema of {tool.name} is invalid: {flaw}.")
        return held(tool.entry(self._redact))

    async def rule_input(self, tool: ToolT) -> Observation:
        tried = bad_inputs(tool, self.settings)
        for how, input in tried:
            answer = await self.ask(tool, input)
            if not (answer and answer.error):
                return broken(f"{tool.name} did not refuse an input {how}. It {self.describe(answer)}")
        return held(f"It refused {plural(len(tried), 'bad input')}: {', '.join(how for how, _ in tried)}.")

    def describe(self, answer: Answer | None) -> str:
        return answer.shown(self._redact, 300) if answer else "gave no answer"

    def if_refused(self, tool: ToolT, answer: Answer | None) -> Observation | None:
        """A rule about what a tool does can't be settled by a call that it refused."""
        if answer and not answer.error:
            return None
        said = f"Given {as_json(valid_input(tool, self.settings))}, {tool.name} {self.describe(answer)}"
        if answer is None or tool.name in self.settings.conformance_calls:
            return broken(said)
        advice = 'Give it a valid input under "conformance_calls".'
        return Observation(observed=f"{said}\n{advice}", check=Check(held=True, own_input=True))
