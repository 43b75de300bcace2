"""Tickets as teams write them: which criteria are found, and under which names."""

import re
from contextlib import suppress
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repositories import write

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.engine import recordings
from pytest_agentqa.engine.recorder import record
from pytest_agentqa.files import write_whole
from pytest_agentqa.sources.ticket import Tickets

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tickets")

    def load(text, name="T-1.md", named=True, **keys):
        (folder / name).write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return Tickets().load(folder / name, Settings(**keys), named)

    return load


def found(cases):
    return {case.name: " ".join(case.criteria[0].text.split()) for case in cases}


@pytest.mark.parametrize(
    "title",
    [
        "# ACCEPTANCE CRITERIA",
        "#### Acceptance criteria:",
        "Acceptance Criteria\n---",
        "## ✅ Acceptance Criteria",
        "## 3.2 Acceptance Criteria (must have)",
        "## 验收标准（必填）",
        "## **Acceptance Criteria**",
        "## Criterios de aceptación / Acceptance criteria",
        "**Acceptance Criteria**:",
        "**Acceptance criteria:**",
        "__Acceptance Scenarios__",
        "*Acceptance Criteria*",
        "ACCEPTANCE CRITERIA",
        "Acceptance criteria:",
        "AC:",
        "Done when:",
        "<h2>Acceptance criteria</h2>",
        "<details><summary><b>Acceptance criteria</b></summary>\n",
        *(
            f"## {title}"
            for title in ["Critérios de aceite", "Critères d’acceptation", "Akzeptanzkriterien", "Критерии приёмки"]
        ),
        *(f"## {title}" for title in ["受け入れ条件", "인수 조건", "Tiêu chí nghiệm thu"]),
    ],
)
def test_spellings_of_the_title(load, title):
    text = f"Intro\n\n- Before\n\n{title}\n- Kites fly\n- Boats\n  float\n\n# Later\n- After\n"
    assert found(load(text)) == {"kites-fly": "Kites fly", "boats-float": "Boats float"}


@pytest.mark.parametrize(
    "bullet",
    [
        "* ",
        "+ ",
        "1. ",
        "1) ",
        "-\t",
        "- [ ] ",
        "- [X] ",
        "- [] ",
        "• ",
        "– ",
        "✅ ",
        "☐ ",
        "[ ] ",
        "    - ",
        "\t- ",
        "> - ",
        "- ✔️ ",
        "a) ",
        "-",
        "*",
        "1.",
    ],
)
def test_kinds_of_bullet(load, bullet):
    cases = load(f"## Acceptance criteria\n\n{bullet}Kites fly\n{bullet}Boats float\n")
    assert found(cases) == {"kites-fly": "Kites fly", "boats-float": "Boats float"}
    assert [case.line for case in cases] == [3, 4]


