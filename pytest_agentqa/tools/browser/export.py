"""Recordings as a pytest-playwright module."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

from pytest_agentqa.core.dates import date_in
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.placeholders import PLACEHOLDER
from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.core.text import printable
from pytest_agentqa.tools.browser.page.targets import Part, parse
from pytest_agentqa.tools.browser.page.tree import ITEMS, MESSAGES

_KNOWN = {"unique": "unique", "unique.upper": "unique.upper()", "unique.title": "unique.capitalize()", "url": "origin"}
_BY = {"text": "get_by_text", "clickable": "get_by_text", "label": "get_by_label"}
_SIMPLE = {
    "hover": "hover()",
    "fill": "fill({value})",
    "set_checked": "set_checked({on})",
    "upload": "set_input_files({path})",
}


def playwright_module(recordings: Sequence[Recording]) -> str:
    tests: dict[str, str] = {}
    for recording in recordings:
        own_name = recording.trial.partition("::")[2].removeprefix("test_")
        name = "test_" + re.sub(r"\W+", "_", own_name, flags=re.ASCII).strip("_")
        while name in tests:
            name += "_"
        tests[name] = "\n".join(_TestWriter(recording).lines())
    body = "".join(
        f"\n\ndef {name}(page: Page, base_url: str) -> None:\n{indent(text, '    ')}\n" for name, text in tests.items()
    )
    head = Path(__file__).with_name("export_head.txt").read_text(encoding="utf-8")
    needs = {
        "import os\n": "os.environ",
        "from datetime import date, timedelta\n": "timedelta(",
        "from uuid import uuid4\n": "uuid4(",
    }
    for line, use in needs.items():
        head = head if use in body else head.replace(line, "")
    return head + body


class _TestWriter:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._captured = {step.step.args["name"] for step in recording.steps if step.do == "capture"}

    def lines(self) -> Iterator[str]:
        recording = self._recording
        for criterion in recording.criteria:
            judged = "" if criterion.proof == "checks" else " (a model judged this; the checks cover only part of it)"
            yield f"# {printable(' '.join(f'{criterion.id}: {criterion.text}'.split()))}{judged}"
        if "{{unique" in str(recording.steps):
            yield 'unique = f"q{uuid4().hex[:7]}"'
        if "{{url}}" in str(recording.steps):
            yield 'origin = "/".join(base_url.split("/")[:3])'
        steps = [line for step in recording.steps for line in self._wrapped(step)]
        yield from steps if recording.known_faults else ["errors = watch_errors(page)", *steps, "assert errors == []"]

    def _wrapped(self, recorded: RecordedStep) -> list[str]:
        args = recorded.step.args
        lines = list(self._step(recorded.do, args))
        if recorded.sends and not recorded.opens:
            method = recorded.sends[0].partition(" ")[0]
            lines = [
                f"with page.expect_response(lambda response: response.request.method == {self._text(method)}):",
                *_inside(lines),
            ]
        elif recorded.opens == "tab":
            lines = ["with page.expect_popup() as popup:", *_inside(lines), "page = popup.value"]
        elif recorded.opens == "download":
            lines = ["with page.expect_download() as download:", *_inside(lines)]
        if args.get("optional") and "target" in args:
            lines = [f"if {self._locator(args['target'])}.is_visible():", *_inside(lines)]
        return lines

    def _step(self, name: str, args: dict[str, Any]) -> Iterator[str]:
        given = {key: self._text(value) for key, value in args.items() if key != "target"}
        if name == "check":
            yield from self._check(args, given)
            return
        at = self._locator(args["target"]) if "target" in args else ""
        body = at or 'page.url + " " + page.locator("body")'
        answer = f"accept({given.get('text', '')})" if args.get("accept") else "dismiss()"
        pages = f"page.context.pages[{args.get('number', 1) - 1}]"
        pattern = given.get("pattern", '".+"')
        written = {
            "open": f"page.goto({given.get('path', 'base_url')})",
            "click": f"{at}.{'dblclick' if args.get('double') else 'click'}()",
            "press": f"{at or 'page.keyboard'}.press({given.get('key')})",
            "select": f"{at}.select_option(label={given.get('option')})",
            "drag": f"{self._locator(args['source'])}.drag_to({at})" if "source" in args else "",
            "on_dialog": f'page.once("dialog", lambda dialog: dialog.{answer})',
            "back": "page.go_back()",
            "reload": "reload(page)",
            "tab": f"{pages}.close()\npage = page.context.pages[-1]" if args.get("close") else f"page = {pages}",
            "capture": f"captured_{args.get('name')} = re.findall({pattern}, {body}.inner_text())[0]",
        }
        if name in _SIMPLE:
            yield f"{at}.{_SIMPLE[name].format(**given)}"
        elif name in written:
            yield from written[name].split("\n")
        elif name == "scroll" and "until" not in args:
            yield f"page.mouse.wheel(0, {-650 if args.get('up') else 650})"
        elif name not in ("snapshot", "find", "screenshot"):
            raise UsageError(f"{self._recording.trial} can't be exported: Playwright has nothing like its step {name}.")

    def _check(self, args: dict[str, Any], given: dict[str, str]) -> Iterator[str]:
        if "url" in args:
            yield f"expect(page).to_have_url(address({given['url']}))"
        if args.get("target", "").startswith("download"):
            yield f"assert {given.get('text', repr(''))} in download.value.path().read_text()"
        elif args.keys() & {"target", "text", "absent"}:
            yield from self._check_of_content(args, given)

    def _check_of_content(self, args: dict[str, Any], given: dict[str, str]) -> Iterator[str]:
        at = self._locator(args["target"]) if "target" in args else 'page.locator("body")'
        matches = at
        if text := given.get("text"):
            matches = f"{at}.filter(has_text={text})" if "target" in args else f"page.get_by_text({text})"
        if args.get("absent") is True or "count" in args:
            yield f"expect({matches}.filter(visible=True)).to_have_count({args.get('count', 0)})"
        elif "text" in args:
            yield f"expect({at}).to_contain_text([words({given['text']})], use_inner_text=True)"
        elif not args.keys() & {"value", "enabled"}:
            yield f"expect({at}.first).to_be_visible()"
        if isinstance(args.get("value"), bool):
            yield f"expect({matches}).to_be_checked(checked={given['value']})"
        elif "value" in args and parse(args["target"])[-1].kind in ("combobox", "listbox"):
            yield f'expect({matches}.locator("option:checked")).to_have_text({given["value"]})'
        elif "value" in args:
            yield f"expect({matches}).to_have_value({self._text(str(args['value']))})"
        if "enabled" in args:
            yield f"expect({matches}).to_be_enabled(enabled={given['enabled']})"
        if isinstance(args.get("absent"), str):
            yield f"expect({at}.get_by_text({given['absent']}).filter(visible=True)).to_have_count(0)"

    def _locator(self, target: str) -> str:
        parts = parse(target)
        code = "page"
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            code += self._part(part)
            if part.kind == "group" and part.name and following:
                code += f".filter(has=page{self._part(following)}).last"
            if part.kind == "iframe":
                code += ".content_frame" if following else '.content_frame.locator("body")'
        return code

    def _part(self, part: Part) -> str:
        name, exact = self._text(part.name), "" if part.loose else ", exact=True"
        if part.kind == "nth":
            number = int(str(part.name))
            return f".nth({number - 1 if number > 0 else number})"
        if part.kind in _BY and part.name:
            return f".{_BY[part.kind]}({name}{exact})"
        if part.kind in ("css", "testid"):
            return f".locator({name})" if part.kind == "css" else f".get_by_test_id({name})"
        if part.kind == "iframe":
            return f'.locator("iframe").and_(page.get_by_title({name}))' if part.name else '.locator("iframe")'
        if part.kind == "group" and part.name:
            return f'.locator("*").filter(has_text={name})'
        role = f".get_by_role({self._text(part.kind)}"
        if part.name is None:
            return f"{role})"
        return f"{role}).filter(has_text={name})" if part.kind in ITEMS | MESSAGES else f"{role}, name={name}{exact})"

    def _text(self, value: Any) -> str:
        """A Python expression for an argument. What users and pages wrote stays a literal."""
        if isinstance(value, list):
            return f"[{', '.join(map(self._text, value))}]"
        if not isinstance(value, str):
            return repr(value)
        pieces = PLACEHOLDER.split(value)
        terms = [self._variable(piece) if at % 2 else _literal(piece) for at, piece in enumerate(pieces) if piece]
        return " + ".join(terms) or '""'

    def _variable(self, name: str) -> str:
        if name.startswith("secret."):
            return f"os.environ[{_literal(name.removeprefix('secret.'))}]"
        if when := date_in(name):
            days, pattern = when
            return f"format(date.today() + timedelta(days={days}), {_literal(pattern)})"
        return f"captured_{name}" if name in self._captured else _KNOWN.get(name) or _literal("{{" + name + "}}")


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _inside(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
