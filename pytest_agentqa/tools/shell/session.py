"""One trial's commands and files, from the first step that needs the workspace."""

import asyncio
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_agentqa import process
from pytest_agentqa.checks.breakage import emptiness_of
from pytest_agentqa.checks.captures import Captures, Source, withhold_credentials
from pytest_agentqa.checks.output import BRIEF, FULL, MAX_BYTES, Output
from pytest_agentqa.checks.timeline import Sighting
from pytest_agentqa.core.errors import HarnessError, Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import some_of
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.shell import sandbox
from pytest_agentqa.tools.shell.command_kind import Classifier
from pytest_agentqa.tools.shell.history import History, Ran, is_incidental
from pytest_agentqa.tools.shell.permission import by_own_code, is_listed, permitted
from pytest_agentqa.tools.shell.sandbox import environment_for
from pytest_agentqa.tools.shell.workspace import SCRATCH, Workspace, edits_in, is_code, select_files

_MOST_NAMED = 8
_CONFINED = 'A command crashed under bubblewrap. If it needs a file that is hidden there, add it to "sandbox_paths".'


def output_of(content: bytes) -> Output:
    return Output.of_bytes(content)


@dataclass(frozen=True)
class CommandFolder:
    """What the names in a command mean in the folder where it runs."""

    workspace: Workspace
    history: History
    folder: Path
    search_path: str

    def has_program(self, name: str) -> bool:
        return bool(shutil.which(self.folder / name if "/" in name else name, path=self.search_path))

    def has_script(self, name: str) -> bool:
        path = Path(os.path.normpath(self.folder / name))
        return self.workspace.watches(path) and os.access(path, os.F_OK)

    def own_code(self, name: str) -> str | None:
        path = Path(os.path.realpath(self.folder / name))
        if self.history.holds_own_code(path) or path.is_relative_to(self.workspace.tmp):
            return (self.workspace.content(path) or b"").decode(errors="replace")
        return None


