"""The MCP Apps specification as code: its errors, and what a server declares of its tools and their views."""

import base64
import re
from dataclasses import dataclass
from typing import Any, Literal

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.text import as_json
from pytest_agentqa.tools.mcp.tool import Tool

Theme = Literal["light", "dark"]
DisplayMode = Literal["inline", "fullscreen", "pip"]

HOST_INFO = {"name": "pytest-agentqa", "version": "1"}

REFUSED = -32000
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
EXTENSION = "io.modelcontextprotocol/ui"
MIME_TYPE = "text/html;profile=mcp-app"
MAX_VIEW_CHARACTERS = 20_000_000
DOMAIN_KEYS = {"connect-src": "connectDomains", "frame-src": "frameDomains", "base-uri": "baseUriDomains"}
"""Every other directive takes resourceDomains."""

_PERMISSIONS = {
    "camera": "camera",
    "microphone": "microphone",
    "geolocation": "geolocation",
    "clipboardWrite": "clipboard-write",
}
_SOURCE = re.compile(
    r"(?:(?:http|ws)s?://)?(?:\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*(?::(?:[0-9]+|\*))?(?:/[\w./~%@+-]*)?", re.ASCII
)
_BASE_POLICY = {
    "default-src": "'none'",
    "script-src": "'self' 'unsafe-inline'",
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data:",
    "media-src": "'self' data:",
}


class Breach(Exception):
    """The server or its view broke a rule of the protocol."""


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, kw_only=True)
class ServerTool(Tool):
    view_uri: str
    visibility: tuple[str, ...]
    of_view: bool = False
    """It is offered by the open view itself."""

    @classmethod
    def read(cls, declared: Json) -> "ServerTool":
        meta, hints = _table(declared.get("_meta")), _table(declared.get("annotations"))
        ui = _table(meta.get("ui"))
        uri = str(ui.get("resourceUri") or meta.get("ui/resourceUri") or "")
        given = ui.get("visibility", ["model", "app"])
        visibility = tuple(caller for caller in ("model", "app") if isinstance(given, list) and caller in given)
        read_only = hints.get("readOnlyHint", False if hints.get("destructiveHint") else None)
        traits = [f"view {uri}"] if uri else []
        if len(visibility) == 1:
            traits.append(f"{visibility[0]} only")
        return cls(
            name=str(declared.get("name")),
            description=str(declared.get("description") or ""),
            schema=declared.get("inputSchema"),
            read_only=read_only,
            consequential=hints.get("destructiveHint") is True and not read_only,
            traits=tuple(traits),
            declared=declared,
            view_uri=uri,
            visibility=visibility,
        )

    @property
    def meta(self) -> Json:
        return _table(self.declared.get("_meta"))

    @property
    def flaw(self) -> str:
        """In what it declares for hosts of MCP Apps."""
        ui = _table(self.meta.get("ui"))
        for key in ("csp", "permissions"):
            if key in ui:
                return (
                    f"{self.name} declares _meta.ui.{key} on the tool, where hosts ignore it. Move it to the resource."
                )
        if not self.visibility:
            return f'The visibility of {self.name} must be a list with "model", "app" or both.'
        if self.view_uri and not self.view_uri.startswith("ui://"):
            return f"The view of {self.name} is at {self.view_uri}, and must be at a ui:// address."
        if not self.view_uri and "openai/outputTemplate" in self.meta:
            return f'{self.name} names its view only in "openai/outputTemplate". MCP Apps need _meta.ui.resourceUri.'
        return ""


@dataclass(frozen=True)
class Resource:
    """A view's HTML, and what it asks to be allowed."""

    html: str
    csp: Json | None
    permissions: Json

    @classmethod
    def read(cls, uri: str, item: Json, listed: Json | None = None) -> "Resource":
        """`item` is from resources/read. The entry `listed` in resources/list counts where it declares nothing."""
        if (mime_type := str(item.get("mimeType")).replace(" ", "")) != MIME_TYPE:
            raise Breach(f"The resource {uri} has the MIME type {mime_type}, and must have {MIME_TYPE}.")
        if len(item.get("text") or item.get("blob") or "") > MAX_VIEW_CHARACTERS:
            raise Breach(f"The resource {uri} is over the limit of {MAX_VIEW_CHARACTERS:,} characters.")
        try:
            html = item["text"] if "text" in item else base64.b64decode(item.get("blob", "")).decode()
        except ValueError:
            raise Breach(f"The blob of the resource {uri} is not UTF-8 text in base64.") from None
        ui = declared_ui(item) or declared_ui(listed or {})
        return cls(html, _checked_csp(uri, ui.get("csp")), _table(ui.get("permissions")))

    @property
    def policy(self) -> str:
        directives = _BASE_POLICY | {"connect-src": "'none'", "frame-src": "'none'", "base-uri": "'self'"}
        if self.csp is not None:
            directives |= {"connect-src": "'self'", "font-src": "'self'"}
            for name, base in directives.items():
                domains = self.csp.get(DOMAIN_KEYS.get(name, "resourceDomains"), [])
                if domains and name != "default-src":
                    directives[name] = " ".join(domains if name in ("frame-src", "base-uri") else [base, *domains])
        return "; ".join(f"{name} {sources}" for name, sources in (directives | {"object-src": "'none'"}).items())

    @property
    def features(self) -> str:
        """For the frame's `allow`."""
        return "; ".join(feature for name, feature in _PERMISSIONS.items() if name in self.permissions)


def content_item(uri: str, result: Json) -> Json:
    contents: list[Json] = result.get("contents") or [{}]
    return next((item for item in contents if item.get("uri") == uri), contents[0])


def declared_ui(entry: Json) -> Json:
    return _table(_table(entry.get("_meta")).get("ui"))


def _checked_csp(uri: str, csp: Any) -> Json | None:
    if csp is None:
        return None
    if not isinstance(csp, dict):
        raise Breach(f"_meta.ui.csp of {uri} must be an object.")
    lists = {key: csp[key] for key in (*DOMAIN_KEYS.values(), "resourceDomains") if csp.get(key) is not None}
    for key, domains in lists.items():
        if not (isinstance(domains, list) and all(map(_is_source, domains))):
            raise Breach(f"_meta.ui.csp.{key} of {uri} must be a list of origins, and is {as_json(domains)}.")
    return lists


def _is_source(value: Any) -> bool:
    return isinstance(value, str) and bool(_SOURCE.fullmatch(value))


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
