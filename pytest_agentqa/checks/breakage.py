"""Signs that a product is broken though its status codes are fine. A replay fails on one that its recording lacks."""

import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

SAYING = ", saying: "
"""Comes before the product's own words, which may be reworded without making the sign a new one."""
_UNRENDERED = re.compile(
    r"(?<![\w./-])(?:NaN|Invalid Date|\[object Object\])(?![\w-])"
    r"|[Tt]ranslation missing: [\w.]+|\[missing \"[\w.]+\" translation\]"
    r"|\{\{\s*(?!secret\.|hidden\.)[\w.]+\s*\}\}|\$\{[\w.]+\}"
    r"|(?<![\w./-])(?<!is )(?<!of )undefined(?![\w-]| (?:behavio|variable|method|name|reference|symbol))"
)
_TROUBLE = re.compile(
    r"\b(?:error|failed|failure|could(?: not|n['’]t)|can(?:not|['’]t)|unable to|went wrong|try again|denied|forbidden"
    r"|unauthori[sz]ed|invalid|unavailable|declined|rejected)\b",
    re.IGNORECASE,
)
_NOTHING_TO_SHOW = re.compile(
    r"(?:(?:sorry|oops)\W+)?(?:no (?:\w+ )?(?:results|matches)\b.{0,60}|nothing (?:was )?found.{0,40}"
    r"|something went wrong.{0,60}|(?:failed|unable) to load.{0,60}|could(?: not|n['’]t) load.{0,60})",
    re.IGNORECASE,
)
_ANALYTICS = re.compile(
    r"/_?(?:analytics|telemetry|metrics|collect|track(?:ing)?|beacon|rum|(?:web-?)?vitals|heartbeat|ping|envelope|log)\b",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"[A-Za-z]\w*(?:[.:][A-Za-z]\w*)*\.[A-Za-z][A-Za-z_]{4,}")
_OF_A_REFUSAL = re.compile(
    r"err|message|msg|detail|code|status|title|type|instance|trace|request|correlation|time|path|url|uri|doc|reason"
    r"|^ok$|success|hint|help|meta|descri|method|scope|permission|role|require|retry|support|version|link|^id$",
    re.IGNORECASE,
)


def is_analytics(kind: str) -> bool:
    return bool(_ANALYTICS.search(kind))


def unrendered_in(text: str) -> list[str]:
    """What a template or a script leaves in place of a value."""
    found = dict.fromkeys(match[0] for match in _UNRENDERED.finditer(text))
    return [f"{'a placeholder' if '{' in value else value} in place of a value{SAYING}{value}" for value in found]


def message_keys_in(texts: Iterable[str]) -> list[str]:
    """Such as basket.delivery_note. A file's, host's or person's name has a short ending, or two plain parts."""
    for text in texts:
        if _DOTTED.fullmatch(text) and (text.count(".") > 1 or re.search(r"_|[a-z][A-Z]|[A-Z]{4}", text)):
            return [f"a message's key in place of its text{SAYING}{text}"]
    return []


def emptiness_of(kind: str, name: str, content: bytes) -> list[str]:
    """Of a file with no content, or an archive of nothing but such files. `kind`: "attachment" or the like."""
    is_empty = not content.strip()
    with suppress(zipfile.BadZipFile, tarfile.TarError, OSError, EOFError, ValueError, zlib.error):
        if name.endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(content)) as zipped:
                is_empty = not any(member.file_size for member in zipped.infolist())
        elif name.endswith((".tar", ".tar.gz", ".tgz")):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                is_empty = not any(member.size for member in archive)
    return [f"an empty {kind}{SAYING}{name}"] if is_empty else []


def data_in_refusal(body: Any, granted: Any) -> str:
    """What a refusal holds that is no part of an error. `granted`: what someone else got at the same address."""
    if isinstance(body, list):
        return data_in_refusal(body[0], granted[0] if granted and isinstance(granted, list) else None) if body else ""
    if not isinstance(body, dict):
        return ""
    other = {key: value for key, value in body.items() if value and not _OF_A_REFUSAL.search(key)}
    repeated = [key for key, value in other.items() if isinstance(granted, dict) and granted.get(key) == value]
    if len(other) > 2 or len(repeated) > 1:
        return ", ".join(other)
    inner = (data_in_refusal(value, granted.get(key) if key in repeated else granted) for key, value in other.items())
    return next(filter(None, inner), "")


def trouble_in(messages: Iterable[str], lines: Iterable[str]) -> list[str]:
    """`messages`: a page's alerts and toasts. Among its other `lines`, only a whole one counts."""
    found = [message for message in messages if _TROUBLE.search(message)]
    found += [line for line in lines if _NOTHING_TO_SHOW.fullmatch(line)]
    return [f"an error message on the page{SAYING}{found[0][:200]}"] if found else []


def error_in_body(body: Any) -> str:
    """What a JSON answer says went wrong, as GraphQL and many other APIs do under status 200."""
    if not isinstance(body, dict):
        return ""
    if problem := body.get("errors") or body.get("error"):
        return str(problem)[:200] if not isinstance(problem, int) or problem is True else ""
    failed = body.get("ok") is False or body.get("success") is False or body.get("status") == "error"
    return str(body.get("message", "it failed"))[:200] if failed else ""
