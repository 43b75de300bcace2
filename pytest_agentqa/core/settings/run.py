"""The app, and how trials are run against it."""

from pathlib import Path
from typing import Literal

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class RunSettings(Table):
    url: str | None = setting(None, "The app's address.", flag="--agent-qa-url")
    serve: str | None = setting(None, "Command that starts the app; {port} and {python} are filled in.")
    serve_timeout: float = setting(60, "Seconds to wait for the served app to answer.", gt=0)

    mode: Literal["auto", "replay", "live"] = setting(
        "auto", "auto: replay, else fly and record. replay: never a model. live: fly afresh.", flag="--agent-qa-mode"
    )
    strict: bool = setting(False, "Fail every trial that would xfail, and every healed one.", flag="--agent-qa-strict")
    out: Path | None = setting(None, "This run's folder; .agentqa/runs/<id> by default.", flag="--agent-qa-out")
    reproduce: Path | None = setting(
        None, "A failure's reproduction.json, to replay in place of the recording.", flag="--agent-qa-reproduce"
    )
