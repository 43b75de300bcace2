"""Visits each address as each persona, several at once, and adds the links that it finds."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.features.coverage.inventory import Inventory, address_of
from pytest_agentqa.features.coverage.listings import openapi_paths, sitemap_paths
from pytest_agentqa.features.coverage.table import Table
from pytest_agentqa.tools.personas.probe import PageProbe, PageResult, visiting
from pytest_agentqa.tools.personas.toolset import Personas

_MOST_STUCK = 3


async def crawl(bench: TrialContext, names: Sequence[str], routes: Iterable[str], tell: Callable[[str], None]) -> Table:
    app, personas = await bench.app_url(), bench.toolset(Personas)
    inventory = Inventory(app, bench.settings)
    async with AsyncExitStack() as stack:
        visitors = {
            name: await stack.enter_async_context(visiting(bench, await personas.login(name))) for name in names
        }
        if failure := (await visitors[names[0]].fetch(app)).failure:
            raise HarnessError(f'The app does not answer at {app} ({failure}). Start it, or check "url" and "serve".')
        await _seed(inventory, bench, list(visitors.values()), routes)
        rounds = {
            name: _Round(name, visitor, inventory, bench.settings.coverage_tabs) for name, visitor in visitors.items()
        }
        # In waves, so that the same addresses are sampled however fast each page is.
        done = 0
        while wave := list(inventory.entries)[done:]:
            done += len(wave)
            for name, each in rounds.items():
                tell(f"visiting {done} pages as {name}")
                await each.visit(wave)
    for name in names:
        if why := await personas.lost(name):
            raise HarnessError(
                f'"{name}" was logged out on the way: {why} Put the page that does it in "coverage_skip".'
            )
    sights = {name: each.sights for name, each in rounds.items()}
    return Table(inventory, sights, {name: personas.declared(name) for name in names})


async def _seed(
    inventory: Inventory, bench: TrialContext, visitors: Sequence[PageProbe], routes: Iterable[str]
) -> None:
    settings = bench.settings
    inventory.add("", "start")
    for persona in settings.personas.values():
        for path in filter(None, [persona.verify_url, *persona.allowed, *persona.denied]):
            if "*" not in path:
                inventory.add(path, "declared")
    for path in routes:
        inventory.add(path, "route")
    documents = await asyncio.gather(*(openapi_paths(each, settings.openapi, bench.root) for each in visitors))
    if settings.openapi and all(each is None for each in documents):
        raise UsageError(f'"openapi": no persona finds an OpenAPI document at {settings.openapi}.')
    for path in (path for paths in documents for path in paths or ()):
        inventory.add(path, "openapi")
    for paths in await asyncio.gather(*map(sitemap_paths, visitors)):
        for path in paths:
            inventory.add(path, "sitemap")


class _Round:
    """One persona's visits."""

    def __init__(self, name: str, visitor: PageProbe, inventory: Inventory, tabs: int) -> None:
        self.sights: dict[str, PageResult] = {}
        self._name = name
        self._visitor = visitor
        self._inventory = inventory
        self._tabs = tabs
        self._plain_start: PageResult | None = None

    async def visit(self, addresses: Sequence[str]) -> None:
        waiting = iter(addresses)
        await asyncio.gather(*(self._work(waiting) for _ in range(self._tabs)))
        await self._look_again_alone([address for address in addresses if self.sights[address].timed_out])
        for address in addresses:
            self._follow(self.sights[address])
            self.sights[address] = replace(self.sights[address], links=(), text="", controls=frozenset())

    async def _look_again_alone(self, addresses: Sequence[str]) -> None:
        """The other tabs may have starved them. Once a few time out alone too, it is the app that is stuck."""
        stuck = 0
        for address in addresses if self._tabs > 1 else ():
            self.sights[address] = await self._look(address)
            stuck += self.sights[address].timed_out
            if stuck == _MOST_STUCK:
                return

    async def _work(self, waiting: Iterator[str]) -> None:
        for address in waiting:
            self.sights[address] = await self._look(address)

    async def _look(self, address: str) -> PageResult:
        url, entry = self._inventory.url_of(address), self._inventory.entries[address]
        if entry.sources == ["openapi"]:
            return await self._visitor.fetch(url)
        # What only others are offered is most often refused, and a refusal needs no drawing.
        if entry.linked_from and self._name not in entry.linked_from and await self._requests_tell_the_same():
            sight = await self._visitor.fetch(url)
            if sight.refusal:
                return sight
        return await self._visitor.see(url)

    async def _requests_tell_the_same(self) -> bool:
        """Not where only a browser gets in, through its scripts or its storage."""
        app = self._visitor.guards.app_url
        if (drawn := self.sights.get(address_of(app))) is None:
            return False
        plain = self._plain_start = self._plain_start or await self._visitor.fetch(app)
        return (plain.status, plain.refusal) == (drawn.status, drawn.refusal)

    def _follow(self, sight: PageResult) -> None:
        if not self._inventory.is_own(sight.url) or sight.status >= 400:
            return
        page = address_of(sight.url)
        if sight.refusal:
            page = page.partition("?")[0]
        if sight.moved:
            self._inventory.add(page, "link", persona=self._name)
        # A login page that was led to has links that carry the way back; it is read once, under its own address.
        for url, words in () if sight.refusal and sight.moved else sight.links:
            self._inventory.add(url, "link", words=words, page=page, persona=self._name)
