"""Whether a step ended somewhere other than where it asked to go."""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from playwright.async_api import Request

from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.tools.browser.requests import first_hop
from pytest_agentqa.tools.browser.tree import Node


def route_of(url: str) -> str:
    """The path, with a hash route if there is one, and no query."""
    parts = urlsplit(url)
    is_route = parts.fragment.startswith(("/", "!"))
    return f"{parts.path}#{parts.fragment.partition('?')[0]}" if is_route else parts.path


def same_route(one: str, other: str) -> bool:
    return _comparable(one) == _comparable(other)


def address_of_link(node: Node, page_url: str) -> str:
    """Where a click on the node asks to go. A link such as href="#" only runs a script, and asks for nowhere."""
    href: str = next((link.attributes["href"] for link in (node, *node.ancestors()) if "href" in link.attributes), "")
    within_the_page = "#" in href and href.partition("#")[0] == page_url.partition("#")[0]
    if not origin_of(href) or (within_the_page and "#" not in route_of(href)):
        return ""
    return href


def redirected_to(asked: str, pages: Sequence[Request], ended_at: str) -> str:
    """`pages` are the requests whose documents the tab showed during the step. They know best what was asked for."""
    if not origin_of(ended_at):
        return ""
    if pages:
        requested = first_hop(pages[0]).url
        # A request's address has no fragment, so only the step can say which hash route it asked for.
        if not (asked and same_route(asked.partition("#")[0], requested)):
            asked = urlsplit(requested)._replace(fragment=urlsplit(ended_at).fragment).geturl()
    after_a_write = any(first_hop(request).method != request.method for request in pages)
    return route_of(ended_at) if after_a_write or (asked and not same_route(asked, ended_at)) else ""


def _comparable(url: str) -> tuple[str, str]:
    path, _, hash_route = route_of(url).partition("#")
    return unquote(path).rstrip("/"), unquote(hash_route).strip("!/")
