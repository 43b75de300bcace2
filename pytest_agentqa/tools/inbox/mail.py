"""One message as its reader sees it: words, links and a code."""

import email
import email.policy
import re
from contextlib import suppress
from dataclasses import dataclass
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage, MIMEPart
from email.parser import BytesHeaderParser
from email.utils import getaddresses, parseaddr
from html.parser import HTMLParser
from typing import Self

_ADDRESS = re.compile(r"""https?://[^\s<>"]*[^\s<>"'.,;:!?)\]]""")
_CODE = re.compile(
    r"(?<![\w$€£#/.:,-])(?:\d{3}[- ]\d{3}|\d{4,8}|(?=[A-Z-]*\d)[A-Z\d]{3,8}(?:-[A-Z\d]{3,8})?)\b(?![.,:/-]\d)"
)
_CODE_WORD = re.compile(r"\b(?:pass)?code\b|\bpin\b|\botp\b|one-time", re.IGNORECASE)
_SHORTEST_CODE = 4
_BLOCKS = frozenset({"p", "div", "br", "tr", "td", "li", "h1", "h2", "h3", "h4", "table"})
_UNSHOWN = frozenset({"style", "script", "title"})
# The library's own parser of addresses raises on many a malformed one, such as a name that begins with a dot.
_AS_TEXT = email.policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: tuple[str, ...]
    subject: str
    text: str
    """With each link's address after its words."""
    attachments: dict[str, bytes]
    readable: bool = True

    @classmethod
    def parse(cls, raw: bytes) -> Self:
        head = BytesHeaderParser(policy=_AS_TEXT).parsebytes(raw)
        headers = _unparsed(head, "delivered-to") or _unparsed(head, "to", "cc", "bcc")
        text, readable, attachments = "", False, dict[str, bytes]()
        with suppress(AssertionError, LookupError, ValueError):  # Malformed MIME or HTML, or an unknown charset.
            message = email.message_from_bytes(raw, EmailMessage, policy=email.policy.default)
            attachments = {part.get_filename() or "unnamed": _content_of(part) for part in message.iter_attachments()}
            text, readable = _text_of(message), True
        return cls(
            sender=str(head.get("From", "")),
            recipients=tuple(dict.fromkeys(address for _, address in getaddresses(headers))),
            subject=str(head.get("Subject", "")),
            text=text,
            attachments=attachments,
            readable=readable,
        )

    def __str__(self) -> str:
        head = [f"Subject: {self.subject}", f"To: {', '.join(self.recipients)}", f"From: {self.sender}"]
        body = self.text if self.readable else "(Its body is malformed, or in an unknown charset.)"
        return "\n".join([*head, body, *(f"Attachment: {name}" for name in self.attachments)])

    def is_to(self, recipient: str) -> bool:
        """An address, with or without its name."""
        return parseaddr(recipient)[1].casefold() in map(str.casefold, self.recipients)

    @property
    def links(self) -> dict[str, str]:
        """Each address, with the words that lead up to it."""
        links: dict[str, str] = {}
        start = 0
        for found in _ADDRESS.finditer(self.text):
            links.setdefault(found[0], self.text[start : found.start()].strip().rpartition("\n")[2])
            start = found.end()
        return links

    @property
    def code(self) -> str:
        """The likely code that is nearest to a word such as "code"."""
        words = _ADDRESS.sub(" ", f"{self.subject}\n{self.text}")
        marks = [word.end() for word in _CODE_WORD.finditer(words)]
        likely = [found for found in _CODE.finditer(words) if marks and len(found[0]) >= _SHORTEST_CODE]

        def distance(found: re.Match[str]) -> tuple[bool, int]:
            """A full stop between them is worse than any distance."""
            gaps = (
                words[mark : found.start()] if mark <= found.start() else words[found.end() : mark] for mark in marks
            )
            return min((bool(re.search(r"[.!?]\s", gap)), len(gap)) for gap in gaps)

        return min(likely, key=distance)[0] if likely else ""

    @property
    def variables(self) -> dict[str, str]:
        links = {f"mail.link{number if number > 1 else ''}": url for number, url in enumerate(self.links, 1)}
        return links | ({"mail.code": self.code} if self.code else {})


def _unparsed(message: EmailMessage, *names: str) -> list[str]:
    values = (value for name, value in message.raw_items() if name.lower() in names)
    return [" ".join(value.encode(errors="surrogateescape").decode(errors="replace").split()) for value in values]


def _content_of(part: MIMEPart) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else part.as_bytes()


def _text_of(message: EmailMessage) -> str:
    body = message.get_body(("html", "plain"))
    if body is None:
        return ""
    text: str = body.get_content()
    if body.get_content_subtype() == "html":
        reader = _HtmlText()
        reader.feed(text)
        reader.close()
        text = "".join(reader.pieces)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


class _HtmlText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._href = ""
        self._unshown = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unshown = tag in _UNSHOWN
        self.pieces.append("\n" if tag in _BLOCKS else dict(attrs).get("alt") or "")
        if tag == "a":
            self._href = (dict(attrs).get("href") or "").strip().replace(" ", "%20")

    def handle_endtag(self, tag: str) -> None:
        self._unshown = False
        if tag in _BLOCKS:
            self.pieces.append("\n")
        elif tag == "a" and self._href:
            self.pieces.append(f" <{self._href}> ")

    def parse_marked_section(self, i: int, report: object = True) -> int:
        """Browsers take any <![...> for a comment."""
        return self.parse_bogus_comment(i)

    def handle_data(self, data: str) -> None:
        if not self._unshown:
            self.pieces.append(re.sub(r"\s+", " ", data))