CONVENTIONS = {
    "decoys and groups": (
        """
        ```md
        ## Acceptance criteria
        - A template
        ```
        ## Acceptance criteria
        The following must hold:
        ### Notes
        - Notes are listed <!-- ask Sam -->
        <!-- - Hidden -->
        - ~~Dropped~~
        - [ ]
        - TBD
        - [Criterion 1]
        ### Out of scope
        - Printing
        ## Acceptance Criteria Status
        - All done
        ## Test Scenarios by Acceptance Criteria
        - Try it
        ## Acceptance Criteria to Test Mapping
        - test_notes
        """,
        {"notes-are-listed": "Notes are listed"},
    ),
    "a note in the middle of the list": (
        "## Acceptance criteria\n- One\n\n**Note:** mind this\n\n- Two\n\n**Errors:**\n- Three\n**Tasks:**\n- Not this",
        {"one": "One", "two": "Two", "three": "Three"},
    ),
    "a label ends at the next label or rule": (
        "**Acceptance Criteria:**\n- One\n**Rollout:**\n- Not this\n\n**Acceptance Criteria:**\n- Two\n\n---\n- Nor this",
        {"one": "One", "two": "Two"},
    ),
    "groups under a label": (
        "**Acceptance Criteria:**\n\n**Saving:**\n- One\n\n**Loading:**\n- Two\n\n**Notes:**\n- Not this",
        {"one": "One", "two": "Two"},
    ),
    "a label with its criterion": (
        "**Done when:** the bell rings\n\n**Owner:** Sam",
        {"the-bell-rings": "the bell rings"},
    ),
    "a label in a list": (
        "- **Size:** 3\n- **Acceptance criteria:**\n  - One\n  - Two\n- **Owner:** Sam",
        {"one": "One", "two": "Two"},
    ),
    "Backlog.md": (
        "<!-- AC:BEGIN -->\n- [x] #1 One\n- [ ] #3 Three\n<!-- AC:END -->\n- Not this\n<!-- DOD:BEGIN -->\n- [ ] #1 Reviewed\n<!-- DOD:END -->",
        {"1": "One", "3": "Three"},
    ),
    "spec-kit": (
        """
        ### User Story 1 - Lend
        **Independent Test**: Lend a saw.
        **Acceptance Scenarios**:
        1. **Given** a saw, **When** I lend it, **Then** it is out.
        2. **Given** [initial state], **When** [action], **Then** [expected outcome]
        ### Edge Cases
        - No saw
        ### Functional Requirements
        - **FR-001**: It MUST lend.
        """,
        {"given-a-saw-when-i-lend": "**Given** a saw, **When** I lend it, **Then** it is out."},
    ),
    "spec-kit with no scenarios": (
        "### Functional Requirements\n- **FR-001a**: It MUST lend.",
        {"FR-001a": "It MUST lend."},
    ),
    "Kiro": (
        "### Requirement 1\n#### Acceptance Criteria\n1. WHEN a THEN b\n2. WHEN c THEN d\n### Requirement 2: More\n#### Acceptance Criteria\n1. IF e THEN f",
        {"1.1": "WHEN a THEN b", "1.2": "WHEN c THEN d", "2.1": "IF e THEN f"},
    ),
    "Kiro bugfix": (
        """
        ### Current Behavior (Defect)
        1.1 WHEN saved THEN it crashes
        ### Expected Behavior (Correct)
        2.1 WHEN saved THEN it SHALL be kept for
        2.5 seconds
        2.2 WHEN empty THEN it SHALL say so
        ### Unchanged Behavior (Regression Prevention)
        3.1 WHEN read THEN it SHALL CONTINUE TO show
        """,
        {
            "2.1": "WHEN saved THEN it SHALL be kept for 2.5 seconds",
            "2.2": "WHEN empty THEN it SHALL say so",
            "3.1": "WHEN read THEN it SHALL CONTINUE TO show",
        },
    ),
    "OpenSpec": (
        "## Requirements\n### Requirement: A\n#### Scenario: Kept\n- **WHEN** a\n- **THEN** b\n## REMOVED Requirements\n### Requirement: B\n#### Scenario: Gone\n- **THEN** c",
        {"kept-when-a-then-b": "Kept **WHEN** a **THEN** b"},
    ),
    "Jira": (
        "h2. Acceptance Criteria\n* (/) One\n** with more\n# (?) Two\n{code}\n* kept\n{code}\n||ID||Criterion||\n|AC-3|Three|\nh2. Design\n* Not this",
        {"one-with-more": "One - with more", "two-kept": "Two ``` * kept ```", "AC-3": "Three"},
    ),
    "Jira panel": ("{panel:title=Acceptance Criteria}\n* One\n{panel}\n* Not this", {"one": "One"}),
    "fences": (
        "## Acceptance criteria\n```gherkin\nScenario: One\n  Then a\n```\n```\nGiven b\nThen c\n\nGiven d\nThen e\n```",
        {"one-then-a": "One Then a", "given-b-then-c": "Given b Then c", "given-d-then-e": "Given d Then e"},
    ),
    "Gherkin with no heading": (
        "# T\n```gherkin\nFeature: F\n Scenario: One\n  Then a\n```",
        {"one-then-a": "One Then a"},
    ),
    "tables": (
        """
        ## Acceptance criteria
        | # | When | Status | Done |
        |---|---|---|---|
        | 1 | GET /gone | 404 | ✅ |

        | ID | Criterion |
        |---|---|
        | **AC-2** | Two |
        ## Results
        | AC-2 | Pass |
        |---|---|
        | AC-3 | Fail |
        """,
        {"get-gone-404": "When: GET /gone Status: 404", "AC-2": "Two"},
    ),
    "a table's progress": (
        "## AC\n| Criterion | Status |\n|-|-|\n| One | ✅ Done |\n| Two | |",
        {"one": "One", "two": "Two"},
    ),
    "front matter": (
        "---\nacceptance_criteria:\n  - id: A7\n    text: One\n    done: true\n  - Tools: no deposit\n  - {given: a, then: b}\n---\n- Not this",
        {"A7": "One", "tools-no-deposit": "Tools: no deposit", "given-a-then-b": "Given a Then b"},
    ),
    "columns that hold what is expected": (
        "## AC\n| Action | Owner | Guest |\n|-|-|-|\n| Edit | yes | no |\n\n### Pay\n| Input | Status |\n|-|-|\n| Old card | Failed |",
        {"edit-yes-no": "Action: Edit Owner: yes Guest: no", "old-card-failed": "Input: Old card Status: Failed"},
    ),
    "the owner of the work": ("## AC\n| When | Then | Owner |\n|-|-|-|\n| a | b | Sam |", {"a-b": "When: a Then: b"}),
    "a product's changelog": ("## AC\n### Changelog\n- One\n## Change Log\n- Not this", {"one": "One"}),
    "front matter with a key twice": (
        "---\nacceptance_criteria:\n  - given: a  # ask Sam\n    and: b\n    then: c\n    and: d\n---\n",
        {"given-a-and-b-then-c": "Given a And b Then c And d"},
    ),
    "front matter with more keys": (
        "---\nacceptance_criteria:\n  - {id: A1, title: Renew, expected: Due in 21 days, owner: Sam}\n---\n",
        {"A1": "Renew expected: Due in 21 days"},
    ),
    "Jira's markup, quoted": ("## AC\n- One\n## Notes\n```\nh2. As exported\n```", {"one": "One"}),
    "front matter that is not YAML": ("---\nassignee: @me\n---\n## AC\n- One", {"one": "One"}),
    "a rule on the first line": ("---\n## AC\n- One\n\n---\n", {"one": "One"}),
    "headings with ids": (
        "## Acceptance criteria\n### AC-BE-1 — Title\n- [ ] a\n- [x] b\n### AC2: Group\n- AC2.1: c\n- AC2.2: d",
        {"AC-BE-1": "Title - a - b", "AC2.1": "c", "AC2.2": "d"},
    ),
    "ids": (
        "## AC\n- ac-1 a\n- [AC-2.2.1] b\n- **AC-FR089-001**: c\n- CA-WF-IC-01: d\n- EL-01: e\n- UTF-8 is read\n- Access is denied",
        {
            "ac-1": "a",
            "AC-2.2.1": "b",
            "AC-FR089-001": "c",
            "CA-WF-IC-01": "d",
            "EL-01": "EL-01: e",
            "utf-8-is-read": "UTF-8 is read",
            "access-is-denied": "Access is denied",
        },
    ),
    "paragraphs with ids": (
        "# T\nAC-1: One\nAC-2: Two\nwrapped\n\n**AC-3: Three**\nGiven a\nThen b\n\nThanks",
        {"AC-1": "One", "AC-2": "Two wrapped", "AC-3": "**Three** Given a Then b"},
    ),
    "steps as paragraphs": (
        "## Akzeptanzkriterien\nGegeben a\n\nWenn b\n\nDann c\nGegeben d\nDann e\n---",
        {"gegeben-a-wenn-b-dann-c": "Gegeben a Wenn b Dann c", "gegeben-d-dann-e": "Gegeben d Dann e"},
    ),
    "steps as bullets": (
        "## AC\n- Given a\n- When b\n- Then c\n- And d\n- When e, f\n- When g, h",
        {"given-a-when-b-then-c": "Given a When b Then c And d", "when-e-f": "When e, f", "when-g-h": "When g, h"},
    ),
    "scenarios in bold": (
        "## AC\n**Scenario 1: One**\n- Given a\n- Then b\n\n**Scenario 2:** Two\nWhen c\nThen d",
        {"one-given-a-then-b": "**One** Given a Then b", "two-when-c-then-d": "Two When c Then d"},
    ),
    "prose": (
        "## Acceptance criteria\nThe bell rings.\n\nIt stops.",
        {"the-bell-rings": "The bell rings.", "it-stops": "It stops."},
    ),
    "Taskmaster": (
        "# Task ID: 4\n# Details:\n- Not this\n# Test Strategy:\nRing the bell.\n# Subtasks:\n## 1. Wire it\n### Test Strategy:\nNor this",
        {"ring-the-bell": "Ring the bell."},
    ),
    "many stories": (
        "## Lend\n### AC\n- AC1: a\n- It is logged\n## Return\n### AC\n- AC1: b\n- It is logged",
        {
            "lend-AC1": "a",
            "lend-it-is-logged": "It is logged",
            "return-AC1": "b",
            "return-it-is-logged": "It is logged",
        },
    ),
    "nothing after the list is lost": (
        "**AC:**\n- Sorted by\nPriority\n  - ~~and date~~\n\nThe admin must:\n- AC#2 Two\n\nTotals must update.\n\nThanks!",
        {"sorted-by-priority": "Sorted by Priority", "AC2": "Two", "totals-must-update": "Totals must update."},
    ),
    "HTML": (
        "<h2>Acceptance criteria</h2><ul><li>One &amp; all</li><li>Two</li></ul>",
        {"one-all": "One & all", "two": "Two"},
    ),
    "a label after what is wrong": (
        "## Current behaviour\n- It hangs\n\n**Acceptance criteria:**\n- One",
        {"one": "One"},
    ),
    "ids with no section": (
        "# ACME-1: Bells\n## AC1: Rings\n**Expected behaviour:**\n- Twice",
        {"AC1": "Rings Expected behaviour: - Twice"},
    ),
    "the same first words": (
        "## AC\n- a b c d e f g h\n- a b c d e f x y\n- z b c d e f g",
        {"a-b-c-d-e-f-g": "a b c d e f g h", "a-b-c-d-e-f-x": "a b c d e f x y", "z-b-c-d-e-f": "z b c d e f g"},
    ),
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_conventions(load, name):
    text, expected = CONVENTIONS[name]
    cases = load(text)
    assert list(found(cases).items()) == list(expected.items())
    resaved = "\ufeff" + dedent(text).lstrip("\n").replace("\n", " \r\n")
    for encoding in ("utf-8", "utf-16-le"):
        assert [(case.digest, case.line) for case in load(resaved.encode(encoding))] == [
            (case.digest, case.line) for case in cases
        ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# ACME-1: Only a title\nAnd a story.",
        "## Acceptance criteria\n_No response_",
        "## AC\n<!-- one a line -->\n- [ ] \n- ...",
        "# Test Strategy:\nNo test strategy provided.",
        "### Expected behavior\nIt works.",
    ],
)
def test_no_criteria(load, text):
    assert load(text, named=False) == []
    with pytest.raises(UsageError, match="has no criteria"):
        load(text)


