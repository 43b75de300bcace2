"""Logs a persona in, and proves the login. Nothing here makes a receipt, so no password or cookie is ever in one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import Error

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError, ToolError, UsageError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.settings import Persona
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.files import read_text
from pytest_agentqa.tools.browser.network.requests import cause_of
from pytest_agentqa.tools.browser.page.tree import Snapshot
from pytest_agentqa.tools.browser.page.views import messages_on
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.personas.login import Login
from pytest_agentqa.tools.personas.probe import PageResult, visiting

_PASSWORD = 'css "input[type=password]" >> nth=1'
_TEXT_FIELD = "input:is([type=text],[type=email],[type=tel],:not([type]))"
_MAX_STATE_BYTES = 20_000_000


async def log_in(bench: TrialContext, persona: Persona, provided: object) -> tuple[Login, str]:
    """Also says on which page the login ended, if on any. `provided`: what the persona's fixture returned."""
    app = await bench.app_url()
    login, landing = Login(headers=_filled(bench, persona.headers)), ""
    if persona.form:
        login, landing = await _by_form(bench, persona, login)
    elif persona.request:
        login = await _by_request(bench, persona, login)
    elif persona.storage_state:
        login = _merged(login, _saved_state(bench, persona.storage_state), app)
    elif persona.fixture:
        login = _merged(login, provided, app)
    return login, landing


