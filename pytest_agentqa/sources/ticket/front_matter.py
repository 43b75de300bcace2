"""A ticket's YAML front matter: its title, status, criteria and `agentqa:` keys."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.parts import Entry, Role, Ticket

if TYPE_CHECKING:
    import yaml

_FRONT_MATTER = re.compile(
    r"""\A\s*---[ \t]*\n
    (?=(?:[ \t]*(?:\#.*)?\n)*["']?\w[\w -]*["']?:)  # A key comes first, or else this is only a rule.
    ((?s:.*?)\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)""",
    re.VERBOSE,
)
_KEY = re.compile(r"^[\"']?(\w[\w -]*)[\"']?:", re.MULTILINE)
_CUT_AT_HASH = re.compile(r" +(#\w.*)")
_ROLES: tuple[Role, ...] = ("criteria", "ready", "done")
_TEXT_KEYS = ("text", "criterion", "description", "title", "name", "scenario")
_BOOKKEEPING = ("id", "status", "checked", "completed", "type", "tags", "labels")


def scalar_in(text: str, key: str) -> str:
    """Read without YAML, since trackers write front matter that isn't quite, such as `assignee: @me`."""
    front = _FRONT_MATTER.match(text)
    found = front and re.search(rf"^{key}:[ \t]*(.*?)(?:[ \t]#.*)?$", front[1], re.MULTILINE | re.IGNORECASE)
    return found[1].strip().strip("\"'") if found else ""


def split_front_matter(text: str) -> tuple[Ticket, str]:
    """What it says, and the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)):
        return Ticket(), text
    ticket = Ticket(title=scalar_in(text, "title"), status=scalar_in(text, "status"))
    keys = _KEY.findall(found[1])
    if typo := next((key for key in keys if key != "agentqa" and wording.plain(key) in ("agentqa", "agent qa")), None):
        raise UsageError(f'unknown key "{typo}" in the front matter. Did you mean "agentqa"?')
    if any(key == "agentqa" or wording.meaning_of(key) in _ROLES for key in keys):
        ticket = _with_yaml(ticket, "\n" * text.count("\n", 0, found.start(1)) + found[1].expandtabs(2))
    return ticket, "\n" * found[0].count("\n") + text[found.end() :]


def _with_yaml(ticket: Ticket, text: str) -> Ticket:
    import yaml

    try:
        tree, data = yaml.compose(text, yaml.SafeLoader), yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise UsageError(f"the front matter is not valid YAML{where}: {getattr(error, 'problem', error)}.") from None
    if not (tree and isinstance(data, dict)) or not isinstance(keys := data.get("agentqa") or {}, dict):
        raise UsageError('"agentqa" in the front matter must hold keys, such as starting_url.')
    entries = [
        replace(entry, role=role)
        for key, value in tree.value
        for role in _ROLES
        if wording.meaning_of(str(key.value)) == role
        for entry in _entries(value)
        if not wording.is_void(entry.text)
    ]
    return replace(ticket, entries=entries, keys=keys)


def _entries(node: "yaml.Node") -> Iterator[Entry]:
    """From the nodes, which know their lines and keep "no" and "1.10" as they were written."""
    line = node.start_mark.line + 1
    if node.tag.endswith(":seq"):
        yield from map(_entry, node.value)
    elif isinstance(node.value, list):
        yield from (replace(_entry(value), id=_scalar(key)) for key, value in node.value)
    elif node.value not in ("null", "~"):
        from pytest_agentqa.sources.ticket.blocks import blocks_of
        from pytest_agentqa.sources.ticket.entries import entries_in

        listed = entries_in(blocks_of(node.value))[0]
        yield from [replace(entry, line=line + entry.line) for entry in listed] or [_entry(node)]


def _entry(node: "yaml.Node") -> Entry:
    line = node.start_mark.line + 1
    if not node.tag.endswith(":map"):
        ticked, words = wording.split_mark(_scalar(node))
        own, words = wording.split_id(words)
        return Entry(words, line, id=own, ticked=bool(ticked))
    # A key may come twice, as "and" does. One that we don't know, such as "expected", is part of what is asked.
    pairs = [(_scalar(key), value) for key, value in node.value]
    asked = [pair for pair in pairs if pair[0].lower() not in _BOOKKEEPING and not wording.is_bookkeeping(pair[0])]
    own, words = wording.split_id("\n".join(_label(key) + _scalar(value) for key, value in asked))
    return Entry(words, line, id=next((_scalar(value) for key, value in pairs if key == "id"), own))


def _label(key: str) -> str:
    if wording.step_of(key):
        return f"{key.capitalize()} "
    return "" if key.lower() in _TEXT_KEYS else f"{key}: "


def _scalar(node: "yaml.Node") -> str:
    end = node.end_mark
    if not getattr(node, "style", None) and (cut := _CUT_AT_HASH.match(end.buffer or "", end.index)):
        raise UsageError(f'line {end.line + 1}: YAML reads "{cut[1]}" as a comment. Put the whole text in quotes.')
    if isinstance(node.value, str):
        return node.value.strip()
    if all(isinstance(getattr(child, "value", None), str) for child in node.value):
        return "; ".join(map(_scalar, node.value))
    raise UsageError(f'line {node.start_mark.line + 1}: a criterion must be text, or a mapping with "text".')
