"""A login is believed only when the app answers the persona otherwise than it answers nobody."""

from dataclasses import dataclass

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.personas.login import Login
from pytest_agentqa.tools.personas.probe import PageResult, visiting


@dataclass(frozen=True)
class Proof:
    nobody: PageResult
    """What the page is to a visitor who is not logged in."""
    text: str | None
    in_browser: bool

    async def doubt(self, bench: TrialContext, login: Login) -> str:
        """Why the login does not hold; empty if it does."""
        own, nobody = await _look(bench, login, self.nobody.asked, self.in_browser), self.nobody
        if problem := own.failure or own.refusal or own.absence or (f"HTTP {own.status}" if own.status >= 300 else ""):
            return f"{own.asked} is not open to it ({problem})."
        if self.text and not self._says(own):
            return f'{own.asked} does not show "{self.text}".'
        differs = not self._says(nobody) if self.text else own.controls != nobody.controls
        if differs or nobody.refusal:
            return ""
        return (
            f"{own.asked} looks the same with this login as with none. "
            'If the login is good, set "verify_url" to a page that needs it, or "verify_text".'
        )

    def _says(self, sight: PageResult) -> bool:
        return " ".join((self.text or "").casefold().split()) in " ".join(sight.text.casefold().split())


async def prove(bench: TrialContext, login: Login, url: str, text: str | None) -> Proof:
    """A plain request is tried first: it needs no browser, and later trials repeat it in a few milliseconds."""
    bench.guards.check_origin(url)
    for in_browser in (False, True):
        proof = Proof(await _look(bench, Login(), url, in_browser), text, in_browser)
        if proof.nobody.failure:
            raise HarnessError(f"{url} does not answer ({proof.nobody.failure}).")
        if not (doubt := await proof.doubt(bench, login)):
            return proof
    raise HarnessError(doubt)


async def _look(bench: TrialContext, login: Login, url: str, in_browser: bool) -> PageResult:
    async with visiting(bench, login) as visitor:
        return await (visitor.see(url) if in_browser else visitor.fetch(url))
