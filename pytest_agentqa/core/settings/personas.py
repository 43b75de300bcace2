"""Personas, preconditions and coverage."""

from dataclasses import dataclass
from typing import Any

from pytest_agentqa.core.settings.base import Table, group, setting

ANONYMOUS = "anonymous"
"""The persona that every project has: nobody is logged in."""


@dataclass(frozen=True)
class Persona(Table):
    form: str | None = setting(None, "The path of the login page.")
    username: str | None = setting(None, "Typed into the form's first text field.")
    password: str | None = setting(None, "Typed into its password field.")
    fields: dict[str, str] = setting({}, "More values to type, by target.")
    submit: str | None = setting(None, "The target that sends the form. By default, Enter is pressed.")
    request: str | None = setting(None, 'A request that logs in, such as "POST /__test__/authenticate".')
    json: dict[str, Any] = setting({}, "Its body.")
    request_headers: dict[str, str] = setting({}, "Its headers.")
    token: str | None = setting(None, "The key of its JSON answer that holds a bearer token.")
    storage_state: str | None = setting(None, "A storage state that Playwright saved.")
    fixture: str | None = setting(None, "A fixture that returns cookies or headers.")
    headers: dict[str, str] = setting({}, "Sent with each request to the app.")
    verify_url: str | None = setting(None, "A page that shows whether the login holds.")
    verify_text: str | None = setting(None, "Words that it shows only then.")
    allowed: tuple[str, ...] = setting((), "For coverage: globs of paths that this persona must reach.")
    denied: tuple[str, ...] = setting((), "For coverage: globs of paths that it must not.")

    def __post_init__(self) -> None:
        ways = [way for way in ("form", "request", "storage_state", "fixture") if getattr(self, way)]
        if len(ways) > 1:
            raise ValueError(f"a persona logs in one way, and this has {' and '.join(ways)}")
        needs = {"form": ("username", "password", "fields", "submit"), "request": ("json", "request_headers", "token")}
        for way, keys in needs.items():
            if way not in ways and (stray := next((key for key in keys if getattr(self, key)), None)):
                raise ValueError(f'"{stray}" needs "{way}" beside it')
        if self.form and not (self.username or self.password or self.fields or self.submit):
            raise ValueError('"form" needs "username" and "password", or "fields"')
        if stray := next((each for each in self.allowed + self.denied if not each.startswith(("/", "*"))), None):
            raise ValueError(f'"{stray}" must be a path that begins with /')

    @property
    def logs_in(self) -> bool:
        return any((self.form, self.request, self.storage_state, self.fixture, self.headers))


@group
class PersonaSettings(Table):
    personas: dict[str, Persona] = setting({}, "How each persona logs in, by name.")
    journey: bool = setting(False, "Run every trial in journey mode: no typed addresses.", flag="--agent-qa-journey")

    reset: str | None = setting(None, "Command that resets the database; {python} and {url} are filled in.")
    reset_timeout: float = setting(300, "Seconds after which that command is given up.", gt=0)
    fresh_db: bool = setting(False, "Reset the database before each trial.", flag="--agent-qa-fresh-db")
    smtp_port: int | None = setting(None, "The loopback port of the inbox. By default, a free one.", gt=0, lt=65536)

    coverage: bool = setting(False, "Visit every page as each persona, with no model.", flag="--agent-qa-coverage")
    coverage_samples: int = setting(5, "Addresses of one pattern that coverage visits.", gt=0)
    coverage_pages: int = setting(500, "Addresses that coverage visits in all.", gt=0)
    coverage_tabs: int = setting(4, "Pages that coverage loads at once.", gt=0)
    coverage_skip: tuple[str, ...] = setting((), "Globs of paths that coverage leaves alone.")
    coverage_safe: tuple[str, ...] = setting((), "Globs of paths that only read, though they sound as if they wrote.")