FEATURE = """
Feature: Lending
  Members borrow tools.

  Background:
    Given I am a member

  @AC-7
  Scenario: A receipt
    Then I get
      | tool | days |

  Rule: Limits
    @wip
    Scenario Outline: Too many
      When I borrow <count> saws
      Then I see "<message>"
      Examples:
        | count | message |
        | 3     | Enough  |
        | 9     | No      |
"""


def test_a_feature_file(load):
    cases = load(FEATURE, "lend.feature")
    assert found(cases) == {
        "AC-7": "A receipt Then I get | tool | days |",
        "too-many-when-i-borrow-count-3-enough": 'Too many When I borrow 3 saws Then I see "Enough"',
        "too-many-when-i-borrow-count-9-no": 'Too many When I borrow 9 saws Then I see "No"',
    }
    assert [(case.line, case.scenario.pending) for case in cases] == [
        (8, False),
        (19, "it is tagged @wip"),
        (20, "it is tagged @wip"),
    ]
    assert "Members borrow tools." in cases[0].context
    assert load(FEATURE.replace("a member", "a guest"), "lend.feature")[0].digest != cases[0].digest
    assert len(load("# language: fr\nFonctionnalité: F\n Scénario: Un\n  Alors a\n", "fr.feature")) == 1
    with pytest.raises(UsageError, match="not valid Gherkin: line 4"):
        load("Feature: F\n Scenario: S\n  Given a\n  Thn b\n", "bad.feature")


