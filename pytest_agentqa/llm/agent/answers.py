"""What an agent wrote, read as a reply. A bad answer is refused at once, and its request goes on waiting."""

import ast
import json
import re
import textwrap
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.llm.agent.mailbox import Question, Response
from pytest_agentqa.llm.loose_json import parse, spans
from pytest_agentqa.llm.repair import written_calls

STEPS_TOOL = "act"
_FENCE = re.compile(r"^\s*```\w*\s*$", re.MULTILINE)
_ONE_CALL_A_LINE = """Write one Python call a line, with literal arguments, such as: click('button "Save"')"""


def read_answer(text: str, question: Question) -> Response:
    if not text.strip():
        raise UsageError("The answer is empty. Give it on the standard input.")
    if question.tools:
        return Response(calls=tuple(_calls(textwrap.dedent(_FENCE.sub("", text)).strip(), question.tools)))
    return Response(text=text if question.shape is None else _fitting_json(text, question.shape))


def _calls(text: str, tools: tuple[str, ...]) -> list[tuple[str, Json]]:
    if text.startswith(("{", "[")):
        written, rest = written_calls(text, {name: {} for name in tools})
        # A call of a tool that there is not would be left out of its list in silence.
        listed = sum(len(span.value) for span in spans(text) if isinstance(span.value, list))
        if rest or len(written) < max(listed, 1) or not all(isinstance(call.arguments, dict) for call in written):
            raise UsageError(f"This JSON is not a list of calls to {', '.join(tools)}. {_ONE_CALL_A_LINE}")
        return [(call.name, call.arguments) for call in written]
    calls: list[tuple[str, Json]] = []
    for call in _python_calls(text):
        name = ast.unparse(call.func)
        if name in tools:
            calls.append((name, _arguments(call, text)))
        elif calls and calls[-1][0] == STEPS_TOOL and isinstance(calls[-1][1].setdefault("steps", []), list):
            calls[-1][1]["steps"].append(ast.unparse(call))
        else:
            calls.append((STEPS_TOOL, {"steps": [ast.unparse(call)]}))
    return calls


def _python_calls(text: str) -> list[ast.Call]:
    """Parsed, never run."""
    try:
        statements = ast.parse(text).body
    except SyntaxError as error:
        raise UsageError(f"Line {error.lineno or 1}: {error.msg}. {_ONE_CALL_A_LINE}") from None
    except (ValueError, RecursionError, MemoryError):
        statements = []
    calls = []
    for statement in statements:
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
            raise UsageError(f"Line {statement.lineno} is not a call. {_ONE_CALL_A_LINE}")
        calls.append(statement.value)
    if not calls:
        raise UsageError(f"The answer has no call. {_ONE_CALL_A_LINE}")
    return calls


def _arguments(call: ast.Call, text: str) -> Json:
    name = ast.unparse(call.func)
    if call.args or not all(keyword.arg for keyword in call.keywords):
        raise UsageError(f"Line {call.lineno}: give each argument of {name} its name, as in {name}(name=value).")
    try:
        arguments: Json = json.loads(
            json.dumps({keyword.arg: _literal(keyword.value, text) for keyword in call.keywords})
        )
    except (ValueError, TypeError):
        raise UsageError(f"Line {call.lineno}: the arguments of {name} must be plain values.") from None
    return arguments


def _literal(node: ast.expr, text: str) -> Any:
    """Python's literals, or JSON's, which agents write just as often. A list may hold steps, unquoted."""
    if isinstance(node, ast.List):
        return [ast.unparse(part) if isinstance(part, ast.Call) else _literal(part, text) for part in node.elts]
    try:
        return ast.literal_eval(node)
    except ValueError:
        return json.loads(ast.get_source_segment(text, node) or "")


def _fitting_json(text: str, shape: Json) -> str:
    import jsonschema

    value = parse(text)
    if value is None:
        value = next((span.value for span in reversed(list(spans(text)))), None)
    if value is None:
        raise UsageError("The answer is not valid JSON. Send one object that fits the request's schema.")
    problems = [
        f"{error.json_path}: {error.message}" for error in jsonschema.Draft202012Validator(shape).iter_errors(value)
    ]
    if problems:
        raise UsageError("The answer does not fit the schema.\n" + "\n".join(problems[:10]))
    return json.dumps(value)
