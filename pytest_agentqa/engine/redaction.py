"""Replaces secrets in text by their placeholders. Plain pytest runs load this, so it imports nothing heavy."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from pytest_agentqa.core.placeholders import PLACEHOLDER
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine.spellings import CutEnds, Found, Tokens, pattern_of
from pytest_agentqa.engine.word_secrets import WordSecret, is_word

_LEAD_IN = 12
_MODEL_KEY = re.compile(r"_API_KEY$|^AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)$|_AUTH_TOKEN$")
_SHORTEST_KEY = 12
_NO_TOKEN = re.compile(r"[a-z]{1,20}|[a-z0-9]{1,11}")


class Redactor:
    """Each value is replaced by its {{placeholder}}, which a recording can fill in again."""

    def __init__(self, values: Mapping[str, str], *, sent: bool = True) -> None:
        """`sent`: the values may be in use already. If not, `note_sent` tells when one is."""
        self.on_add: Callable[[str, str], None] = lambda name, value: None
        self._names: dict[str, str] = {}
        self._placeholders: set[str] = set()
        self._tokens = Tokens()
        self._cut_ends = CutEnds()
        self._others: dict[str, re.Pattern[str]] = {}
        self._words: dict[str, WordSecret] = {}
        for name, value in values.items():
            self.add(name, value, sent=sent)

    def add(self, name: str, value: str, *, sent: bool = True) -> None:
        value = value.strip()
        if is_word(value):
            self._words.setdefault(value, WordSecret(value, sent=sent)).sent |= sent
        if not value or value in self._names:
            return
        self._names[value] = name
        self._placeholders.add(name)
        self._cut_ends.add(name, value)
        if value not in self._words and Tokens.takes(value):
            self._tokens.add(name, value)
        else:
            self._others[value] = pattern_of(value)
        self.on_add(name, value)

    def note_sent(self, value: str, after: str = "") -> None:
        """A step is sending this text to the app. `after`: what it writes just before."""
        if word := self._words.get(value.strip()):
            word.sent = True
            if after.strip():
                word.sent_after.add(after[-_LEAD_IN:])

    def text(self, text: str, label: str = "", *, can_echo: bool = True) -> str:
        """`label` and `can_echo` matter only to a secret that is an ordinary word. See WordSecret."""
        # Of those that start together the longest comes first, so that nothing is left of a secret around another.
        places = sorted(self._find(text, label, can_echo), key=lambda place: (place.start, -place.end))
        if not places:
            return text
        ours = (found for found in PLACEHOLDER.finditer(text) if found[1] in self._placeholders)
        replaced = {at for found in ours for at in range(*found.span())}
        pieces, done = [], 0
        for start, end, name in places:
            if end > done and not (start in replaced and end - 1 in replaced):
                pieces += [text[done:start], "{{" + name + "}}"]
                done = end
        return "".join([*pieces, text[done:]])

    def deep(self, data: Any, label: str = "", *, can_echo: bool = True) -> Any:
        if isinstance(data, str):
            return self.text(data, label, can_echo=can_echo)
        if isinstance(data, dict):
            return {
                self.deep(key, can_echo=False): self.deep(value, _label_of(key, label), can_echo=can_echo)
                for key, value in data.items()
            }
        if isinstance(data, list | tuple):
            return [self.deep(value, label, can_echo=can_echo) for value in data]
        return data

    def _find(self, text: str, label: str, can_echo: bool) -> Iterator[Found]:
        yield from self._tokens.find(text)
        yield from self._cut_ends.find(text)
        for value, pattern in self._others.copy().items():  # Another thread may be adding one.
            word = self._words.get(value)
            for found in pattern.finditer(text):
                if not word or word.is_password(text, *found.span(), label, can_echo=can_echo):
                    yield Found(*found.span(), self._names[value])


def _label_of(key: object, outer: str) -> str:
    """A step's `text` or `value` belongs to its target."""
    return outer if outer and key in ("text", "value") else str(key)


def map_strings(data: Any, change: Any) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {map_strings(key, change): map_strings(value, change) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [map_strings(value, change) for value in data]
    return data


def secrets_of(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    return {f"secret.{name}": environment[name] for name in settings.secrets if environment.get(name)}


def values_to_hide(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    named = (settings.model_key_env, settings.evaluator_key_env, settings.figure_key_env, settings.embedding_key_env)
    keys = {
        f"hidden.{name}": value
        for name in filter(None, (*named, *filter(_MODEL_KEY.search, environment)))
        # Local servers take dummy keys such as "unused", which are ordinary words.
        if len(value := environment.get(name, "")) >= _SHORTEST_KEY
    }
    return secrets_of(settings, environment) | keys | {"hidden.url.password": password_in(settings.url or "")}


def redactor_for(settings: Settings, environment: Mapping[str, str], *, sent: bool = True) -> Redactor:
    return Redactor(values_to_hide(settings, environment), sent=sent)


def password_in(url: str) -> str:
    return unquote(urlsplit(url).password or "")


def is_plain_address(value: str) -> bool:
    """A page's path or address, with nothing in it that could be a token."""
    address = unquote(value).strip('"')
    pieces = re.findall(r"[^\W_]+", address)
    return (
        address.startswith(("/", "http://", "https://"))
        and "@" not in address
        and all(map(_NO_TOKEN.fullmatch, pieces))
    )