def test_a_jira_file_needs_no_heading(load):
    assert list(found(load("*Acceptance Criteria*\n# One\n# Two", "T.jira"))) == ["one", "two"]


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("- a b c d e f g", "- a b c d e f x\n- a b c d e f g", 1),
        ("- a b c d e f g", "- a b c d e f\n- a b c d e f g", 1),
        ("- a b c d e f g\n- a b c d e f x", "- a b c d e f g\n- a b c d e f x", 2),
        ("- a b c d e f g\n- a b c d e f x", "- a b c d e f x", 1),
        ("### Lend\n- AC1: a", "### Return\n- AC1: b\n### Lend\n- AC1: a", 1),
        ("### Lend\n- Logged", "### Return\n- Logged\n### Lend\n- Logged", 0),
    ],
)
def test_a_recorded_criterion_keeps_its_name_unless_it_has_a_twin(tmp_path, before, after, kept):
    def cases(text):
        (tmp_path / "T.md").write_text(f"## AC\n{text}")
        return Tickets().load(tmp_path / "T.md", Settings(), True)

    recorded = {case.name: case for case in cases(before)}
    for name, case in recorded.items():
        recording, _ = record(case, name, [], {}, {})
        write_whole(recordings.path_for(case.path, name), recordings.dump(recording))
    now = cases(after)
    assert len({case.name for case in now}) == after.count("- ")
    assert [case.digest == recorded[case.name].digest for case in now if case.name in recorded] == [True] * kept


