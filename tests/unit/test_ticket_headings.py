"""The headings above a criterion are part of what it asks, and so is the whole of a table of steps."""

import pytest

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.sources.ticket import Tickets


@pytest.fixture
def load(tmp_path):
    def load(text, name="T-1.md"):
        (tmp_path / name).write_text(text)
        return Tickets().load(tmp_path / name, Settings(), True)

    return load


@pytest.mark.parametrize(
    "ticket",
    [
        "# Export\n## WHO\n### Acceptance criteria\n- It is shown",
        "# Export for WHO\n## Acceptance criteria\n- It is shown",
        "# Export for WHO\nA story.\n# Description\nMore.\n# Acceptance criteria\n- It is shown",
        "---\ntitle: Export for WHO\n---\n## Acceptance criteria\n- It is shown",
        "---\ntitle: Export for WHO\nacceptance_criteria: [It is shown]\n---",
        "# Export\n## Acceptance criteria for WHO\n- It is shown",
        "# Export\n## Acceptance criteria (WHO)\n- It is shown",
        "# Export\n## WHO: acceptance criteria\n- It is shown",
        "# Export\n## WHO\n## Acceptance criteria\n- It is shown",
        "# Export\n**WHO**\n\n**Acceptance criteria**\n- It is shown",
        "# Export\n## WHO\nA story.\n## AC\n- It is shown\n## Staff\nAnother.\n## AC\n- It is hidden",
        "# Export\n## WHO\nGiven a list\nThen it is shown",
        "# Export\n## WHO\n### Scenario: Export\nThen it is shown",
        "# Export\n## WHO\n### Definition of done\n- Reviewed\n### AC\n- It is shown",
        "h1. Export\nh2. WHO\nh3. Acceptance criteria\n* It is shown",
        "## AC\n```gherkin\nFeature: WHO\nScenario: Export\nThen it is shown\n```",
        "## AC\nRule: WHO\n\nScenario: Export\nThen it is shown",
        "Feature: WHO\nScenario: Export\nThen it is shown",
    ],
)
def test_a_heading_that_says_whom_it_is_about_outdates_the_recording(load, ticket):
    name = "T.feature" if ticket.startswith("Feature") else "T.md"
    admins, guests = (load(ticket.replace("WHO", who), name)[0] for who in ("Admins", "Guests"))
    assert admins.digest != guests.digest
    assert "Guests" in guests.context.splitlines()[-1]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Story 1 - Guests (Priority: P1)", "Story 2 - **GUESTS** (Priority: P3) ✅"),
        ("Requirement 1", "Requirement 2"),
        ("Description", "Summary"),
        ("Guests", "Why\nBecause.\n## Guests"),
    ],
)
def test_numbers_priorities_and_other_sections_keep_it(load, before, after):
    one, other = (load(f"# Export\n## {heading}\n### AC\n- It is shown")[0] for heading in (before, after))
    assert one.digest == other.digest


def test_a_criterion_is_not_about_another_part_of_the_ticket(load):
    cases = load("## Admins\n### AC\n- It is shown\n## Guests\n" + "A long story. " * 500 + "\n### AC\n- It is hidden")
    assert [case.about for case in cases] == [("admins",), ("guests",)]
    assert cases[1].context[:4000].endswith("The criterion is under: Guests")


def test_format_1_is_trusted_unless_criteria_could_have_changed_places(load):
    def digests(text):
        return [case.digest_for(1) for case in load(text)]

    (untitled,) = digests("## AC\n- It is shown")
    two_parts = "# Export\n## Admins\n### AC\n- It is shown\n## Guests\n### AC\n- It is {}"
    assert digests("# Export\n## Admins\n### AC\n- It is shown") == [untitled]
    assert untitled not in digests(two_parts.format("hidden"))
    # Twins are named after their headings, so each recording says where it belongs.
    assert all(case.digest_for(1) != case.digest == case.digest_for(2) for case in load(two_parts.format("shown")))


ONE, TWO = "Given a bed When I look Then it is wet", "Given a pot When I dig Then it is dry"


@pytest.mark.parametrize(
    ("table", "criteria"),
    [
        ("| GIVEN | a bed |\n|-|:-|\n| **WHEN** | **I look** |\n| **THEN:** | it is wet |", [ONE]),
        ("| Step | Text |\n|-|-|\n| Given | a bed |\n| When | I look |\n| Then | it is wet |", [ONE]),
        ("| Given | a bed |\n| When | I look |\n| Then | it is wet |", [ONE]),
        ("| Steps |\n|-|\n| Given a bed |\n| When I look |\n| Then it is wet |", [ONE]),
        ("|#|Step|Text|Status|\n|-|-|-|-|\n|1|Given|a bed|done|\n|2|When|I look|done|\n|3|Then|it is wet|todo|", [ONE]),
        (
            "| | |\n|-|-|\n|Given|a bed|\n|When|I look|\n|Then|it is wet|\n|But|not cold|\n|Priority|High|",
            [f"{ONE} But not cold"],
        ),
        (
            "|Given|a bed|\n|-|-|\n|When|I look|\n|Then|it is wet|\n| | |\n|Given|a pot|\n|When|I dig|\n|Then|it is dry|",
            [ONE, TWO],
        ),
        (
            "|Given|a bed|a pot|\n|-|-|-|\n|When|I look|I dig|\n|Then|it is wet|it is dry|\n|And| |old|",
            [ONE, f"{TWO} And old"],
        ),
        (
            "| |Bed|Pot|\n|-|-|-|\n|Given|a bed|a pot|\n|When|I look|I dig|\n|Then|it is wet|it is dry|",
            [f"Bed {ONE}", f"Pot {TWO}"],
        ),
        (
            "|Scenario|Bed|\n|-|-|\n|Given|a bed|\n|When|I look|\n|Then|it is wet|\n"
            "|Scenario|Pot|\n|Given|a pot|\n|When|I dig|\n|Then|it is dry|",
            [f"Bed {ONE}", f"Pot {TWO}"],
        ),
        (
            "|ID|Step|Text|\n|-|-|-|\n|AC1|Given|a bed|\n| |When|I look|\n| |Then|it is wet|\n"
            "|AC2|Given|a pot|\n|AC2|When|I dig|\n|AC2|Then|it is dry|",
            [ONE, TWO],
        ),
        ("h3. Beds\n||Given|a bed|\n||When|I look|\n||Then|it is wet|", [ONE]),
        ("h3. Beds\n||Step||Text||\n||*Given*|a bed|\n|*When*|I look|\n|*Then*|it is wet|", [ONE]),
        ("|Given|When|Then|\n|-|-|-|\n|a bed|I look|it is wet|", ["Given: a bed When: I look Then: it is wet"]),
    ],
)
def test_a_table_with_steps_as_rows_is_a_criterion_for_each_scenario(load, table, criteria):
    heading = "h2. Acceptance criteria" if table.startswith("h3") else "## Acceptance criteria"
    assert [" ".join(case.criteria[0].text.split()) for case in load(f"{heading}\n\n{table}\n")] == criteria
