"""The pages that an app lists of its own accord: in its sitemap and its OpenAPI document."""

import html
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from pytest_agentqa.checks.output import MAX_BYTES
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.features.coverage.inventory import address_of
from pytest_agentqa.files import read_text
from pytest_agentqa.tools.http.openapi import Document, NoDocument, Operation, malformed_is_an_error
from pytest_agentqa.tools.personas.probe import PageProbe

_USUAL_DOCUMENTS = ("/openapi.json", "/swagger.json", "/api/openapi.json", "/v3/api-docs", "/openapi.yaml")
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?(https?://[\w.:-]+[^<\]\s]*)")
_ROBOTS_LINE = re.compile(r"^sitemap:\s*(https?://[\w.:-]+\S*)", re.IGNORECASE | re.MULTILINE)
_MOST_SITEMAPS = 20


async def _text_at(visitor: PageProbe, path: str) -> str:
    sight = await visitor.fetch(urljoin(visitor.guards.app_url, path))
    return sight.text.removeprefix("\ufeff") if sight.status == 200 else ""


async def sitemap_paths(visitor: PageProbe) -> list[str]:
    """A sitemap names the public host even on a test server, so only its paths are taken."""
    named = _ROBOTS_LINE.findall(await _text_at(visitor, "/robots.txt"))
    sitemaps, paths = list(dict.fromkeys(["/sitemap.xml", *map(address_of, named)])), []
    for sitemap in sitemaps:
        text = await _text_at(visitor, sitemap)
        found = [address_of(html.unescape(each)) for each in _LOCATION.findall(text)]
        if "<sitemapindex" in text:
            sitemaps += [each for each in found if each not in sitemaps][: max(_MOST_SITEMAPS - len(sitemaps), 0)]
        else:
            paths += found
    return paths


async def openapi_paths(visitor: PageProbe, named: str | None, root: Path) -> list[str] | None:
    """None if there is no document. A path that needs a parameter has it in braces."""
    for path in [named] if named else _USUAL_DOCUMENTS:
        on_disk = named and (root / named).is_file()
        try:
            text = read_text(root / path, MAX_BYTES) if on_disk else await _text_at(visitor, path)
            with suppress(NoDocument), malformed_is_an_error():
                if "openapi" in text or "swagger" in text:
                    return [_address(each) for each in Document(text).operations if each.method == "GET"]
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    return None


def _address(operation: Operation) -> str:
    needed = [
        each["name"] for each in operation.spec["parameters"] if each.get("required") and each.get("in") != "path"
    ]
    return operation.path + "?" * bool(needed) + "&".join(f"{name}={{{name}}}" for name in needed)
