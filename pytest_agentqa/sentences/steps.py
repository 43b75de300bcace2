"""A step as a sentence. One with no wording here, such as a user's own, is told by its name and arguments."""

import json
import re
import shlex
from collections.abc import Callable
from string import Formatter
from typing import Any

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Step
from pytest_agentqa.sentences.claims import NOT_TOLD, claims_of, told
from pytest_agentqa.sentences.things import thing_of
from pytest_agentqa.sentences.words import LONGEST_VALUE, as_list, joined, quote, settings_of, shortened

_WORDINGS = {
    "open": ["Open {path} in a new {new}", "Open the app in a new {new}", "Open {path}", "Open the app"],
    "click": [
        "Double-click {target}{double:True}",
        "Right-click {target}{button:right}",
        "Click {target} with {modifiers} held",
        "Click {target}",
    ],
    "fill": ["Type {value} into {target}", "Clear {target}"],
    "type": ["Type {text} into {target}, key by key", "Type {text}, key by key"],
    "press": ["Press {key} in {target}", "Press {key}"],
    "select": ["Choose {option} in {target}"],
    "set_checked": ["Tick {target}{on:True}", "Untick {target}{on:False}"],
    "hover": ["Point at {target}"],
    "drag": ["Drag {source} onto {target}"],
    "upload": ["Upload {path} through {target}"],
    "scroll": ["Scroll {target} until {until} shows", "Scroll until {until} shows", "Scroll {target}", "Scroll"],
    "clock.advance": ["Move the clock on"],
    "on_dialog": ["Accept the next dialog{accept:True}", "Dismiss the next dialog{accept:False}"],
    "back": ["Go back"],
    "reload": ["Reload the page"],
    "tab": ["Close tab {number}{close:True}", "Go to tab {number}"],
    "snapshot": ["Read {target}", "Read the page"],
    "find": ["Look for {text}"],
    "screenshot": ["Take a screenshot"],
    "capture": [
        "Note all the values of {target}, as {name}{every:True}",
        "Note what {target} says, as {name}",
        "Note what the page says, as {name}",
    ],
    "http.request": ["Send {method} {path}"],
    "http.capture": ["Note a value from the answer, as {name}"],
    "http.show": ["Read the answer"],
    "shell.run": ["Run {argv}"],
    "shell.write": ["Write the file {path}"],
    "shell.read": ["Read {path}"],
    "shell.capture": ["Note a value from the output, as {name}"],
    "inbox.read": ["Read the mail"],
    "inbox.open": ["Open the mail's {link} link", "Open the mail's link"],
    "persona.switch": ["Go on as {to}"],
    "app.call": ["Call the tool {tool}"],
    "app.open": ["Open the view of the tool {tool}"],
    "webmcp.call": ["Call the page's tool {name}"],
}
"""The first is used whose arguments are all given. `{on:True}` asks for that value, and writes nothing."""
_IRREGULAR = {"Run": "running", "Drag": "dragging"}
_SECRET = re.compile(r"\{\{\s*secret\.(\w+)\s*\}\}")


def sentence_of(step: Step) -> str:
    if claims := claims_of(step):
        return f"Check that {told(claims)}"
    sentence, rest = _worded(step)
    if not sentence:
        toolset, _, name = step.name.replace("_", " ").rpartition(".")
        sentence = f"{toolset.capitalize()}: {name}" if toolset else name.capitalize()
    return f"{sentence} ({settings_of(rest)})" if rest else sentence


def after(step: Step) -> str:
    """Such as: after clicking the "Pay" button. Empty for a step with no wording."""
    verb, space, rest = _worded(step)[0].partition(" ")
    return verb and f"after {_IRREGULAR.get(verb, verb.lower().removesuffix('e') + 'ing')}{space}{rest}"


def _worded(step: Step) -> tuple[str, Json]:
    """Also gives the arguments that the sentence leaves out."""
    arguments = {name: value for name, value in step.args.items() if name not in NOT_TOLD and value not in (None, "")}
    for wording in _WORDINGS.get(step.name, ()):
        pieces = list(Formatter().parse(wording))
        asked = {name: wanted for _, name, wanted, _ in pieces if name}
        if all(name in arguments and wanted in ("", str(arguments[name])) for name, wanted in asked.items()):
            values = {name: _WRITERS.get(name, _quoted)(arguments[name]) for name in asked if not asked[name]}
            sentence = "".join(words + values.get(name or "", "") for words, name, _, _ in pieces)
            return sentence, {name: value for name, value in arguments.items() if name not in asked}
    return "", arguments


def _quoted(value: Any) -> str:
    if secret := _SECRET.fullmatch(str(value)):
        return f"the secret {secret[1]}"
    return joined(map(quote, as_list(value)))


def _typed(value: Any) -> str:
    """Its spaces and line breaks are kept, since they may be the point of the step."""
    text = str(value)
    if text == " ".join(text.split()) or len(text) > LONGEST_VALUE:
        return _quoted(value)
    return json.dumps(text, ensure_ascii=False)


def _thing(target: Any) -> str:
    return str(thing_of(target) or quote(target))


def _bare(value: Any) -> str:
    return shortened(joined(map(str, as_list(value))))


def _command(argv: Any) -> str:
    return shortened(shlex.join(map(str, argv)) if isinstance(argv, list) else str(argv))


_WRITERS: dict[str, Callable[[Any], str]] = {
    "target": _thing,
    "source": _thing,
    "value": _typed,
    "text": _typed,
    "argv": _command,
    "method": _bare,
    "path": _bare,
    "new": _bare,
    "key": _bare,
    "modifiers": _bare,
}
