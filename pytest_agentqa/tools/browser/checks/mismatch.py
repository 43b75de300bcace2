"""For a reader of a failed check: which part failed, what the page has instead, and where to look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pytest_agentqa.checks.nearest import nearest_in
from pytest_agentqa.checks.text import unwanted
from pytest_agentqa.sentences.words import quote
from pytest_agentqa.tools.browser.checks.expectation import Expectation, Finding, is_at, is_no_page
from pytest_agentqa.tools.browser.page.targets import Finder, holders_of
from pytest_agentqa.tools.browser.page.tree import FIELDS, MESSAGES, Node, Snapshot, squeeze
from pytest_agentqa.tools.browser.page.views import line_around, messages_on

Redact = Callable[[str], str]
_STATES = ("checked", "selected", "pressed", "expanded")


@dataclass(frozen=True)
class Mismatch:
    found: str = ""
    """Empty where only the check's own account can say."""
    part: str = ""
    nodes: Sequence[Node] = ()
    """What a picture should mark."""
    value: str | int | None = None


def mismatch_in(finder: Finder, expected: Expectation, finding: Finding, unseen: str, redact: Redact) -> Mismatch:
    """`unseen`: why what matched can't be seen."""
    snapshot = finder.snapshot
    if is_no_page(snapshot):
        return Mismatch(f"an error page (HTTP {snapshot.status})" if snapshot.refused else "a blank page")
    if expected.url and not is_at(snapshot, expected.url):
        return Mismatch(_page(snapshot, redact))
    there = finder.find(expected.target) if expected.target else []
    if unseen:
        return Mismatch(nodes=there)
    if finding.misplaced:
        return Mismatch(f"it, but not {expected.where}", nodes=finding.nodes)
    if expected.count:
        return Mismatch(str(finding.count or "none"), "count", finding.nodes or there, finding.count or None)
    if expected.about_absence and finding.nodes:
        part = "" if expected.wants_none else f"absent {expected.absent}"
        lines = list(dict.fromkeys(map(line_around, finding.nodes)))
        if expected.wants_none:
            return Mismatch(_words_of(finding.nodes[0], redact), part, lines)
        return Mismatch(_with_unwanted(lines[0], str(expected.absent), redact), part, lines)
    if expected.target and not there:
        return _without_target(finder, expected, redact)
    return _in_target(there, snapshot, expected, redact)


def _without_target(finder: Finder, expected: Expectation, redact: Redact) -> Mismatch:
    *scope, last = expected.target
    snapshot = finder.snapshot
    if last.kind in MESSAGES and (messages := messages_on(snapshot)):
        return Mismatch(f"the message {_words_of(messages[0], redact)}", "name", messages[:1], _only_name(messages))
    if last.kind == "heading" and not scope:
        headings = [node for node in snapshot.nodes if node.role == "heading" and node.name == snapshot.heading]
        if headings:
            return Mismatch(f"the heading {_words_of(headings[0], redact)}", "name", headings[:1], _only_name(headings))
    if around := finder.find(tuple(scope)):
        return Mismatch(f"none in {_words_of(around[0], redact)}", nodes=around)
    return Mismatch(f"none on {_page(snapshot, redact)}")


def _in_target(there: list[Node], snapshot: Snapshot, expected: Expectation, redact: Redact) -> Mismatch:
    if expected.wanted and expected.text and not any(expected.wanted.search(_text_of(node)) for node in there):
        main = [node for node in snapshot.nodes if node.role in ("main", "dialog", "alertdialog")]
        scopes = there or (main if any(node.role == "main" for node in main) else [snapshot.root])
        inside = [node for scope in scopes for node in (scope, *scope.descendants())]
        if isinstance(expected.absent, str) and (holders := holders_of(unwanted(expected.absent), inside)):
            lines = list(map(line_around, holders))
            return Mismatch(f"no {quote(redact(expected.text))}, but {_words_of(lines[0], redact)}", nodes=lines)
        near = nearest_in(redact("\n".join(map(_text_of, scopes))), redact(expected.text), expected.where.under)
        found = near.found or f"nothing like it on {_page(snapshot, redact)}"
        return Mismatch(found, f"text {expected.text}", _holding(near.found, scopes) or there, near.value)
    if there and expected.value is not None:
        is_plain = len(there) == 1 and there[0].attributes.get("type") != "password"
        return Mismatch(
            _value_of(there[0], redact), "value", there, there[0].attributes.get("value") if is_plain else None
        )
    if there and expected.enabled is not None:
        return Mismatch("it disabled" if expected.enabled else "it usable", "enabled", there)
    return Mismatch(nodes=there)


def _with_unwanted(line: Node, words: str, redact: Redact) -> str:
    """The words may be in a field's value or a name, which are no part of its text."""
    if unwanted(words).search(line.raw_text):
        return _words_of(line, redact)
    if unwanted(words).search(str(line.attributes.get("value", ""))):
        return f"the value {_value_of(line, redact)}"
    return f"it in {_words_of(line, redact)}"


def _only_name(nodes: Sequence[Node]) -> str | None:
    return nodes[0].text if len(nodes) == 1 else None


def _holding(found: str, scopes: Sequence[Node]) -> list[Node]:
    """The line that has these words, if there is only one."""
    words = found.strip('"')
    nodes = [node for scope in scopes for node in (scope, *scope.descendants()) if words and words in node.text]
    innermost = [node for node in nodes if not any(words in child.text for child in node.nodes)]
    return [line_around(innermost[0])] if len(innermost) == 1 else []


def _text_of(node: Node) -> str:
    shows_value = node.role in FIELDS and node.attributes.get("type") != "password"
    return f"{node.raw_text}\n{node.attributes.get('value', '')}" if shows_value else node.raw_text


def _value_of(node: Node, redact: Redact) -> str:
    attributes = node.attributes
    if attributes.get("type") == "password":
        return "another password"
    if "value" in attributes:
        return quote(redact(str(attributes["value"]))) if attributes["value"] != "" else "it empty"
    return "it on" if any(attributes.get(state) is True for state in _STATES) else "it not on"


def _words_of(node: Node, redact: Redact) -> str:
    words = " | ".join(filter(None, map(squeeze, redact(node.raw_text).split("\n")))) or redact(node.name)
    return quote(words) if words else "one"


def _page(snapshot: Snapshot, redact: Redact) -> str:
    levels = {node.name: node.attributes.get("level") for node in reversed(snapshot.nodes) if node.role == "heading"}
    title = snapshot.heading
    if levels.get(title) not in ("1", "2"):  # The main part begins with a card, whose title is not the page's.
        title = next((name for name, level in levels.items() if level == "1"), title)
    return f"the page {quote(redact(title))} ({snapshot.address})" if title else snapshot.address
