"""The entries among one section's blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_agentqa.sources.ticket import wording
from pytest_agentqa.sources.ticket.blocks import Block, loose_blocks
from pytest_agentqa.sources.ticket.parts import Entry

_GHERKIN = ("gherkin", "feature", "cucumber")
_ID_COLUMN = re.compile(r"|id|no|nr|ref|key|ac|ac (?:id|no)")
_MAY_BE_EXPECTED = ("status", "state", "estado", "owner", "assignee", "priority")
_TRIED = re.compile(r"\b(?:actions?|inputs?|when|operations?|permissions?|requests?|events?)\b")
_EXPECTED = re.compile(r"\b(?:expect\w*|then|results?|outcomes?|criteri\w+|descriptions?|requirements?)\b")
_NOT_STEPS = re.compile(r"^[ \t]*(?:[#@]|Feature:).*", re.MULTILINE)


def entries_in(blocks: Sequence[Block], *, strict: bool = False) -> tuple[list[Entry], list[Block]]:
    """Also the blocks that are left. `strict`: only what says of itself that it is a criterion."""
    entries: list[Entry] = []
    rest: list[Block] = []
    background = ""
    table = [block for block in blocks if block.kind == "row"]
    for run in _groups_of_blocks(list(_unfenced(blocks, entries, strict))):
        first = run[0]
        if first.kind == "paragraph" and (found := wording.BACKGROUND.match(first.text)):
            background = joined([replace(first, text=first.text[found.end() :]), *run[1:]])
        elif first.kind == "row" and not strict:
            entries.append(_row(first, table))
        elif _declares_itself(run) or (not strict and (first.kind == "item" or is_titled(first))):
            entries.append(replace(entry_of(first, run[1:]), background=background))
        else:
            rest += run
    return sorted(entries, key=lambda entry: entry.line), rest


def entry_of(first: Block, more: Sequence[Block] = ()) -> Entry:
    own, words = wording.split_id(first.text)
    clause = wording.CLAUSE_NUMBER.match(first.text) if first.kind == "paragraph" else None
    if found := clause or (re.match(r"#(\d+)\s+", first.text) if first.ticked is not None else None):
        own, words = found[1], first.text[found.end() :]
    elif found := wording.SCENARIO.match(words):
        title = words[found.end() :]
        words = ("**" if title.count("**") % 2 else "") + title
    text = "\n".join(filter(None, [words, joined(more)]))
    number = first.info if first.kind == "item" else ""
    return Entry(text, first.line, id=own, ticked=bool(first.ticked), number=number)


def joined(blocks: Sequence[Block]) -> str:
    """Steps read the same with bullets as without."""
    return "\n".join(block.text if wording.step_of(block.text) else block.written for block in blocks if block.text)


def is_titled(block: Block) -> bool:
    numbered = block.kind == "paragraph" and wording.CLAUSE_NUMBER.match(block.text)
    return block.kind not in ("fence", "row") and bool(
        numbered or wording.split_id(block.text)[0] or wording.SCENARIO.match(block.text)
    )


def _declares_itself(run: Sequence[Block]) -> bool:
    first = run[0]
    steps = wording.step_of(first.text) in ("given", "when") and wording.has_then(joined(run))
    return first.kind in ("item", "paragraph") and (steps or wording.declares_criterion(first.text))


def _unfenced(blocks: Sequence[Block], entries: list[Entry], strict: bool) -> Iterator[Block]:
    """Gherkin's scenarios go to `entries`, unless the block above names them as one criterion."""
    for at, block in enumerate(blocks):
        if not _holds_steps(block, strict):
            yield block
            continue
        from pytest_agentqa.sources.ticket.features import fenced_entries

        if at and blocks[at - 1].kind in ("item", "paragraph") and is_titled(blocks[at - 1]):
            yield block
        elif scenarios := fenced_entries(block.text, block.line):
            entries += scenarios
        else:
            yield from loose_blocks(_NOT_STEPS.sub("", block.text), block.line + 1)


