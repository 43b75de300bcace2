"""What a check claims, from its arguments. An argument with no wording here is still told, by its name and value."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.sentences.things import Thing, thing_of
from pytest_agentqa.sentences.words import as_json, as_list, joined, quote, settings_of

NOT_TOLD = frozenset({"criterion", "where", "optional", "wait"})
"""Arguments that say how a step is run or recorded, not what it is about."""
_PAGE = "the page"
_MESSAGES = {"question": "a question", "error": "an error message", "notice": "a notice"}


@dataclass(frozen=True)
class Claim:
    subject: str
    predicate: str
    expected: str
    """As it reads after "expected"."""
    part: str = ""
    """As an Observation's `failed_part` names it."""


def claims_of(step: Step) -> list[Claim]:
    """Empty for a check whose arguments say nothing, so that only what it observed can."""
    if step.name not in _WRITERS:
        return []
    # Each writer takes the arguments that it has words for.
    arguments = {name: value for name, value in step.args.items() if name not in NOT_TOLD and value is not None}
    claims = list(_WRITERS[step.name](arguments))
    if arguments:
        rest = settings_of(arguments)
        claims.append(Claim(claims[0].subject if claims else "the check", f"meets ({rest})", f"({rest})"))
    return claims


def told(claims: Iterable[Claim]) -> str:
    """Such as: Opal Globe shows "Sold out", and has no "Add to cart" button."""
    clauses = [
        f"{subject} {joined((claim.predicate for claim in alike), ', and ')}"
        for subject, alike in groupby(dict.fromkeys(claims), attrgetter("subject"))
    ]
    return joined(clauses, ", and ")


def _of_page(arguments: Json) -> Iterator[Claim]:
    thing = thing_of(arguments.pop("target", None))
    subject = thing.subject if thing else _PAGE
    if request := arguments.pop("sent", None):
        yield _request(str(request), arguments.pop("count", None))
    text, count, absent = (arguments.pop(name, None) for name in ("text", "count", "absent"))
    states = list(_states(subject, arguments))
    if kind := arguments.pop("message", None):
        wanted = _MESSAGES.get(str(kind), "a message")
        yield Claim(_PAGE, f"shows {wanted}", wanted)
    if arguments.pop("gone", None):
        yield Claim(f"the text {quote(text)}" if text else subject, "showed and then went", "to show and then go")
    elif absent is True or count == 0:
        yield _lacking(subject, text) if text or not thing else _absence(thing)
    elif count:
        yield _count(thing, text, count)
    elif text:
        yield _showing(subject, text)
    elif thing and not states and not absent:
        yield _presence(thing)
    if isinstance(absent, str):
        yield _lacking(subject, absent)
    yield from states
    if url := arguments.pop("url", None):
        yield Claim("the URL", f"is {url}", f"the URL {url}", "url")
    yield from _relation(arguments)


def _showing(subject: str, words: object) -> Claim:
    return Claim(subject, f"shows {quote(words)}", quote(words), f"text {words}")


def _lacking(subject: str, words: object) -> Claim:
    return Claim(subject, f"does not show {quote(words)}", f"no {quote(words)}", f"absent {words}")


def _scope(thing: Thing) -> str:
    return thing.within.subject if thing.within else _PAGE


def _presence(thing: Thing) -> Claim:
    if thing.is_listed:
        return Claim(thing.subject, "is listed", "to be listed")
    article = "the" if thing.name or thing.position else "at least one"
    return Claim(_scope(thing), f"shows {article} {thing.bare()}", f"{article} {thing.bare()}")


def _absence(thing: Thing) -> Claim:
    if thing.is_listed:
        return Claim(thing.subject, "is not listed", "not to be listed")
    return Claim(_scope(thing), f"has no {thing.bare()}", f"no {thing.bare()}")


def _count(thing: Thing | None, text: object, count: int) -> Claim:
    if not thing:
        wanted = f"{quote(text)} {_times(count)}"
        return Claim(_PAGE, f"shows {wanted}", wanted, "count")
    wanted = f"exactly {count} {thing.bare(plural=count != 1)}" + (f" with {quote(text)}" if text else "")
    return Claim(_scope(thing), f"has {wanted}", wanted, "count")


def _times(count: object) -> str:
    return "exactly once" if count == 1 else f"exactly {count} times"


def _request(request: str, count: int | None) -> Claim:
    if count == 0:
        return Claim(_PAGE, f"did not send {request}", f"no {request}")
    wanted = request if count is None else f"{request} {_times(count)}"
    return Claim(_PAGE, f"sent {wanted}", wanted)


_STATES = {
    "enabled": (("can be used", "to be usable"), ("is disabled", "to be disabled")),
    "focused": (("has the focus", "to have the focus"), ("does not have the focus", "not to have the focus")),
    "in_viewport": (("is in view without scrolling", "to be in view"), ("is out of view", "to be out of view")),
}
"""The words for True, and those for False."""


