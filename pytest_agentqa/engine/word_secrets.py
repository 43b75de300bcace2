"""A password that is an ordinary word: where is the word the password, and where is it the app's own?

To replace it everywhere would give it away, since a reader can fill in `/{{secret.PW}}/`.
"""

import re
from urllib.parse import unquote

_LONGEST_WORD = 11
_CONTEXT = 60
_IN_MOST_APPS = {"admin", "administrator", "demo", "guest", "login", "password", "root", "secret", "test", "user"}

_LINK = r"""(?:[^\w\n]|\b(?:is|was|of|value|text|e\d+)\b)*$"""
_CREDENTIAL = r"pass(?:word|wd|phrase|code)?\d?|pwd?|secret|token|key|pin|credentials?"
_AFTER_CREDENTIAL = re.compile(rf"(?:(?<![a-z])(?:{_CREDENTIAL})|password)(?:[\w-]*confirm\w*)?{_LINK}", re.IGNORECASE)
_AFTER_NAME = re.compile(
    r"(?<![a-z])(?:user(?:name)?s?|name|login|account|roles?|persona|groups?|owner|author|as|by"
    rf"|link|button|heading|tab|menuitem|option|columnheader){_LINK}",
    re.IGNORECASE,
)
_AFTER_ECHO = re.compile(rf"(?:typed|entered|sent|submitted|said|got|received|echo(?:ed)?){_LINK}", re.IGNORECASE)
_VALUE_START = re.compile(r"""(?:^\s*(?:- )?|[=:]\s*|["'>])$""")
_VALUE_END = re.compile(r"""\s*$|["'<&#;,\\]|\s+HTTP/|\s+["(]""")
_USER_IN_ADDRESS = re.compile(r"//[^/\s:]*:$")
_JOINED_BEFORE = re.compile(r"(?:\w|\w[-.@])$")
_JOINED_AFTER = re.compile(r"""\w|[-.@]\w|=|\\?["']\s*:""")


def is_word(value: str) -> bool:
    one_case = value.islower() or value.isupper() or value.istitle()
    plain = value.isascii() and value.isalpha() and one_case
    return plain and (len(value) <= _LONGEST_WORD or value.lower() in _IN_MOST_APPS)


class WordSecret:
    def __init__(self, value: str, *, sent: bool) -> None:
        self.value = value
        self.sent = sent
        """Until the app has been sent the password, it can't echo it."""
        self.sent_after: set[str] = set()
        """What steps wrote just before it, as in `/reset/{{secret.PW}}`."""
        self._learns = not sent
        self._apps_own = value.lower() in _IN_MOST_APPS

    def is_password(self, text: str, start: int, end: int, label: str = "", *, can_echo: bool = True) -> bool:
        """`label`: the key or field that the text belongs to. `can_echo`: its writer may know the password."""
        if text[start:end] != self.value:
            return text[start:end].lower() != self.value.lower()  # Nobody writes a word in base64.
        before = f"{label}: {text[:start]}" if label and start < _CONTEXT else text[max(start - _CONTEXT, 0) : start]
        before = re.split(r"\n|\\+[nrt]", _unquoted(before))[-1]
        after = _unquoted(text[end : end + _CONTEXT]).partition("\n")[0]
        if before.endswith(tuple(self.sent_after)) or (_USER_IN_ADDRESS.search(before) and after.startswith("@")):
            return True
        in_path = before.endswith("/") or after.startswith(("/", "\\/"))
        if not in_path and (_JOINED_BEFORE.search(before) or _JOINED_AFTER.match(after)):
            return False
        if not in_path and _AFTER_CREDENTIAL.search(before):
            return True
        if in_path or not (self.sent and can_echo):
            self._apps_own |= self._learns
            return False
        if _AFTER_NAME.search(before):
            return False
        stands_alone = _VALUE_START.search(before) and _VALUE_END.match(after)
        return not self._apps_own or bool(stands_alone or _AFTER_ECHO.search(before))


def _unquoted(text: str) -> str:
    return unquote(unquote(text)).replace("&quot;", '"')
