"""The types of the qa_* fixtures, for editors and type checkers.

At run time a fixture reads its steps from its toolset. tests/contract/test_fixture_types.py keeps the two the same.
"""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from typing_extensions import TypeVar

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.result import Result

R = TypeVar("R", covariant=True, default=Receipt)
"""What a step returns: its Receipt, or under `.aio` a coroutine that gives it."""
ResultT = TypeVar("ResultT", covariant=True, default=Result)
AsyncReceipt = Coroutine[Any, Any, Receipt]

Criteria = str | int | Sequence[str | int] | None
"""The ids of the criteria that a check is evidence for."""
Places = Json | list[Json] | None
"""Where a check must find its text, such as {"row": "Lamp", "under": "Price"}."""
Texts = str | list[str] | None
Command = str | Sequence[str | Path]
Modifier = Literal["Alt", "Control", "ControlOrMeta", "Meta", "Shift"]
Position = tuple[float, float] | dict[Literal["x", "y"], float] | None
"""Shares of an element's width and height, or pixels from its top left corner."""
Theme = Literal["light", "dark"] | None
DisplayMode = Literal["inline", "fullscreen", "pip"] | None


class _Variables(Protocol):
    @property
    def variables(self) -> dict[str, str]:
        """This test's {{unique}}, and what it has captured."""


class Steps(_Variables, Protocol[R]):
    """What `qa_tools(name)` returns: the steps of any toolset, with arguments that are checked only at run time."""

    @property
    def aio(self) -> "Steps[AsyncReceipt]": ...
    def __getattr__(self, name: str) -> Callable[..., R]: ...