class Session:
    def __init__(self, bench: TrialContext, workspace: Workspace) -> None:
        self.workspace = workspace
        self.history = History()
        self.captures = Captures(bench)
        self.notes: list[str] = []
        self.tampering = ""
        """How the pilot edited the product, if it did."""
        self._bench = bench
        self._environment = environment_for(bench, workspace)
        self._confinement: list[str] | None = None
        self._commands_run = 0
        bench.variables["workspace"] = str(workspace.folder)

    @classmethod
    async def start(cls, bench: TrialContext) -> Self:
        if os.name != "posix":
            raise HarnessError("Commands run on Linux and macOS only. On Windows, use WSL.")
        workspace = Workspace(await asyncio.to_thread(select_files, bench.root, bench.settings))
        try:
            await asyncio.to_thread(workspace.fill)
        except BaseException as error:
            workspace.remove()
            if isinstance(error, OSError):
                raise HarnessError(f"The workspace could not be made: {error}") from None
            raise
        return cls(bench, workspace)

    @property
    def latest(self) -> Ran:
        return self.sighting.seen

    @property
    def sighting(self) -> Sighting[Ran]:
        if self.history.latest is None:
            raise ToolError("There is no command to look at. Run one first, or give file=.")
        return self.history.latest

    async def run(self, written: Sequence[str] | str, stdin: str, cwd: str, env: Mapping[str, str]) -> Observation:
        self.history.latest = None
        argv, folder = permitted(self._bench, written, env), self.workspace.inside(cwd)
        if not folder.is_dir():
            raise ToolError(f"There is no folder {cwd}.")
        place = CommandFolder(self.workspace, self.history, folder, self._environment["PATH"])
        self._require_program(argv, place)
        kind = Classifier(self._bench.settings.under_test, place, stdin).classify(argv)
        sent = "\n".join([*argv[1:], stdin, *env.values(), *(part.code for part in kind.parts)])
        ended = await self._execute(argv, stdin, folder, env)
        changes = await asyncio.to_thread(self.workspace.changes)
        outputs = output_of(ended.stdout), output_of(ended.stderr)
        acted = self._bench.timeline.actions > self._commands_run
        ran = Ran(sent, kind, ended.exit_code, self._ending(ended), *outputs, changes, follows_action=acted)
        withhold_credentials(self._bench, ran.stdout, sent)
        self._commands_run += 1
        if not ended.too_much_output:
            key = "shell", tuple(argv), stdin, folder, tuple(sorted(env.items()))
            self.history.note(self._bench.timeline.note(key, ran, reads=not (changes or ran.exit_code)))
        seen = self._observation_of(ran).but(status="refused" if ended.too_much_output else "done")
        edits = edits_in(changes, self.workspace, self._bench.settings, by_product=kind.only_project)
        if by_own_code(self._bench):
            return seen
        if edits:
            self.tampering = (
                f"A command changed the product in the workspace ({some_of(edits, _MOST_NAMED)}), "
                'so the trial can\'t pass. If that is data which commands may change, add it to "workspace_writable".'
            )
            return seen.but(observed=self.tampering, status="blocked")
        return self._with_sandbox(seen, ran) if ran.exit_code and self._confinement else seen

    def note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)

    def write(self, name: str, text: str) -> Observation:
        path = self.workspace.inside(name)
        if not by_own_code(self._bench) and edits_in([path], self.workspace, self._bench.settings, by_product=False):
            raise ToolError(f"That would edit the product. Choose a new name, and put any code under {SCRATCH}/.")
        if path.exists() and not path.is_file():
            raise ToolError(f"{name} is there already, and is no file.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))
        except OSError as error:
            raise ToolError(f"{name} can't be written: {error.strerror}.") from None
        self.history.makers |= dict.fromkeys(self.workspace.changes())
        self.history.spared.discard(path)
        return Observation(only_looked=True)

    def file(self, name: str) -> Output:
        if (content := self.workspace.content(self.workspace.inside(name))) is None:
            raise Missing(f"There is no {name} in the workspace.")
        withhold_credentials(self._bench, output := output_of(content))
        return output

    def source(self, name: str | None) -> Source:
        """A file, or else the latest command's stdout, for a capture."""
        if name:
            output, path = self.file(name), self.workspace.inside(name)
            maker = self.history.makers.get(path)
            change = maker.changes.get(path) if maker and maker is self.latest else None
            earlier = [output_of(change.before or b"")] if change and (change.before or not change.existed) else []
            return Source(output, earlier, maker.sent if maker else "", is_no_proof=bool(self.objection_to(path)))
        ran = self.latest
        return Source(
            ran.stdout,
            [before.stdout for before in self.sighting.earlier()],
            ran.sent,
            first_look=self.sighting.first_look,
            own_effect=bool(ran.changes) or not (ran.follows_action or self.history.earlier(ran)),
            is_no_proof=bool(ran.standing.objection),
        )

    def objection_to(self, path: Path) -> str:
        """Why a file is no evidence about the product. Empty if it is."""
        if self.history.by_tester(path):
            return "The tester made this file as it is, so it proves nothing about the product."
        if path not in self.history.makers and is_code(path) and path.exists() and not self._bench.settings.target:
            return "Source code proves nothing about how the product behaves."
        return ""

    def read(self, name: str, page: int) -> Observation:
        output = self.file(name) if name else self.latest.both
        objection = self.objection_to(self.workspace.inside(name)) if name else self.latest.standing.objection
        text = output.shown(self._bench.redact, MAX_BYTES * 2)
        pages = max(-(-len(text) // FULL), 1)
        shown = text[(page - 1) * FULL : page * FULL] or "(nothing)"
        if pages > 1:
            shown += f"\n[page {page} of {pages}]"
        return Observation(observed=shown, own_input=(shown,) if objection else ())

    def _with_sandbox(self, seen: Observation, ran: Ran) -> Observation:
        if refusal := sandbox.refusal_in(ran.stderr.text, self._bench.settings):
            self.history.latest = None
            return seen.but(observed=f"{refusal}\n{seen.observed}", status="blocked", faults=())
        if ran.crash:
            self.note(_CONFINED)
        return seen

    async def _execute(self, argv: list[str], stdin: str, folder: Path, env: Mapping[str, str]) -> process.Ended:
        confinement = [] if by_own_code(self._bench) else await self._confined()
        if confinement:
            argv, env = sandbox.with_variables(argv, env)
            argv = [*confinement, "--chdir", str(folder), "--", *argv]
        source = self.workspace.base / "stdin"
        source.unlink(missing_ok=True)
        source.write_bytes(stdin.encode(errors="replace"))
        try:
            return await process.run(
                argv,
                cwd=folder,
                env={**self._environment, **env},
                stdin=source,
                seconds=self._bench.settings.command_timeout,
                scope="group" if confinement else "daemons",  # No process outlives its sandbox.
            )
        except OSError as error:
            raise ToolError(f"The command could not be started: {error.strerror}.") from None

    async def _confined(self) -> list[str]:
        settings, bubblewrap = self._bench.settings, shutil.which("bwrap")
        if self._confinement is None and settings.sandbox != "off":
            problem = await asyncio.to_thread(sandbox.why_unavailable, bubblewrap)
            if problem and (settings.sandbox == "on" or settings.command_network is False):
                raise HarnessError(
                    f'Commands must be confined ("sandbox", "command_network"), but {problem}. '
                    "Install a bubblewrap that works, or remove those settings."
                )
            if problem and "*" in settings.commands:
                self.notes.append(f"Commands were not confined: {problem}.")
            arguments = (str(bubblewrap), self.workspace, self._bench.root, settings, self._environment)
            self._confinement = [] if problem else await asyncio.to_thread(sandbox.confinement, *arguments)
        return self._confinement or []

    def _require_program(self, argv: Sequence[str], place: CommandFolder) -> None:
        listed = is_listed(argv, self._bench.settings.commands) and not by_own_code(self._bench)
        anywhere = "/" not in argv[0] and is_listed(argv[:1], self._bench.settings.commands)
        if listed and place.folder != self.workspace.folder and not anywhere:
            # Elsewhere, the listed path or module could be one that the pilot made.
            raise ToolError("This command runs only at the top of the workspace. Leave out cwd=.")
        if not place.has_program(argv[0]):
            problem = f"There is no program {argv[0]} on the search path or in the workspace, or it is not executable."
            raise HarnessError(f'{problem} Install it, or fix "commands".') if listed else ToolError(problem)

    def _ending(self, ended: process.Ended) -> str:
        if ended.too_much_output:
            return f"it was ended for writing more than the limit of {MAX_BYTES:,} bytes"
        if ended.exit_code is None:
            return f'it was ended after {self._bench.settings.command_timeout:g} s, the limit in "command_timeout"'
        return f"exit code {ended.exit_code}"

    def _empty_files(self, ran: Ran) -> list[str]:
        """Among a few. One with no suffix may be a marker, which is meant to be empty."""
        names = {path: self.workspace.name_of(path) for path, change in ran.changes.items() if change.exists}
        made = [path for path, name in names.items() if path.suffix and not is_incidental(name)]
        return [
            sign
            for path in made[:_MOST_NAMED]
            if not path.name.startswith("_") and (content := self._content_if_readable(path)) is not None
            for sign in emptiness_of("file", names[path], content)
        ]

    def _content_if_readable(self, path: Path) -> bytes | None:
        with suppress(ToolError):
            return self.workspace.content(path)
        return None

    def _observation_of(self, ran: Ran) -> Observation:
        outputs = {"stdout": ran.stdout, "stderr": ran.stderr}
        streams = {name: output for name, output in outputs.items() if output.text.strip()}
        lines = [ran.ending, *(f"{name}:\n{output.shown(self._bench.redact)}" for name, output in streams.items())]
        for verb, existence in (("made", (False, True)), ("changed", (True, True)), ("removed", (True, False))):
            if paths := [path for path, change in ran.changes.items() if (change.existed, change.exists) == existence]:
                lines.append(f"{verb}: {some_of([self.workspace.name_of(path) for path in paths], _MOST_NAMED)}")
        observed, objection = "\n".join(lines), ran.standing.objection
        long = {name: output for name, output in streams.items() if len(output.text) > BRIEF}
        return Observation(
            observed=observed,
            own_input=(observed,) if objection else (),
            faults=(ran.fault,) if ran.fault and not objection else (),
            refusals=() if objection else (*filter(None, [ran.complaint]), *self._empty_files(ran)),
            changes_files=not all(is_incidental(self.workspace.name_of(path)) for path in ran.changes),
            data=lambda: ran.stdout.data,
            ending=ran.ending if ran.exit_code != 0 else "",
            artifacts=tuple(self._bench.keep(f"{name}.txt", output.text) for name, output in long.items()),
        )
