"""Puts a value in a field, and reads it back: a step must not succeed over input that was lost."""

import re
import time
from decimal import Decimal, InvalidOperation

from playwright.async_api import Error

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.tools.browser.page.reader import call
from pytest_agentqa.tools.browser.page.targets import quoted
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import SETTLE_SECONDS, Session

_TYPED_INTO = ("text", "search", "email", "password", "tel", "url")
_LONGEST_BY_KEYS = 200
_MOST_SLIDER_KEYS = 1000


async def fill(session: Session, node: Node, value: str) -> Observation | None:
    kind = node.attributes.get("type")
    if sections := _sections_of(node):
        await _fill_sections(session, sections, value)
        if kind:
            await mark_as_input(session, node)
        return None
    if kind is None and "now" in node.attributes:
        await _step_to(session, node, value)
        await mark_as_input(session, node)
        return None
    if kind is None or kind == "file" or "readonly" in node.attributes:
        advice = " Use select()." if node.role in ("combobox", "listbox") else ""
        raise ToolError(f"This {node.role or 'element'} takes no typing.{advice}")
    before = session.snapshot.root.text
    await _enter(session, node, value)
    held = await _read_back(session, node)
    if _has(held, value) or await _was_taken(session, value, before):
        return None
    if held["boxes"] is None and held["limit"] and _has(held, value[: held["limit"]]):
        return Observation(observed=f"the field takes {held['limit']} characters at most, so the rest was not entered")
    # A page that has only now come to life, or a field that listens to keys alone, takes it the second time.
    await _enter_again(session, node, value)
    held = await _read_back(session, node)
    if _has(held, value) or await _was_taken(session, value, before):
        return None
    now = "something else" if kind == "password" else quoted(held["value"])
    raise ToolError(f"The field did not keep the value: it holds {now}. To try input that it may refuse, use type().")


async def wait_for_scripts(session: Session, seconds: float) -> None:
    """A page that a server drew shows its fields before the script that listens to them has come."""

    def have_come() -> bool:
        fetches = session.traffic.fetches.under_way(session.page)
        return not any(fetch.request.resource_type == "script" and fetch.began > since for fetch in fetches)

    since = time.monotonic() - seconds
    if session.tabs and not have_come():
        await session.traffic.until(have_come, seconds)
        await session.look(settle=True)


async def mark_as_input(session: Session, field: Node) -> None:
    """What it now shows is no evidence, though no event says that a user put it there. `field`: as it was before."""
    was = field.attributes.get("typed", field.attributes.get("value", ""))
    await call(session.reader.frame_of(field), "noteChosen", {"id": field.id, "was": was})


async def _enter(session: Session, node: Node, value: str) -> None:
    frame, keyboard = session.reader.frame_of(node), session.page.keyboard
    if "editor" in node.attributes:
        await keyboard.press("ControlOrMeta+a")
        if value and await call(frame, "paste", {"text": value}):
            return
    if node.attributes["type"] in _TYPED_INTO:
        await (keyboard.insert_text(value) if value else keyboard.press("Delete"))
        if "keys" in node.attributes:  # It filters on key events, and inserted text sends none.
            await keyboard.press("Shift")
        return
    field = await session.reader.handle(node)
    approach = node.attributes["type"] == "range" and await call(frame, "approach", {"id": node.id, "to": value})
    if approach:
        await field.fill(approach["from"], timeout=2000)
        await session.look(settle=True)
        await field.press(approach["key"], timeout=2000)
        await session.look(settle=True)
    if not approach or await field.input_value() != value:
        await field.fill(value, timeout=2000)


async def _enter_again(session: Session, node: Node, value: str) -> None:
    if not await call(session.reader.frame_of(node), "refocus", {"id": node.id}):
        raise ToolError("The field did not keep the value, and does not take the focus.")
    await session.look(settle=True)
    # A line break would be the Enter key, which may send the form.
    if node.attributes["type"] in _TYPED_INTO and 0 < len(value) <= _LONGEST_BY_KEYS and value.isprintable():
        await session.page.keyboard.type(value)
    else:
        await _enter(session, node, value)


