"""When words are in a text: as whole words, and as whole numbers with their sign, grouping and currency."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")
# Only scripts that are written with spaces have word boundaries. Wider ranges take milliseconds to compile.
_WORD = r"(?=[\x00-\u0dff\u10a0-\u10ff\u1e00-\u1fff])[^\W_]"
_SPACE = r"[^\S\n]"
MINUS = "[-−–‒—﹣－]"
_SYMBOL = "[$¢£¤¥฿\u20a0-\u20c0＄￠￡￥￦]"
_CODES = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|MXN|MYR|NGN|NOK|"
    "NZD|PHP|PKR|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
CURRENCY = rf"(?:[A-Z]{{0,3}}{_SYMBOL}|(?<![A-Za-z])(?:{_CODES}|kr\.?|zł|Kč|Ft|lei|Rs\.?|Rp|RM|R)(?![A-Za-z]))"
_NUMBER = r"\d{1,2}:\d\d(?!\d)|\d+(?:[.,'’٫٬]\d+|[\u00a0\u202f\u2009]\d{3}(?!\d))*"
# An ordinary space groups digits only in what is plainly an amount, since it also parts a count from a number.
_SPACED_NUMBER = rf"(?<![\d.,])\d{{1,3}}(?: \d{{3}})+(?:,\d+|(?={_SPACE}?{CURRENCY}))"
# After a word, a number or an amount, a dash joins a range or a code: 5-10, ORD-17, 5€-10€.
_SIGN_BEFORE = (
    rf"(?:^|[\s(\[{{:=,;\"'>|]|(?<![\d\s])\s?{CURRENCY}|(?<!\d)\s{CURRENCY}){MINUS}(?:{CURRENCY}{_SPACE}?)?\Z"
)
_VALUE_BEGINS = rf"(?:^|[\n:|\t\",;]){_SPACE}*"
_VALUE_ENDS = rf"{_SPACE}*(?:\Z|[\n|\t\",;])"
_NEGATION = (
    r"(?i:(?:(?<![^\W_])(?:not|cannot|never|no[ _]longer|non|nicht|niet|não)|n['’]t)"
    r"(?:[ _-](?:yet|been|be|currently))*[ _-]|\bun-)\Z"
)
_CONTEXT = 40
_QUOTATION = re.compile(r"""["“„«`]([^"“”«»`\n]+)["”“»`]|(?<!\w)['‘]([^\n]+?)['’](?!\w)|\*\*([^*\n]+)\*\*""")
VOLATILE = re.compile(
    r"""\b\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:\ ?[ap]\.?m\b\.?)? | (?<=\d)T\d\d:[\d:.]+    # A time
    | \b(?:an?|\d+)\ ?(?:s|m|h|(?:sec|second|min|minute|hour|day|week|month|year)s?)\ ago | \bjust\ now
    | \b\d+(?:\.\d+)?\ ?(?:ms|s)\b | \b[\da-f]{8}(?:-?[\da-f]{4}){2,}[\da-f]*                 # A duration, a hash
    | (?<=\#)\d+\b | (?<=[a-z]/)\d+\b | (?<=id":)\ ?\d+                                        # An id""",
    re.VERBOSE | re.IGNORECASE,
)
"""What differs from run to run, and says nothing of a value beside it."""


def plain(text: str) -> str:
    """On one line, without the marks that only steer hyphenation and direction."""
    return " ".join(visible(text).split())


def visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)


@dataclass(frozen=True)
class Phrase:
    words: str
    any_case: bool
    as_claim: bool = False
    in_identifiers: bool = False

    def search(self, text: str) -> re.Match[str] | None:
        return next(self.finditer(text), None)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return (found for found in self._pattern.finditer(text) if self._is_whole(found))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = self.words
        before = f"(?<!{_WORD})" if re.match(_WORD, words) else ""
        after = f"(?!{_WORD})" if re.match(_WORD, words[-1:]) else ""
        if self.in_identifiers:
            before, after = (f"(?:{edge}|(?<=[a-z])(?=[A-Z]))" for edge in (before, after))
        if "@" in words:  # bob@example.com is not in jim.bob@example.com.au.
            before, after = before + r"(?<!\w[.+-])(?<!_)", after + r"(?![.-]\w)"
        # The " | " that views put between cells may be copied along.
        spelled = re.escape(words).replace(r"\ \|\ ", r"(?:\s+\|)?\s+").replace(r"\ ", r"\s+")
        return re.compile(f"{before}(?{'i' if self.any_case else ''}:{spelled}){after}")

    def _is_whole(self, found: re.Match[str]) -> bool:
        before = found.string[max(found.start() - _CONTEXT, 0) : found.start()]
        after = found.string[found.end() : found.end() + _CONTEXT]
        if self.as_claim and _is_negated(before, found[0]):
            return False
        if not any(map(str.isdigit, self.words)):
            return True
        if _splits_a_number(before, found[0], after, spaced=self.as_claim):
            return False
        if not re.match(rf"(?:{CURRENCY}\s?)?\d", found[0]):
            return True
        if self.as_claim and _is_a_debit(before, found[0], after):
            return False
        return not _is_another_number(before, found[0], after)


