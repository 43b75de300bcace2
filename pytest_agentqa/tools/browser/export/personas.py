"""A persona's login as a function of an exported module."""

import re
from collections.abc import Iterator, Mapping

from pytest_agentqa.core.placeholders import PLACEHOLDER
from pytest_agentqa.core.settings import ANONYMOUS, Persona
from pytest_agentqa.tools.browser.export.code import Code, Unexportable, inside


class LoginWriter:
    def __init__(self, personas: Mapping[str, Persona]) -> None:
        self.functions: dict[str, str] = {}
        """The source of each that a test has asked for, by persona."""
        self._personas = personas

    def function_for(self, name: str) -> str:
        if name == ANONYMOUS and name not in self._personas:
            return "None"
        if name not in self._personas:
            raise Unexportable(f"its persona {name!r} is not in the settings")
        if self._personas[name].fixture:
            raise Unexportable(f"its persona {name!r} logs in by a fixture")
        plain = re.sub(r"\W+", "_", name, flags=re.ASCII)
        function = f"log_in_as_{plain}" if plain == name else f"log_in_as_{plain}_{list(self._personas).index(name)}"
        body = inside(list(_login(self._personas[name])) or ["pass"])
        self.functions[name] = "\n".join([f"def {function}(logins: Logins, page: Page) -> None:", *body])
        return function


def _login(persona: Persona) -> Iterator[str]:
    code = Code()
    if unknown := [name for name in PLACEHOLDER.findall(str(persona)) if not name.startswith("secret.")]:
        raise Unexportable(f"its persona's login uses {{{{{unknown[0]}}}}}")
    if persona.headers:
        yield f"logins.send({code.value(persona.headers)})"
    if persona.storage_state:
        yield f"logins.load({code.value(persona.storage_state)})"
    if persona.request:
        arguments = (persona.request, persona.json, persona.request_headers, persona.token)
        yield f"logins.request({', '.join(map(code.value, arguments))})"
    if persona.form:
        yield f"page.goto({code.value(persona.form)})"
        yield f"enter_login(page, {code.value(persona.username)}, {code.value(persona.password)})"
        for target, value in persona.fields.items():
            yield f"fill(usable({code.locator(target, any_part=True)}), {code.value(value)})"
        submit = persona.submit and f"usable({code.locator(persona.submit, any_part=True)}).click()"
        yield submit or 'page.keyboard.press("Enter")'
        yield "expect_logged_in(page)"
