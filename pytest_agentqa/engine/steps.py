"""Steps as calls: their signatures for a reader, and written calls read back into Steps."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from pytest_agentqa.core.data import Json, nearest
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.core.toolset import StepSpec, Toolset

DEFAULT_TOOLSET = "browser"
_TOOLBOX_ARGUMENTS = {"check": {"criterion", "where"}, "act": {"optional"}, "look": {"optional"}}
_SYNONYMS = {"params": "query", "data": "form", "status_code": "status", "headers": "header", "returncode": "exit_code"}
"""As requests, httpx and subprocess spell them."""
_INSTEAD = {
    "stdout": 'For words in stdout, write text="...", stream="stdout". For all of it, write equals="...".',
    "stderr": 'For words in stderr, write text="...", stream="stderr". For all of it, put equals= in place of text=.',
    "body": 'For words in the body, write text="...". For all of it, write equals="...".',
}
"""What a check on output is often given. Each could mean two things, and the looser guess could pass falsely."""
_JSON_WORDS = {"true": True, "false": False, "null": None}
_LENIENT = ConfigDict(coerce_numbers_to_str=True)
_DEFINITIONS: dict[type[Toolset], dict[str, "StepDefinition"]] = {}


def _problem_with(value: Any, error: ValidationError) -> str:
    problems = error.errors()
    # Where a list is allowed, the problem is with one of its items.
    is_refused_whole = isinstance(value, list) and all(problem["input"] == value for problem in problems)
    if is_refused_whole and any(problem["type"] == "string_type" for problem in problems):
        return "It takes one text here, not a list. Write a step for each"
    return problems[0]["msg"]


def step_name(toolset: str, action: str) -> str:
    return action if toolset == DEFAULT_TOOLSET else f"{toolset}.{action}"


class StepDefinition:
    """One step: its name, its signature and how it is run."""

    def __init__(self, toolset: type[Toolset], method: Callable[..., Any]) -> None:
        self.toolset = toolset
        self.method = method
        self.name = step_name(toolset.name, method.__name__)
        self.spec: StepSpec = method.step_spec  # type: ignore[attr-defined]
        _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
        self.signature = inspect.Signature(parameters)

    def __str__(self) -> str:
        names = [
            name if parameter.default is parameter.empty else f"{name}="
            for name, parameter in self.signature.parameters.items()
        ]
        if self.spec.kind == "check":
            names.append("criterion=")
        about = (inspect.getdoc(self.method) or "").partition("\n")[0]
        return f"{self.name}({', '.join(names)})" + (f": {about}" if about else "")

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Step:
        """Arguments get their names and the signature's order, and defaults are left out."""
        named = {
            _SYNONYMS.get(key, key) if key not in self.signature.parameters else key: value
            for key, value in named.items()
        }
        for_toolbox = {key: value for key, value in named.items() if key in _TOOLBOX_ARGUMENTS[self.spec.kind]}
        try:
            bound = self.signature.bind(*positional, **{key: named[key] for key in named.keys() - for_toolbox.keys()})
        except TypeError as error:
            advice = [_INSTEAD[key] for key in _INSTEAD if key in named and "equals" in self.signature.parameters]
            raise ToolError(" ".join([f"{error}.", *advice, f"The step is {self}"])) from None
        given = {
            key: value for key, value in bound.arguments.items() if value is not self.signature.parameters[key].default
        }
        return Step(
            name=self.name,
            args=given | {key: value for key, value in for_toolbox.items() if value not in (None, False)},
        )

    def validated(self, args: Json) -> Json:
        """The toolset's own arguments, each of its declared type."""
        valid = {}
        for key, parameter in self.signature.parameters.items():
            if key in args:
                try:
                    valid[key] = _adapter(parameter.annotation).validate_python(args[key])
                except ValidationError as error:
                    raise ToolError(f"{key}: {_problem_with(args[key], error)}. The step is {self}") from None
        return valid


class StepRegistry:
    def __init__(self, toolsets: Mapping[str, type[Toolset]]) -> None:
        self.toolsets = toolsets

    def definition(self, name: str) -> StepDefinition:
        toolset, _, action = name.rpartition(".")
        kind = self.toolsets.get(toolset or DEFAULT_TOOLSET)
        if kind is None or action not in steps_of(kind):
            known = [definition.name for toolset in self.toolsets.values() for definition in steps_of(toolset).values()]
            raise ToolError(f'There is no step "{name}". {nearest(name, known)}')
        return steps_of(kind)[action]

    def read(self, written: Any) -> Step:
        """A call such as `click('button "Save"')`, with literals only. Nothing in it is run."""
        if isinstance(written, dict) and isinstance(written.get("do"), str):
            return self.definition(written["do"]).bind(
                (), {key: value for key, value in written.items() if key != "do"}
            )
        try:
            call = ast.parse(str(written).strip().replace("\n", "\\n"), mode="eval").body
            if not isinstance(call, ast.Call):
                raise ValueError
            call = _BareWords().visit(call)
            positional = [ast.literal_eval(argument) for argument in call.args]
            named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise ToolError(
                """A step is one Python call with literal arguments: fill('textbox "Name"', "Bob's")"""
            ) from None
        return self.definition(ast.unparse(call.func)).bind(positional, named)


def steps_of(toolset: type[Toolset]) -> dict[str, StepDefinition]:
    if toolset not in _DEFINITIONS:
        _DEFINITIONS[toolset] = {action: StepDefinition(toolset, method) for action, method in toolset.steps().items()}
    return _DEFINITIONS[toolset]


def manual(toolset: type[Toolset]) -> str:
    """What the pilot is told about a toolset."""
    words = [definition for definition in steps_of(toolset).values() if definition.spec.offered]
    plain = " ".join(str(definition) for definition in words if not definition.method.__doc__)
    return "\n".join(
        filter(
            None,
            [plain, *(str(definition) for definition in words if definition.method.__doc__), toolset.guide.strip()],
        )
    )


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Any if annotation is inspect.Parameter.empty else annotation, config=_LENIENT)


class _BareWords(ast.NodeTransformer):
    """JSON's constants, and a ref without its quotes."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if re.fullmatch(r"e\d+", node.id):
            return ast.Constant(node.id)
        return ast.Constant(_JSON_WORDS[node.id]) if node.id in _JSON_WORDS else node
