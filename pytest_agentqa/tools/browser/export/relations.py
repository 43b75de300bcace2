"""A relation as a Python expression. It is built anew from the parts that a relation may have, never copied."""

import ast
from collections.abc import Iterator, Mapping

from pytest_agentqa.checks.relations.values import TEXT_METHODS
from pytest_agentqa.tools.browser.export.code import Code, Unexportable

_FUNCTIONS = {name: name for name in ("len", "sum", "min", "max", "sorted", "all", "any", "abs", "set", "int")}
_FUNCTIONS |= {"round": "rounded", "number": "Decimal", "float": "Decimal", "days": "timedelta"}
_FUNCTIONS |= {"text": "Text", "str": "Text", "zip": "zip", "range": "range", "reversed": "reversed"}
_STRUCTURE = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice, ast.List, ast.Tuple),
    *(ast.Set, ast.GeneratorExp, ast.ListComp, ast.comprehension, ast.keyword, ast.Call),
    *(ast.boolop, ast.unaryop, ast.cmpop, ast.expr_context, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
)


def relation_lines(relation: str, captures: Mapping[str, bool], code: Code) -> Iterator[str]:
    """`captures`: by name, whether each is a list."""
    try:
        tree = ast.parse(relation.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise Unexportable(f"its relation {relation!r} is not plain Python") from None
    counted = {id(call.args[0]) for call in ast.walk(tree) if _calls(call, "len") and isinstance(call, ast.Call)}
    used = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and id(node) not in counted)
    for name in dict.fromkeys(name for name in used if captures.get(name)):
        yield f'assert captured_{name}, "An empty list proves nothing."'
    yield f"assert {ast.unparse(_Rewriter(relation, tree, captures, code).visit(tree))}"


def _calls(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name and bool(node.args)


def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


class _Rewriter(ast.NodeTransformer):
    def __init__(self, relation: str, tree: ast.expr, captures: Mapping[str, bool], code: Code) -> None:
        self._refusal = Unexportable(f"its relation {relation!r} has a part that only the plugin can work out")
        self._captures = captures
        self._code = code
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._loop_variables = {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _STRUCTURE):
            raise self._refusal
        rewritten = super().generic_visit(node)
        is_lazy = _calls(rewritten, "reversed") or _calls(rewritten, "zip")
        return ast.Call(ast.Name("list"), [rewritten], []) if is_lazy and isinstance(rewritten, ast.expr) else rewritten

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._loop_variables:
            return ast.Name(f"each_{node.id}", node.ctx)
        if node.id in self._captures:
            return _parsed(f"{'values' if self._captures[node.id] else 'value'}(captured_{node.id})")
        if node.id == "today":
            return _parsed("value(day(0, '%Y-%m-%d'))")
        if node.id not in _FUNCTIONS:
            raise self._refusal
        return ast.Name(_FUNCTIONS[node.id])

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, float):
            return _parsed(f"Decimal('{node.value}')")
        return _parsed(self._code.value(node.value)) if isinstance(node.value, str) else node

    def visit_Set(self, node: ast.Set) -> ast.AST:
        if any(isinstance(member, ast.Set) for member in node.elts):  # A bare {{placeholder}}.
            raise self._refusal
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr not in TEXT_METHODS:
            raise self._refusal
        return ast.Attribute(ast.Call(ast.Name("str"), [self.visit(node.value)], []), node.attr)
