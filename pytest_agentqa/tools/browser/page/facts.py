"""What else a control is known by, and how a replay tells from that which control is the same one.

A fact is kept only if it held of no rival, so a control that was there beside it is never taken for it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from pytest_agentqa.core.receipt import general_path
from pytest_agentqa.tools.browser.page.cards import (
    LONGEST_TITLE,
    caption_of,
    cards_around,
    is_card,
    is_record,
    title_of,
)
from pytest_agentqa.tools.browser.page.targets import Finder, Part, Target
from pytest_agentqa.tools.browser.page.tree import CONTROLS, FIELDS, ITEMS, PRESSABLE, TOGGLES, Node
from pytest_agentqa.tools.browser.page.wording import lasting_words, meaning_of, says_otherwise, without_numbers

Facts = Mapping[str, str]

_CONCLUSIVE = ("testid", "id", "name", "href")
"""The app's own names for a control. One that agrees is enough, and one that differs rules a candidate out."""
_WEIGHTS = {"beside": 2, "showing": 2, "options": 2, "placeholder": 2, "icon": 1, "submits": 1, "type": 1, "place": 1}
_ENOUGH = 2
_GENERATED = re.compile(r"radix-|headlessui-|react-aria|:\w+:|«\w+»|_r_\w+?_")
_REGIONS = ("dialog", "alertdialog", "form", "menu", "navigation", "banner", "contentinfo", "complementary")
_DATA = ITEMS | CONTROLS | {"group", "iframe", "cell", "text", "testid", "css", "nth"}
"""The parts of a target that say which record is meant. They are never given up."""
_MOST_RIVALS = 300
_MOST_FIELDS = 8
_OF_ANY_FIELD = frozenset({"enter", "type", "e", "g", "select", "choose", "and", "or", "in", "it", "add", "is"})


def facts_about(node: Node, target: Target, finder: Finder, own_values: Sequence[str]) -> dict[str, str]:
    """`target` finds `node`."""
    last = target[-1]
    is_only = node.role in FIELDS and _is_in_a_section(target) and finder.find(target[1:]) == [node]
    rivals = [rival for rival in _family(node.role, target[1:] if is_only else target, finder) if rival is not node]
    facts = _setting(node, finder, own_values)
    if any(part.kind in ITEMS | CONTROLS | {"group"} for part in target[:-1]):
        facts.pop("card", None)
    if key := next((str(part.name) for part in target[:-1] if part.loose and _is_keyed(node, part, own_values)), ""):
        facts["key"] = key
    if last.kind == "nth":
        twins = finder.find(target[:-1])
        near = _words_near(node)
        is_telling = near and [_words_near(twin) for twin in twins[:_MOST_RIVALS]].count(near) == 1
        return facts | _marks(node) | ({"near": near} if is_telling else {}) | {"among": str(len(twins))}
    if last.loose:
        facts["wording"] = _wording(node, last)
    if node.role not in CONTROLS or len(rivals) > _MOST_RIVALS:
        return {name: fact for name, fact in facts.items() if name in ("card", "key", "wording") and fact}
    shared = {pair for rival in rivals for pair in _marks(rival).items()}
    facts |= {name: fact for name, fact in _marks(node).items() if (name, fact) not in shared}
    if is_only:
        facts["only"] = "on its page"
    if _marks(node).get("type") == "password":
        facts["type"] = "password"
    if node.role in FIELDS and _is_named_in_passing(node):
        facts["place"] = _place(node, [node, *rivals], finder)
        row = _fields_beside(node, [node, *rivals], finder)
        if 1 < len(row) <= _MOST_FIELDS and not facts.keys() & {"beside", *_CONCLUSIVE}:
            facts["fields"] = " | ".join(map(_in_brief, row))
    words = _words_of(node, last)
    nearby = (_words_of(rival, last) for rival in rivals if _region(rival) == _region(node))
    least = 1 if node.role in FIELDS else _ENOUGH
    alike = {without_numbers(other) for other in nearby if _likeness(words, other, node.role) >= least}
    return {name: fact for name, fact in (facts | {"not": " | ".join(sorted(alike))}).items() if fact}