def _holds_steps(block: Block, strict: bool) -> bool:
    if block.kind != "fence" or block.info in _GHERKIN:
        return block.kind == "fence"
    plain = not strict and block.info in ("", "text")
    return plain and any(wording.step_of(line.strip()) == "then" for line in block.text.split("\n"))


def _groups_of_blocks(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Blocks that belong together, such as a title and its steps."""
    at = 0
    while at < len(blocks):
        run = [blocks[at]]
        while at + len(run) < len(blocks) and _continues(run, blocks[at + len(run) : at + len(run) + 12]):
            run.append(blocks[at + len(run)])
        yield run
        at += len(run)


def _continues(run: Sequence[Block], coming: Sequence[Block]) -> bool:
    first, block = run[0], coming[0]
    if first.kind in ("row", "fence") or is_titled(block):
        return False
    step = wording.step_of(block.text) if block.kind in ("item", "paragraph") else ""
    if first.kind == "paragraph" and wording.BACKGROUND.match(first.text):
        return step == "and" or (step == "given" and len(run) == 1 and not wording.has_then(block.text))
    if first.kind == "paragraph" and is_titled(first):
        return bool(step) or block.kind != "paragraph" or bool(block.info and not wording.meaning_of(block.info))
    in_steps = bool(wording.step_of(first.text) or wording.SCENARIO.match(first.text))
    if block.kind == "fence":
        return in_steps or first.kind == "item"
    if not step:  # A list or a table under a step.
        return in_steps and first.kind == "paragraph" and block.kind != "paragraph" and _announces(run)
    return in_steps and _is_next_step(run, coming)


def _announces(run: Sequence[Block]) -> bool:
    last = next(block for block in reversed(run) if block.kind == "paragraph")
    return last.text.endswith(":") or wording.has_then(last.text)


def _is_next_step(run: Sequence[Block], coming: Sequence[Block]) -> bool:
    step, *later = (wording.step_of(block.text) for block in coming)
    if step in ("then", "and") or (len(run) == 1 and wording.SCENARIO.fullmatch(run[0].text.partition(":")[0] + ":")):
        return True
    if step == "given" or wording.has_then(joined(run)):
        return False
    # "When x, y" is a criterion of its own. It is a step only if a Then is still to come.
    awaited = next((kind for kind in later if kind != "and"), "") == "then"
    return awaited or (coming[0].kind == "paragraph" and wording.has_then(coming[0].text))


def _row(row: Block, table: Sequence[Block]) -> Entry:
    own, kept = "", []
    for title, cell in row.cells:
        name, words = wording.plain(title), wording.split_mark(cell)[1]
        named = wording.split_id(words)[0]
        position = _ID_COLUMN.fullmatch(name) and re.fullmatch(r"[\d.#*]*", words)
        if named and not own and wording.plain(words).replace(" ", "") == wording.plain(named).replace(" ", ""):
            own = named
        elif not (position or _is_about_the_work(title, row, table)):
            # A tick that is the whole cell may be what is expected, as in a table of permissions.
            kept += [(title.strip("*_: "), words or cell)] if words or (cell and name) else []
    if len(kept) == 1:
        entry = entry_of(replace(row, text=kept[0][1]))
        return replace(entry, id=own or entry.id)
    text = "\n".join(f"{title}: {words}" if title else words for title, words in kept)
    return Entry(text, row.line, id=own, naming=" ".join(words for _, words in kept))


def _is_about_the_work(title: str, row: Block, table: Sequence[Block]) -> bool:
    """In "Action | Owner | Guest" or "Input | Status", no other column says what is expected."""
    titles = " ".join(wording.plain(name) for name, _ in row.cells)
    if wording.plain(title) in _MAY_BE_EXPECTED and _TRIED.search(titles) and not _EXPECTED.search(titles):
        return False
    return wording.is_bookkeeping(title) or _is_progress(title, table)


def _is_progress(title: str, table: Sequence[Block]) -> bool:
    """A Status column may hold what is expected, such as 404."""
    if wording.plain(title) not in ("status", "state", "estado"):
        return False
    return all(wording.is_progress(cell) for row in table[:50] for name, cell in row.cells if name == title)
