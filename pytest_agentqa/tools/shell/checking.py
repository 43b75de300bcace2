"""Checks on the latest command, or on a file."""

from dataclasses import dataclass, replace
from typing import Literal

from pytest_agentqa.checks.expectation import Expectation, is_in
from pytest_agentqa.checks.output import Output, entries
from pytest_agentqa.checks.proof import Finding, all_hold, check_of, observation_of
from pytest_agentqa.checks.timeline import Moment, Sighting
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.shell.history import Ran
from pytest_agentqa.tools.shell.session import Session, output_of

Stream = Literal["stdout", "stderr"] | None


@dataclass(frozen=True)
class Checker:
    bench: TrialContext
    session: Session
    exit_code: int | list[int] | Literal["nonzero"] | None
    content: Expectation
    schema: Json | None

    def of_command(self, stream: Stream) -> Observation:
        ran = self.session.latest
        placed = replace(self, content=self.content.placed(_stream_of(ran, stream) if stream else ran.both))
        findings = self._without_false_echoes(placed._of_run(ran, stream), ran)
        only_absence = all(finding.absence for finding in findings)
        if (
            findings
            and not ran.exit_checked
            and self.exit_code is None
            and (ran.crash or (ran.exit_code and only_absence))
        ):
            findings.append(Finding(False, f"{ran.crash or ran.ending}. If that is expected, give exit_code= too."))
        ran.exit_checked = ran.exit_checked or (self.exit_code is not None and findings[0].held)
        check = check_of(
            self.bench,
            self.session.sighting,
            findings,
            lambda earlier: all_hold(placed._of_run(earlier, stream)),
            own_effect=self._is_own_effect(findings[self.exit_code is not None :], ran),
        )
        if ran.standing.objection and ran.name in self.bench.settings.commands:
            self.session.note(f'{ran.standing.objection} If {ran.name} is the product, add it to "under_test".')
        subject = f"{stream or 'output'} of {ran.name}"
        seen = observation_of(self.bench, subject, findings, check, no_proof=ran.standing.objection)
        durable = placed.content.durable
        if self.bench.actor == "pilot" and self._is_all_in_stdout(ran, stream):
            durable |= {"stream": "stdout"}  # The same words in an error won't do later.
        return seen.but(durable=durable, data=lambda: ran.stdout.data)

    def _without_false_echoes(self, findings: list[Finding], ran: Ran) -> list[Finding]:
        """Input that stands where the product had a value of its own, which is now absent, has had an effect."""
        lines = set(ran.both.text.split("\n"))
        displaced = [
            (line, finding.lacks)
            for run in self.session.history.earlier(ran)
            for finding in findings
            if finding.lacks and not (run.standing.objection or is_in(finding.lacks, run.sent))
            for line in run.both.text.split("\n")
            if finding.lacks in line and line.strip() != finding.lacks
        ]
        return [
            replace(finding, echo=False)
            if finding.echo and any(line.replace(old, str(finding.expected)) in lines for line, old in displaced)
            else finding
            for finding in findings
        ]

    def _is_all_in_stdout(self, ran: Ran, stream: Stream) -> bool:
        words = Expectation(self.bench, self.content.text)
        only_words = self.content.text and not (stream or self.content.absent or self.content.matches)
        return bool(only_words) and all_hold(words.findings(ran.stdout))

    def of_file(self, name: str, exists: bool | None) -> Observation:
        workspace, history = self.session.workspace, self.session.history
        path, ran = workspace.inside(name), history.latest and history.latest.seen
        maker, content = history.makers.get(path), workspace.content(path)
        placed = replace(self, content=self.content.placed(output_of(content or b"")))
        findings = placed._of_file(name, content, exists, maker.sent if maker else "")
        # Only the latest command's change counts, and only from something known.
        change = ran.changes.get(path) if ran and maker is ran else None
        known_before = [change.before] if change and (change.before is not None or not change.existed) else []
        if change and not change.exists:
            known_before, findings = [], [replace(finding, absence=False) for finding in findings]
        objection, subject = self.session.objection_to(path), name
        if history.was_left_alone(path):
            # That the product spared it is evidence, though never of an effect.
            objection, known_before, subject = "", [content], f"{name} (the tester's, and untouched by the command)"
            findings = placed._of_file(name, content, exists, "")
        if self.exit_code is not None:
            findings.insert(0, self._of_exit(self.session.latest))
            self.session.latest.exit_checked |= findings[0].held
            objection = objection or self.session.latest.standing.objection
        check = check_of(
            self.bench,
            Sighting(None, content, Moment(), first_look=bool(history.latest and history.latest.first_look)),
            findings,
            lambda before: all_hold(placed._of_file(name, before, exists, "")),
            similar=known_before,
            own_effect=bool(change and not change.exists),
        )
        return observation_of(self.bench, subject, findings, check, no_proof=objection).but(
            durable=placed.content.durable, data=lambda: output_of(content or b"").data
        )

    def _is_own_effect(self, said: list[Finding], ran: Ran) -> bool:
        """A command's first output is, unless it looks for the effect of something earlier.

        What is absent may never have been there, and what is there may always have been.
        """
        earlier = self.session.history.earlier(ran)
        if said and all(finding.absence for finding in said):
            return not (earlier or ran.follows_action)
        sought = [
            value for finding in said if not (finding.absence or finding.echo) for _, value in entries(finding.expected)
        ]
        if ran.exit_code or ran.changes:
            return True
        given = [run.sent for run in earlier if not run.standing.objection]
        return not any(ran.follows_action or is_in(value, "\n".join(given)) for value in sought)

    def _of_run(self, ran: Ran, stream: Stream) -> list[Finding]:
        if ran.exit_code is None:
            return [Finding(False, ran.ending)]
        chosen = _stream_of(ran, stream)
        # Loose words are looked for in both streams, and what is exact in one.
        loose = replace(self.content, equals=None, json=None, missing=None)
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
        seen = f"{ran.ending} ({ran.crash})" if ran.crash else ran.ending
        last = ran.standing.parts[-1:]
        if last and last[0].objection and not ran.standing.objection:
            return Finding(held, f"{seen}, which may be that of {last[0].name}", absence=True)
        found = seen.removeprefix("exit code ")
        if not (held or ran.crash) and (complaint := _stream_of(ran, "stderr").text.strip()):
            found += f", with the error {complaint}"
        return Finding(held, seen, acknowledgement=ran.exit_code == 0, part="exit_code", found=found)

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

        return [against(self.schema, output, self.bench.redact)]

    def _marked(self, findings: list[Finding], output: Output, sent: str) -> list[Finding]:
        return self.session.captures.with_echoes(findings, output, sent, of_a_write=False)


def _stream_of(ran: Ran, stream: Stream) -> Output:
    return ran.stderr if stream == "stderr" else ran.stdout
