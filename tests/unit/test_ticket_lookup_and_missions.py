"""Finding a ticket by a reference, and reading a mission or a contract."""

import pytest
from support.repositories import write

from pytest_agentqa.core.changes import Changes
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.sources.mission import Mission, read_contract
from pytest_agentqa.sources.ticket.lookup import TicketFinder


def test_references(tmp_path):
    root = tmp_path / "app"
    names = [
        "tickets/07-login.md",
        "tickets/70-x.md",
        "docs/a/b/PRJ-T315.md",
        "docs/PRJ-T3150.md",
        "project/task-41 - Water.md",
        "project/task-41.1 - Sub.md",
    ]
    write(
        root,
        dict.fromkeys(
            [*names, "docs/A-1.md", "../tickets/a-1-again.md", "docs/004-list/spec.md", "../away/B-2.md"], "text"
        ),
    )
    write(root, {"docs/deposits.md": "---\nid: TOOL-19\n---\n", "docs/gym.md": "h1. GYM-212 Classes"})
    (root / "docs/linked").symlink_to(tmp_path / "away")
    (root / "docs/B-2.md").symlink_to(tmp_path / "away/B-2.md")
    finder = TicketFinder(root, [])
    expected = {
        "ticket 07": "07-login",
        "#7": "07-login",
        "prj-t315": "PRJ-T315",
        "ticket 315": "PRJ-T315",
        "TASK-41": "task-41 - Water",
        "TOOL-19": "deposits",
        "GYM-212": "gym",
        "4": "spec",
    }
    assert {reference: finder.find(reference).stem for reference in expected} == expected
    assert [finder.find_for_branch(branch).stem for branch in ("004-list", "sam/7-fix", "fix-tool-19")] == [
        "spec",
        "07-login",
        "deposits",
    ]
    with pytest.raises(UsageError, match=r'Several tickets match "A-1": docs/A-1.md, ../tickets/a-1-again.md'):
        finder.find("A-1")
    for missing in ("B-2", "", "?"):
        with pytest.raises(UsageError, match="No ticket matches"):
            finder.find(missing)
    with pytest.raises(UsageError, match='No ticket matches the branch "main"'):
        finder.find_for_branch("main")


@pytest.mark.parametrize(
    ("words", "smoke"),
    [
        ("Run a quick smoke test of the login page", True),
        ("Smoke: the cart", True),
        ("Smoke detectors are listed by price", False),
        ("Not a smoke test: the totals must be right", False),
    ],
)
def test_only_a_request_for_a_smoke_test_expects_less(tmp_path, words, smoke):
    (task,) = Mission(tmp_path, words, Changes(), from_diff=False).case().scenario.tasks
    assert task.startswith("This is a smoke test") == smoke


def test_a_contract_that_gives_a_key_twice_is_refused(tmp_path):
    write(tmp_path, {"c.json": '{"criteria": [{"text": "a"}], "criteria": [{"text": "b"}]}'})
    with pytest.raises(UsageError, match=r'c\.json: .*"criteria" is given twice'):
        read_contract(tmp_path / "c.json")
