"""An app that dies in the middle of a step makes the trial an error, not a failed criterion."""

from support.plugin_projects import copy_into


def test_an_app_that_dies_in_mid_step_is_an_error(project):
    copy_into(project, "dying_app")
    project.configure(serve="{python} app.py {port}")
    for trial in project.run().expect(1, error=2).report["trials"]:
        assert trial["verdict"] == "NOT_VERIFIED" and "stopped answering" in trial["summary"]
