"""`context`: Playwright's options for a browser context. HTTP steps and logins follow those that apply to them."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, tzinfo
from typing import Any, Literal

from pytest_agentqa.core.settings import Table, setting

DEFAULT_LOCALE = "en-US"
DEFAULT_ZONE = "UTC"
"""Not the machine's own, so that a recording means the same on every machine."""


def zone_named(name: str | None) -> tzinfo:
    if name in (None, DEFAULT_ZONE):
        return UTC
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'there is no time zone "{name}". Write one such as Europe/Berlin') from None


@dataclass(frozen=True)
class Size(Table):
    width: int
    height: int

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1:
            raise ValueError("a width and a height must be at least 1")


@dataclass(frozen=True)
class Geolocation(Table):
    latitude: float
    longitude: float
    accuracy: float = 0

    def __post_init__(self) -> None:
        if abs(self.latitude) > 90 or abs(self.longitude) > 180:
            raise ValueError("a latitude is between -90 and 90, and a longitude between -180 and 180")


@dataclass(frozen=True)
class HttpCredentials(Table):
    username: str
    password: str
    origin: str | None = setting(None, "The only origin that gets them. By default, the app's.")


@dataclass(frozen=True)
class Proxy(Table):
    server: str
    bypass: str | None = setting(None, "Hosts that are reached directly, with commas between them.")
    username: str | None = None
    password: str | None = None


@dataclass(frozen=True)
class ContextOptions(Table):
    """Options of Playwright's `Browser.new_context`."""

    locale: str | None = None
    timezone_id: str | None = None
    viewport: Size | None = None
    screen: Size | None = None
    device_scale_factor: float | None = None
    is_mobile: bool | None = None
    has_touch: bool | None = None
    user_agent: str | None = None
    color_scheme: Literal["light", "dark", "no-preference"] | None = None
    contrast: Literal["more", "no-preference"] | None = None
    forced_colors: Literal["active", "none"] | None = None
    reduced_motion: Literal["reduce", "no-preference"] | None = None
    geolocation: Geolocation | None = None
    permissions: tuple[str, ...] | None = None
    http_credentials: HttpCredentials | None = None
    extra_http_headers: dict[str, str] | None = None
    ignore_https_errors: bool | None = None
    proxy: Proxy | None = None
    bypass_csp: bool | None = None
    service_workers: Literal["allow", "block"] | None = None
    record_video_dir: str | None = None
    record_video_size: Size | None = None

    def __post_init__(self) -> None:
        if self.locale is not None and not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*", self.locale):
            raise ValueError('"locale" must be a language tag, such as de-DE')
        zone_named(self.timezone_id)

    def given(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda pairs: {key: value for key, value in pairs if value is not None})


@dataclass(frozen=True)
class ContextSettings:
    context: ContextOptions = setting(ContextOptions(), "Playwright's options for the browser, such as locale.")


def zone_variable(name: str | None) -> dict[str, str]:
    """For a program that we start, so that its today is the browser's. Windows would misread the name."""
    return {"TZ": name or DEFAULT_ZONE} if os.name == "posix" else {}


def passwords_in(options: Mapping[str, Any]) -> dict[str, str]:
    """By a name to show in their place. One that is a {{secret}} has a name already."""
    found = {key: (options.get(key) or {}).get("password") or "" for key in ("http_credentials", "proxy")}
    for header, value in (options.get("extra_http_headers") or {}).items():
        if re.search("auth|token|key|secret|cookie", header, re.IGNORECASE):
            found[header.lower()] = value.rpartition(" ")[2]
    return {name: value for name, value in found.items() if value and "{{" not in value}
