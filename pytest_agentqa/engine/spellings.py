"""Finds secrets in text, in the encodings in which apps echo them, and inside files that are not UTF-8."""

import base64
import gzip
import html
import io
import re
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from html.entities import codepoint2name
from typing import NamedTuple

TELLING = 8
"""So many characters of a secret are no coincidence, in any case."""
_SHORTEST_TOKEN = 12
_CONTROL_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_UNSPACED = re.compile(rf"[!-~]{{{_SHORTEST_TOKEN},}}")
_READS_AS_ESCAPE = re.compile(r"\\|&#?\w+;|%(?:25)*[0-9a-fA-F]?$|&#?\w*$")
_VISIBLE_CODE = "2[1-9a-f]|[3-6][0-9a-f]|7[0-9a-e]"
_ESCAPE = re.compile(
    rf"(?:%(?:25)*|\\{{1,8}}(?:x|u00))(?P<code>{_VISIBLE_CODE})|\\{{1,8}}(?P<sign>[^\w\s\\]|_)"
    r"|&(?:amp;)*(?P<entity>lt|gt|quot|apos|amp|#0*\d{2,3}|#x0*[0-9a-f]{2});"
)
_PADDING = re.compile(r"[a-z0-9]={1,2}")
_MOST_UNPACKED = 20_000_000
_PDF_STREAM = re.compile(rb"stream\r?\n(.*?)endstream", re.DOTALL)


class Found(NamedTuple):
    start: int
    end: int
    name: str


class Tokens:
    """Long values of visible ASCII. An app may hand out thousands, so a search costs the same however many there are.

    The text is unescaped once, and each place in it is looked up by the characters that begin there.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._lengths_by_start: dict[str, set[int]] = {}
        self._base64: set[str] = set()

    @staticmethod
    def takes(value: str) -> bool:
        unescaped, _ = _unescaped(value.lower())
        return all(map(_UNSPACED.fullmatch, (value, unescaped))) and not _READS_AS_ESCAPE.search(value)

    def add(self, name: str, value: str) -> None:
        standard = [form.lower() for form in _base64_forms(value)]
        encoded = {*standard, *(form.replace("+", "-").replace("/", "_") for form in standard)}
        self._base64 |= encoded
        for form in (value.lower(), _unescaped(value.lower())[0], *encoded):
            self._names.setdefault(form, name)
            self._lengths_by_start.setdefault(form[:_SHORTEST_TOKEN], set()).add(len(form))

    def find(self, text: str) -> Iterator[Found]:
        if not self._names:
            return
        for stretch in _UNSPACED.finditer(text):
            written, offset = stretch[0].lower(), stretch.start()
            for start, end, name in self._find_as_is(written):
                yield Found(offset + start, offset + end, name)
            unescaped, shifts = _unescaped(written)
            if unescaped != written:
                for start, end, name in self._find_as_is(unescaped):
                    yield Found(offset + _as_written(start, shifts), offset + _as_written(end, shifts), name)

    def _find_as_is(self, text: str) -> Iterator[Found]:
        known = self._lengths_by_start
        for start in [at for at in range(len(text)) if text[at : at + _SHORTEST_TOKEN] in known]:
            for length in known[text[start : start + _SHORTEST_TOKEN]].copy():  # Another thread may be adding one.
                if name := self._names.get(form := text[start : start + length]):
                    end = start + len(form)
                    padding = _PADDING.match(text, end) if form in self._base64 else None
                    yield Found(start, padding.end() if padding else end, name)


def _unescaped(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Also, from each place in the result on, how much further along the same character was in `text`."""
    shifts = [(0, 0)]

    def character(escape: re.Match[str]) -> str:
        plain = chr(int(escape["code"], 16)) if escape["code"] else escape["sign"]
        plain = (plain or html.unescape(f"&{escape['entity']};")).lower()
        shift = shifts[-1][1] + len(escape[0]) - len(plain)
        shifts.append((escape.end() - shift, shift))
        return plain

    return _ESCAPE.sub(character, text), shifts


def _as_written(place: int, shifts: list[tuple[int, int]]) -> int:
    return place + shifts[bisect_right(shifts, place, key=lambda shift: shift[0]) - 1][1]


