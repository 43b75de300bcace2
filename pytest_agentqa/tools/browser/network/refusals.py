"""Says which of the app's answers the page could not use."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from playwright.async_api import Request, Response

from pytest_agentqa.checks.breakage import SAYING, error_in_body
from pytest_agentqa.checks.output import Output
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import Guards
from pytest_agentqa.tools.browser.network.requests import DATA_KINDS, first_hop, is_html, name_of, place_of, was_aborted

_ASSET_KINDS = ("script", "stylesheet", "image", "font", "media")
_KINDS = ("document", "ping", *DATA_KINDS, *_ASSET_KINDS)
_NOT_PART_OF_A_PAGE = re.compile(
    r"/(favicon[^/]*\.\w+|apple-touch-icon[^/]*|manifest\.json)$|\.(webmanifest|(m?js|css)\.map)$", re.IGNORECASE
)


def refusal_in(response: Response, guards: Guards) -> str:
    request, app = response.request, guards.app_url
    if sent_to_a_page(response) and guards.belongs_to_app(first_hop(request).url):
        return f"a redirect to the page {place_of(request.url, app)} from {name_of(first_hop(request), app)}"
    if not _matters(request, guards):
        return ""
    if 400 <= response.status < 500:
        return f"{response.status} from {name_of(request, app)}"
    if response.status == 200 and is_html(response) and _wants_no_html(request):
        return f"an HTML page from {name_of(request, app)}"
    return ""


def errors_in(answers: Sequence[Json], guards: Guards) -> list[str]:
    """`answers`: the JSON bodies that the page got for its writes."""
    return [
        f"an error in the answer to {answer['method']} {place_of(answer['url'], guards.app_url)}{SAYING}{error}"
        for answer in answers
        if guards.belongs_to_app(answer["url"]) and (error := error_in_body(Output(answer["text"]).json))
    ]


def failure_of(request: Request, guards: Guards) -> str:
    """The browser's error code is left out, since one fault gives different codes from run to run."""
    has_error_status = request.existing_response is not None and request.existing_response.status >= 400
    if has_error_status or was_aborted(request) or not _matters(request, guards):
        return ""
    return f"no usable answer from {name_of(request, guards.app_url)}"


def sent_to_a_page(response: Response) -> bool:
    """A script's request was redirected to an HTML page, as it is when a login has expired."""
    request = response.request
    if request.resource_type not in DATA_KINDS or not (response.ok and is_html(response)):
        return False
    return urlsplit(first_hop(request).url).path.rstrip("/") != urlsplit(request.url).path.rstrip("/") or (
        first_hop(request).method != request.method
    )


def _matters(request: Request, guards: Guards) -> bool:
    """What a service worker fetches counts only through the answer that it gives the page."""
    if request.resource_type not in _KINDS or request.service_worker or not guards.belongs_to_app(request.url):
        return False
    return not _NOT_PART_OF_A_PAGE.search(urlsplit(first_hop(request).url).path)


def _wants_no_html(request: Request) -> bool:
    if request.resource_type in _ASSET_KINDS:
        return True
    accepted = request.headers.get("accept", "")
    return request.method == "GET" and "json" in accepted and "html" not in accepted
