"""Accessibility findings on the pages that were reached, and the committed list of those that are known."""

from collections.abc import Iterable
from pathlib import Path

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.receipt import general_path
from pytest_agentqa.features.coverage.inventory import address_of, matches
from pytest_agentqa.files import about_file, read_text
from pytest_agentqa.tools.personas.probe import PageResult

Finding = tuple[str, str, str]
"""A page's pattern, a rule and a kind of element."""


def read_known(path: Path) -> list[Finding]:
    """A file that is not there yet lists nothing."""
    known = []
    with about_file(path):
        for number, line in enumerate(read_text(path).splitlines() if path.exists() else (), 1):
            match line.split():
                case [page, rule, element] if page.startswith(("/", "*")):
                    known.append((page, rule, element))
                case [first, *_] if not first.startswith("#"):
                    raise UsageError(f"line {number} is not a page, a rule and an element, as in: /cart label input")
    return known


class Findings:
    def __init__(self, results: Iterable[PageResult], known: list[Finding]) -> None:
        self._found = {
            (general_path(address_of(result.url)).replace(" ", "%20"), violation.rule, violation.kind): violation
            for result in results
            if result.status < 400 and not result.absence
            for violation in result.violations
        }
        self._known = known

    def problems(self) -> list[str]:
        return [
            f"{page} breaks {rule} ({violation.help}) at {violation.element}"
            for (page, rule, element), violation in sorted(self._found.items(), key=lambda pair: pair[0])
            if not any(matches(page, [glob]) and rest == [rule, element] for glob, *rest in self._known)
        ]

    def as_list(self) -> str:
        """All of them, as the file of known ones is written."""
        return "".join(f"{' '.join(finding)}\n" for finding in sorted(self._found))