@pytest.mark.parametrize(
    ("heading", "kept"), [("### Admins", True), ("### 2. ADMINS", True), ("### Guests", False), ("", False)]
)
def test_the_same_words_under_another_heading_ask_for_something_else(load, heading, kept):
    (before,), (after,) = (load(f"## AC\n{title}\n- A post can be deleted") for title in ("### Admins", heading))
    assert (before.name == after.name, before.digest == after.digest) == (True, kept)


def test_a_sign_in_a_heading_and_a_gherkin_rule_count_too(load):
    over, under = (load(f"## AC\n### Total {sign} $50\n- Shipping is free")[0] for sign in "><")
    feature = "Feature: Posts\nRule: {}\nScenario: Delete\nWhen I delete it\nThen it is gone"
    admins, guests = (load(feature.format(who), "posts.feature")[0] for who in ("Admins", "Guests"))
    assert over.digest != under.digest and admins.digest != guests.digest


@pytest.mark.parametrize("pattern", ["work", "work/", "work/**", "work/*", "work/**/*.md"])
def test_a_folder_stands_for_its_tickets(tmp_path, pattern):
    write(tmp_path, dict.fromkeys(["work/T.md", "work/.DS_Store", "work/._T.md", "work/pictures/a.png"], ""))
    assert Tickets().files(tmp_path, Settings(tickets=(pattern,))) == [tmp_path / "work/T.md"]


def test_each_criterion_gets_its_own_story(load):
    text = "# Shed\nFor members.\n## Lend\nSaws go out.\n### AC\n#### Limits\n- One\n## Return\nSaws come back.\n### AC\n- Two\n## Dev Notes\nUse a queue."
    one, two = (case.context for case in load(text))
    assert one == "# Shed\nFor members.\n## Lend\nSaws go out.\nThe criterion is under: Shed > Lend > Limits"
    assert two == "# Shed\nFor members.\n## Return\nSaws come back.\nThe criterion is under: Shed > Return"


