"""Recordings as a pytest-playwright module."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_agentqa.core.case import Case
from pytest_agentqa.core.context_options import ContextSettings
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.recording import Recording
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import printable
from pytest_agentqa.tools.browser.export.code import Code, Unexportable, inside, literal
from pytest_agentqa.tools.browser.export.personas import LoginWriter
from pytest_agentqa.tools.browser.export.steps import StepWriter

_HERE = Path(__file__).parent
_NEED_THE_PLUGIN = ("setup", "teardown", "clock", "mocks", "fixtures")
_SENT_TO_ANY_HOST = ("http_credentials", "extra_http_headers")
_MORE_IMPORTS = "import os\nfrom uuid import uuid4\n"


@dataclass(frozen=True)
class Exported:
    source: str
    refused: dict[str, str]
    """By trial, why it was left out."""


def playwright_module(
    recordings: Sequence[Recording], cases: Mapping[str, Case] | None = None, settings: Settings | None = None
) -> Exported:
    """`cases`: by trial, for what a recording does not hold, such as its persona and device."""
    settings = settings or Settings()
    logins = LoginWriter(settings.personas)
    tests: dict[str, str] = {}
    refused = {}
    for recording in recordings:
        own_name = recording.trial.partition("::")[2].removeprefix("test_")
        name = "test_" + re.sub(r"\W+", "_", own_name, flags=re.ASCII).strip("_")
        while name in tests:
            name += "_"
        try:
            tests[name] = "\n".join(_test(name, recording, (cases or {}).get(recording.trial), settings, logins))
        except Unexportable as error:
            refused[recording.trial] = f"{recording.trial} can't be exported, since {error}."
    if not tests:
        raise UsageError("\n".join(refused.values()))
    body = "\n\n\n".join([*logins.functions.values(), *tests.values()])
    return Exported(_with_helpers(body), refused)


def _test(name: str, recording: Recording, case: Case | None, settings: Settings, logins: LoginWriter) -> Iterator[str]:
    keys = case.scenario.model_dump(exclude_defaults=True) if case else {}
    if needed := next((key for key in _NEED_THE_PLUGIN if keys.get(key)), None):
        raise Unexportable(f'its "{needed}" needs the plugin')
    given = case.example.values if case and case.example else {}
    steps = list(StepWriter(recording, given, logins, keys.get("starting_url")).lines())
    if persona := keys.get("login_persona"):
        steps.insert(0, f"page = logins.become({logins.function_for(persona)})")
    steps += [] if recording.known_faults else ["assert watch.errors == []"]
    setup = {
        "unique": 'unique = f"q{uuid4().hex[:7]}"',
        "origin": 'origin = "/".join(base_url.split("/")[:3])',
        "watch": "watch = Watch(page)",
        "logins": "logins = Logins(page, base_url)",
    }
    used = _names_in("\n".join(steps))
    lines = [*_comments(recording), *(line for variable, line in setup.items() if variable in used), *steps]
    options = settings.get(ContextSettings).context.given()
    options |= case.scenario.context.given() if case and case.scenario.context else {}
    if private := next((option for option in _SENT_TO_ANY_HOST if option in options), None):
        raise Unexportable(f'Playwright would send its context\'s "{private}" to other hosts too')
    if isinstance(device := keys.get("device"), str):
        device_options = f"playwright.devices[{literal(device)}] | {Code().value(options)}"
        yield f"def {name}(new_context, playwright: Playwright, base_url: str) -> None:"
        yield from inside([f"options = {device_options}", 'del options["default_browser_type"]'])
        yield from inside(["page = new_context(**options).new_page()"])
    else:
        if options:
            yield f"@pytest.mark.browser_context_args(**{Code().value(options)})"
        yield f"def {name}(page: Page, base_url: str) -> None:"
    yield from inside(lines)


def _comments(recording: Recording) -> Iterator[str]:
    for criterion in recording.criteria:
        judged = "" if criterion.proof == "checks" else " (a model judged this; the checks cover only part of it)"
        yield f"# {printable(' '.join(f'{criterion.id}: {criterion.text}'.split()))}{judged}"


def selector_engine() -> str:
    scripts = (_HERE.with_name("js") / "icons.js", _HERE / "selector.js")
    return "(() => {\n" + "\n".join(script.read_text(encoding="utf-8") for script in scripts) + "})()"


def _with_helpers(body: str) -> str:
    """Only those that it uses. The engine's script is long and of no interest, so it goes last."""
    source = _MORE_IMPORTS + (_HERE / "helpers.py").read_text(encoding="utf-8")
    lines, statements = source.splitlines(), ast.parse(source).body
    helpers = {}
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            start = min(part.lineno for part in (node, *node.decorator_list))
            helpers[node.name] = "\n".join(lines[start - 1 : node.end_lineno])
        elif isinstance(node, ast.Assign):
            helpers[ast.unparse(node.targets[0])] = ast.unparse(node)
    helpers["SELECTOR"] = f'SELECTOR = r"""{selector_engine()}"""'
    used: set[str] = set()
    wanted = _names_in(body) | {"selector_engine"}
    while new := wanted - used:
        used |= new
        wanted = {name for helper in new & helpers.keys() for name in _names_in(helpers[helper])}
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    for statement in imports:
        statement.names = [alias for alias in statement.names if alias.name in used]
    head = "\n".join(ast.unparse(statement) for statement in imports if statement.names)
    script = helpers.pop("SELECTOR")
    copied = [helper for name, helper in helpers.items() if name in used]
    return "\n\n\n".join([f'"""Run with: pytest THIS_FILE --base-url=URL"""\n\n{head}', *copied, body, script]) + "\n"


def _names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
