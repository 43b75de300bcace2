"""Plain facts about the browser's requests: whose they are, where they led and how they failed."""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error, Frame, Page, Request, Response

from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.tools.browser import chromium
from pytest_agentqa.tools.browser.page.tree import Node

DATA_KINDS = ("xhr", "fetch", "eventsource")


def frame_of(request: Request) -> Frame | None:
    try:
        return request.frame
    except Error:  # A service worker has no frame, nor has a popup until its first page shows.
        return None


def tab_of(request: Request) -> Page | None:
    frame = frame_of(request)
    return frame.page if frame else None


def is_for_a_page(request: Request) -> bool:
    """It asks for a tab's own document, as against a frame's."""
    if request.resource_type != "document":
        return False
    frame = frame_of(request)
    return frame is None or frame.parent_frame is None


def first_hop(request: Request) -> Request:
    while request.redirected_from:
        request = request.redirected_from
    return request


def is_redirect(response: Response) -> bool:
    return 300 <= response.status < 400 and "location" in response.headers


def is_html(response: Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/html")


def was_aborted(request: Request) -> bool:
    return bool(chromium.ABORTED.search(request.failure or ""))


def cause_of(error: Error) -> str:
    """Only the first line: the rest is a log of the request, with its cookies."""
    return error.message.partition("\n")[0].partition(": ")[2]


def place_of(url: str, app_url: str) -> str:
    """The path, with the origin only if that is not the app's."""
    origin, path = origin_of(url), urlsplit(url).path
    return path if origin == origin_of(app_url) else f"{origin}{path}"


def name_of(request: Request, app_url: str) -> str:
    return f"{request.method} {place_of(request.url, app_url)}"


def last_hop(request: Request) -> Request:
    while request.redirected_to:
        request = request.redirected_to
    return request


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
