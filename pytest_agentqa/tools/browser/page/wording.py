"""Which words of a name will last, and whether a name that has changed still says the same."""

import re
from collections.abc import Sequence

from pytest_agentqa.checks.text import VOLATILE

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_PASSING = re.compile(
    rf"""(?:\b(?:about|over|almost|less\ than)\ )?(?:{VOLATILE.pattern}
    ) | \#\d+\b | \(\d+\+?\) | \(?\b\d+%\)?
    | \b\d+\+?\ (?:items?|new|unread|results?|comments?|replies|likes?|views?|votes?)\b
    | \b\d{{4}}-\d\d-\d\d\b | \b\d\d?[./]\d\d?[./]\d{{2,4}}\b | \b{_MONTH}\ \d\d?,\ \d{{4}} | \b\d\d?\ {_MONTH}\ \d{{4}}
    | \bgood\ (?:morning|afternoon|evening|night)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_A_MOMENT = re.compile(r"now|today|yesterday|tomorrow|(?:last|this) (?:week|month|year)", re.IGNORECASE)
_FILLER = frozenset("a an the my your our this to for of by here now please".split())  # noqa: SIM905
_ALIKE = (
    "add new create",
    "save store update apply",
    "submit send",
    "delete remove",
    "edit modify change",
    "search find filter",
    "cancel close dismiss",
    "next continue proceed",
    "back previous",
    "view show see open",
    "clear reset",
    "login signin",
    "logout signout",
    "signup register",
    "approve accept",
    "reject decline deny",
    "hide collapse",
    "start resume play",
    "stop pause",
)
_MEANING = {word: words.split()[0] for words in _ALIKE for word in words.split()}
_COMMITS = frozenset({"add", "save", "submit", "next"})
_WIDENS = frozenset({"all", "and", "every", "everything", "not", "no", "don", "without", "on", "off"})
_EMPTINESS = frozenset({"no", "nothing", "empty"})
_AROUND_EMPTINESS = frozenset({"is", "are", "in", "yet", "there", "you", "have", "found", "currently", "so", "far"})
_REVERSES = ("un", "de", "dis", "in", "re")


def lasting_words(name: str, kept: Sequence[str] = ()) -> str:
    """Its longest stretch with no id, time, count or greeting. `kept`: values that are the trial's own, and stay."""
    if _A_MOMENT.fullmatch(name):
        return ""
    own = [found.span() for value in kept for found in re.finditer(re.escape(value), name)]
    passing = [found.span() for found in _PASSING.finditer(name)]
    cuts = [(start, end) for start, end in passing if not any(start < to and since < end for since, to in own)]
    if not cuts:
        return name
    edges = [0, *(edge for cut in cuts for edge in cut), len(name)]
    stretches = [name[start:end].strip(" ,.:;·•|-–—#()") for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return max(stretches, key=lambda stretch: (any(value in stretch for value in kept), len(stretch)))


def without_numbers(name: str) -> str:
    return " ".join(word for word in _PASSING.sub(" ", name).split() if not any(map(str.isdigit, word)))


def meaning_of(name: str) -> frozenset[str]:
    """Its words, with one spelling for those that mean the same on a control."""
    joined = re.sub(r"\b(log|sign)[ -](in|out|up)\b", r"\1\2", name.casefold())
    words = (word for word in re.findall(r"[^\W_]+", joined) if word not in _FILLER)
    return frozenset(_MEANING.get(word) or (word.removesuffix("s") if len(word) > 3 else word) for word in words)


def said_to_be_empty(title: str) -> frozenset[str]:
    """The cart, for both "Your cart is empty" and "Nothing in your cart yet". Nothing, if it says no such thing."""
    words = meaning_of(title)
    return words - _EMPTINESS - _AROUND_EMPTINESS if len(words & _EMPTINESS) == 1 else frozenset()


def says_otherwise(old: str, new: str) -> bool:
    """Whether a control so renamed would be taken to do something else, as "Unfollow" and "Delete all" would."""
    before, after = meaning_of(old), meaning_of(new)
    if (before ^ after) & _WIDENS or ("delete" in before) != ("delete" in after):
        return True
    for one, other in ((before - after, after - before), (after - before, before - after)):
        stems = {word.removeprefix(start) for word in one for start in ("", "en")}
        if any(start + stem in other for stem in stems for start in _REVERSES):
            return True
    verbs = [{"save" if word in _COMMITS else word for word in words if word in _MEANING} for words in (before, after)]
    return all(verbs) and verbs[0].isdisjoint(verbs[1])
