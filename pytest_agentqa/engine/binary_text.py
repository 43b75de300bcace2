"""The text inside a file that is not UTF-8, so that it can be searched for secrets."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

_MOST_UNPACKED = 20_000_000
_PDF_STREAM = re.compile(rb"stream\r?\n(.*?)endstream", re.DOTALL)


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
