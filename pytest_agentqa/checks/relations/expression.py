"""A relation as it is written, and its value for some captures. simpleeval evaluates it; Python never does."""

import ast
import operator
import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import simpleeval

from pytest_agentqa.checks.relations.values import (
    FUNCTIONS,
    SYNONYMS,
    TEXT_METHODS,
    Unanswerable,
    Value,
    in_order,
    quantity,
    shown,
    text,
)
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.placeholders import PLACEHOLDER, fill, names_in, today_of

LONGEST = 500
_SECONDS = 2
_CALLABLE = {*FUNCTIONS, *SYNONYMS, "list", "set", "tuple"}
_ATTRIBUTES: dict[type | None, set[str]] = {
    Value: set(TEXT_METHODS),
    str: set(TEXT_METHODS),
    list: {"count", "index"},
    timedelta: {"days"},
    datetime: {"year", "month", "day"},
}
_SYNTAX = (
    *(ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Subscript, ast.Slice, ast.Attribute, ast.Call),
    *(ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.ListComp, ast.GeneratorExp),
)
_USAGE = f"Write a comparison of captures, such as sum(lines) == total. It may call {', '.join(FUNCTIONS)} and set."


class TooSlow(ToolError):
    pass


class Expression:
    def __init__(self, written: str, captures: set[str], variables: Mapping[str, str]) -> None:
        if len(written) > LONGEST:
            raise ToolError(f"that= may have {LONGEST} characters.")
        try:
            self.tree: ast.expr = _Spelling(captures, variables).visit(ast.parse(written.strip(), mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ToolError(f"that= is not an expression. {_USAGE}") from None
        nodes = [node for node in ast.walk(self.tree) if isinstance(node, ast.expr)]
        if odd := next((node for node in nodes if not isinstance(node, _SYNTAX)), None):
            raise ToolError(f"that= can't have {ast.unparse(odd)}. {_USAGE}")
        named = sorted((node for node in nodes if isinstance(node, ast.Name)), key=lambda node: node.col_offset)
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        bound = {node.id for node in named if isinstance(node.ctx, ast.Store)}
        self.names = list(dict.fromkeys(node.id for node in named if node.id in captures and node not in called))
        """The captures that it is about."""
        if unknown := {node.id for node in named} - captures - bound - _CALLABLE - {"today"}:
            known = ", ".join(sorted(captures)) or "nothing"
            raise ToolError(f"{min(unknown)} has not been captured. So far there is: {known}. {_USAGE}")
        self.today = today_of(variables)
        self._deadline = time.thread_time() + _SECONDS

    def __str__(self) -> str:
        return written_as(self.tree)

    def holds(self, values: Mapping[str, Any]) -> bool:
        result = self.value_of(self.tree, values)
        if not isinstance(result, bool):
            raise Unanswerable(f"It gives {shown(result)}, not True or False. {_USAGE}")
        return result

    def value_of(self, part: ast.expr, values: Mapping[str, Any]) -> Any:
        known = {"today": datetime.combine(self.today, datetime.min.time()), **values}

        def look_up(node: ast.Name) -> Any:
            if time.thread_time() > self._deadline:
                raise TooSlow(f"that= took more than {_SECONDS} s. Ask it of fewer values, or more simply.")
            if node.id not in known:
                raise simpleeval.NameNotDefined(node.id, "")
            return known[node.id]

        evaluator = simpleeval.EvalWithCompoundTypes(_OPERATORS, FUNCTIONS | SYNONYMS, look_up, _ATTRIBUTES)
        try:
            return evaluator.eval("", part)
        except ArithmeticError:
            raise Unanswerable("It divides by zero, or its numbers are too large.") from None
        except (simpleeval.InvalidExpression, TypeError, ValueError, LookupError, AttributeError) as error:
            raise Unanswerable(f"It can't be worked out: {str(error).removeprefix('Sorry, ')}.") from None


def written_as(part: ast.expr) -> str:
    source = re.sub(r"Decimal\('([^']*)'\)", r"\1", ast.unparse(part))
    return re.sub(r"\A(\w+)\(\((.* for .*)\)\)\Z", r"\1(\2)", source) if isinstance(part, ast.Call) else source


class _Spelling(ast.NodeTransformer):
    """Decimals become exact. `{{total}}` becomes the capture itself, so that it can't pass for a constant."""

    def __init__(self, captures: set[str], variables: Mapping[str, str]) -> None:
        self._captures = captures
        self._variables = variables

    def visit_Set(self, node: ast.Set) -> ast.AST:
        if found := PLACEHOLDER.fullmatch(ast.unparse(node)):
            return self.visit_Constant(ast.copy_location(ast.Constant(found[0]), node))
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, float):
            return ast.Constant(Decimal(repr(node.value)))  # type: ignore[arg-type]
        if not isinstance(node.value, str):
            return node
        if (found := PLACEHOLDER.fullmatch(node.value)) and found[1] in self._captures:
            return ast.copy_location(ast.Name(found[1], ast.Load()), node)
        filled = fill(node.value, self._variables)
        if unknown := names_in(filled):
            raise ToolError(f"{{{{{unknown[0]}}}}} can't be used in that=.")
        return ast.Constant(filled)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node) in ("str.lower", "str.casefold"):  # As a key. Text is sorted in any case already.
            return ast.copy_location(ast.Name("text", ast.Load()), node)
        return self.generic_visit(node)


