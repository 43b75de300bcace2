"""What an error of litellm's means. Servers share few codes, so their words are read too."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from pytest_agentqa.llm.history import images_in
from pytest_agentqa.llm.hosted.route import Route
from pytest_agentqa.llm.transport import Failure, FailureKind, Request

# The first match wins.
_WORDS: dict[FailureKind, str] = {
    "garbled": r"invalid response from LLM endpoint|Unable to get json response|Error converting to valid response"
    r"|^Expecting value",
    "key": r"api[ _-]?key (is )?(not valid|invalid|expired)|(invalid|incorrect)[ _](x-)?api[ _-]?key",
    "quota": r"insufficient_quota|exceeded your current quota.*platform\.openai|credit balance|insufficient credits",
    "chat_api": r"use /v1/responses",
    "max_tokens_name": r"use \W?max_completion_tokens\W? instead",
    "cache_points": r"prompt_cache_(options|breakpoint)|cache_control",
    "thinking_budget": r"greater than \W?thinking\.budget_tokens",
    "max_tokens": r"max_(completion_|new_)?tokens\W.{0,60}(too large|exceed|must be|>)|\d+ in the completion"
    r"|you requested [1-9]\d* output tokens",
    "overflow": r"context[ _](length|window|size|limit)|prompt is too long|exceeds the maximum number of tokens",
    "thinking": r"signature\W+ in \W?thinking|thinking\W+ blocks? .{0,80}cannot be modified"
    r"|assistant\.reasoning\w*\W+ is unsupported",
    "vision": r"(not|n't|no \w+ \w+ that) support.{0,30}(image|vision)|multi-?modal|content must be a string"
    r"|(image|vision).{0,30}(not|only) supported",
    "image": r"image|vision",
    "schema": r"response_?format|json_?schema|response_?schema|output_(format|config)|structured output|json mode",
    "tools": r"(not|n't|no \w+ \w+ that) support\w* \W?(tool|function)|unsupported \w+\W+tools"
    r"|(tool|function)[\w \"'`]{0,40} (not (supported|enabled)|unsupported|requires)",
    "busy": r"tool_use_failed",  # The server could not parse what its own model wrote.
    "unknown_model": r"model_not_found|(unknown|invalid) model|model\b.{0,100}(not found|does not exist)",
}
_BY_STATUS: dict[int, FailureKind] = {
    400: "rejected",
    401: "key",
    402: "quota",
    403: "key",
    404: "unknown_model",
    409: "busy",
    413: "overflow",
    422: "rejected",
    429: "busy",
}
_PREFIXES = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]?\s*)+")


def failure_from(error: Exception, request: Request, route: Route) -> Failure:
    said = _PREFIXES.sub("", str(error).partition("Traceback (most recent call last)")[0])
    # A model's name may hold a telling word, such as "vision".
    kind = _kind_of(error, request, re.sub(rf"\b{re.escape(route.model)}\b", "model", said[:4000]))
    return Failure(kind, route.access.scrub(said), _retry_after(error, said))


def _kind_of(error: Exception, request: Request, said: str) -> FailureKind:
    # By name, since each provider's path has its own HTTP library.
    classes = {base.__name__ for cause in _causes(error) for base in type(cause).__mro__}
    if classes & {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionTimeoutError"}:
        return "unreachable"
    if classes & {"Timeout", "TimeoutError"}:
        return "timeout"
    status = _status(error)
    if named := next(_named_in(said, status, request), None):
        return named
    if "ContextWindowExceededError" in classes:
        return "overflow"
    return "busy" if status >= 500 else _BY_STATUS.get(status, "other")


def _status(error: Exception) -> int:
    """The server's own, where litellm has put another over it."""
    statuses = [getattr(cause, "status_code", None) for cause in _causes(error)]
    return next((status for status in reversed(statuses) if isinstance(status, int)), 0)


def _named_in(said: str, status: int, request: Request) -> Iterator[FailureKind]:
    images = any(map(images_in, request.messages))
    sent = {"vision": images, "image": images, "schema": request.schema is not None, "tools": bool(request.tools)}
    for kind, words in _WORDS.items():
        possible = kind == "quota" or (status not in (401, 429) and sent.get(kind, True))
        if possible and re.search(words, said, re.IGNORECASE):
            yield kind


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(error: Exception, said: str) -> float | None:
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    # Gemini says it in the body.
    if seconds := re.fullmatch(r"(\d+\.?\d*)", header) or re.search(r"retryDelay\W+(\d+\.?\d*)s", said):
        return float(seconds[1])
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return None
