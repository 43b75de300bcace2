"""The words by which teams mark sections, ids, steps, placeholders and work that has not begun."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Meaning = Literal["criteria", "ready", "done", "numbered", "spare", "excluded", "chores", "notes", ""]
"""`numbered`: only its entries with ids are criteria. `spare`: criteria when the ticket has no others."""

_TITLES: dict[Meaning, tuple[str, ...]] = {
    "criteria": (
        "(?:(?:user|business|functional|technical|additional|general|detailed|story|other) )?"
        "acceptance ?(?:criteri(?:a|as|on)|scenarios?|tests?|conditions|checklist|checks)(?: (?:for|of) .+)?",
        "acs?|a c|acceptance|(?:it s |this is )?done when|conditions of (?:satisfaction|acceptance)",
        "criterios? de (?:aceptacion|aceite|aceitacao)|criteres? d acceptation|criteri di accettazione",
        "(?:akzeptanz|abnahme)kriterien|acceptatiecriteria|acceptanskriterier|kryteria akceptacji|kabul kriterleri",
        "критерии прием(?:ки|а)|tieu chi (?:nghiem thu|chap nhan)",
        "受け?入れ?(?:条件|基準)|验收(?:标准|条件)|驗收(?:標準|條件)|(?:인수|수락|수용) ?(?:조건|기준)",
    ),
    "ready": ("definition of ready|dor|definicion de (?:listo|preparado)",),
    "done": ("definition of done|dod|definicion de (?:hecho|terminado)|definicao de pronto",),
    "numbered": ("(?:expected|unchanged) behaviou?r",),
    "spare": ("functional requirements|success criteria|test strategy",),
    "excluded": (
        "out of scope|not in scope|non ?goals|fuera de alcance|removed requirements",
        "current behaviou?r|open questions",
    ),
    "chores": (
        "(?:tasks )?sub ?tasks|(?:technical|implementation|dev|developer) (?:notes?|plan|tasks|details)",
        "dev agent record|change ?log|qa results",
        "acceptance criteria (?:status|coverage|validation|verification|(?:to test )?mapping)",
    ),
    "notes": (
        "notes|tasks|tareas|dependencies|prerequisites|references|priority|estimate|story points",
        "steps to reproduce",
    ),
}
_MEANINGS = {meaning: re.compile("|".join(patterns)) for meaning, patterns in _TITLES.items()}
_LONGEST_TITLE = 120

_GIVEN = "given|dad[oa]s?|gegeben|angenommen|cho|soit|[ée]tant donn[ée]e?s?|дано|допустим"
_WHEN = "when|cuando|quando|wenn|khi|quand|lorsque|когда"
_THEN = "then|entonces|então|dann|thì|alors|тогда"
_AND = "and|but|y|pero|mas|und|aber|và|nhưng|et|mais|и|но"
_STEP = re.compile(
    rf"[*_]*(?:(?P<given>{_GIVEN})|(?P<when>{_WHEN})|(?P<then>{_THEN})|(?P<and>{_AND}))[*_:,]*(?:\s|$)", re.I
)
_HAS_THEN = re.compile(rf"(?<![^\W_])(?:{_THEN})(?![^\W_])", re.I)
_STEP_WORDS = re.compile(rf"\b(?:{_GIVEN}|{_WHEN}|{_THEN}|{_AND})\b", re.I)
SCENARIO = re.compile(
    r"[*_]*(?:sc[eé]nario|escenario|cenário|szenario|сценарий)(?: outline| template)?(?: #?[\w.]{1,6})?"
    r"[*_]* ?[:：–—][*_]*\s*|[*_]*scenario #?\d+[*_.]*(?: - |\s*$)",
    re.I,
)
BACKGROUND = re.compile(r"[*_]*background[*_]*:[*_]*\s*", re.I)

_ID_TAIL = r"(?:-[A-Z]+\d*){0,4}[-_.]?\d+(?:[.-]\d+)*[a-z]?"
_USUAL_ID = re.compile(
    rf"(?P<open>[*_`\[(]*)(?P<id>(?:(?i:ac)(?: ?#?(?=\d))?|CA|FR|NFR|SC|REQ){_ID_TAIL})(?![^\W_])"
    r"(?P<close>(?:[*_`\]):：.]|\s[-–—:](?=\s))*)\s*"
)
_OTHER_ID = re.compile(rf"[*_`\[]*(?P<id>[A-Z]{{2,8}}(?=-){_ID_TAIL})(?:[*_`\]]+|[:：]|\s[-–—]\s|$)")
CLAUSE_NUMBER = re.compile(r"(\d+(?:\.\d+)+)\.?\s+(?=[*_]*[A-Z])")

_MARK = re.compile(
    r"(?:\[(?P<box>[ xX~/✓✔-]?)\](?![(\[])|\((?P<jira>[/x?!i])\)|(?P<glyph>[✅✔✓☑☒🟢☐⬜🔲□◻❌✗✘⏳])\ufe0f?)\s*"
)
_STAND_INS = re.compile(r"\[[^\]]*\](?!\()|<[^<>]*>")
_PLACEHOLDER = re.compile(
    r"|no response|tb[dac]|to ?do|n a|none|none yet|to be (?:defined|determined|added|written)|x+|placeholder"
    r"|(?:acceptance )?(?:criteri(?:on|a)|item|ac) ?\d*|no (?:acceptance criteria|test strategy)(?: \w+){0,2}"
)
_LEAD_IN = re.compile(
    r"\b(?:can|cannot|may|must|shall|should|will|not|never|(?:un)?able|(?:dis)?allowed|forbidden|\w+n t)\b(?! haves?$)"
)
_BOOKKEEPING = re.compile(
    r"priority|prio|moscow|done|met|verified|tested|pass fail|owner|assignee|evidence|actual(?: result)?|test status"
)
_PROGRESS = re.compile(
    r"|done|to ?do|open|pending|pass(?:ed)?|fail(?:ed)?|wip|in progress|not \w+|met|ok|yes|no|x|blocked"
)
_NOT_BEGUN = re.compile(
    r"to ?do|backlog|icebox|draft(?:ed)?|new|idea|proposed|planned|pending|deferred|approved|not (?:yet )?started"
    r"|unstarted|(?:needs )?triage|ready(?: for dev(?:elopment)?| to start)?|selected for development"
    r"|pendiente|por hacer"
)


def plain(text: str) -> str:
    """Lower-case words alone: no emphasis, emoji, punctuation or accents."""
    letters = (sign for sign in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(sign))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", "".join(letters))))


@lru_cache(maxsize=1024)
def meaning_of(title: str) -> Meaning:
    if len(title) > _LONGEST_TITLE:
        return ""
    # A suffix in brackets, or after a colon or dash, and a section's number, change nothing.
    bare = re.sub(r"[(（{][^()（）]*[)）}]|\[[^\[\]]*\](?=.)|(?<=\w )\[[^\[\]]*\]", " ", title)
    parts = re.split(r"[:：]|\s[-–—/|]\s", bare)
    for at, part in enumerate([bare, *parts]):
        words = re.sub(r"^(?:(?:\d+|[ivx]+|[a-h]) )+(?=\S\S)", "", plain(part))
        meaning: Meaning = next((name for name, pattern in _MEANINGS.items() if pattern.fullmatch(words)), "")
        if meaning and (at == 0 or (meaning == "criteria" and words not in ("ac", "acceptance"))):
            return meaning
    return ""


def step_of(text: str) -> str:
    """The kind of step word that it starts with, if any: given, when, then or and."""
    found = _STEP.match(text)
    return str(found.lastgroup) if found else ""


def without_step_words(text: str) -> str:
    return _STEP_WORDS.sub("", text)


def has_then(text: str) -> bool:
    return bool(_HAS_THEN.search(text))


def split_id(text: str) -> tuple[str, str]:
    """The id that the text starts with, if any, and its words."""
    if found := _USUAL_ID.match(text):
        # "**AC1: Title** and more" keeps its opening stars.
        unclosed = "" if re.search(r"[*_`\])]", found["close"]) else found["open"]
        return re.sub("[ #]", "", found["id"]), unclosed + text[found.end() :]
    # This may be no id, as in "UTF-8: is accepted", so the words keep it.
    return (found["id"], text) if (found := _OTHER_ID.match(text)) else ("", text)


def has_usual_id(text: str) -> bool:
    return bool(_USUAL_ID.match(text))


def declares_criterion(text: str) -> bool:
    """Whether it is one wherever it is. Other ids may be a ticket's own."""
    return bool(SCENARIO.match(text)) or (has_usual_id(text) and split_id(text)[0].lower().startswith("ac"))