def _arithmetic(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: operation(*map(quantity, operands))


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str) or isinstance(right, str):
        return simpleeval.safe_add(text(left), text(right))
    if isinstance(left, list) and isinstance(right, list):
        return simpleeval.safe_add(left, right)
    return quantity(left) + quantity(right)


def _subtract(left: Any, right: Any) -> Any:
    if isinstance(left, set) and isinstance(right, set):
        return {item for item in left if not _is_in(item, right)}
    return quantity(left) - quantity(right)


def _divide(left: Any, right: Any) -> Any:
    return (Decimal(left) if isinstance(left, int) else left) / right


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def holds(left: Any, right: Any) -> bool:
        if isinstance(left, set) and isinstance(right, set):
            return _compare_sets(compare, left, right)
        pair = [left, right]
        if any(isinstance(side, datetime) or (isinstance(side, Value) and side.moment) for side in pair):
            return compare(
                *(datetime.fromisoformat(side) if isinstance(side, str) else quantity(side) for side in pair)
            )
        if all(isinstance(side, Value) for side in pair) or all(isinstance(side, str) for side in pair):
            return compare(*in_order(pair))
        return compare(quantity(left), quantity(right))

    return holds


def _equal(left: Any, right: Any) -> bool:
    """What could never be equal is a mistake in the check. With != it would hold whatever the product did."""
    for one, other in ((left, right), (right, left)):
        if isinstance(one, list | tuple | set) and type(other) is not type(one):
            raise Unanswerable(f"{shown(one)} and {shown(other)} are not of one kind, so they can never be equal.")
        if isinstance(one, int | Decimal) and isinstance(other, Value | str):
            return bool(one == quantity(other))
    return _compare_sets(operator.eq, left, right) if isinstance(left, set) else bool(left == right)


def _compare_sets(compare: Callable[[Any, Any], bool], left: set[Any], right: set[Any]) -> bool:
    """What both have makes no difference, so it is taken out first."""
    return compare(_subtract(left, right), _subtract(right, left))


def _is_in(part: Any, whole: Any) -> bool:
    if isinstance(whole, set):  # "Room 1" equals both its text and its number, and can hash like only one of them.
        return part in whole or part in list(whole)
    return text(part) in whole if isinstance(whole, str) else part in whole


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _add,
    ast.Sub: _subtract,
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(_divide),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
    ast.USub: _arithmetic(operator.neg),
    ast.Not: operator.not_,
    ast.Eq: _equal,
    ast.NotEq: lambda left, right: not _equal(left, right),
    ast.Lt: _ordering(operator.lt),
    ast.LtE: _ordering(operator.le),
    ast.Gt: _ordering(operator.gt),
    ast.GtE: _ordering(operator.ge),
    ast.In: _is_in,
    ast.NotIn: lambda part, whole: not _is_in(part, whole),
}