def _filled(bench: TrialContext, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(bench, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(bench, item) for item in value]
    return bench.fill(value) if isinstance(value, str) else value


async def _by_form(bench: TrialContext, persona: Persona, login: Login) -> tuple[Login, str]:
    browser = Browser(bench)
    bench.guards.logging_in = True
    try:
        driver = await browser.driver()
        session = driver.session
        await session.guarded.send_headers(login.headers, await bench.app_url())
        _require_done(await browser.open(bench.fill(persona.form or "")))
        if persona.username:
            password_is_in_form = await session.page.locator("form input[type=password]").count()
            scope = "form:has(input[type=password]) " if password_is_in_form else ""
            _require_done(await browser.fill(f'css "{scope}{_TEXT_FIELD}" >> nth=1', bench.fill(persona.username)))
            if persona.password and not _asks_for_password(session.snapshot):  # It asks for one thing at a time.
                _require_done(await browser.press("Enter"))
        if persona.password:
            _require_done(await browser.fill(_PASSWORD, bench.fill(persona.password)))
        for target, value in persona.fields.items():
            _require_done(await browser.fill(target, bench.fill(value)))
        _require_done(await (browser.click(persona.submit) if persona.submit else browser.press("Enter")))
        await browser.check('css "input[type=password]"', absent=True)  # Only for its wait.
        if _asks_for_password(session.snapshot):
            said = driver.views.describe(messages_on(session.snapshot)) or session.snapshot.root.text
            raise HarnessError(f"the form still asks for a password. The page says: {clip(bench.redact(said), 300)}")
        return replace(login, state=await session.context.storage_state(indexed_db=True)), session.snapshot.url
    finally:
        bench.guards.logging_in = False
        await browser.close()


def _asks_for_password(page: Snapshot) -> bool:
    return any(node.attributes.get("type") == "password" for node in page.nodes)


def _require_done(seen: Observation) -> None:
    if seen.status != "done":
        raise ToolError(seen.observed)


async def _by_request(bench: TrialContext, persona: Persona, login: Login) -> Login:
    method, _, path = bench.fill(persona.request or "").strip().rpartition(" ")
    method, url = method.strip().upper() or "POST", urljoin(await bench.app_url(), path)
    bench.guards.check_origin(url)
    async with visiting(bench, login) as probe:
        try:
            answer = await probe.requests.fetch(
                url,
                method=method,
                data=_filled(bench, persona.json) or None,
                headers=probe.headers_for(url) | _filled(bench, persona.request_headers),
                max_redirects=0,
            )
        except Error as error:
            raise HarnessError(f"{method} {path} got no answer: {cause_of(error)}") from None
        body = (await answer.body()).decode(errors="replace")
        if answer.status >= 400:
            raise HarnessError(f"{method} {path} got {answer.status}: {clip(bench.redact(body), 300)}")
        login = replace(login, state=await probe.requests.storage_state())
    if not persona.token:
        return login
    try:
        token = reduce(lambda table, key: table[key], persona.token.split("."), json.loads(body))
    except (ValueError, LookupError, TypeError):
        raise HarnessError(f'the answer to {method} {path} is not JSON with the key "{persona.token}".') from None
    return replace(login, headers=login.headers | {"Authorization": f"Bearer {token}"})


def _saved_state(bench: TrialContext, name: str) -> object:
    try:
        return json.loads(read_text(bench.root / name, _MAX_STATE_BYTES))
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None
    except ValueError as error:
        raise UsageError(f"{name}: this is not valid JSON: {error}") from None


def _merged(login: Login, given: object, app: str) -> Login:
    """`given` is a storage state, in which "cookies" may be a plain mapping, and may have "headers" too."""
    shape = 'it must give a mapping of "cookies", "origins" or "headers".'
    if not (isinstance(given, Mapping) and given.keys() & {"cookies", "origins", "headers"}):
        raise UsageError(shape)
    usual: Json = {"domain": urlsplit(app).hostname, "path": "/", "expires": -1}
    usual |= {"httpOnly": False, "secure": False, "sameSite": "Lax"}
    try:
        headers = {name: str(value) for name, value in given.get("headers", {}).items()}
        origins = [
            origin | {"localStorage": _named(origin.get("localStorage", []))} for origin in given.get("origins", [])
        ]
        return Login(
            {"cookies": [usual | cookie for cookie in _named(given.get("cookies", []))], "origins": origins},
            login.headers | headers,
        )
    except (TypeError, KeyError, AttributeError):
        raise UsageError(f'{shape} Each cookie or stored item needs a "name" and a "value".') from None


def _named(items: Any) -> list[Json]:
    if isinstance(items, Mapping):
        items = [{"name": name, "value": value} for name, value in items.items()]
    return [item | {"name": str(item["name"]), "value": str(item["value"])} for item in items]


@dataclass(frozen=True)
class Proof:
    """A login is believed only when the app answers the persona otherwise than it answers nobody."""

    nobody: PageResult
    """What the page is to a visitor who is not logged in."""
    text: str | None
    in_browser: bool
    own_controls: frozenset[str]
    """Those that came with the login, such as "Log out". Once all have gone, other differences are only new data."""

    async def problem_with(self, bench: TrialContext, login: Login) -> str:
        """Why the login does not hold; empty if it does."""
        return self.problem_in(await _look(bench, login, self.nobody.asked, self.in_browser))

    def problem_in(self, own: PageResult) -> str:
        nobody = self.nobody
        if problem := own.failure or own.refusal or own.absence or (f"HTTP {own.status}" if own.status >= 300 else ""):
            return f'{own.asked} is not open to it ({problem}). Check the credentials and "verify_url".'
        if self.text and not self._says(own):
            return f'{own.asked} does not show "{self.text}". Check the credentials and "verify_text".'
        signs = self.own_controls & own.controls if self.own_controls else own.controls ^ nobody.controls
        differs = not self._says(nobody) if self.text else bool(signs)
        if differs or nobody.refusal:
            return ""
        return (
            f"{own.asked} looks the same with this login as with none. "
            'If the login is good, set "verify_url" to a page that needs it, or "verify_text".'
        )

    def _says(self, page: PageResult) -> bool:
        return " ".join((self.text or "").casefold().split()) in " ".join(page.text.casefold().split())


async def prove(bench: TrialContext, login: Login, url: str, text: str | None) -> Proof:
    """A plain request is tried first: it needs no browser, and later trials repeat it in a few milliseconds."""
    bench.guards.check_origin(url)
    for in_browser in (False, True):
        nobody = await _look(bench, Login(), url, in_browser)
        if nobody.failure:
            raise HarnessError(f'{url} does not answer ({nobody.failure}). Check the app and "verify_url".')
        own = await _look(bench, login, url, in_browser)
        proof = Proof(nobody, text, in_browser, own.controls - nobody.controls)
        if not (problem := proof.problem_in(own)):
            return proof
    raise HarnessError(problem)


async def _look(bench: TrialContext, login: Login, url: str, in_browser: bool) -> PageResult:
    async with visiting(bench, login) as probe:
        if in_browser:
            return await probe.see(url)
        served = await probe.fetch(url)
    return replace(served, controls=frozenset(_ServedControls(served.text).words))


class _ServedControls(HTMLParser):
    """The words of the links and buttons in a page as it is served."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.words: list[str] = []
        self._pieces: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("a", "button"):
            self._pieces = []

    def handle_data(self, data: str) -> None:
        self._pieces += data.split()

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "button"):
            self.words.append(" ".join(self._pieces))
