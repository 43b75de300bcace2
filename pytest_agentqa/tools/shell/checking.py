"""Checks on the latest command, or on a file."""

from dataclasses import dataclass, replace
from typing import Literal

from pytest_agentqa.checks.expectation import Expectation, Finding, all_hold, is_in, report
from pytest_agentqa.checks.output import Output, entries
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import Workbench
from pytest_agentqa.tools.shell.history import Ran
from pytest_agentqa.tools.shell.session import Session, output_of

Stream = Literal["stdout", "stderr"] | None


@dataclass(frozen=True)
class Checker:
    bench: Workbench
    session: Session
    exit_code: int | list[int] | Literal["nonzero"] | None
    content: Expectation
    schema: Json | None

    def of_command(self, stream: Stream) -> Observation:
        ran = self.session.latest
        findings = self._of_run(ran, stream)
        only_absence = all(each.absence for each in findings)
        if (
            findings
            and not ran.exit_checked
            and self.exit_code is None
            and (ran.crash or (ran.exit_code and only_absence))
        ):
            findings.append(Finding(False, f"{ran.crash or ran.ending}. If that is expected, give exit_code= too."))
        ran.exit_checked = ran.exit_checked or (self.exit_code is not None and findings[0].held)
        if earlier := self.session.history.before(ran):
            held_before = all_hold(self._of_run(earlier, stream))
        else:
            held_before = self._may_be_old(findings[self.exit_code is not None :], ran)
        subject = f"{stream or 'output'} of {ran.name}"
        return report(subject, findings, self.bench.redact, held_before=held_before, no_proof=ran.standing.objection)

    def of_file(self, name: str, exists: bool | None) -> Observation:
        workspace, history = self.session.workspace, self.session.history
        path, ran = workspace.inside(name), history.latest
        maker = history.makers.get(path)
        findings = self._of_file(name, workspace.content(path), exists, maker.sent if maker else "")
        # Unless the latest command changed it, and from something known to be otherwise, it was so before.
        change = ran.changes.get(path) if ran and maker is ran else None
        known = change and (change.before is not None or not change.existed)
        held_before = not (change and known) or all_hold(self._of_file(name, change.before, exists, ""))
        if ran and change and not change.exists:
            held_before, findings = False, [replace(each, absence=False) for each in findings]
        objection = self.session.objection_to(path)
        if self.exit_code is not None:
            findings.insert(0, self._of_exit(self.session.latest))
            self.session.latest.exit_checked |= findings[0].held
            objection = objection or self.session.latest.standing.objection
        return report(name, findings, self.bench.redact, held_before=held_before, no_proof=objection)

    def _may_be_old(self, said: list[Finding], ran: Ran) -> bool:
        """A command's first output is its own effect, unless it looks for the effect of something earlier.

        What is absent may never have been there, and what is there may always have been, unless only this run made it.
        """
        earlier = self.session.history.earlier(ran)
        if said and all(each.absence for each in said):
            return bool(earlier) or ran.follows_action
        sought = [value for each in said if not (each.absence or each.echo) for _, value in entries(each.expected)]
        if ran.exit_code or ran.changes or self.bench.variables["unique"] in str(sought).lower():
            return False
        given = [each.sent for each in earlier if not each.standing.objection]
        return any(ran.follows_action or is_in(value, "\n".join(given)) for value in sought)

    def _of_run(self, ran: Ran, stream: Stream) -> list[Finding]:
        if ran.exit_code is None:
            return [Finding(False, ran.ending)]
        chosen = ran.stderr if stream == "stderr" else ran.stdout
        # Loose words are looked for in both streams, and what is exact in one.
        loose = Expectation(self.content.redact, self.content.text, self.content.absent, matches=self.content.matches)
        exact = replace(self.content, text=None, absent=None, matches=None)
        return [
            *([self._of_exit(ran)] if self.exit_code is not None else []),
            *self._marked(loose.findings(chosen if stream else ran.both), chosen, ran.sent),
            *self._marked(exact.findings(chosen), chosen, ran.sent),
            *self._of_schema(chosen),
        ]

    def _of_exit(self, ran: Ran) -> Finding:
        allowed = self.exit_code if isinstance(self.exit_code, list) else [self.exit_code]
        # A crash is not the refusal that "nonzero" expects.
        held = bool(ran.exit_code and not ran.crash) if self.exit_code == "nonzero" else ran.exit_code in allowed
        seen = ran.ending + f" ({ran.crash})" * bool(ran.crash)
        last = ran.standing.parts[-1:]
        if last and last[0].objection and not ran.standing.objection:
            return Finding(held, f"{seen}, which may be that of {last[0].name}", absence=True)
        return Finding(held, seen)

    def _of_file(self, name: str, content: bytes | None, exists: bool | None, sent: str) -> list[Finding]:
        output = output_of(content or b"")
        said = [*self._marked(self.content.findings(output), output, sent), *self._of_schema(output)]
        if said and exists is False:
            raise ToolError("A file that must not exist has no content to check.")
        if content is None:
            return [Finding(exists is False, f"there is no {name}", absence=True)]
        return said or [Finding(exists is not False, f"{name} is there")]

    def _of_schema(self, output: Output) -> list[Finding]:
        if self.schema is None:
            return []
        from pytest_agentqa.checks.schemas import against

        return [against(self.schema, output, self.content.redact)]

    def _marked(self, findings: list[Finding], output: Output, sent: str) -> list[Finding]:
        def is_echo(each: Finding) -> bool:
            captured = self.session.captures.came_from(output, each.expected)
            return not each.absence and (captured or (not each.exact and is_in(each.expected, sent)))

        return [replace(each, echo=is_echo(each)) for each in findings]