@lru_cache(maxsize=512)
def phrase(words: str, any_case: bool = False) -> Phrase:
    """For a name. "1 item" is not in "11 items", nor "$10" in "$10.50" or "-$10"."""
    return Phrase(plain(words), any_case)


@lru_cache(maxsize=512)
def unwanted(words: str) -> Phrase:
    """For what must be absent: in any case, and as one word of an identifier, as "password" is in "passwordHash"."""
    return Phrase(plain(words), any_case=True, in_identifiers=True)


@lru_cache(maxsize=512)
def claim(words: str) -> Phrase:
    """For what a text must say. "Paid" is not in "Not Paid" either, nor "$10.00" in a cell of "($10.00)".

    The text must have a line break around each cell or block, since these rules go by what stands beside the words.
    """
    return Phrase(plain(words), any_case=False, as_claim=True)


def _is_negated(before: str, words: str) -> bool:
    if re.search(_NEGATION, before):
        return True
    # Elsewhere "No" is an answer or stands for "number".
    return words[:1].islower() and bool(re.search(rf"{_VALUE_BEGINS}[Nn]o[ _]\Z", before))


def _splits_a_number(before: str, words: str, after: str, *, spaced: bool) -> bool:
    edges = len(before), len(before) + len(words)
    numbers = re.finditer(f"{_SPACED_NUMBER}|{_NUMBER}" if spaced else _NUMBER, before + words + after)
    return any(number.start() < edge < number.end() for number in numbers for edge in edges)


def _is_another_number(before: str, words: str, after: str) -> bool:
    """It has a minus or a suffix that was not asked for, or is in another country's dollars."""
    if re.search(_SIGN_BEFORE, before):
        return True
    if re.search(r"\d[.,]\d\d\Z", words) and re.match(rf"{MINUS}{_VALUE_ENDS}", after):
        return True
    if re.fullmatch(r"\d+(?:\.\d+){2,}", words) and re.match(r"[-+.]\w", after):  # 2.4.1-dev is another version.
        return True
    return bool(re.match(_SYMBOL, words) and re.search(r"(?<![A-Za-z])(?!US\Z)[A-Z]{1,3}\Z", before))


def _is_a_debit(before: str, words: str, after: str) -> bool:
    """A whole value of "($10.00)" or "- $10.00". After other words, brackets and dashes are only punctuation."""
    currency = rf"(?:{_SPACE}?{CURRENCY}{_SPACE}?)?"
    for opening, closing in ((r"\(", r"\)"), (f"{MINUS}{_SPACE}", "")):
        head = re.search(rf"{_VALUE_BEGINS}{currency}{opening}{currency}\Z", before)
        tail = re.match(rf"{currency}{closing}{currency}{_VALUE_ENDS}", after)
        is_amount = re.fullmatch(rf"{currency}[\d\s.,'’]+{currency}", words)
        if head and tail and is_amount and re.search(rf"{CURRENCY}|[.,]\d", head[0] + words + tail[0]):
            return True
    return False


def is_quoted(name: str, asked: str, *, whole: bool = False) -> bool:
    """Whether the trial's own words put the name, or unless `whole` some words of it, in quotation marks."""
    bare = name.strip(".…:* ")
    quotes = ("".join(found).strip(".…:,* ") for found in _QUOTATION.findall(asked))
    if whole:
        return bare.casefold() in map(str.casefold, quotes)
    return any(phrase(quote, any_case=True).search(bare) for quote in quotes if quote)
