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
