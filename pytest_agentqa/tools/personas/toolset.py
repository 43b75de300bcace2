"""Logs personas in, once for the whole run, and puts one at a time into a trial's browser and requests."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urljoin

from playwright.async_api import Error

from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.errors import AgentQAError, Blocked, HarnessError, UsageError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.settings import ANONYMOUS, Persona
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.personas.logging_in import Proof, log_in, prove
from pytest_agentqa.tools.personas.login import Login


@dataclass
class _Account:
    """What the run knows of one persona's login."""

    proven: tuple[Login, Proof] | None = None
    failure: str = ""
    """Kept, so that a wrong password is not tried until the account is locked."""
    unproven: Login | None = None
    """The login went through, and its page to verify it by did not show that."""
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)


class Personas(Toolset):
    name = "persona"

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.provided: dict[str, object] = {}
        """What personas' fixtures returned."""
        self.unproven: dict[str, Login] = {}
        """After `login` has failed: the login itself, if only its verifying did."""
        self._current = ANONYMOUS
        self._first = bench.case.scenario.login_persona or ANONYMOUS
        self._logins: dict[str, Login] = {}
        self._proofs: dict[str, Proof] = {}

    def declared(self, name: str) -> Persona:
        known = {ANONYMOUS: Persona()} | self.bench.settings.personas
        if name not in known:
            raise UsageError(
                f'There is no persona "{name}". {nearest(name, known)} Declare it in [tool.agentqa.personas.NAME].'
            )
        if name != ANONYMOUS and not known[name].logs_in:
            raise UsageError(
                f'The persona "{name}" has no way to log in. Give it form, request, storage_state, fixture or headers.'
            )
        return known[name]

    async def volunteers(self) -> bool:
        return bool(self.bench.case.scenario.personas)

    async def login(self, name: str) -> Login:
        """Verified for this trial: an earlier one may have logged out, or the database may have been reset."""
        persona = self.declared(name)
        if name not in self._logins:
            try:
                self._logins[name] = await self._verified(name, persona) if persona.logs_in else Login()
            except (AgentQAError, Error) as error:
                why = self.bench.redact(str(error).partition("\nCall log")[0])
                raise HarnessError(f'The persona "{name}" could not log in: {why}') from None
        return self._logins[name]

    async def lost(self, name: str) -> str:
        """Why a login that this trial began with no longer holds, if it doesn't."""
        return await self._proofs[name].problem_with(self.bench, self._logins[name]) if name in self._proofs else ""

    async def _verified(self, name: str, persona: Persona) -> Login:
        bench, app = self.bench, await self.bench.app_url()
        if persona.fixture and name not in self.provided:
            raise UsageError('its fixture is set up only for a trial that names it in "login_persona" or "personas".')
        accounts: dict[object, _Account] = await bench.shared("logins", lambda: nullcontext(defaultdict(_Account)))
        account = _Account() if persona.fixture else accounts[name, app]
        async with account.busy:
            if account.failure:
                if account.unproven:
                    account.unproven.hide(bench)
                    self.unproven[name] = account.unproven
                raise HarnessError(account.failure)
            if not account.proven or await account.proven[1].problem_with(bench, account.proven[0]):
                try:
                    login, landing = await log_in(bench, persona, self.provided.get(name))
                    login.hide(bench)
                    account.unproven = self.unproven[name] = login
                    url = urljoin(app, persona.verify_url or landing)
                    account.proven = login, await prove(bench, login, url, persona.verify_text)
                    account.unproven = None
                except AgentQAError as error:
                    account.failure = bench.redact(str(error))
                    raise
            login, self._proofs[name] = account.proven
        login.hide(bench)
        return login

    @step()
    async def switch(self, to: str) -> Observation:
        """goes on as another persona, from the start page"""
        scenario, browser = self.bench.case.scenario, self.bench.toolset(Browser)
        named = [scenario.login_persona or ANONYMOUS, *scenario.personas]
        if self.bench.actor not in ("test", "setup") and to not in named:
            raise Blocked(f'This trial is for {", ".join(named)}. To allow "{to}", add it to its "personas".')
        await self.login(to)
        if browser.running:
            state = await browser.running.session.context.storage_state(indexed_db=True)
            self._logins[self._current] = replace(await self.login(self._current), state=state)
        await self.become(to)
        said = f"The persona is now {to}."
        if not browser.running:
            return Observation(observed=said, only_looked=True)
        # As an action, so that the page being left is remembered, and a later check can show a change against it.
        left = await browser.running.act(partial(self._start_afresh, browser.running), only_looks=True)
        if left.status == "refused":
            raise HarnessError(f'The browser could not be given to the persona "{to}": {left.observed}')
        seen = await browser.open(scenario.starting_url or "")
        return seen.but(
            observed=f"{said}\n{seen.observed}", faults=left.faults + seen.faults, writes=left.writes + seen.writes
        )

    async def become(self, name: str) -> None:
        """Before the browser has started, which it then does as this persona."""
        from pytest_agentqa.tools.http.toolset import Http

        login, self._current = await self.login(name), name
        identity = self.bench.toolset(Http).identity
        identity.headers.clear()
        identity.jar.clear()
        identity.adopt(headers=login.headers, cookies=login.state["cookies"])
        on_start = self.bench.toolset(Browser).on_start
        if self.apply_login not in on_start:
            on_start.append(self.apply_login)

    async def hand_over(self, other: "Personas") -> None:
        """Another trial goes on as this one's first persona, with the cookies and storage that it has by now."""
        name, login = self._first, await self.login(self._first)
        if name == self._current:
            login = await self._brought_up_to_date(login)
        other._first, other._logins[name] = name, login
        await other.become(name)
        if driver := other.bench.toolset(Browser).running:
            await other.apply_login(driver)

    async def _brought_up_to_date(self, login: Login) -> Login:
        from pytest_agentqa.tools.http.toolset import Http

        state, given = login.state, [(cookie["name"], cookie["value"]) for cookie in login.state["cookies"]]
        if driver := self.bench.toolset(Browser).running:
            with suppress(Error):  # It has crashed, which is reported elsewhere.
                state = await driver.session.context.storage_state(indexed_db=True)
        from_requests = self.bench.toolset(Http).identity.cookies()
        newer = [cookie for cookie in from_requests if (cookie["name"], cookie["value"]) not in given]
        cookies = {(cookie["domain"], cookie["path"], cookie["name"]): cookie for cookie in (*state["cookies"], *newer)}
        return replace(login, state={**state, "cookies": list(cookies.values())})

    async def apply_login(self, driver: Driver) -> None:
        """Put the current persona into a new browser."""
        login, session = await self.login(self._current), driver.session
        driver.session.private |= login != Login()  # Its trace would hold the cookies.
        if login.state["origins"]:
            await session.context.set_storage_state(login.state)
        elif login.state["cookies"]:
            await session.context.add_cookies(login.state["cookies"])
        await session.guarded.send_headers(login.headers, self.bench.guards.app_url)

    async def _start_afresh(self, driver: Driver) -> None:
        await driver.session.start_afresh()
        await self.apply_login(driver)
