"""Small rules about text that several folders share."""

import hashlib
import json
import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control codes, spelled out, so that they can't steer a terminal or break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """Both ends of a long text, since errors tend to come last."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 3
    return f"{text[:head]} [{len(text) - limit} characters cut] {text[head - limit :]}"


def file_name(name: str) -> str:
    """A name that is safe on any disk, and differs whenever the names do."""
    safe = re.sub(r"[^\w.-]+", "-", name).strip("-.").encode()[:100].decode(errors="ignore")
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def some_of(names: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
