"""The types of the qa_* fixtures say what their toolsets take, and mypy holds a user's test to them."""

import inspect
import operator
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from types import UnionType
from typing import Annotated, Union, get_args, get_origin

import pytest

import pytest_agentqa
from pytest_agentqa import fixture_types
from pytest_agentqa.engine.steps import steps_of
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.http.toolset import Http
from pytest_agentqa.tools.inbox.toolset import Inbox
from pytest_agentqa.tools.mcp.app.toolset import App
from pytest_agentqa.tools.mcp.page.toolset import WebMcp
from pytest_agentqa.tools.shell.toolset import Shell

TOOLSETS = {
    "BrowserSteps": Browser,
    "HttpSteps": Http,
    "ShellSteps": Shell,
    "InboxSteps": Inbox,
    "WebMcpSteps": WebMcp,
    "AppSteps": App,
}
# What the toolbox takes for each kind of step, beside the step's own arguments: name, default and type.
ADDED = {
    "act": [("optional", False, bool)],
    "check": [("criterion", None, fixture_types.Criteria), ("where", None, fixture_types.Places)],
    "look": [],
}


def accepted(annotation):
    """A step's type as a caller sees it: without pydantic's marks, and with a str wherever a Path will do."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return accepted(arguments[0])
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(accepted, arguments))
    if origin in (list, dict) and Path in get_args(accepted(arguments[-1])):
        return {list: Sequence, dict: Mapping}[origin][tuple(map(accepted, arguments))]
    return str | Path if annotation is Path else annotation


def parameters_of(definition):
    own = definition.signature.parameters.values()
    return [parameter.replace(annotation=accepted(parameter.annotation)) for parameter in own] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, default, annotation in ADDED[definition.spec.kind]
    ]


@pytest.mark.parametrize("name", TOOLSETS)
def test_a_fixtures_type_has_the_steps_of_its_toolset(name):
    methods = inspect.getmembers(getattr(pytest_agentqa, name), inspect.isfunction)
    declared = {action: method for action, method in methods if not action.startswith("_")}
    steps = steps_of(TOOLSETS[name])
    assert declared.keys() == steps.keys(), f"Give {name} in fixture_types.py one method for each step."
    for action, definition in steps.items():
        _, *parameters = inspect.signature(declared[action]).parameters.values()
        expected = parameters_of(definition)
        assert parameters == expected, f"{name}.{action} in fixture_types.py must take {inspect.Signature(expected)}"


def test_mypy_refuses_the_wrong_calls_of_a_users_test_and_no_other(tmp_path, monkeypatch):
    test = Path(__file__).parents[1] / "projects" / "typed" / "test_calls.py"
    marked = [
        (str(number), found[1])
        for number, line in enumerate(test.read_text().splitlines(), 1)
        if (found := re.search(r"# error: (\S+)", line))
    ]
    # To be quick, mypy reads only the modules on the way to the types.
    config = tmp_path / "mypy.ini"
    config.write_text(
        "[mypy]\nstrict = True\nfollow_imports = skip\n"
        "[mypy-pytest_agentqa,pytest_agentqa.api,pytest_agentqa.fixture_types,pytest_agentqa.core.*,pydantic.*]\n"
        "follow_imports = silent\n"
    )
    monkeypatch.setenv("MYPYPATH", str(Path(pytest_agentqa.__file__).parents[1]))
    command = [sys.executable, "-m", "mypy", test, f"--config-file={config}", f"--cache-dir={tmp_path}"]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout
    assert marked and re.findall(r":(\d+): error: .*\[(\S+)\]$", output, re.MULTILINE) == marked, output
