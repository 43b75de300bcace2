"""The browser."""

from typing import Literal

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class BrowserSettings(Table):
    browser: str | None = setting(None, "The path of Chromium, Chrome or Edge.")
    headed: bool = setting(False, "Show the browser's window.", flag="--agent-qa-headed")
    trace: Literal["auto", "on", "off"] = setting(
        "auto", "Playwright's trace. auto: for live trials with no secret or login.", flag="--agent-qa-trace"
    )
    wait: float = setting(5, "Seconds that a step waits for its target, and a check for what it expects.", ge=0)
    step_timeout: float = setting(60, "Seconds after which any step is given up.", gt=0)
    ignore_errors: tuple[str, ...] = setting((), "Parts of page or server errors that are known noise.")

    def is_noise(self, error: str) -> bool:
        return any(part in error for part in self.ignore_errors)
