"""One toolset's calls in one trial, and the observations made of them."""

from collections.abc import Sequence

from pytest_agentqa.checks.captures import Captures, withhold_credentials
from pytest_agentqa.checks.output import BRIEF, FULL
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.tools.mcp.answers import Call, Wanted, weigh
from pytest_agentqa.tools.mcp.caller import no_such_tool
from pytest_agentqa.tools.mcp.tool import Answer, Tool, compact, manifest_of
from pytest_agentqa.tools.moments import START, moment_of

_OWN_WORD = "A tool's own word, or an echo of its input, proves nothing. Check the page or a read-only tool."


class Calls:
    def __init__(self, bench: Workbench, toolset: str) -> None:
        self.made: list[Call] = []
        self.latest: Call | None = None
        """The call that `check` and `capture` are about. A view's calls never are."""
        self._bench = bench
        self._toolset = toolset
        self._captures = Captures(bench)
        self._begun_at = START

    def begin(self, tool: Tool, input: Json) -> Call:
        self.latest, self._begun_at = Call(tool, input), moment_of(self._bench)
        self.made.append(self.latest)
        return self.latest

    def answer(self, call: Call, answer: Answer) -> None:
        withhold_credentials(self._bench, answer.output, compact(call.input))
        call.answer = answer

    def account_of(self, call: Call, limit: int = FULL) -> Observation:
        from pytest_agentqa.tools.mcp.schemas import comparison

        assert call.answer
        said, fit = call.answer.shown(self._bench.redact, limit), comparison(call.tool.schema, call.input)
        whole = [self._bench.keep("answer.txt", printable(call.answer.text))] if len(call.answer.text) > limit else []
        return Observation(
            observed=f"{said}\n{clip(self._bench.redact(fit), 600)}",
            own_input=(said,) * (call.tool.read_only is False and not call.answer.error),
            artifacts=tuple(whole),
        )

    def entries(self, tools: Sequence[Tool]) -> str:
        return "\n".join(each.entry(self._bench.redact) for each in tools)

    def listing(self, tools: Sequence[Tool], shown: Sequence[Tool]) -> Observation:
        manifest = self._bench.keep(f"{self._toolset}-tools.json", manifest_of(tools))
        return Observation(observed=self.entries(shown) or "There are no tools.", artifacts=(manifest,))

    def check(self, text: str | None, absent: str | None, error: bool) -> Observation:
        call, answer = self._answered()
        # Opening a view is itself an action of the browser, so only those before the call count.
        written = self._begun_at > START or moment_of(self._bench).writes > 0
        unique = self._bench.variables["unique"]
        check = weigh(Wanted(text, absent, error), call, self.made, unique=unique, written=written)
        said = f"{call.tool.name} {self._excerpt(str(answer), text)}"
        if check.own_input or (check.held and self._captures.came_from(answer.output, text)):
            return Observation(observed=f"{said}\n{_OWN_WORD}", check=check.but(own_input=True), own_input=(said,))
        return Observation(observed=said, check=check)

    def check_entry(self, tools: Sequence[Tool], name: str, text: str | None, absent: str | None) -> Observation:
        if not (entry := self.entries([each for each in tools if each.name == name])):
            return Observation(observed=no_such_tool(name, tools), check=Check(held=False))
        held = Wanted(text, absent).is_in(Answer(entry))
        return Observation(observed=entry, check=Check(held=held, held_before=held))

    def capture(self, name: str, path: str | None, pattern: str | None) -> Observation:
        return self._captures.take(name, self._answered()[1].output, path, pattern)

    def _answered(self) -> tuple[Call, Answer]:
        if not (self.latest and self.latest.answer):
            raise ToolError(f"There is no answer to look at. Begin with {self._toolset}.call().")
        return self.latest, self.latest.answer

    def _excerpt(self, said: str, around: str | None) -> str:
        said = self._bench.redact(said)
        start = max(said.find(around or "") - BRIEF // 3, 0) if len(said) > BRIEF else 0
        return "… " * (start > 0) + clip(said[start:], BRIEF)
