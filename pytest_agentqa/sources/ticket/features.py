"""Gherkin, in a .feature file or a fence: an entry for each scenario, and for each row of an outline's examples."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from textwrap import dedent
from typing import Any

from gherkin.errors import ParserError
from gherkin.parser import Parser

from pytest_agentqa.core.case import Example
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.parts import Entry, Ticket

Node = dict[str, Any]
_NOT_BUILT = {"@wip", "@todo", "@pending", "@skip", "@ignore"}


def read_feature(text: str, offset: int = 0) -> Ticket:
    try:
        document: Any = Parser().parse(text)
    except ParserError as error:
        first = str(getattr(error, "errors", [error])[0])
        raise UsageError("this is not valid Gherkin: " + re.sub(r"^\((\d+):\d+\)", r"line \1", first)) from None
    if not (feature := document.get("feature")):
        return Ticket()
    return Ticket(list(_entries(feature, [], [], offset)), title=feature["name"])


def fenced_entries(text: str, line: int) -> list[Entry]:
    """Empty for what only looks like Gherkin, which is then read as loose lines."""
    whole = re.search(r"^\s*(?:Feature:|#\s*language:)", text, re.MULTILINE)
    try:
        entries = read_feature(text, line).entries if whole else read_feature(f"Feature:\n{text}", line - 1).entries
    except UsageError:
        return []
    # Steps above the first scenario would be taken for the feature's description.
    stray = entries and any(wording.step_of(told.strip()) == "given" for told in entries[0].story.split("\n"))
    return [] if stray else entries


def _entries(node: Node, above: list[Node], before: list[str], offset: int) -> Iterator[Entry]:
    above = [*above, node]
    for child in node["children"]:
        if background := child.get("background"):
            before = [*before, *_steps(background)]
        elif rule := child.get("rule"):
            yield from _entries(rule, above, before, offset)
        else:
            yield from _scenario(child["scenario"], above, "\n".join(before), offset)


def _scenario(scenario: Node, above: Sequence[Node], background: str, offset: int) -> Iterator[Entry]:
    own, title = wording.split_id(scenario["name"])
    tagged = (wording.split_id(tag["name"][1:])[0] for tag in scenario["tags"] if wording.has_usual_id(tag["name"][1:]))
    own = own or next(tagged, "")
    text = "\n".join(filter(None, [title, *_steps(scenario)]))
    story = [part for outer in above for part in (outer["name"], dedent(outer["description"])) if part]
    for place, row_tags, values in list(_examples(scenario)) or [(scenario, [], {})]:
        tags = [tag["name"] for node in (*above, scenario, {"tags": row_tags}) for tag in node["tags"]]
        example = "-".join(re.findall(r"\w+", " ".join(values.values()).lower()))
        yield Entry(
            text=_filled(text, values),
            line=place["location"]["line"] + offset,
            id="-".join(filter(None, [own, example])) if own else "",
            naming=" ".join(filter(None, [title or text, "\n".join(_steps(scenario))])),
            example=example,
            row=_row(scenario, text, values, offset) if values else None,
            groups=tuple(outer["name"] for outer in above if outer["name"]),
            under=tuple(outer["name"] for outer in above[1:] if outer["name"]),
            about=(above[0]["name"],),
            story="\n".join(story),
            background=background,
            pending=next((f"it is tagged {tag}" for tag in tags if tag.lower() in _NOT_BUILT), ""),
        )


def _row(scenario: Node, text: str, values: dict[str, str], offset: int) -> Example:
    """A column may have any name, so its placeholder has a prefix."""
    names = {column: "example." + re.sub(r"\W", "_", column) for column in values}
    placeholders = {column: "{{" + name + "}}" for column, name in names.items()}
    outcomes = list(dropwhile(lambda step: step["keywordType"] != "Outcome", scenario["steps"]))
    return Example(
        values={names[column]: value for column, value in values.items()},
        wording=_filled(text, placeholders),
        claim=_filled("\n".join(_steps({"description": "", "steps": outcomes})), placeholders),
        outline=str(scenario["location"]["line"] + offset),
    )


def _examples(scenario: Node) -> Iterator[tuple[Node, list[Node], dict[str, str]]]:
    for table in scenario["examples"]:
        for row in table["tableBody"]:
            yield row, table["tags"], dict(zip(_cells(table["tableHeader"]), _cells(row), strict=True))


def _filled(text: str, values: dict[str, str]) -> str:
    return re.sub(r"<([^<>]*)>", lambda found: values.get(found[1], found[0]), text)


def _steps(node: Node) -> list[str]:
    lines = [line.strip() for line in node["description"].split("\n") if line.strip()]
    for step in node["steps"]:
        lines.append(step["keyword"] + step["text"])
        lines += [f"| {' | '.join(_cells(row))} |" for row in step.get("dataTable", {}).get("rows", ())]
        lines += [f'"""\n{step["docString"]["content"]}\n"""'] if "docString" in step else []
    return lines


def _cells(row: Node) -> list[str]:
    return [cell["value"] for cell in row["cells"]]
