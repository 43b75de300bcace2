"""Which items there are, and what a bad file says."""

import json

import pytest
from support.model import fly
from support.notes_app import ADD, LISTED, TRIAL

THREE = """
[[scenario]]
name = "one"
tasks = "Look around"
marks = ["smoke"]

[[scenario]]
name = "two: with spaces"
adoption_criteria = ["Would use it", { text = "Looks good", advisory = true }]
login_persona = "user"
user_identity = "You are {someone}."
mode = "Journey"

[[scenario]]
name = "three"
criteria = ["It works"]
"""
TICKET = (
    "# T-1\n\n## Acceptance criteria\n\n- The list is shown\n- [x] A note can be\n  added\n\n## Tasks\n\n- Not this\n"
)


def collected(project, *arguments, **options):
    run = project.run("--collect-only", "-q", *arguments, **options)
    return [line for line in run.output.splitlines() if "::" in line]


def test_root_files_and_globs_are_collected_whatever_testpaths_says(project):
    project.configure(pytest='testpaths = ["tests"]\nmarkers = ["smoke"]', tickets=[".specs/*.md"])
    project.write("tests/test_plain.py", "def test_plain(): pass")
    project.write("more.trial.toml", TRIAL)
    project.write(".specs/T-1.md", TICKET)
    assert sorted(collected(project)) == [
        ".specs/T-1.md::a-note-can-be-added",
        ".specs/T-1.md::the-list-is-shown",
        "more.trial.toml::add",
        "tests/test_plain.py::test_plain",
    ]
    assert collected(project, flag=False) == collected(project, "tests") == ["tests/test_plain.py::test_plain"]
    project.configure(pytest="collect_imported_tests = false", datasets=["answers"])
    entry = '{"description": "one", "evaluators": ["ValidJSON"]}'
    project.write("answers/deep/a.json", f'{{"runnable": "app.py:run", "entries": [{entry}]}}')
    assert len(collected(project)) == 5


def test_selection(project):
    project.configure(pytest='markers = ["smoke"]')
    project.write("trial.toml", THREE)
    project.write("qa/other.toml", TRIAL)
    assert collected(project, "-k", "three") == ["trial.toml::three"]
    assert collected(project, "-m", "smoke") == ["trial.toml::one"]
    assert len(collected(project, "-m", "trial")) == 3
    assert collected(project, "trial.toml::two: with spaces") == ["trial.toml::two: with spaces"]
    assert collected(project, "qa/other.toml") == ["qa/other.toml::add"]


@pytest.mark.slow
def test_stop_at_first_and_last_failed(project, app, model):
    project.write("trial.toml", TRIAL + TRIAL.replace('"add"', '"again"') + TRIAL.replace('"add"', '"later"'))
    project.run("-k", "add", model=model.will(fly(*ADD, LISTED))).expect(passed=1)
    project.run("-x").expect(1, passed=1, error=1)
    assert collected(project, "--lf") == ["trial.toml::again"]


@pytest.mark.slow
def test_list_as_json(project):
    project.configure(pytest='markers = ["smoke"]\nfilterwarnings = ["error"]')
    project.write("trial.toml", THREE)
    project.write("T-1.md", TICKET)
    listed = json.loads(project.agentqa("list", "--json", "trial.toml", "T-1.md").stdout)
    assert {
        trial["id"]: [(row["id"], " ".join(row["text"].split())) for row in trial["criteria"]] for trial in listed
    } == {
        "trial.toml::one": [("1", "Look around")],
        "trial.toml::two: with spaces": [("1", "Would use it"), ("2", "Looks good")],
        "trial.toml::three": [("1", "It works")],
        "T-1.md::the-list-is-shown": [("the-list-is-shown", "The list is shown")],
        "T-1.md::a-note-can-be-added": [("a-note-can-be-added", "A note can be added")],
    }
    assert not (project.root / ".agentqa").exists()
    project.write("T-1.md", "## AC\n- AC1: 日")
    assert "AC1: \\u65e5" in project.agentqa("list", "T-1.md", env={"PYTHONIOENCODING": "cp1252"}).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRIAL + "max_step = 3", 'trial.toml: scenario "add": unknown key "max_step". Did you mean "max_steps"?'),
        (TRIAL.replace('["Gamma {{unique}} is listed"]', '[{text = "x", advisry = true}]'), 'Did you mean "advisory"?'),
        (TRIAL.replace("[[scenario]]", "[[scenarios]]"), 'Did you mean "scenario"?'),
        (TRIAL.replace("[[scenario]]", "[scenario]"), "double brackets"),
        (TRIAL.replace('name = "add"', ""), 'scenario 1: "name" is required'),
        (TRIAL + "max_steps = 0", '"max_steps": Input should be greater than 0'),
        (TRIAL + TRIAL, 'two trials are named "add"'),
        ('[[scenario]]\nname = "bare"', 'it needs "tasks" or "criteria"'),
        (TRIAL + "stop_when = “curly”", "line 6"),
    ],
)
@pytest.mark.slow
def test_a_bad_file_is_a_collection_error(project, text, message):
    project.write("trial.toml", text)
    run = project.run().expect(2, error=1)
    assert message in run.output
    assert "Traceback" not in run.output


def test_a_bad_marker_is_a_collection_error(project):
    project.write("test_it.py", "import pytest\n@pytest.mark.trial(critera=['x'])\ndef test_it(): pass")
    assert (
        'test_it.py: test_it: unknown key "critera". Did you mean "criteria"?'
        in project.run().expect(2, error=1).output
    )


@pytest.mark.slow
def test_how_a_file_was_saved_keeps_its_recording(project, app, model):
    path = project.write("trial.toml", TRIAL)
    project.run(model=model.will(fly(*ADD, LISTED))).expect(passed=1)
    path.write_bytes(b"\xef\xbb\xbf" + (TRIAL + "max_steps = 9").replace("\n", "\r\n").encode())
    project.run().expect(0, passed=1)
    path.write_text(TRIAL, encoding="utf-16")
    project.run().expect(0, passed=1)
    path.write_text(TRIAL.replace("note", "café"), encoding="cp1252")
    assert "is not UTF-8" in project.run().expect(2, error=1).output
