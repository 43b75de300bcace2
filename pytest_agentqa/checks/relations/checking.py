"""`check(that=...)`, for every toolset."""

import ast
import asyncio
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from pytest_agentqa.checks.relations.captured import Captured, Taken
from pytest_agentqa.checks.relations.expression import Expression, written_as
from pytest_agentqa.checks.relations.reading import Reader
from pytest_agentqa.checks.relations.vacuity import require_substance
from pytest_agentqa.checks.relations.values import Unanswerable, Value, shown
from pytest_agentqa.core.errors import Missing, ToolError
from pytest_agentqa.core.receipt import Check, Observation
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext

_POLL_SECONDS = 0.15
_LONGEST_LINE = 700


async def check_relation(bench: TrialContext, that: str) -> Observation:
    """Until it holds, what was captured from the page as it now stands is taken again, for at most `wait`."""
    deadline = time.monotonic() + bench.settings.wait
    while True:
        relation = _Relation(bench, that)
        retakes = relation.retakes if time.monotonic() < deadline else []
        try:
            seen = relation.observation()
            if not retakes or (seen.check and seen.check.held):
                return seen
        except Unanswerable as problem:
            if not (retakes and relation.has_an_empty_list):
                raise ToolError("\n".join([f"{relation.expression}: {problem}", *relation.lines()])) from None
        await asyncio.sleep(_POLL_SECONDS)
        for again in retakes:
            with suppress(Missing):
                await again()


class _Relation:
    def __init__(self, bench: TrialContext, that: str) -> None:
        known = bench.timeline.captures
        variables = {name: value for name, value in bench.variables.items() if not name.startswith("hidden.")}
        self.expression = Expression(that, set(known), variables)
        self._captures = {name: captured for name, captured in known.items() if name in self.expression.names}
        if not self._captures:
            raise ToolError("that= must be about something that was captured. Constants prove nothing.")
        for name, captured in self._captures.items():
            if any(bench.redact(text) != text for text in _listed(captured.taken)):
                raise ToolError(f"{name} holds a secret, which that= could give away piece by piece.")
        self._values = {name: self._read(captured.taken, captured) for name, captured in self._captures.items()}
        latest = max(captured.actions for captured in self._captures.values())
        self._newest = {name: captured for name, captured in self._captures.items() if captured.actions == latest}

    @property
    def retakes(self) -> list[Any]:
        """Of two captures of one thing, such as a countdown, the first must stay as it was."""
        last = {captured.source: captured.again for captured in self._newest.values()}
        return list(filter(None, last.values()))

    @property
    def has_an_empty_list(self) -> bool:
        return any(captured.taken == [] for captured in self._newest.values())

    def lines(self) -> list[str]:
        return [clip(f"{name} is {shown(self._values[name])}", _LONGEST_LINE) for name in self.expression.names]

    def observation(self) -> Observation:
        if not self.expression.holds(self._values):
            found = clip(self._instead(self.expression.tree), _LONGEST_LINE)
            observed = "\n".join([f"Expected {self.expression}, but {found}.", *self.lines()])
            return Observation(observed=observed, check=Check(held=False), found=f"that {found}")
        observed = "\n".join(self.lines())
        if not (groups := self._observed_names()):
            return Observation(observed=observed, check=Check(held=True, own_input=True), own_input=(observed,))
        require_substance(self.expression, self._values, groups)
        first_look = all(captured.first_look for captured in self._captures.values())
        return Observation(
            observed=observed, check=Check(held=True, held_before=self._held_before(), first_look=first_look)
        )

    def _observed_names(self) -> list[list[str]]:
        groups: dict[Hashable, list[str]] = {}
        for name, captured in self._captures.items():
            if not captured.own_input:
                groups.setdefault((captured.source, captured.actions, repr(captured.taken)), []).append(name)
        return list(groups.values())

    def _held_before(self) -> bool:
        """The newest captures are taken again from what was there before their action. The others stay."""
        earlier = {name: before for name, captured in self._newest.items() if (before := captured.earlier())}
        if not earlier:
            return not any(captured.own_effect for captured in self._newest.values())
        return all(self._holds_of({name: taken[at] for name, taken in earlier.items()}) for at in (0, -1))

    def _holds_of(self, taken: Mapping[str, Taken]) -> bool:
        values = {
            name: self._read(before, self._captures[name]) for name, before in taken.items() if before is not None
        }
        if len(values) < len(taken) or any(value == [] != self._values[name] for name, value in values.items()):
            return False
        with suppress(Unanswerable):
            return self.expression.holds(self._values | values)
        return False

    def _instead(self, part: ast.expr) -> str:
        """What was found, for a part that is false."""
        with suppress(Unanswerable, StopIteration):
            match part:
                case ast.BoolOp(ast.And(), parts):
                    return self._instead(next(inner for inner in parts if not self._value(inner)))
                case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops) | ast.ListComp(test, loops)]):
                    pairs = self._value(ast.ListComp(ast.Tuple([test, loops[0].target], ast.Load()), loops))
                    return f"it is false for {shown([item for held, item in pairs if not held])}"
                case ast.Compare(left, operators, others):
                    return self._difference(left, others[0], operators) or " and ".join(self._sides([left, *others]))
        return "it is false"

    def _difference(self, left: ast.expr, right: ast.expr, operators: list[ast.cmpop]) -> str:
        these, those = self._value(left), self._value(right)
        if not (isinstance(operators[0], ast.Eq) and isinstance(these, list) and isinstance(those, list)):
            return ""
        pairs = enumerate(zip_longest(these, those), 1)
        at, pair = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
        found, wanted = ("nothing" if item is None else shown(item) for item in pair)
        return f"in place {at}, {written_as(left)} has {found} and {written_as(right)} has {wanted}"

    def _sides(self, sides: list[ast.expr]) -> Iterator[str]:
        for side in sides:
            if not isinstance(side, ast.Constant):
                yield f"{written_as(side)} is {shown(self._value(side), most=10)}"

    def _read(self, taken: str | list[str], captured: Captured) -> Value | list[Value]:
        values = Reader(_listed(taken), captured.locale, self.expression.today).values()
        return values[0] if isinstance(taken, str) else values

    def _value(self, part: ast.expr) -> Any:
        return self.expression.value_of(part, self._values)


def _listed(taken: str | list[str]) -> list[str]:
    return [taken] if isinstance(taken, str) else taken
