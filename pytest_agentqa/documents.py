"""The text in a file's bytes: UTF-8, whatever a byte-order mark says, or a PDF's."""

import codecs
import io
import json
import re
import unicodedata
from typing import NamedTuple

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# What comes out of a font that does not say which letters its glyphs are.
_UNMAPPED_GLYPHS = re.compile("[\x00-\x08\x0e-\x1f\ufffd]{2}")


class Reading(NamedTuple):
    text: str
    complete: bool
    """If not, the file may say more than `text` does, so nothing can be called absent from it."""


_UNREADABLE = Reading("", complete=False)


def text_of(content: bytes) -> str | None:
    """None unless all of it can be read: a binary file, or a PDF that is damaged, locked or scanned."""
    reading = read(content)
    return reading.text if reading.complete else None


def is_pdf(content: bytes) -> bool:
    return bool(_PDF.match(content))


def read(content: bytes) -> Reading:
    if is_pdf(content):
        return _read_pdf(content)
    try:
        text = content.decode(json.detect_encoding(content) if content.startswith(_BYTE_ORDER_MARKS) else "utf-8")
    except UnicodeDecodeError:
        return _UNREADABLE
    return _UNREADABLE if "\0" in text else Reading(text, complete=True)


def _read_pdf(content: bytes) -> Reading:
    from pypdf import PdfReader

    if b"startxref" not in content and content.rstrip().endswith(b"%%EOF"):
        content += b"\nstartxref\n0\n%%EOF"  # Viewers rebuild a missing index; pypdf rebuilds only a wrong one.
    texts, complete = [], True
    try:
        pdf = PdfReader(io.BytesIO(content))
        for page in pdf.pages:
            text = page.extract_text()
            scanned = not text.strip() and len(page.images) > 0
            if scanned or _UNMAPPED_GLYPHS.search(text):
                complete = False
            texts.append(text)
        texts += [value for value in (pdf.get_form_text_fields() or {}).values() if isinstance(value, str)]
    except Exception:  # pypdf raises errors of many kinds for a damaged file.
        return _UNREADABLE
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), "\n".join(texts))
    return Reading(text, complete) if text.strip() else _UNREADABLE
