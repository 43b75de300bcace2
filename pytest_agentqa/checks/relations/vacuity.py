"""Tells a relation that rests on what was observed from one that would hold whatever the product did."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from pytest_agentqa.checks.relations.expression import Expression, written_as
from pytest_agentqa.checks.relations.values import Unanswerable, Value, shown

_FAR = 10**12
_FAR_DAYS = 40_000


def require_substance(expression: Expression, values: Mapping[str, Any], observed: Sequence[Sequence[str]]) -> None:
    """For a relation that holds. `observed`: the product's values, each with every name under which it was captured."""
    nodes = list(ast.walk(expression.tree))
    counted = [node.args[0] for node in nodes if _calls(node, "len") and isinstance(node, ast.Call) and node.args]
    for node in nodes:
        if (
            isinstance(node, ast.Name)
            and values.get(node.id) == []
            and (node not in counted or not any(values.values()))
        ):
            raise Unanswerable(f"{node.id} is empty, which proves nothing. For an absence, check absent=.")
    for ordered in _said_to_be_sorted(nodes):
        if len(set(items := expression.value_of(ordered, values))) < 2:
            raise Unanswerable(f"{written_as(ordered)} is {shown(items)}. An order needs two values that differ.")
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    for names in observed:
        others = [*constants, *(value for name, value in values.items() if name not in names)]
        for other in _alternatives(values[names[0]], others):
            with suppress(Unanswerable):
                if not expression.holds({**values, **dict.fromkeys(names, other)}):
                    return
    raise Unanswerable("It would hold of other values too, so it proves nothing. Compare what the product showed.")


def _calls(node: ast.AST, function: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == function


def _said_to_be_sorted(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """Each x of `x == sorted(x)`."""
    for comparison in (node for node in nodes if isinstance(node, ast.Compare)):
        calls = (node for node in ast.walk(comparison) if isinstance(node, ast.Call) and _calls(node, "sorted"))
        arguments = {ast.dump(argument) for call in calls for argument in call.args[:1]}
        sides = (comparison.left, *comparison.comparators)
        yield from (side for side in sides if isinstance(side, ast.Name) and ast.dump(side) in arguments)


def _alternatives(value: Value | list[Value], others: list[Any]) -> Iterator[Any]:
    """What a broken product might have shown instead. `others`: what it may be said to differ from."""
    lists = [other for other in others if isinstance(other, list)]
    singles = [*(other for other in others if not isinstance(other, list)), *(items[0] for items in lists if items)]
    if isinstance(value, Value):
        yield from _other_values(value, singles)
        return
    yield from (value[::-1], value[1:], [], value + value[:1], value * 50, *lists)
    for other in _other_values(value[0] if value else Value(""), singles):
        yield from ([other, *value[1:]], [*value, other], [other] * len(value))


def _other_values(value: Value, others: list[Any]) -> Iterator[Value]:
    if value.number is not None:
        for number in (value.number + 1, value.number + Decimal("0.5"), Decimal(_FAR), Decimal(-_FAR)):
            yield replace(value, text=str(number), number=number)
    if value.moment:
        for moment in (value.moment + timedelta(days=_FAR_DAYS), value.moment - timedelta(days=_FAR_DAYS)):
            yield replace(value, text=str(moment), moment=moment)
    yield from (Value(""), Value("0 other"), Value("zzz other " * 500))
    for other in others:
        if isinstance(other, int | Decimal):
            yield Value(str(other), number=Decimal(other))
        elif isinstance(other, Value | str):
            yield other if isinstance(other, Value) else Value(other)
