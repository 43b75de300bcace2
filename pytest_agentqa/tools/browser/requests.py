"""Plain facts about one of the browser's requests."""

from urllib.parse import urlsplit

from playwright.async_api import Error, Frame, Page, Request, Response

from pytest_agentqa.core.guards import origin_of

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
    return "ERR_ABORTED" in (request.failure or "")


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
