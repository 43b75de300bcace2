"""Visits each address as each persona, several at once. Addresses come from links, sitemaps and OpenAPI."""

import asyncio
import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin

from pytest_agentqa.checks.output import MAX_BYTES
from pytest_agentqa.core.errors import HarnessError, UsageError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.features.coverage.findings import read_known
from pytest_agentqa.features.coverage.inventory import Inventory, address_of
from pytest_agentqa.features.coverage.settings import CoverageSettings
from pytest_agentqa.features.coverage.table import Table
from pytest_agentqa.files import read_text
from pytest_agentqa.tools.http.openapi import Document, NoDocument, Operation, malformed_is_an_error
from pytest_agentqa.tools.personas.login import Login
from pytest_agentqa.tools.personas.probe import PageProbe, PageResult, visiting
from pytest_agentqa.tools.personas.toolset import Personas

_MOST_STUCK = 3
_USUAL_DOCUMENTS = ("/openapi.json", "/swagger.json", "/api/openapi.json", "/v3/api-docs", "/openapi.yaml")
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?(https?://[\w.:-]+[^<\]\s]*)")
_ROBOTS_LINE = re.compile(r"^sitemap:\s*(https?://[\w.:-]+\S*)", re.IGNORECASE | re.MULTILINE)
_MOST_SITEMAPS = 20


async def crawl(
    bench: TrialContext, names: Sequence[str], routes: Iterable[str], on_step: Callable[[str], None]
) -> Table:
    app, personas = await bench.app_url(), bench.toolset(Personas)
    settings = bench.settings.get(CoverageSettings)
    inventory = Inventory(app, settings)
    logins: dict[str, Login] = {}
    doubts: dict[str, str] = {}
    for name in names:
        try:
            logins[name] = await personas.login(name)
        except HarnessError as error:
            if name not in personas.unproven:
                raise
            # The page that verifies it may be the broken one. The other pages will tell.
            logins[name], doubts[name] = personas.unproven[name], str(error)
    known = read_known(bench.root / settings.coverage_accessibility) if settings.coverage_accessibility else []
    async with AsyncExitStack() as stack:
        probes = {name: await stack.enter_async_context(visiting(bench, login)) for name, login in logins.items()}
        if failure := (await probes[names[0]].fetch(app)).failure:
            raise HarnessError(f'The app does not answer at {app} ({failure}). Start it, or check "url" and "serve".')
        await _add_known_addresses(inventory, bench, list(probes.values()), routes)
        crawls = {name: _PersonaCrawl(name, probe, inventory, settings) for name, probe in probes.items()}
        # In waves, so that the same addresses are sampled however fast each page is.
        done = 0
        while wave := list(inventory.entries)[done:]:
            done += len(wave)
            for name, persona_crawl in crawls.items():
                on_step(f"visiting {done} pages as {name}")
                await persona_crawl.visit(wave)
    for name in names:
        if why := await personas.lost(name):
            raise HarnessError(
                f'"{name}" was no longer logged in after the crawl: {why} '
                'If a page logs out, put it in "coverage_skip". Otherwise the session may have expired.'
            )
    results = {name: persona_crawl.results for name, persona_crawl in crawls.items()}
    table = Table(inventory, results, {name: personas.declared(name) for name in names}, doubts, known)
    for name, doubt in doubts.items():
        if not table.shows_login_of(name):
            raise HarnessError(doubt)
    return table


async def _add_known_addresses(
    inventory: Inventory, bench: TrialContext, probes: Sequence[PageProbe], routes: Iterable[str]
) -> None:
    settings = bench.settings
    inventory.add("", "start")
    for persona in settings.personas.values():
        for path in filter(None, [persona.verify_url, *persona.allowed, *persona.denied]):
            if "*" not in path:
                inventory.add(path, "declared")
    for path in routes:
        inventory.add(path, "route")
    documents = await asyncio.gather(*(_openapi_paths(probe, settings.openapi, bench.root) for probe in probes))
    if settings.openapi and all(paths is None for paths in documents):
        raise UsageError(f'"openapi": no persona finds an OpenAPI document at {settings.openapi}.')
    for path in (path for paths in documents for path in paths or ()):
        inventory.add(path, "openapi")
    for paths in await asyncio.gather(*map(_sitemap_paths, probes)):
        for path in paths:
            inventory.add(path, "sitemap")


class _PersonaCrawl:
    """One persona's visits."""

    def __init__(self, name: str, probe: PageProbe, inventory: Inventory, settings: CoverageSettings) -> None:
        self.results: dict[str, PageResult] = {}
        self._name = name
        self._probe = probe
        self._inventory = inventory
        self._tabs = settings.coverage_tabs
        self._audits = bool(settings.coverage_accessibility)
        self._plain_start: PageResult | None = None

    async def visit(self, addresses: Sequence[str]) -> None:
        waiting = iter(addresses)
        await asyncio.gather(*(self._work(waiting) for _ in range(self._tabs)))
        if self._tabs > 1:
            await self._look_again_alone([address for address in addresses if self.results[address].timed_out])
        for address in addresses:
            self._follow(self.results[address])
            self.results[address] = replace(self.results[address], links=(), text="", controls=frozenset())

    async def _look_again_alone(self, addresses: Sequence[str]) -> None:
        """The other tabs may have starved them. Once a few time out alone too, it is the app that is stuck."""
        stuck = 0
        for address in addresses:
            self.results[address] = await self._look(address)
            stuck += self.results[address].timed_out
            if stuck == _MOST_STUCK:
                return

    async def _work(self, waiting: Iterator[str]) -> None:
        for address in waiting:
            self.results[address] = await self._look(address)

    async def _look(self, address: str) -> PageResult:
        url, entry = self._inventory.url_of(address), self._inventory.entries[address]
        if entry.sources == ["openapi"]:
            return await self._probe.fetch(url)
        # What only others are offered is most often refused, and a refusal needs no drawing.
        if entry.linked_from and self._name not in entry.linked_from and await self._requests_tell_the_same():
            result = await self._probe.fetch(url)
            if result.refusal:
                return result
        return await self._probe.see(url, audits=self._audits)

    async def _requests_tell_the_same(self) -> bool:
        """Not where only a browser gets in, through its scripts or its storage."""
        app = self._probe.guards.app_url
        if (drawn := self.results.get(address_of(app))) is None:
            return False
        plain = self._plain_start = self._plain_start or await self._probe.fetch(app)
        return (plain.status, plain.refusal) == (drawn.status, drawn.refusal)

    def _follow(self, result: PageResult) -> None:
        if not self._inventory.is_own(result.url) or result.status >= 400:
            return
        page = address_of(result.url)
        if result.refusal:
            page = page.partition("?")[0]
        if result.moved:
            self._inventory.add(page, "link", persona=self._name)
        # A login page that was led to has links that carry the way back; it is read once, under its own address.
        if result.refusal and result.moved:
            return
        for url, words in result.links:
            self._inventory.add(url, "link", words=words, page=page, persona=self._name)


async def _text_at(probe: PageProbe, path: str) -> str:
    result = await probe.fetch(urljoin(probe.guards.app_url, path))
    return result.text.removeprefix("\ufeff") if result.status == 200 else ""


async def _sitemap_paths(probe: PageProbe) -> list[str]:
    """A sitemap names the public host even on a test server, so only its paths are taken."""
    named = _ROBOTS_LINE.findall(await _text_at(probe, "/robots.txt"))
    sitemaps, paths = list(dict.fromkeys(["/sitemap.xml", *map(address_of, named)])), []
    for sitemap in sitemaps:
        text = await _text_at(probe, sitemap)
        found = [address_of(html.unescape(url)) for url in _LOCATION.findall(text)]
        if "<sitemapindex" in text:
            sitemaps += [path for path in found if path not in sitemaps][: max(_MOST_SITEMAPS - len(sitemaps), 0)]
        else:
            paths += found
    return paths


async def _openapi_paths(probe: PageProbe, named: str | None, root: Path) -> list[str] | None:
    """None if there is no document. A path that needs a parameter has it in braces."""
    for path in [named] if named else _USUAL_DOCUMENTS:
        on_disk = named and (root / named).is_file()
        try:
            text = read_text(root / path, MAX_BYTES) if on_disk else await _text_at(probe, path)
            with suppress(NoDocument), malformed_is_an_error():
                if "openapi" in text or "swagger" in text:
                    return [_address(operation) for operation in Document(text).operations if operation.method == "GET"]
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    return None


def _address(operation: Operation) -> str:
    needed = [
        parameter["name"]
        for parameter in operation.spec["parameters"]
        if parameter.get("required") and parameter.get("in") != "path"
    ]
    if not needed:
        return operation.path
    return operation.path + "?" + "&".join(f"{name}={{{name}}}" for name in needed)
