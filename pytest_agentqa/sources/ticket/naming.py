"""Names for a ticket's entries. A name grows only where two would be the same, and stays once it has a recording."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_agentqa.sources.ticket.parts import Entry

WORDS = 6
_MOST_WORDS = 16


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def fingerprint(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:6]


def names_for(entries: Sequence[Entry], recorded: Mapping[str, str]) -> list[str]:
    """`recorded`: the criterion that each of the ticket's recordings proves, by the item's name."""
    choices = [_choices(entry) for entry in entries]
    names = _distinct(choices)
    kept = _kept(entries, [[name, *own] for name, own in zip(names, choices, strict=True)], recorded)
    taken = {name.lower() for name in kept.values()}
    return [kept.get(at) or (choices[at][-1] if name.lower() in taken else name) for at, name in enumerate(names)]


def names_its_group(name: str, entry: Entry) -> bool:
    """Whether the name would be another if the entry stood under another heading."""
    *plain, with_group, particular = _choices(entry)
    whole_group = len(entry.groups) > 0 and len(words_of(entry.groups[-1])) <= WORDS // 2
    innermost = bool(entry.about) and entry.groups[-1:] == entry.about[-1:]
    return name == particular or (name == with_group and name not in plain and whole_group and innermost)


def _kept(entries: Sequence[Entry], choices: Sequence[Sequence[str]], recorded: Mapping[str, str]) -> dict[int, str]:
    """A recording that fits two entries goes to neither, since it proves only one of them."""
    owners = defaultdict(set)
    for at, entry in enumerate(entries):
        for name in recorded.keys() & choices[at]:
            if recorded[name].split() == entry.text.split():
                owners[name].add(at)
    # Backwards, so that an entry's earliest choice wins.
    return {at: name for at, own in enumerate(choices) for name in reversed(own) if owners.get(name) == {at}}


def _distinct(choices: Sequence[Sequence[str]]) -> list[str]:
    names = [""] * len(choices)
    waiting = list(range(len(choices)))
    taken: set[str] = set()
    for choice in range(len(choices[0]) if choices else 0):
        claimants = defaultdict(list)
        for at in waiting:
            claimants[choices[at][choice].lower()].append(at)
        for name, (first, *others) in claimants.items():
            if not others and name not in taken:
                names[first] = choices[first][choice]
                taken.add(name)
        waiting = [at for at in waiting if not names[at]]
    for count, at in enumerate(waiting, 1):  # The same words twice in one place.
        names[at] = f"{choices[at][-1]}-{count}"
    return names


def _choices(entry: Entry) -> list[str]:
    """From the shortest name to the most particular."""
    role = [] if entry.role == "criteria" else [entry.role]
    words = words_of(entry.naming or entry.text) or [fingerprint(entry.text)]
    own = re.sub(r"[^\w.-]+", "-", entry.id).strip("-")
    example = [entry.example] if entry.example and not own else []
    lengths = range(WORDS, _MOST_WORDS + 1)
    plain = [[own] if own else [*words[:length], *example] for length in lengths]
    group = words_of(entry.groups[-1])[: WORDS // 2] if entry.groups else []
    particular = [*plain[0], fingerprint(" ".join([*entry.groups, entry.text]))]
    return ["-".join([*role, *parts]) for parts in (*plain, [*group, *plain[0]], particular)]
