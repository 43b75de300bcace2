"""One conversation sees the same pages many times over, so it is shown only the lines that are new to it."""

from pytest_agentqa.core.receipt import without_refs

_AS_SEEN = "…"
_LONGEST_RUN_SHOWN = 2


class SeenLines:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def new_in(self, view: str) -> str:
        """Its new lines, with its first and those that they are nested in. Empty if it has none."""
        lines = view.split("\n")
        bare = [without_refs(line).strip() for line in lines]
        new = {at for at, line in enumerate(bare) if line not in self._seen}
        self._seen.update(bare)
        if not (view and new):
            return ""
        kept = {0} | new | {parent for at in new for parent in _parents(lines, at)}
        shown, left_out = [], []
        for at, line in enumerate([*lines, ""]):
            if at not in kept and at < len(lines):
                left_out.append(line)
                continue
            shown += left_out if len(left_out) <= _LONGEST_RUN_SHOWN else [f"{_indent(left_out[0])}{_AS_SEEN}"]
            shown.append(line)
            left_out = []
        return "\n".join(shown).rstrip()


def _parents(lines: list[str], at: int) -> list[int]:
    parents, depth = [], len(_indent(lines[at]))
    for above in reversed(range(at)):
        if len(_indent(lines[above])) < depth:
            parents.append(above)
            depth = len(_indent(lines[above]))
    return parents


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
