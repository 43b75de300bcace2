"""What a failed replay leaves, to follow it by."""

import pytest
from support.model import fly
from support.notes_app import ADD, LISTED, TRIAL


def kept(run):
    return sorted(artifact["name"] for artifact in run.trial["artifacts"])


@pytest.mark.slow
def test_a_watched_replay_that_fails_keeps_pictures_and_a_trace_where_that_is_safe(project, app, model):
    project.write("trial.toml", TRIAL)
    project.configure(rehearse=False)
    project.run("--agent-qa-trace=off", model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)
    assert kept(project.run("--agent-qa-trace=retain-on-failure").expect(0, passed=1)) == []

    app.saves = False
    pictures = ["after-action-1.jpg", "after-action-2.jpg", "after-action-3.jpg", "failure.jpg"]
    assert kept(project.run("--agent-qa-retries=1").expect(1, failed=1)) == [*pictures, "trace.zip"]
    project.configure(secrets=["PASSWORD"], trace="retain-on-failure")
    assert kept(project.run(env={"PASSWORD": "hunter2-hunter2"}).expect(1, failed=1)) == pictures
