"""One toolset's calls in one trial, and the observations made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_agentqa.checks.breakage import unrendered_in
from pytest_agentqa.checks.captures import Captures, Source, withhold_credentials
from pytest_agentqa.checks.expectation import Expectation, Words, is_acknowledgement
from pytest_agentqa.checks.output import BRIEF, FULL, Output
from pytest_agentqa.checks.places import as_argument
from pytest_agentqa.checks.proof import Finding, all_hold, check_of
from pytest_agentqa.checks.timeline import Sighting
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import as_json, clip, printable
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.mcp.tool import Answer, Tool, manifest_of, no_such_tool

_OWN_WORD = "A tool's own word, or an echo of its input, proves nothing. Check the page or a read-only tool."


@dataclass
class Call:
    tool: Tool
    input: Json
    answer: Answer | None = None
    """None while it is awaited, and when none came."""
    sighting: Sighting[Answer] | None = None
    repeats: bool = False
    """No action but this tool's own came since it was last called."""


class Calls:
    def __init__(self, bench: TrialContext, toolset: str) -> None:
        self.latest: Call | None = None
        """The call that `check` and `capture` are about. A view's calls never are."""
        self._bench = bench
        self._toolset = toolset
        self._captures = Captures(bench)
        self._actions_after: dict[str, int] = {}
        """By tool: how many actions the trial had taken once its latest call was made."""

    def begin(self, tool: Tool, input: Json) -> Call:
        actions = self._bench.timeline.actions
        self.latest = Call(tool, input, repeats=self._actions_after.get(tool.name) == actions)
        self._actions_after[tool.name] = actions + 1
        return self.latest

    def answer(self, call: Call, answer: Answer) -> None:
        withhold_credentials(self._bench, answer.output, as_json(call.input))
        key = self._toolset, call.tool.name, as_json(call.input)
        call.answer, call.sighting = answer, self._bench.timeline.note(key, answer, reads=bool(call.tool.read_only))

    def account_of(self, call: Call, limit: int = FULL) -> Observation:
        from pytest_agentqa.tools.mcp.schemas import comparison

        assert call.answer
        output = call.answer.output
        said, fit = call.answer.shown(self._bench.redact, limit), comparison(call.tool.schema, call.input)
        whole = [self._bench.keep("answer.txt", printable(call.answer.text))] if len(call.answer.text) > limit else []
        return Observation(
            observed=f"{said}\n{clip(self._bench.redact(fit), 600)}",
            own_input=(said,) if call.tool.read_only is False and not call.answer.error else (),
            artifacts=tuple(whole),
            refusals=tuple(unrendered_in(call.answer.text)),
            ending="an error" if call.answer.error else "",
            only_looked=bool(call.tool.read_only),
            data=lambda: output.data,
        )

    def entries(self, tools: Sequence[Tool]) -> str:
        return "\n".join(tool.entry(self._bench.redact) for tool in tools)

    def listing(self, tools: Sequence[Tool], shown: Sequence[Tool]) -> Observation:
        manifest = self._bench.keep(f"{self._toolset}-tools.json", manifest_of(tools))
        return Observation(observed=self.entries(shown) or "There are no tools.", artifacts=(manifest,))

    def check(self, text: Words, absent: Words, json: Json | None, *, error: bool) -> Observation:
        call, sighting = self._answered()
        answer, read_only = sighting.seen, call.tool.read_only
        expected = Expectation(self._bench, text, absent, json=json, numbers=self._captures.numbers).placed(
            answer.output
        )
        findings = _findings(expected, answer, error=error)
        if not error:  # A refusal is the product's doing, though it repeats the input.
            findings = self._captures.with_echoes(
                findings, answer.output, as_json(call.input), of_a_write=not read_only
            )
        check = check_of(
            self._bench,
            sighting,
            findings,
            lambda earlier: all_hold(_findings(expected, earlier, error=error)),
            own_effect=error or (sighting.first_look and bool(call.input)),
        )
        if check.held and call.repeats and not (error or read_only):
            check = check.but(held_before=True)  # A tool that may write can answer otherwise each time.
        said = f"{call.tool.name} {self._excerpt(str(answer), text)}"
        if check.held and (check.own_input or (not error and _is_own_word(call.tool, answer, findings))):
            check = check.but(own_input=True, bare_absence=False)
            return Observation(observed=f"{said}\n{_OWN_WORD}", check=check, own_input=(said,))
        misplaced = [finding.seen for finding in findings if not finding.held and as_argument(expected.where)]
        return Observation(
            observed="\n".join([said, *misplaced]),
            check=check,
            durable=expected.durable,
            data=lambda: answer.output.data,
        )

    def check_entry(self, tools: Sequence[Tool], name: str, text: Words, absent: Words) -> Observation:
        if not (entry := self.entries([tool for tool in tools if tool.name == name])):
            return Observation(observed=no_such_tool(name, tools), check=Check(held=False))
        findings = Expectation(self._bench, text, absent).findings(Output(entry))
        return Observation(observed=entry, check=Check(held=all_hold(findings)))

    def capture(self, name: str, path: str | None, pattern: str | None, *, every: bool) -> Observation:
        call, sighting = self._answered()
        source = Source(
            sighting.seen.output,
            # A tool that may write can answer otherwise each time.
            [] if call.repeats and not call.tool.read_only else [answer.output for answer in sighting.earlier()],
            as_json(call.input),
            wrote=not call.tool.read_only,
            first_look=sighting.first_look,
            own_effect=sighting.first_look and bool(call.input),
            is_no_proof=call.tool.read_only is False,
        )
        return self._captures.take(name, source, path, pattern, every=every)

    def _answered(self) -> tuple[Call, Sighting[Answer]]:
        if not (self.latest and self.latest.sighting):
            raise ToolError(f"There is no answer to look at. Begin with {self._toolset}.call().")
        return self.latest, self.latest.sighting

    def _excerpt(self, said: str, words: Words) -> str:
        around = next(iter(words), "") if isinstance(words, list) else words
        said = self._bench.redact(said)
        start = max(said.find(around or "") - BRIEF // 3, 0) if len(said) > BRIEF else 0
        return ("… " if start else "") + clip(said[start:], BRIEF)


def _findings(expected: Expectation, answer: Answer, *, error: bool) -> list[Finding]:
    findings = expected.findings(answer.output)
    if answer.lost or answer.error != error:
        return [Finding(False)]
    if error:
        return [Finding(True), *findings]
    return findings or [Finding(True, acknowledgement=True)]


def _is_own_word(tool: Tool, answer: Answer, findings: Sequence[Finding]) -> bool:
    """What a tool says of its own work shows nothing about the product."""
    if tool.read_only is not None:
        return not tool.read_only
    present = [finding for finding in findings if not finding.absence]
    return all(finding.acknowledgement for finding in present) if present else is_acknowledgement(answer.text)
