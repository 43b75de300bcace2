"""A step's arguments become a request."""

import base64
import re
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx

from pytest_agentqa.checks.captures import CREDENTIAL
from pytest_agentqa.checks.output import MAX_BYTES, Output
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.http.identity import Identity


def headers_of(
    bench: TrialContext, identity: Identity, given: dict[str, str], auth: tuple[str, str] | None
) -> dict[str, str]:
    """What a test's own code writes out is hidden. What a pilot writes out is no secret, and must replay."""
    own_code = bench.actor in ("test", "setup")
    headers = {name.lower(): value for name, value in given.items()}
    if "host" in headers and not own_code:
        raise Blocked('A Host header would reach another site. Give its address, and add it to "allowed_origins".')
    for name, value in headers.items():
        if own_code and (CREDENTIAL.search(name) or name == "cookie"):
            identity.hide_header(name, value)
    if auth:
        if own_code:
            bench.hide("password", auth[1])
        headers["authorization"] = f"Basic {base64.b64encode(':'.join(auth).encode()).decode()}"
        identity.hide_header("authorization", headers["authorization"])
    return headers


def body_of(bench: TrialContext, json: Any, form: Json | None, body: str | None, files: dict[str, Path] | None) -> Json:
    if (json is not None) + (body is not None) + bool(form or files) > 1:
        raise ToolError("Give one body: json=, body=, or form= and files=.")
    if body is not None:
        return {"content": body.encode(errors="replace")}
    if not files:
        return {"json": json, "data": form}
    from pytest_agentqa.tools.browser.actions.gestures import uploadable

    uploads = {field: uploadable(bench, path) for field, path in files.items()}
    if sum(path.stat().st_size for path in uploads.values()) > MAX_BYTES:
        raise ToolError(f"The files are over the limit of {MAX_BYTES:,} bytes.")
    return {"data": form, "files": {field: (path.name, path.read_bytes()) for field, path in uploads.items()}}


def compose(app: str, method: str, path: str, query: Json | None, headers: dict[str, str], body: Json) -> httpx.Request:
    if not re.fullmatch(r"[A-Za-z-]+", method):
        raise ToolError("The method comes first, then the path: http.request('GET', '/items').")
    if "content" in body:
        is_json = isinstance(Output(body["content"].decode()).json, dict | list)
        headers = {"content-type": "application/json" if is_json else "text/plain; charset=utf-8"} | headers
    try:
        url = httpx.URL(urljoin(app, path))
        encoded = {name.encode(): value.strip().encode() for name, value in headers.items()}
        request = httpx.Request(method, url.copy_merge_params(query) if query else url, headers=encoded, **body)
        request.read()
    except (httpx.InvalidURL, ValueError, TypeError) as error:
        raise ToolError(f"The request can't be made: {error}") from None
    return request
