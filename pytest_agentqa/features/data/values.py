"""Gives a trial values under placeholders' names, and keeps its steps to those names."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from pytest_agentqa.checks.captures import CREDENTIAL
from pytest_agentqa.core.case import Case
from pytest_agentqa.core.data import nearest
from pytest_agentqa.core.dates import date_in
from pytest_agentqa.core.errors import ToolError, UsageError
from pytest_agentqa.core.placeholders import BUILT_IN, PLACEHOLDER, SHORTEST_RECOGNISED, names_in
from pytest_agentqa.core.receipt import Actor, Step
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.steps import StepDefinition
from pytest_agentqa.engine.trial import Trial

_LIKENESS = 0.8
_NAME = re.compile(r"[A-Za-z_][\w.+-]*")


def give(trial: Trial, values: Mapping[str, object]) -> None:
    """Braces in a value stay text, since it may have come from the app."""
    bench = trial.bench
    texts = {name: as_text(value) for name, value in values.items()}
    for name, text in texts.items():
        if CREDENTIAL.search(name) and is_real_credential(text) and bench.redact(text) == text:
            bench.hide(name, text)
            bench.variables[f"hidden.{name}"] = text
        if isinstance(values[name], int | float):
            bench.numbers.add(text)
    bench.variables |= texts
    if texts:
        shown = "; ".join(f"{{{{{name}}}}} is {clip(bench.redact(text), 200)!r}" for name, text in texts.items())
        bench.remarks.append(f"These differ from run to run, so write the placeholder, never its value: {shown}.")
        short = {name: text for name, text in texts.items() if 0 < len(text) < SHORTEST_RECOGNISED}
        trial.toolbox.rules.append(partial(_ask_about, short))


def filled(trial: Trial, written: Mapping[str, object]) -> dict[str, object]:
    """Values that an author wrote, which may hold placeholders such as {{unique}}."""
    return {name: trial.bench.fill(value) if isinstance(value, str) else value for name, value in written.items()}


def is_real_credential(text: str) -> bool:
    """A row that tries "short" as a password must not hide that word in the app's answer."""
    return len(text) >= 8 and not text.isalpha() and " " not in text


def _ask_about(short: dict[str, str], definition: StepDefinition, step: Step, by: Actor) -> None:
    """A longer value is put back by the recorder. Only the pilot knows whether a 7 is this 7, so it is asked, once."""
    for name, value in short.items() if by == "pilot" else ():
        if has_word(literal_text([step]), value):
            del short[name]
            raise ToolError(f"If {value} here is the value of {{{{{name}}}}}, write that. If not, send the step again.")


def as_text(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE))


def literal_text(steps: Iterable[Step]) -> str:
    """Their arguments, without placeholders."""
    arguments = (str(value) for step in steps for key, value in step.args.items() if key != "criterion")
    return PLACEHOLDER.sub(" ", "\n".join(arguments))


def names_used_by(case: Case) -> list[str]:
    """Placeholders in anything that the trial's author wrote for it."""
    texts = [case.scenario.model_dump(exclude_defaults=True), [criterion.text for criterion in case.criteria]]
    return list(dict.fromkeys(name for text in _strings_in(texts) for name in names_in(text)))


def names_in_step(step: Step) -> list[str]:
    return [name for text in _strings_in(step.args) for name in names_in(text)]


def _strings_in(data: object) -> list[str]:
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list | tuple):
        return [text for part in data for text in _strings_in(part)]
    return [data] if isinstance(data, str) else []


def part_of(value: object, name: str) -> object:
    """`order.lines.0.sku` of the value of `order`: keys, attributes and positions."""
    reached, *parts = name.split(".")
    for part in parts:
        if isinstance(value, Mapping):
            members = {str(key): member for key, member in value.items()}
        elif isinstance(value, Sequence) and part.isdecimal():
            members = {str(at): member for at, member in enumerate(value)}
        elif hasattr(value, part):
            members = {part: getattr(value, part)}
        else:
            members = dict.fromkeys(attribute for attribute in dir(value) if not attribute.startswith("_"))
        if part not in members:
            raise UsageError(f'{{{{{name}}}}}: {reached} has no "{part}". {nearest(part, members)}')
        value, reached = members[part], f"{reached}.{part}"
    if value is None or callable(value) or isinstance(value, Mapping | list | set) or _has_no_text(value):
        raise UsageError(f"{{{{{name}}}}} is a {type(value).__name__}, which can't stand as text. Name a part of it.")
    return value


def _has_no_text(value: object) -> bool:
    return str(value) == object.__repr__(value)


def misspelling(name: str, known: Iterable[str]) -> str:
    """Why a name looks meant as a placeholder, and is none. Other text in braces may be what the app is to be given."""
    known = {*known, *BUILT_IN}
    if name in known or date_in(name) or not _NAME.fullmatch(name) or name.startswith(("secret", "hidden.", "mail.")):
        return ""
    dated = re.fullmatch(r"(\w+)([+-]\d+)", name)
    word, days = dated.groups() if dated else (name, "")
    close = difflib.get_close_matches(word.lower(), sorted(known), n=1, cutoff=_LIKENESS)
    return f"There is no placeholder {{{{{name}}}}}. Did you mean {{{{{close[0]}{days}}}}}?" if close else ""
