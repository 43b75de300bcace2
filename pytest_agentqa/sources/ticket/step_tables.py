"""Tables that have Given, When and Then as rows, with their scenarios side by side or one below another."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from pytest_agentqa.sources.ticket import wording

Row = Sequence[str]

_TITLE_LABEL = re.compile(r"(?:scenarios?|title|name|id|ac|case|test case|criterion)(?: \d+)?")
_REMARK_COLUMN = re.compile(r"notes?|comments?|remarks?|(?:test )?data|examples?")


@dataclass
class _Scenario:
    row: int
    title: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    @property
    def has_outcome(self) -> bool:
        return any(wording.step_of(step) == "then" for step in self.steps)

    @property
    def text(self) -> str:
        title = " ".join(self.title)
        if title and not (wording.has_usual_id(title) or wording.SCENARIO.match(title)):
            title = f"Scenario: {title}"
        return "\n".join(filter(None, [title, *self.steps]))


def scenarios_in(table: Sequence[Row]) -> list[tuple[int, str]]:
    """Each scenario's first row and its text. Empty for any other table. The header, if any, is the first row."""
    columns = list(zip_longest(*table, fillvalue=""))
    keywords = next((at for at, column in enumerate(columns[:-1]) if _is_of_keywords(column)), None)
    if keywords is None:
        first = next((at for at, column in enumerate(columns) if _is_of_steps(column)), 0)
        tracks = [[("", cell) for cell in column] for column in columns if _is_of_steps(column)]
    else:
        first = keywords
        tracks = _tracks(columns[keywords], columns[keywords + 1 :])
    names = [" ".join(filter(wording.plain, row[:first])) for row in table]
    scenarios = [scenario for track in tracks for scenario in _scenarios(names, track, titled=len(tracks) > 1)]
    return [(scenario.row, scenario.text) for scenario in scenarios if scenario.steps]


def is_keyword(cell: str) -> bool:
    return bool(_kind(cell)) and not wording.plain(wording.without_step_words(_bare(cell)))


def _bare(cell: str) -> str:
    return cell.strip("*_`:,.…： ")


def _kind(cell: str) -> str:
    return wording.step_of(_bare(cell))


def _is_of_keywords(column: Row) -> bool:
    kinds = {_kind(cell) for cell in column if is_keyword(cell)}
    return "then" in kinds and bool(kinds & {"given", "when"})


def _is_of_steps(column: Row) -> bool:
    """Each cell has its keyword and its words."""
    kinds = [wording.step_of(cell) for cell in column[1:] if cell]
    opens = bool({"given", "when"} & {wording.step_of(column[0]), *kinds})
    return opens and "then" in kinds and all(kinds) and not is_keyword(column[0])


def _tracks(keywords: Row, columns: Sequence[Row]) -> list[list[tuple[str, str]]]:
    """For each column of scenarios, each row's keyword and words. Remarks go with all of them."""
    has_header = not is_keyword(keywords[0])
    own: list[Row] = []
    remarks: list[Row] = []
    for column in columns:
        title = wording.plain(column[0]) if has_header else ""
        is_progress = title in ("status", "state") and all(map(wording.is_progress, column[1:]))
        if own and (is_progress or wording.is_bookkeeping(title)):
            continue
        has_outcome = any(cell for word, cell in zip(keywords, column, strict=True) if _kind(word) == "then")
        if has_outcome and not (own and _REMARK_COLUMN.fullmatch(title)):
            own.append(column)
        else:
            remarks.append(column)
    return [
        [
            (word, " ".join(filter(None, [cell, *(f"({remark[at]})" for remark in remarks if remark[at])])))
            for at, (word, cell) in enumerate(zip(keywords, column, strict=True))
        ]
        for column in own
    ]


def _scenarios(names: Row, track: Sequence[tuple[str, str]], *, titled: bool) -> Iterator[_Scenario]:
    """`names`: the words to the left of the steps. `titled`: the header names the scenario, whatever its words."""
    current = _Scenario(0)
    for at, (name, (word, cell)) in enumerate(zip(names, track, strict=True)):
        label = _bare(word)
        kind = wording.step_of(label or cell)
        names_a_scenario = _names_a_scenario(label)
        if at == 0 and not kind and not (titled or wording.has_usual_id(label) or wording.plain(label) == "scenario"):
            if names_a_scenario and not _TITLE_LABEL.fullmatch(wording.plain(label)):
                current.title.append(f"{label} {cell}".strip())
            continue
        next_kind = wording.step_of(" ".join(track[at + 1]).strip()) if at + 1 < len(track) else ""
        is_title = not kind and (at == 0 or names_a_scenario or (next_kind == "given" and not (label and cell)))
        is_title = is_title and not (current.steps and cell and not label)  # The rest of the step above.
        if current.has_outcome and (kind == "given" or is_title or (kind == "when" and _is_new(name, current))):
            yield current
            current = _Scenario(at)
        if not current.steps and _is_new(name, current):
            current.title.append(name)
        if is_title and not current.steps:
            keeps_label = wording.has_usual_id(label) or not cell
            current.title += filter(None, [label if keeps_label else "", cell.strip("*_")])
        elif cell and not wording.is_bookkeeping(label):
            current.steps.append(_step(label, cell))
    yield current


def _names_a_scenario(label: str) -> bool:
    return bool(_TITLE_LABEL.fullmatch(wording.plain(label)) or wording.declares_criterion(label))


def _is_new(name: str, scenario: _Scenario) -> bool:
    """A row's number is no name."""
    return bool(re.search(r"[^\W\d_]", name)) and name not in scenario.title


def _step(label: str, cell: str) -> str:
    words = cell[2:-2] if re.fullmatch(r"\*\*[^*]+\*\*", cell) else cell
    if not label:
        return words
    return f"{label.capitalize()} {words}" if wording.step_of(label) else f"{label}: {words}"
