"""What the pages of one trial have asked of servers and of their user, for checks that are about that."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from playwright.async_api import Request


@dataclass(eq=False)
class Sent:
    request: Request
    to_the_app: bool
    held_back: bool = False

    def __str__(self) -> str:
        parts, answer = urlsplit(self.request.url), self.request.existing_response
        place = parts._replace(scheme="", netloc="") if self.to_the_app else parts
        outcome = "held back" if self.held_back else answer.status if answer else "no answer"
        return f"{self.method} {place.geturl()} ({outcome})"

    @property
    def method(self) -> str:
        return self.request.method

    def matches(self, method: str, pattern: str) -> bool:
        """`*` is one segment and `**` any. A bare `*` is any path. The query may have more than the pattern's."""
        parts = urlsplit(self.request.url)
        wanted, _, query = pattern.partition("?")
        is_whole = wanted.startswith("http")
        if method != self.method or not (is_whole or self.to_the_app):
            return False
        glob = re.escape(unquote("**" if wanted == "*" else wanted).rstrip("/"))
        place = f"{parts.scheme}://{parts.netloc}{parts.path}" if is_whole else parts.path
        same_place = re.fullmatch(glob.replace(r"\*\*", ".*").replace(r"\*", "[^/]*"), unquote(place).rstrip("/"))
        return bool(same_place) and set(parse_qsl(query)) <= set(parse_qsl(parts.query))


@dataclass
class Log:
    requests: list[Sent] = field(default_factory=list)
    questions: set[str] = field(default_factory=set)
    """The words of each native confirm or prompt."""

    def note(self, request: Request, *, to_the_app: bool) -> None:
        """A redirect, or a service worker's copy, is not another request of the page's."""
        if not (request.redirected_from or request.service_worker or request.resource_type == "script"):
            self.requests.append(Sent(request, to_the_app))

    def hold_back(self, request: Request) -> None:
        for sent in self.requests:
            sent.held_back |= sent.request is request