@pytest.mark.parametrize(
    ("status", "pending"),
    [
        ("---\nstatus: To Do\n---", True),
        ("**Status**: Draft", True),
        ("## Status\nready-for-dev", True),
        ("| Field | Value |\n|-|-|\n| Status | Backlog |\n", True),
        ("Status: In Progress", False),
        ("Status: Ready for review", False),
    ],
)
def test_work_that_has_not_begun_is_pending_unless_named(load, status, pending):
    text = f"{status}\n## Acceptance criteria\n- One"
    (globbed,), (named,) = load(text, named=False), load(text)
    assert (bool(globbed.scenario.pending), named.scenario.pending, globbed.digest) == (pending, False, named.digest)


def test_ready_and_done_gate_only_when_asked_to(load):
    text = "## Definition of Ready\n- [x] Agreed\n## AC\n- One\n## Definition of Done\n- [ ] Help is shown"
    assert list(found(load(text))) == ["one"]
    assert list(found(load(text, ticket_gates=("done",)))) == ["one", "done-help-is-shown"]


def test_front_matter_takes_a_scenarios_keys(load):
    keys = "starting_url: /x\n  criteria: [Extra, {text: Pretty, advisory: true}]"
    cases = load(f"---\nagentqa:\n  {keys}\n---\n## AC\n- One")
    assert [
        (case.name, case.scenario.starting_url, [criterion.advisory for criterion in case.criteria]) for case in cases
    ] == [
        ("one", "/x", [False, True]),
        ("extra", "/x", [False, True]),
    ]
    for bad, message in [("starting_ur: /x", 'Did you mean "starting_url"'), ("a: b: c", "not valid YAML at line 3")]:
        with pytest.raises(UsageError, match=message):
            load(f"---\nagentqa:\n  {bad}\n---\n## AC\n- One")
    with pytest.raises(UsageError, match='Did you mean "agentqa"'):
        load("---\nagent-qa:\n  starting_url: /x\n---\n## AC\n- One")
    with pytest.raises(UsageError, match='line 3: YAML reads "#12 is shown" as a comment'):
        load("---\nacceptance_criteria:\n  - Order #12 is shown\n---\n")
    with pytest.raises(UsageError, match="larger than the limit"):
        load("## AC\n" + "- One\n" * 50_000)
    with pytest.raises(UsageError, match="limit of 500 criteria"):
        load("## AC\n" + "- One\n" * 501)
    with pytest.raises(UsageError, match="line 3 is never closed"):
        load("## AC\n- One\n<!-- ask Sam\n- Two")


WORDS = [
    "the",
    "cart",
    "shows",
    "when",
    "given",
    "then",
    "and",
    "Total:",
    "**bold**",
    "3",
    "Status",
    "`a b`",
    "notes",
    "é",
]
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(lambda words: " ".join(["It", *words]))


@quick
@given(st.lists(sentences, min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_ticks_bullets_and_wrapping_change_no_name_and_no_digest(load, texts, random):
    clean = load("## Acceptance criteria\n" + "".join(f"- {text}\n" for text in texts))
    assert [case.criteria[0].text for case in clean] == texts
    assert len({case.name.lower() for case in clean}) == len(texts)
    bullet = random.choice(["* [x] ", "1. ", "+ [ ] "])
    wrapped = (re.sub(" ", lambda _: random.choice([" ", " ", "\n     "]), text) for text in texts)
    edited = load(
        "## Acceptance criteria\n- A new one comes first\n" + "".join(f"{bullet}{text}\n" for text in wrapped)
    )
    assert [(case.name, case.digest) for case in edited[1:]] == [(case.name, case.digest) for case in clean]


PIECES = [
    "## AC",
    "**AC:**",
    "AC: x",
    "- ",
    "  ",
    "\n",
    "\n\n",
    "Given a",
    "Then b",
    "```",
    "gherkin",
    "|a|b|",
    "|-|-|",
    "<!--",
    "-->",
    "<div>",
    "<!-- AC:BEGIN -->",
    "<!-- AC:END -->",
    "---",
    "h2. AC",
    "> ",
    "AC1",
    "Scenario:",
    "**",
    "Background:",
    "<",
]


@settings(quick, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_criteria_or_a_clear_error(load, pieces):
    text = "".join(pieces)
    cases = []
    with suppress(UsageError):
        cases = load(text.encode(), named=False)
    for case in cases:
        assert case.criteria[0].text.strip()
        assert 1 <= case.line <= text.count("\n") + 1