def as_recorded(found: list[Node], target: Target, facts: Facts, finder: Finder, own: Sequence[str]) -> list[Node]:
    """Of a target's matches, those that may be the recorded control. Several are cut to one only if one alone fits."""

    def fits(node: Node) -> bool:
        now = _marks(node) | _setting(node, finder, own) | {"near": _words_near(node)}
        told = facts.keys() - {"among", "fields", "key", "not", "only", "place", "wording"}
        return all(now.get(name) == facts[name] for name in told) and now.get("in") == facts.get("in")

    if "among" in facts:
        twins = finder.find(target[:-1])
        if str(len(twins)) == facts["among"] and all(map(fits, found)):
            return found
        fitting = list(filter(fits, twins))
        return fitting if len(fitting) == 1 and "near" in facts else []
    if "wording" in facts:
        found = [node for node in found if _wording(node, target[-1]) == facts["wording"]]
    found = [node for node in found if not _is_of_another_record(node, target, facts, own)]
    fitting = list(filter(fits, found)) if len(found) > 1 else found
    return fitting if len(fitting) == 1 else found


def found_again(target: Target, facts: Facts, finder: Finder, own: Sequence[str]) -> Node | None:
    """The one control that clearly is what the target used to find."""
    last = target[-1]
    if last.kind not in CONTROLS or "on" not in facts:
        return None
    is_only = "only" in facts and _is_in_a_section(target)
    family = _family(last.kind, target[1:] if is_only else target, finder)
    if len(family) > _MOST_RIVALS:
        return None
    in_place = len(target) == 1 or is_only or bool(finder.find(target[:-1]))
    scores = {
        node: _score(node, target, facts, _place(node, family, finder), in_place=in_place)
        + (_ENOUGH if _is_the_one_left(node, facts, _fields_beside(node, family, finder)) else 0)
        for node in (_in_its_section(family, target, finder) if is_only else family)
        if not _is_ruled_out(node, target, facts, _setting(node, finder, own))
        and not _is_of_another_record(node, target, facts, own)
    }
    likely = sorted((node for node in scores if scores[node] >= _ENOUGH), key=scores.__getitem__, reverse=True)
    # Fields often have a word or a type in common, so there a clear lead is enough.
    if not likely or (len(likely) > 1 and last.kind not in FIELDS):
        return None
    runner_up = max((score for node, score in scores.items() if node is not likely[0]), default=0)
    return likely[0] if not runner_up or scores[likely[0]] - runner_up >= _ENOUGH else None


def _is_in_a_section(target: Target) -> bool:
    return len(target) == 2 and target[0].kind == "group"


def _in_its_section(fields: Sequence[Node], target: Target, finder: Finder) -> list[Node]:
    """If the section has lost its title: those that are in no record's card."""
    if sections := finder.find(target[:1]):
        return [field for field in fields if any(above in sections for above in field.ancestors())]
    return [field for field in fields if not any(map(is_record, list(cards_around(field))[:1]))]


def _score(node: Node, target: Target, facts: Facts, place: str, *, in_place: bool) -> int:
    now = _marks(node) | {"place": place}
    agreeing = {name for name, fact in facts.items() if now.get(name) == fact}
    if agreeing.intersection(_CONCLUSIVE):
        return 2 * _ENOUGH
    old, new = _recorded_words(target, facts), _words_of(node, target[-1])
    if _region(node) != facts.get("in", "") or without_numbers(new) in facts.get("not", "\0").split(" | "):
        return 0
    if "only" in facts and old == new:
        return 2 * _ENOUGH
    likeness = _likeness(old, new, node.role, facts.get("not", ""))
    score = min(likeness, _ENOUGH if in_place else 1) + sum(_WEIGHTS.get(name, 0) for name in agreeing)
    if node.role in FIELDS:
        relabelled = "beside" in facts and agreeing.isdisjoint(("beside", "options")) and not likeness
        is_the_only_one = "place" in agreeing and place == "1 of 1"
        is_another = {"type", "place"} <= facts.keys() - agreeing  # A word in common does not outweigh both.
        return 0 if relabelled or is_another else score + is_the_only_one
    if old != new and without_numbers(old) == without_numbers(new):
        return score + 1 if "icon" in agreeing else 0  # A count has changed, or "Page 2" has become "Page 3".
    if "submits" in agreeing and in_place:
        return score + 1
    if target[-1].by == "icon":  # It has been given words.
        return _ENOUGH if "icon" in agreeing else 0
    return score if likeness else 0


