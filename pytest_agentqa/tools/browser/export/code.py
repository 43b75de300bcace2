"""A recording's values and targets as Python expressions. What users and pages wrote stays a literal."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_agentqa.core.dates import date_in
from pytest_agentqa.core.placeholders import PLACEHOLDER
from pytest_agentqa.tools.browser.page.targets import Part, parse
from pytest_agentqa.tools.browser.page.tree import CONTROLS

_KNOWN = {"unique": "unique", "unique.upper": "unique.upper()", "unique.title": "unique.capitalize()", "url": "origin"}
_BY_TAG = {"canvas": "canvas", "video": "video", "iframe": "iframe, frame"}
_NAMED_AS_PLAYWRIGHT_DOES = CONTROLS | {"heading", "img"}


class Unexportable(Exception):
    """Playwright has nothing like it. The message completes "It can't be exported, since ..."."""


@dataclass(frozen=True)
class Code:
    captured: Collection[str] = ()
    given: Mapping[str, str] = field(default_factory=dict)
    """An example's values."""

    def value(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.value, value))}]"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{literal(key)}: {self.value(item)}" for key, item in value.items()) + "}"
        if not isinstance(value, str):
            return repr(value)
        pieces = PLACEHOLDER.split(value)
        terms = [self._variable(piece) if at % 2 else literal(piece) for at, piece in enumerate(pieces) if piece]
        return " + ".join(terms) or '""'

    def locator(self, target: str, *, any_part: bool = False) -> str:
        """`any_part`: each name may be part of a longer one, as it may for an absence."""
        code, parts = "page", parse(target)
        for at, part in enumerate(parts, 1):
            code = self._part(code, part, loose=part.loose or any_part)
            if part.kind == "iframe":
                code += ".content_frame" if at < len(parts) else '.content_frame.locator("body")'
        return code

    def _part(self, scope: str, part: Part, *, loose: bool) -> str:
        kind, name = part.kind, self.value(part.name)
        wanted = f"part({name})" if loose and part.name else name
        if kind == "nth":
            number = int(str(part.name))
            return f"shown({scope}).nth({number - 1 if number > 0 else number})"
        if kind in ("css", "testid"):
            return f"{scope}.locator({name})" if kind == "css" else f"{scope}.get_by_test_id({name})"
        if kind == "label":
            return f"{scope}.get_by_label(whole({wanted}))"
        if kind == "text" or (kind == "clickable" and part.name and part.by != "icon"):
            return f"text({scope}, {wanted})"
        if kind == "group" and part.name and not part.by:
            return f"card({scope}, {wanted})"
        every = self._every(scope, part)
        if part.by:
            return f"{part.by}({every}, {name if part.by == 'icon' else wanted})"
        if part.name is None:
            return every
        if kind in _NAMED_AS_PLAYWRIGHT_DOES and kind != "clickable":
            return f"role({scope}, {literal(kind)}, {wanted})"
        return f"holding({every}, {wanted})"

    def _every(self, scope: str, part: Part) -> str:
        kind = part.kind
        if kind in ("ref", "download", "clipboard"):
            raise Unexportable(f"Playwright has nothing like its target {part}")
        if kind in ("area", "clickable"):
            return f"query({scope}, {literal(kind)})"
        if kind == "group":
            return f"cards({scope})" if part.by else f'query({scope}, "groups")'
        return f"{scope}.locator({literal(_BY_TAG[kind])})" if kind in _BY_TAG else f"role({scope}, {literal(kind)})"

    def _variable(self, name: str) -> str:
        if name in self.captured:
            return f"captured_{name}"
        if name in self.given:
            return Code(self.captured).value(self.given[name])
        if name.startswith("secret."):
            return f"os.environ[{literal(name.removeprefix('secret.'))}]"
        if name.startswith("totp."):
            raise Unexportable("it types a one-time code")
        if when := date_in(name):
            return f"day({when[0]}, {literal(when[1])})"
        return _KNOWN.get(name) or literal("{{" + name + "}}")


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def inside(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