def _states(subject: str, arguments: Json) -> Iterator[Claim]:
    value = arguments.pop("value", None)
    if isinstance(value, bool):
        state = "on" if value else "off"
        yield Claim(subject, f"is {state}", state, "value")
    elif value == "":
        yield Claim(subject, "is empty", "to be empty", "value")
    elif value is not None:
        yield Claim(subject, f"holds {quote(value)}", quote(value), "value")
    for name, (yes, no) in _STATES.items():
        if isinstance(arguments.get(name), bool):
            yield Claim(subject, *(yes if arguments.pop(name) else no), name)
    yield from _qualities(subject, arguments)


def _qualities(subject: str, arguments: Json) -> Iterator[Claim]:
    if arguments.pop("fits", None):
        yield Claim(subject, "fits the screen", "to fit the screen", "fits")
    if rules := arguments.pop("accessible", None):
        named = "rules" if rules is True else f"rules {joined(map(str, as_list(rules)))}"
        yield Claim(subject, f"passes the automatic accessibility {named}", "to be accessible", "accessible")
    for name, wanted in _table(arguments, "style").items():
        yield Claim(subject, f"has the {name} {wanted}", f"the {name} {wanted}", "style")
    if looks := arguments.pop("looks", None):
        yield Claim(subject, f"looks as described: {quote(looks)}", f"to look as described ({quote(looks)})", "looks")


def _table(arguments: Json, name: str) -> Json:
    return arguments.pop(name) if isinstance(arguments.get(name), dict) else {}


def _relation(arguments: Json) -> Iterator[Claim]:
    if relation := arguments.pop("that", None):
        yield Claim("the values that were read", f"satisfy {relation}", str(relation), "that")


def _of_output(subject: str, arguments: Json) -> Iterator[Claim]:
    yield from (_showing(subject, words) for words in as_list(arguments.pop("text", None)))
    yield from (_lacking(subject, words) for words in as_list(arguments.pop("absent", None)))
    if (whole := arguments.pop("equals", None)) is not None:
        wanted = f"exactly {quote(whole)}" if whole else "empty"
        yield Claim(subject, f"is {wanted}", wanted, "equals")
    if pattern := arguments.pop("matches", None):
        yield Claim(subject, f"matches the pattern {pattern}", f"the pattern {pattern}", "matches")
    for path, value in _table(arguments, "json").items():
        yield Claim(f'"{path}"', f"is {as_json(value)}", as_json(value), f"json {path}")
    for path in as_list(arguments.pop("missing", None)):
        yield Claim(subject, f'has no "{path}"', f'no "{path}"', f"missing {path}")
    if arguments.pop("schema", None):
        yield Claim(subject, "fits its schema", "to fit its schema", "schema")
    yield from _relation(arguments)


def _one_of(subject: str, name: str, arguments: Json) -> Iterator[Claim]:
    if allowed := as_list(arguments.pop(name, None)):
        wanted = joined(map(str, allowed), " or ").replace("nonzero", "other than 0")
        yield Claim(subject, f"is {wanted}", wanted, name)


def _of_answer(arguments: Json) -> Iterator[Claim]:
    yield from _one_of("the status", "status", arguments)
    for name, value in _table(arguments, "header").items():
        wanted = f'{"the" if value else "no"} header "{name}"'
        if not isinstance(value, bool | None):
            wanted = f'the header "{name}" with {quote(value)}'
        yield Claim("the answer", f"has {wanted}", wanted, f"header {name}")
    yield from _of_output("the answer", arguments)


def _of_command(arguments: Json) -> Iterator[Claim]:
    yield from _one_of("the exit code", "exit_code", arguments)
    subject = "the error output" if arguments.pop("stream", None) == "stderr" else "the output"
    if file := arguments.pop("file", None):
        subject = f"the file {file}"
        if arguments.pop("exists", None) is False:
            yield Claim(subject, "does not exist", "not to exist")
        elif not arguments:
            yield Claim(subject, "exists", "to exist")
    yield from _of_output(subject, arguments)


def _of_mail(arguments: Json) -> Iterator[Claim]:
    count = arguments.pop("count", None)
    wanted = {"None": "an email", "0": "no email", "1": "exactly 1 email"}.get(str(count), f"exactly {count} emails")
    for name, words in {"to": "to", "subject": "with the subject", "text": "saying", "absent": "without"}.items():
        if value := arguments.pop(name, None):
            wanted += f" {words} {joined(map(quote, as_list(value)))}"
    yield Claim("the inbox", f"has {wanted}", wanted)


def _of_tool(arguments: Json) -> Iterator[Claim]:
    tool = arguments.pop("tool", None)
    subject = f'the answer of "{tool}"' if tool else "the tool's answer"
    if arguments.pop("error", False):
        yield Claim(subject, "is an error", "an error")
    elif not arguments:
        yield Claim(subject, "is no error", "no error")
    yield from _of_output(subject, arguments)


_WRITERS: dict[str, Callable[[Json], Iterator[Claim]]] = {
    "check": _of_page,
    "http.check": _of_answer,
    "shell.check": _of_command,
    "inbox.check": _of_mail,
    "app.check": _of_tool,
    "webmcp.check": _of_tool,
}
