"""One conversation sees the same pages many times over, so it is shown only the lines that are new to it."""

import re

from pytest_agentqa.core.receipt import without_refs
from pytest_agentqa.core.text import clip

_AS_SEEN = " …"
_LONGEST_RUN_SHOWN = 2
_SMALL_CHANGE = 4
_LONGEST_PROSE = 140
_PASSING_STATE = re.compile(r' \[(?:current|expanded|collapsed)\]| typed "(?:[^"\\]|\\.)*"')
_REF_OF_NAMED = re.compile(r'(?<=")((?: type=\S+| \[[^]]*\])*) e\d+\b')
_MARKED_UP = re.compile(r' e\d+\b|^\s*(?:row|listitem|alert|status|message)\b|^\s*\w+ "')


class SeenLines:
    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def new_in(self, view: str) -> str:
        """Its new lines, with those that say where they are. Empty if it has none."""
        lines = [line for line in view.split("\n") if line and not line.startswith("focus: ")]
        parents = [_parents(lines, at) for at in range(len(lines))]
        bare = [_PASSING_STATE.sub("", without_refs(line)).strip() for line in lines]
        # The same words are news in another place: a form's "Email" is not another form's.
        keys = [(bare[above[0]] if above else "", line) for above, line in zip(parents, bare, strict=True)]
        blocks = {parent for above in parents for parent in above}
        new = {at for at, key in enumerate(keys) if key not in self._seen and (at not in blocks or '"' in bare[at])}
        self._seen.update(keys)
        is_small = len(new) <= _SMALL_CHANGE
        around = {parent for at in new for parent in (parents[at][:1] if is_small else parents[at])}
        kept = new | around | {title for parent in around for title in _title_of(parent, bare, parents)}
        shown: list[str] = []
        left_out: list[str] = []
        for at, line in enumerate([*lines, ""]):
            if line and at not in kept:
                left_out.append(line)
                continue
            is_short = len(left_out) <= _LONGEST_RUN_SHOWN and not any(text.endswith(":") for text in left_out)
            if shown and is_short and not is_small:
                shown += map(_shortened, left_out)
            elif shown and left_out:
                shown[-1] += _AS_SEEN
            shown += [_shortened(line)] if line else []
            left_out = []
        return "\n".join(shown)


def _shortened(line: str) -> str:
    """A ref is of use only where there is no name, and an article's text names nothing."""
    return _REF_OF_NAMED.sub(r"\1", line) if _MARKED_UP.search(line) else clip(line, _LONGEST_PROSE)


def _title_of(block: int, bare: list[str], parents: list[list[int]]) -> list[int]:
    """The first heading in a block that has no name."""
    inside = (at for at, above in enumerate(parents) if above[:1] == [block] and bare[at].startswith("heading "))
    return [] if '"' in bare[block] else list(inside)[:1]


def _parents(lines: list[str], at: int) -> list[int]:
    parents, depth = [], _depth(lines[at])
    for above in reversed(range(at)):
        if _depth(lines[above]) < depth:
            parents.append(above)
            depth = _depth(lines[above])
    return parents


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
