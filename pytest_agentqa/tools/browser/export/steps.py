"""One recording as the body of a test."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pytest_agentqa.core.recording import RecordedStep, Recording
from pytest_agentqa.core.text import printable
from pytest_agentqa.tools.browser.export.code import Code, Unexportable, inside, literal
from pytest_agentqa.tools.browser.export.personas import LoginWriter
from pytest_agentqa.tools.browser.export.relations import relation_lines
from pytest_agentqa.tools.browser.page.targets import is_target, parse

Arguments = dict[str, Any]

_BODY = 'page.locator("body")'
_ONLY_LOOK = ("check", "capture", "snapshot", "find", "screenshot")
_OF_CONTENT = {"target", "text", "absent", "count", "value", "enabled"}
_CHECKED = _OF_CONTENT | {"url", "that", "focused", "in_viewport", "sent", "message", "gone", "criterion", "where"}
_CHECKED |= {"looks"}
_EXPORTED = {
    "open": {"path", "new"},
    "click": {"target", "double", "button", "modifiers", "position"},
    "hover": {"target", "position"},
    "fill": {"target", "value"},
    "type": {"target", "text"},
    "press": {"target", "key"},
    "select": {"target", "option"},
    "set_checked": {"target", "on"},
    "drag": {"source", "target", "position"},
    "upload": {"target", "path"},
    "scroll": {"target", "until", "up", "left", "right"},
    "on_dialog": {"accept", "text"},
    "tab": {"number", "close"},
    "capture": {"name", "target", "pattern", "every"},
    "check": _CHECKED,
    "persona.switch": {"to"},
    "back": set(),
    "reload": set(),
}
"""Any other step or argument is refused, so that a new one is never dropped in silence."""

_IN_A_NEW = {"tab": "page = page.context.new_page()\n", "session": "page = logins.leave()\n"}


class StepWriter:
    def __init__(self, recording: Recording, given: dict[str, str], logins: LoginWriter, start: str | None) -> None:
        self._steps = recording.steps
        self._logins = logins
        self._start = start
        captures = (step.step.args for step in recording.steps if step.do == "capture")
        self._captures = {str(args.get("name")): bool(args.get("every")) for args in captures}
        if not all(name.isidentifier() for name in self._captures):
            raise Unexportable("a capture's name is not one word")
        self._code = Code(self._captures, given)
        self._settled = False
        self._just_loaded = False
        """No check has yet shown anything of the page that was opened."""

    def lines(self) -> Iterator[str]:
        for at, recorded in enumerate(self._steps):
            args = recorded.step.args
            if recorded.do in ("snapshot", "find", "screenshot"):
                continue
            if recorded.do not in _EXPORTED:
                raise Unexportable(f"Playwright has nothing like its step {recorded.do}")
            if unknown := sorted(args.keys() - _EXPORTED[recorded.do] - {"optional"}):
                raise Unexportable(f"Playwright has nothing like {unknown[0]}= in its step {recorded.do}")
            if recorded.do == "capture":
                yield from self._settle()
                yield from () if self._is_related_next(at) else self._capture(args)
            elif "that" in args:
                yield from self._relation(args["that"], at)
            elif recorded.do == "check":
                yield from self._check(args, at)
            else:
                self._just_loaded = recorded.do in ("open", "reload", "persona.switch")
                yield from self._before_action(at)
                yield from self._wrapped(recorded)

    def _is_related_next(self, at: int) -> bool:
        following = next((step for step in self._steps[at:] if step.do != "capture"), None)
        return bool(following and "that" in following.step.args)

    def _relation(self, relation: str, at: int) -> list[str]:
        """With the captures just before it, which are taken again until it holds."""
        captures = list(takewhile(lambda step: step.do == "capture", reversed(self._steps[:at])))[::-1]
        lines = [line for step in captures for line in self._capture(step.step.args)]
        lines += relation_lines(relation, self._captures, self._code)
        return ["for attempt in attempts(page):", *inside(["with attempt:", *inside(lines)])] if captures else lines

    def _before_action(self, at: int) -> Iterator[str]:
        self._settled = False
        following = takewhile(lambda pair: pair[1].do in _ONLY_LOOK, enumerate(self._steps[at + 1 :], at + 1))
        checks = {number: step.step.args for number, step in following if step.do == "check"}
        if any(_may_be_a_dialog(args) or args.keys() & {"sent", "message"} for args in checks.values()):
            yield "watch.begin()"
        for number, args in checks.items():
            if args.get("gone"):
                yield f"was_there_{number} = {self._matches(args)}.count()"

    def _wrapped(self, recorded: RecordedStep) -> list[str]:
        args = recorded.step.args
        lines = self._action(recorded.do, args).split("\n")
        if recorded.sends and not recorded.opens and recorded.do != "persona.switch":
            method = literal(recorded.sends[0].partition(" ")[0])
            lines = [f"with page.expect_response(lambda answer: answer.request.method == {method}):", *inside(lines)]
        elif recorded.opens == "tab":
            lines = ["with page.context.expect_page() as popup:", *inside(lines), "page = popup.value"]
        elif recorded.opens == "download":
            lines = ["with page.expect_download() as download:", *inside(lines)]
        if args.get("optional") and "target" in args:
            lines = ["watch.settle(just_loaded=True)", f"if {self._usable(args['target'])}.count():", *inside(lines)]
        return lines

    def _action(self, name: str, args: Arguments) -> str:
        given = {key: self._code.value(value) for key, value in args.items()}
        at = self._usable(args["target"]) if "target" in args else ""
        if name in ("click", "hover"):
            return self._pointing("dblclick" if args.get("double") else name, at, args)
        if name == "scroll":
            return self._scroll(at or _BODY, args)
        if name == "drag":
            return f"drag({', '.join([self._usable(args['source']), at, *_shares(args)])})"
        if name == "select":
            options = args["option"] if isinstance(args["option"], list) else [args["option"]]
            return f"choose({at}, {', '.join(map(self._code.value, options))})"
        if name == "tab":
            tab = f"page.context.pages[{int(args['number']) - 1}]"
            return f"{tab}.close()\npage = page.context.pages[-1]" if args.get("close") else f"page = {tab}"
        if name == "persona.switch":
            start = self._code.value(self._start) if self._start else "base_url"
            return f"page = logins.become({self._logins.function_for(args['to'])})\npage.goto({start})"
        to_the_end = f'{at}.press("ControlOrMeta+End")\n' if at else ""
        return {
            "open": f"{_IN_A_NEW.get(args.get('new', ''), '')}page.goto({given.get('path', 'base_url')})",
            "fill": f"fill({at}, {given.get('value')})",
            "type": f"{to_the_end}page.keyboard.type({given.get('text')})",
            "press": f"{at or 'page.keyboard'}.press({given.get('key')})",
            "set_checked": f"set_checked({at}, {given.get('on')})",
            "upload": f"upload({at}, {given.get('path')})",
            "on_dialog": f"watch.answer({given.get('accept')}, {given.get('text')})",
            "back": "page.go_back()",
            "reload": "reload(page)",
        }[name]

    def _pointing(self, method: str, at: str, args: Arguments) -> str:
        options = [f"button={self._code.value(args['button'])}"] if "button" in args else []
        if keys := args.get("modifiers"):
            options.append(f"modifiers={self._code.value([keys] if isinstance(keys, str) else keys)}")
        if shares := _shares(args):
            options.append(f"position=spot({at}, {', '.join(shares)})")
        return f"{at}.{method}({', '.join(options)})"

    def _scroll(self, region: str, args: Arguments) -> str:
        step = -1 if args.get("up") or args.get("left") else 1
        across, down = (step, 0) if args.get("left") or args.get("right") else (0, step)
        if not (until := args.get("until")):
            return f"scroll({region}, {across}, {down})"
        found = self._code.locator(until) if is_target(until) else f"text(page, part({self._code.value(until)}))"
        return f"scroll({region}, {across}, {down}, until={found})"

    def _usable(self, target: str) -> str:
        return f"usable({self._code.locator(target)})"

    def _settle(self) -> Iterator[str]:
        if not self._settled:
            self._settled = True
            yield "watch.settle(just_loaded=True)" if self._just_loaded else "watch.settle()"

    def _capture(self, args: Arguments) -> Iterator[str]:
        at = self._code.locator(args["target"]) if "target" in args else _BODY
        last = parse(args["target"])[-1] if "target" in args else None
        pattern = [self._code.value(args["pattern"])] if "pattern" in args else []
        if args.get("every"):
            at = f"column({at})" if last and last.kind == "columnheader" and last.name else at
            yield f"captured_{args['name']} = capture_every({', '.join([at, *pattern])})"
        else:
            address = [] if last else ['before="/" + page.url.split("/", 3)[3]']
            yield f"captured_{args['name']} = capture({', '.join([at, *pattern, *address])})"

    def _check(self, args: Arguments, at: int) -> Iterator[str]:
        given = {key: self._code.value(value) for key, value in args.items()}
        if "url" in args:
            yield f"expect(page).to_have_url(address({given['url']}))"
        if "looks" in args:
            yield f"# Only a model can judge this, so it is not checked: {printable(' '.join(args['looks'].split()))}"
        if "sent" in args:
            counted = f", in_all=True) == {given['count']}" if "count" in args else ")"
            yield f"assert watch.sent({given['sent']}{counted}"
        elif "message" in args:
            if args["message"] != "question":
                raise Unexportable("only the plugin can tell an error from a notice in any words")
            yield "if not watch.said():"
            yield '    expect(role(role(page, "dialog"), "button").nth(1)).to_be_visible()'
        elif args.get("gone"):
            acted = any(step.do not in _ONLY_LOOK for step in self._steps[:at])
            appears = f"expect({self._matches(args)}).not_to_have_count(0)"
            yield from [f"if not was_there_{at}:", *inside([appears])] if acted else [appears]
            yield f"expect({self._matches(args)}).to_have_count(0, timeout=15_000)"
        elif args.get("target", "").startswith("download"):
            yield from self._check_of_download(args)
        elif _may_be_a_dialog(args):
            yield f"if not watch.said({self._code.value(_words_of(args))}):"
            yield from inside(list(self._check_of_content(args)))
        elif args.keys() & _OF_CONTENT:
            yield from self._check_of_content(args)

    def _check_of_download(self, args: Arguments) -> Iterator[str]:
        if args.keys() & {"count", "value"} or args.get("absent") is True:
            raise Unexportable("it checks that there was no download, or how many")
        if name := parse(args["target"])[0].name:
            yield f"assert part({self._code.value(name)}).search(download.value.suggested_filename)"
        content = 'download.value.path().read_text(encoding="utf-8-sig")'
        if "text" in args:
            yield f"assert words({self._code.value(args['text'])}).search({content})"
        if "absent" in args:
            yield f"assert not part({self._code.value(args['absent'])}).search({content})"

    def _check_of_content(self, args: Arguments) -> Iterator[str]:
        absent, matches = args.get("absent"), self._matches(args)
        if absent is True or "count" in args:
            yield from self._settle()
            yield f"expect({matches}).to_have_count({int(args.get('count', 0))})"
        elif args.keys() & {"target", "text"}:
            yield f"expect({matches}).not_to_have_count(0)"
            self._just_loaded = self._just_loaded and not ("text" in args or '"' in args["target"])
        if isinstance(absent, str):
            yield from self._settle()
            scope = matches if "target" in args else _BODY
            yield f"expect(mentioning({scope}, {self._code.value(absent)})).to_have_count(0)"
        if "focused" in args:
            has_focus = f'{matches}.and_(page.locator(":focus-within"))'
            yield f"expect({has_focus}).{'not_' if args['focused'] else ''}to_have_count(0)"
        if "in_viewport" in args:
            yield f"expect({matches}.first).{'' if args['in_viewport'] else 'not_'}to_be_in_viewport(ratio=0.5)"

    def _matches(self, args: Arguments) -> str:
        wants_none = args.get("absent") is True or args.get("count") == 0
        words = self._code.value(args["text"]) if "text" in args else ""
        at = self._code.locator(args["target"], any_part=wants_none) if "target" in args else _BODY
        if words and wants_none:
            at, words = f"mentioning({at}, {words})", ""
        elif words and "target" not in args and args.keys() & {"count", "focused", "in_viewport"}:
            at, words = f"text(page, words({words}))", ""
        state = [f"{key}={self._code.value(args[key])}" for key in ("value", "enabled") if key in args]
        return f"shown({', '.join(filter(None, [at, words, *state]))})"


def _may_be_a_dialog(args: Arguments) -> bool:
    """A native dialog is checked as an alertdialog, or by its words alone."""
    if args.keys() - {"target", "text", "criterion", "where"} or not args.keys() & {"target", "text"}:
        return False
    return "target" not in args or [part.kind for part in parse(args["target"])] in (["alertdialog"], ["dialog"])


def _words_of(args: Arguments) -> str:
    return str(args.get("text") or parse(args["target"])[0].name or "")


def _shares(args: Arguments) -> list[str]:
    position = args.get("position") or ()
    shares = (position.get("x", 0.5), position.get("y", 0.5)) if isinstance(position, dict) else position
    return [repr(float(share)) for share in shares]