async def _read_back(session: Session, node: Node) -> Json:
    try:
        held: Json = await call(
            session.reader.frame_of(node), "readBack", {"id": node.id, "settle": SETTLE_SECONDS * 1000}
        )
    except Error:  # The input led to another page.
        return {"gone": True}
    return held | {"was": node.attributes.get("value", "")}


def _has(held: Json, value: str) -> bool:
    if "gone" in held:
        return True
    is_unchanged = held["value"] == held["was"] and not held["elsewhere"]
    if is_unchanged and _letters(value) not in ("", _letters(held["was"]), _letters(held["boxes"] or "")):
        # "Adam" must not pass for "Ada", though "$12.00" may stand for 12.
        amount = _number(re.sub(r"[^\w.-]", "", held["was"]))
        return amount is not None and amount == _number(value)
    if held["partial"] and _letters(held["value"]) and _letters(held["value"]) in _letters(value):
        return True  # A code editor draws only the lines in view.
    return any(keeps(shown, value) for shown in (held["value"], held["boxes"], held["elsewhere"]) if shown is not None)


def keeps(shown: str, value: str) -> bool:
    """A mask may change case and punctuation, and add a prefix, a unit or decimals. It may not drop anything."""
    if not _letters(value):
        return "".join(value.split()) in "".join(shown.split()) and (bool(value) or not _letters(shown).strip("0dmy"))
    if (number := _number(value)) is not None and (other := _number(shown)) is not None:
        return number == other
    return _letters(value) in _letters(shown)


def _number(text: str) -> Decimal | None:
    return Decimal(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


async def _was_taken(session: Session, value: str, before: str) -> bool:
    """Some fields empty themselves: a tag becomes a chip, and a code is sent with its last digit."""
    after = await session.look(settle=True)
    words = [word for word in re.split(r"\W+", value) if word]
    if words and all(after.root.text.count(word) > before.count(word) for word in words):
        return True
    return bool(value) and any(value in body for body in session.traffic.writes.sent)


def _sections_of(node: Node) -> list[Node]:
    """A date or time that is typed part by part: a group of them, or the hidden input that sums them up."""
    is_hidden_input = "type" in node.attributes and "aside" in node.attributes
    group = node.parent if is_hidden_input else node
    if not (group and (is_hidden_input or node.role == "group")):
        return []
    return [inner for inner in group.descendants() if inner.role == "spinbutton"]


async def _fill_sections(session: Session, sections: list[Node], value: str) -> None:
    parts = re.findall(r"\d+|[^\W\d_]+", value)
    if len(parts) != len(sections):
        raise ToolError(f"Give its {len(sections)} parts in this order: {', '.join(node.name for node in sections)}.")
    if len(parts[0]) == 4 and len(parts[-1]) < 4 and len(sections[-1].attributes.get("value", "")) == 4:
        raise ToolError(f"Give its parts in this order: {', '.join(node.name for node in sections)}.")
    for section, part in zip(sections, parts, strict=True):
        await call(session.reader.frame_of(section), "refocus", {"id": section.id})
        await call(session.reader.frame_of(section), "quiet", 1000)
        await session.page.keyboard.type(part)
    for section, part in zip(sections, parts, strict=True):
        if not _has(held := await _read_back(session, section), part):
            raise ToolError(
                f"The {quoted(section.name)} part of the field holds {quoted(held['value'])} after typing {part}. "
                "Give a valid date or time, with its parts in the field's order."
            )


async def _step_to(session: Session, node: Node, value: str) -> None:
    """A slider that is no input is moved with the arrow keys."""
    try:
        wanted = Decimal(value)
    except InvalidOperation:
        raise ToolError(f"This {node.role} takes a number.") from None
    field = await session.reader.handle(node)
    now = Decimal(node.attributes["now"])
    seen: set[Decimal] = set()
    while now != wanted and now not in seen and len(seen) < _MOST_SLIDER_KEYS:
        seen.add(now)
        await session.page.keyboard.press("ArrowUp" if wanted > now else "ArrowDown")
        await call(session.reader.frame_of(node), "quiet", 1000)
        now = Decimal(await field.get_attribute("aria-valuenow") or now)
    if now != wanted:
        raise ToolError(f"The arrow keys do not bring it to {value}. It is at {now}.")