def _is_ruled_out(node: Node, target: Target, facts: Facts, setting: Facts) -> bool:
    now = _marks(node)
    if setting["on"] != facts["on"] or ("dialog" in setting.get("in", "")) != ("dialog" in facts.get("in", "")):
        return True
    if any(name in facts and now.get(name, facts[name]) != facts[name] for name in _CONCLUSIVE):
        return True
    if node.role in FIELDS:
        return (now.get("type") == "password") != (facts.get("type") == "password")
    return says_otherwise(_recorded_words(target, facts), _words_of(node, target[-1]))


def _is_of_another_record(node: Node, target: Target, facts: Facts, own: Sequence[str]) -> bool:
    """Its row or card has another title. Where that is not one of a list, the title is taken to be reworded."""
    if not all(_is_keyed(node, part, own) for part in target[:-1] if part.loose and part.name == facts.get("key")):
        return True
    cards = list(cards_around(node))
    if "card" not in facts or facts["card"] in (lasting_words(title_of(card), own) for card in cards):
        return False
    if not cards or is_record(cards[0]):
        return bool(cards)
    beside = cards[0].parent.nodes if cards[0].parent else []
    return facts["card"] in (lasting_words(title_of(card), own) for card in beside if is_card(card))


def _is_keyed(node: Node, part: Part, own: Sequence[str]) -> bool:
    """The row or card around it has these words with nothing but an id, a time or a count beside them."""
    blocks = [above for above in node.ancestors() if above.role == part.kind] or list(cards_around(node))
    return any(lasting_words(piece, own) == part.name for block in blocks[:2] for piece in block.pieces)


def _words_near(node: Node) -> str:
    around = next((above for above in node.ancestors() if above.text != node.text), None)
    if not around or len(around.text) > LONGEST_TITLE:
        return ""
    fields = [inner for inner in around.descendants() if inner.role == "textbox"]
    is_new = fields and not any(field.attributes.get("value") for field in fields)
    return f"{without_numbers(around.text)} {'(empty)' if is_new else ''}".strip()


def _wording(node: Node, part: Part) -> str:
    return without_numbers(title_of(node) if part.by == "showing" else node.name)


def _likeness(old: str, new: str, role: str, rivals: str = "") -> int:
    """2: they say the same. 1: one says more than the other, or, for a field, they share a word that `rivals` lack."""
    before, after = meaning_of(old), meaning_of(new)
    if not (before and after):
        return 0
    if before == after:
        return _ENOUGH
    if role in FIELDS:
        return int(bool((before & after) - _OF_ANY_FIELD - meaning_of(rivals)))
    return int("delete" not in before and (before < after or after < before))


def _recorded_words(target: Target, facts: Facts) -> str:
    return facts.get("wording") or target[-1].name or facts.get("beside", "")


def _words_of(node: Node, part: Part) -> str:
    """Those that a part like this one would name it by."""
    if part.by == "showing":
        return title_of(node) or node.text
    if node.name:
        return node.name
    return node.attributes.get("icon", "") if node.role in PRESSABLE else caption_of(node) or node.text


def _is_named_in_passing(field: Node) -> bool:
    """By a placeholder, or not at all."""
    return "name" not in field.attributes


