"""The steps of `qa_shell`. The workspace is made, and the rest imported, by the first of them."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import Toolset, TrialContext, step

if TYPE_CHECKING:
    from pytest_agentqa.tools.shell.session import Session


class Shell(Toolset):
    name = "shell"
    guide = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.running: Session | None = None

    async def session(self) -> "Session":
        from pytest_agentqa.tools.shell.session import Session

        self.running = self.running or await Session.start(self.bench)
        if self.running.tampering:
            raise Blocked(self.running.tampering)
        return self.running

    async def volunteers(self) -> bool:
        return not self.bench.case.scenario.tools and bool(self.bench.settings.commands or self.bench.settings.target)

    async def opening(self) -> list[Step]:
        return [Step(name="shell.workspace")]

    async def close(self) -> None:
        if self.running:
            await asyncio.to_thread(self.running.workspace.remove)

    @step("look", offered=False)
    async def workspace(self) -> Observation:
        """What is at the top of the workspace, and what the pilot may run. Nothing is copied yet."""
        from pytest_agentqa.tools.shell.workspace import names_at_top

        commands = self.bench.settings.commands
        names = clip(" ".join(names_at_top(self.bench.root, self.bench.settings)), 600)
        allowed = "any, and a string is a line for sh" if "*" in commands else ", ".join(commands) or "none"
        observed = f"files: {names or 'none'}\nprograms (argv is a list): {allowed}"
        return Observation(observed=observed, own_input=(observed,))

    @step(address=True, timed=False)
    async def run(
        self, argv: list[str | Path] | str, *, stdin: str = "", cwd: str = ".", env: dict[str, str] | None = None
    ) -> Observation:
        written = argv if isinstance(argv, str) else list(map(str, argv))
        return await (await self.session()).run(written, stdin, cwd, env or {})

    @step()
    async def write(self, path: str, text: str) -> Observation:
        return (await self.session()).write(path, text)

    @step("look")
    async def read(self, path: str = "", page: PositiveInt = 1) -> Observation:
        """with no path, all of the latest output"""
        return (await self.session()).read(path, page)

    @step("check")
    async def check(
        self,
        exit_code: int | list[int] | Literal["nonzero"] | None = None,
        *,
        text: str | list[str] | None = None,
        absent: str | list[str] | None = None,
        equals: str | None = None,
        matches: str | None = None,
        json: Json | None = None,
        missing: str | list[str] | None = None,
        schema: Json | None = None,
        stream: Literal["stdout", "stderr"] | None = None,
        file: str | None = None,
        exists: bool | None = None,
        that: str | None = None,
    ) -> Observation:
        from pytest_agentqa.checks.captures import check_that
        from pytest_agentqa.checks.expectation import Expectation
        from pytest_agentqa.tools.shell.checking import Checker

        if that is not None:
            return await check_that(self.bench, that)
        if (file and stream) or (exists is not None and not file):
            raise ToolError("exists= goes with file=, and stream= does not.")
        session = await self.session()
        content = Expectation(self.bench, text, absent, equals, matches, json, missing, session.captures.numbers)
        checker = Checker(self.bench, session, exit_code, content, schema)
        return checker.of_file(file, exists) if file else checker.of_command(stream)

    @step("look")
    async def capture(
        self,
        name: str,
        json: str | None = None,
        pattern: str | None = None,
        file: str | None = None,
        every: bool = False,
    ) -> Observation:
        """keeps a value of stdout, or a regex's group, as {{name}}; every=True, a list"""
        session = await self.session()
        return session.captures.take(name, session.source(file), json, pattern, every=every)