def split_mark(text: str) -> tuple[bool | None, str]:
    """Whether its box or tick is ticked, None if it has none, and the rest."""
    if not (found := _MARK.match(text)):
        return None, text
    ticked = found["jira"] == "/" or (found["box"] or found["glyph"] or " ") in "xX✅✔✓☑☒🟢"
    return ticked, text[found.end() :]


def is_struck(text: str) -> bool:
    return bool(re.fullmatch(r"~~(?:(?!~~).)*~~(?:\W*|\s*\([^()]*\)\W*)", text, re.DOTALL))


def is_void(text: str) -> bool:
    """Struck out, or left as the template had it."""
    if is_struck(text):
        return True
    return len(text) < 400 and bool(
        _PLACEHOLDER.fullmatch(plain(without_step_words(_STAND_INS.sub("", text.replace("*", "")))))
    )


def leads_in(title: str) -> bool:
    """Whether a title such as "Guests cannot" decides what the items under it ask."""
    return bool(_LEAD_IN.search(plain(title)))


def is_bookkeeping(title: str) -> bool:
    """Whether a column or a key is about the work on a criterion, and no part of what it asks."""
    return bool(_BOOKKEEPING.fullmatch(plain(title)))


def is_progress(cell: str) -> bool:
    return bool(_PROGRESS.fullmatch(plain(cell)))


def has_not_begun(status: str) -> bool:
    return bool(_NOT_BEGUN.fullmatch(plain(status.partition("(")[0])))
