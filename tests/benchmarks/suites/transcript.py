"""Reads a Playwright test as the pilot's steps, so that both sides do the same things and assert the same things."""

import inspect
import json
from dataclasses import dataclass, field, replace
from unittest import mock


@dataclass(frozen=True)
class Transcriber:
    """Stands in for the page, a locator, and what `expect` makes of either."""

    steps: list = field(default_factory=list)
    parts: tuple = ()

    def _within(self, kind, name=None):
        return replace(
            self, parts=(*self.parts, kind if name is None else f"{kind} {json.dumps(name, ensure_ascii=False)}")
        )

    def _step(self, name, *arguments, **keywords):
        target = [" >> ".join(self.parts)] if self.parts else []
        written = [*map(repr, [*target, *arguments]), *(f"{key}={value!r}" for key, value in keywords.items())]
        self.steps.append(f"{name}({', '.join(written)})")

    def get_by_role(self, role, name=None, exact=False):
        return self._within(role, name)

    def get_by_label(self, text, exact=False):
        return self._within("label", text)

    def get_by_text(self, text, exact=False):
        return self._within("text", text)

    def locator(self, selector):
        return self._within("css", selector)

    def filter(self, has_text):
        return replace(self, parts=self.parts[:-1])._within(self.parts[-1], has_text)

    @property
    def first(self):
        return self._within("nth=1")

    def goto(self, path):
        self._step("open", path)

    def reload(self):
        self._step("reload")

    def click(self):
        self._step("click")

    def check(self):
        self._step("set_checked", True)

    def fill(self, value):
        self._step("fill", value)

    def select_option(self, label):
        self._step("select", label)

    def press(self, key):
        self.steps.append(f"press({key!r}, {' >> '.join(self.parts)!r})")

    def to_be_visible(self):
        self._step("check")

    def to_be_hidden(self):
        self._step("check", absent=True)

    def to_be_checked(self):
        self._step("check", value=True)

    def to_contain_text(self, text):
        self._step("check", text=text)

    def not_to_contain_text(self, text):
        self._step("check", absent=text)

    def to_have_count(self, count):
        self._step("check", count=count)

    def to_have_value(self, value):
        self._step("check", value=value)


def trials_of(suite):
    """For each test of the module: its docstring as the criterion, the page that it opens first, and its other steps."""
    trials = {}
    for name, test in vars(suite).items():
        if name.startswith("test_"):
            fixtures = {"page": Transcriber(), "unique": "{{unique}}"}
            with mock.patch.object(suite, "expect", lambda subject: subject):
                test(*(fixtures[parameter] for parameter in inspect.signature(test).parameters))
            opening, *steps = fixtures["page"].steps
            start = opening.removeprefix("open('").removesuffix("')")
            trials[name.removeprefix("test_")] = {"criterion": test.__doc__, "start": start, "steps": steps}
    return trials