class BrowserSteps(_Variables, Protocol[R]):
    """The `qa_browser` fixture."""

    @property
    def aio(self) -> "BrowserSteps[AsyncReceipt]": ...
    def open(self, path: str = "", new: Literal["tab", "session"] | None = None, *, optional: bool = False) -> R: ...
    def click(
        self,
        target: str,
        double: bool = False,
        button: Literal["left", "right", "middle"] = "left",
        modifiers: Modifier | list[Modifier] | None = None,
        position: Position = None,
        *,
        optional: bool = False,
    ) -> R: ...
    def fill(self, target: str, value: str, *, optional: bool = False) -> R: ...
    def type(self, text: str, target: str | None = None, *, optional: bool = False) -> R: ...
    def press(self, key: str, target: str | None = None, *, optional: bool = False) -> R: ...
    def select(self, target: str, option: str | list[str], *, optional: bool = False) -> R: ...
    def set_checked(self, target: str, on: bool, *, optional: bool = False) -> R: ...
    def hover(self, target: str, position: Position = None, *, optional: bool = False) -> R: ...
    def drag(self, source: str, target: str, position: Position = None, *, optional: bool = False) -> R: ...
    def upload(self, target: str, path: str | Path | Sequence[str | Path], *, optional: bool = False) -> R: ...
    def scroll(
        self,
        target: str | None = None,
        until: str | None = None,
        up: bool = False,
        left: bool = False,
        right: bool = False,
        *,
        optional: bool = False,
    ) -> R: ...
    def on_dialog(self, accept: bool, text: str | None = None, *, optional: bool = False) -> R: ...
    def back(self, *, optional: bool = False) -> R: ...
    def reload(self, *, optional: bool = False) -> R: ...
    def tab(self, number: int, close: bool = False, *, optional: bool = False) -> R: ...
    def snapshot(self, target: str | None = None, page: int | None = None) -> R: ...
    def find(self, text: str) -> R: ...
    def screenshot(self, full_page: bool = False) -> R: ...
    def capture(self, name: str, target: str | None = None, pattern: str | None = None, every: bool = False) -> R: ...
    def check(
        self,
        target: str | None = None,
        *,
        text: str | None = None,
        absent: bool | str = False,
        count: int | None = None,
        value: bool | str | None = None,
        url: str | None = None,
        enabled: bool | None = None,
        that: str | None = None,
        focused: bool | None = None,
        in_viewport: bool | None = None,
        style: dict[str, str] | None = None,
        fits: bool = False,
        accessible: bool | str | list[str] = False,
        sent: str | None = None,
        message: Literal[True, "question", "error", "notice"] | None = None,
        gone: bool = False,
        looks: str | None = None,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...


class HttpSteps(_Variables, Protocol[R]):
    """The `qa_http` fixture."""

    @property
    def aio(self) -> "HttpSteps[AsyncReceipt]": ...
    def request(
        self,
        method: str,
        path: str,
        *,
        query: Json | None = None,
        json: Any = None,
        form: Json | None = None,
        body: str | None = None,
        files: Mapping[str, str | Path] | None = None,
        headers: dict[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        anonymous: bool = False,
        follow: bool = True,
        optional: bool = False,
    ) -> R: ...
    def check(
        self,
        status: int | list[int] | None = None,
        *,
        header: Json | None = None,
        json: Json | None = None,
        missing: Texts = None,
        text: Texts = None,
        absent: Texts = None,
        equals: str | None = None,
        matches: str | None = None,
        schema: bool | str | Json = False,
        wait: bool = False,
        that: str | None = None,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...
    def capture(
        self,
        name: str,
        json: str | None = None,
        header: str | None = None,
        pattern: str | None = None,
        every: bool = False,
    ) -> R: ...
    def show(self, json: str | None = None) -> R: ...
    def api(self, find: str = "") -> R: ...


class ShellSteps(_Variables, Protocol[R]):
    """The `qa_shell` fixture."""

    @property
    def aio(self) -> "ShellSteps[AsyncReceipt]": ...
    def workspace(self) -> R: ...
    def run(
        self,
        argv: Command,
        *,
        stdin: str = "",
        cwd: str = ".",
        env: dict[str, str] | None = None,
        optional: bool = False,
    ) -> R: ...
    def write(self, path: str, text: str, *, optional: bool = False) -> R: ...
    def read(self, path: str = "", page: int = 1) -> R: ...
    def check(
        self,
        exit_code: int | list[int] | Literal["nonzero"] | None = None,
        *,
        text: Texts = None,
        absent: Texts = None,
        equals: str | None = None,
        matches: str | None = None,
        json: Json | None = None,
        missing: Texts = None,
        schema: Json | None = None,
        stream: Literal["stdout", "stderr"] | None = None,
        file: str | None = None,
        exists: bool | None = None,
        that: str | None = None,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...
    def capture(
        self,
        name: str,
        json: str | None = None,
        pattern: str | None = None,
        file: str | None = None,
        every: bool = False,
    ) -> R: ...


class InboxSteps(_Variables, Protocol[R]):
    """The `qa_inbox` fixture."""

    @property
    def aio(self) -> "InboxSteps[AsyncReceipt]": ...
    def read(self, to: str | None = None, subject: str | None = None) -> R: ...
    def open(self, link: str = "", *, optional: bool = False) -> R: ...
    def check(
        self,
        to: str | None = None,
        subject: str | None = None,
        text: str | list[str] | None = None,
        count: int | None = None,
        *,
        absent: str | list[str] | None = None,
        attachment: str | None = None,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...


class _McpSteps(_Variables, Protocol[R]):
    def check(
        self,
        text: Texts = None,
        *,
        absent: Texts = None,
        json: Json | None = None,
        error: bool = False,
        tool: str | None = None,
        that: str | None = None,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...
    def capture(self, name: str, path: str | None = None, pattern: str | None = None, every: bool = False) -> R: ...


class WebMcpSteps(_McpSteps[R], Protocol[R]):
    """The `qa_webmcp` fixture."""

    @property
    def aio(self) -> "WebMcpSteps[AsyncReceipt]": ...
    def tools(self) -> R: ...
    def call(self, name: str, input: Json | None = None, *, optional: bool = False) -> R: ...
    def conforms(
        self,
        name: str,
        rule: Literal["declared", "read_only", "effect", "input"],
        *,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...


class AppSteps(_McpSteps[R], Protocol[R]):
    """The `qa_app` fixture."""

    @property
    def aio(self) -> "AppSteps[AsyncReceipt]": ...
    def connect(
        self,
        server: Command | None = None,
        *,
        command: Command | None = None,
        url: str | None = None,
        env: dict[str, str] | None = None,
        headers: dict[str, str] | None = None,
    ) -> R: ...
    def tools(self, server: str | None = None) -> R: ...
    def call(self, tool: str, input: Json | None = None, server: str | None = None, *, optional: bool = False) -> R: ...
    def open(
        self,
        tool: str,
        input: Json | None = None,
        server: str | None = None,
        *,
        theme: Theme = None,
        display_mode: DisplayMode = None,
        streamed: bool = False,
        optional: bool = False,
    ) -> R: ...
    def set_host(self, theme: Theme = None, display_mode: DisplayMode = None, *, optional: bool = False) -> R: ...
    def log(self) -> R: ...
    def check_log(self, text: str, *, criterion: Criteria = None, where: Places = None) -> R: ...
    def conforms(
        self,
        server: str,
        name: str,
        rule: Literal["declared", "read_only", "input", "view"],
        *,
        criterion: Criteria = None,
        where: Places = None,
    ) -> R: ...


class FigureSteps(Protocol[R]):
    """The `qa_figure` fixture."""

    @property
    def aio(self) -> "FigureSteps[AsyncReceipt]": ...
    def show(self, *figures: Any, criterion: Criteria = None) -> R:
        """An image's path or bytes, Plotly's JSON, or a figure of Plotly, matplotlib or Pillow."""


class PilotHandle(Protocol[ResultT]):
    """The `qa_pilot` fixture."""

    @property
    def aio(self) -> "PilotHandle[Coroutine[Any, Any, Result]]": ...
    def run(self) -> ResultT:
        """Raises when the trial has failed or could not run. After NOT_VERIFIED, the test's asserts still run."""