class CutEnds:
    """pytest shortens a long value to 'its start...its end'."""

    def __init__(self) -> None:
        self._by_start: dict[str, list[tuple[str, str]]] = {}
        self._by_end: dict[str, list[tuple[str, str]]] = {}
        self._longest = 0

    def add(self, name: str, value: str) -> None:
        if len(value) > TELLING:
            self._by_start.setdefault(value[:TELLING], []).append((name, value))
            self._by_end.setdefault(value[-TELLING:], []).append((name, value))
            self._longest = max(self._longest, len(value))

    def find(self, text: str) -> Iterator[Found]:
        for dots in re.finditer(r"\.{3,}", text) if self._longest else ():
            before, after = dots.span()
            for start in range(max(before - self._longest, 0), before - TELLING + 1):
                for name, value in self._by_start.get(text[start : start + TELLING], ()):
                    if value.startswith(text[start:before]):
                        yield Found(start, before, name)
                        break
            for end in range(after + TELLING, min(after + self._longest, len(text)) + 1):
                for name, value in self._by_end.get(text[end - TELLING : end], ()):
                    if value.endswith(text[after:end]):
                        yield Found(after, end, name)
                        break


@lru_cache(maxsize=256)
def pattern_of(value: str) -> re.Pattern[str]:
    """For any value, at the cost of one more pass over the text for each."""
    spelled = "".join(_spellings(character) for character in re.sub(r" +", " ", value))
    encoded = [
        re.sub(r"[+/]", "(?:[-+/_]|%2[bBfF])", form) + r"(?:[A-Za-z0-9]={1,2})?" for form in _base64_forms(value)
    ]
    return re.compile("|".join([f"(?i:{spelled})" if len(value) >= TELLING else spelled, *encoded]))


def _spellings(character: str) -> str:
    """One character as itself, or URL-, JSON-, Python- or HTML-escaped, once or repeatedly."""
    if character.isascii() and character.isalnum():
        return character
    code, utf8, utf16 = ord(character), character.encode(), character.encode("utf-16-be").hex()
    entity = {"'": "apos"}.get(character) or codepoint2name.get(code, "#")
    escapes = [
        "".join(f"%(?:25)*{byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,8}}(?:x|u00){byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,8}}u{utf16[at : at + 4]}" for at in range(0, len(utf16), 4)),
        rf"\\{{1,8}}(?:x{code:02x}|{_CONTROL_ESCAPES.get(character) or re.escape(character)})",
        f"&(?:amp;)*(?:{entity}|#0*{code}|#x0*{code:x});",
        re.escape(utf8.decode("cp1252", errors="replace")),
    ]
    plain = r"\s+|\+|%2[bB]" if character.isspace() else re.escape(character)
    return f"(?:(?i:{'|'.join(escapes)})|{plain})"


def _base64_forms(value: str) -> Iterator[str]:
    """In a longer encoded text the value may start at any of three offsets. Short stretches match by chance."""
    raw = value.encode()
    for offset, skipped in ((0, 0), (1, 2), (2, 3)):
        encoded = base64.b64encode(b"\0" * offset + raw).decode()
        certain = encoded[skipped : (offset + len(raw)) * 4 // 3]
        if len(certain) >= 7:
            yield certain


def texts_in(content: bytes) -> Iterator[str]:
    room = _MOST_UNPACKED
    yield from _readings(content)
    # What is damaged or encrypted can't be read by others either.
    with suppress(OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile):
        for part in _unpacked(content):
            yield from _readings(part)
            if (room := room - len(part)) <= 0:
                return


def _readings(content: bytes) -> Iterator[str]:
    """Without its zero bytes, Western text in UTF-16 is Latin-1."""
    narrow = content.replace(b"\0", b"")
    yield from {narrow.decode(errors="replace"), narrow.decode("cp1252", errors="replace")}


def _unpacked(content: bytes) -> Iterator[bytes]:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                with archive.open(member) as file:
                    yield file.read(_MOST_UNPACKED)
    elif content.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MOST_UNPACKED)
    elif content.startswith(b"%PDF"):
        for stream in _PDF_STREAM.finditer(content):
            with suppress(zlib.error):
                yield zlib.decompressobj().decompress(stream[1], _MOST_UNPACKED)