def _marks(node: Node) -> dict[str, str]:
    attributes = node.attributes
    address = urlsplit(attributes.get("href", ""))
    marks = {
        "testid": attributes.get("testid", ""),
        "id": _GENERATED.sub("", attributes.get("id", "")).strip("-_"),
        "name": attributes.get("field", ""),
        "href": address._replace(scheme="", netloc="").geturl() if address.scheme.startswith("http") else "",
    }
    # A number is most likely a record's or a widget's, and another next time.
    marks = {name: mark for name, mark in marks.items() if not any(map(str.isdigit, mark))}
    marks |= {"icon": attributes.get("icon", ""), "submits": "its form" if "submits" in attributes else ""}
    if node.role in FIELDS | TOGGLES and _is_named_in_passing(node):
        marks["beside"] = without_numbers(caption_of(node, only_a_label=True)).rstrip(":* ")
    if node.role in FIELDS:
        kind = "multiline" if "multiline" in attributes else attributes.get("type", "")
        marks["type"] = kind if _is_named_in_passing(node) or kind not in ("text", "multiline") else ""
        marks["placeholder"] = "" if _is_named_in_passing(node) else attributes.get("hint", "")
        marks["showing"] = without_numbers(node.text) if node.role == "combobox" and not node.name else ""
        options = " | ".join(label for label, _ in attributes.get("options", ()))
        is_telling = 2 <= options.count(" | ") < _MOST_FIELDS and not any(map(str.isdigit, options))
        marks["options"] = options if is_telling and _is_named_in_passing(node) else ""
    return {name: mark for name, mark in marks.items() if mark}


def _setting(node: Node, finder: Finder, own_values: Sequence[str]) -> dict[str, str]:
    card = next(cards_around(node), None)
    setting = {
        "on": general_path(finder.snapshot.path),
        "in": _region(node),
        "card": lasting_words(title_of(card), own_values) if card and node.role not in FIELDS else "",
    }
    return {name: fact for name, fact in setting.items() if fact or name == "on"}


def _region(node: Node) -> str:
    return " ".join(dict.fromkeys(above.role for above in node.ancestors() if above.role in _REGIONS))


def _place(field: Node, family: Sequence[Node], finder: Finder) -> str:
    in_order = _fields_beside(field, family, finder)
    return f"{in_order.index(field) + 1} of {len(in_order)}" if field in in_order else ""


def _fields_beside(field: Node, family: Sequence[Node], finder: Finder) -> list[Node]:
    """In the page's order, with the field itself."""
    if field.role not in FIELDS:
        return []
    region = _region(field)
    beside = {other for other in family if other.role == field.role and _region(other) == region}
    return [node for node in finder.snapshot.nodes if node in beside]


def _in_brief(field: Node) -> str:
    kind = "multiline" if "multiline" in field.attributes else field.attributes.get("type", field.role)
    words = (_is_named_in_passing(field) and caption_of(field, only_a_label=True)) or field.name or field.text
    words = words if len(words) <= LONGEST_TITLE else ""
    return f"{kind}: {without_numbers(words).replace('|', '')}"


def _is_the_one_left(field: Node, facts: Facts, fields: Sequence[Node]) -> bool:
    """It is in the recorded place, and each field beside it is plainly the one that was in its own."""
    if (
        "fields" not in facts
        or field not in fields
        or facts.get("place") != f"{fields.index(field) + 1} of {len(fields)}"
    ):
        return False
    then = [brief.partition(": ")[::2] for brief in facts["fields"].split(" | ")]
    now = [brief.partition(": ")[::2] for brief in map(_in_brief, fields)]
    if [kind for kind, _ in then] != [kind for kind, _ in now] or _region(field) != facts.get("in", ""):
        return False
    at = fields.index(field)
    own_kind, own_words = then[at]
    return all(
        kind != own_kind or (old and old == new) or _likeness(old, new, field.role, own_words)
        for index, ((kind, old), (_, new)) in enumerate(zip(then, now, strict=True))
        if index != at
    )


def _family(role: str, target: Target, finder: Finder) -> list[Node]:
    """The controls that could be mistaken for one of this role, in the record that the target names."""
    typed_into = {"textbox", "searchbox"}
    roles = next((roles for roles in (PRESSABLE, typed_into, {"checkbox", "switch"}) if role in roles), {role})
    scope = tuple(part for part in target[:-1] if part.kind in _DATA)
    finder = replace(finder, passing=False)
    nodes = [node for outer in finder.find(scope) for node in outer.descendants()] if scope else finder.snapshot.nodes
    family = [node for node in dict.fromkeys(nodes) if node.role in roles and not node.within("aside")]
    return [node for node in family if node.within("modal")] or family
