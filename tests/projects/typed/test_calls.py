"""A user's tests, which mypy reads and nothing runs. Each wrong line names the error that it must get."""

from collections.abc import Callable
from pathlib import Path
from typing import assert_type

from pytest_agentqa import (
    AppSteps,
    BrowserSteps,
    FigureSteps,
    HttpSteps,
    InboxSteps,
    PilotHandle,
    Receipt,
    Result,
    ShellSteps,
    Steps,
    WebMcpSteps,
)


def test_browser(qa_browser: BrowserSteps) -> None:
    assert_type(qa_browser.click('button "Accept"', optional=True), Receipt)
    qa_browser.upload("Photo", ["a.png", Path("b.png")])
    qa_browser.check(text=qa_browser.variables["unique"], criterion=[1, "AC2"], where={"row": "Lamp"})
    qa_browser.clik("Save")  # error: attr-defined
    qa_browser.fill("Name")  # error: call-arg
    qa_browser.click("Save", criterion=1)  # error: call-arg
    qa_browser.check(text="Saved", optional=True)  # error: call-arg
    qa_browser.check("row", count="3")  # error: arg-type


def test_others(
    qa_http: HttpSteps,
    qa_shell: ShellSteps,
    qa_inbox: InboxSteps,
    qa_webmcp: WebMcpSteps,
    qa_app: AppSteps,
    argv: list[str],
) -> None:
    qa_http.request("POST", "/photos", files={"photo": "a.png"})
    qa_shell.run(argv)
    qa_inbox.check(to="ada@example.com", count=1, criterion=1)
    qa_webmcp.check(json={"total": 3})
    qa_app.open("quote", theme="dark")
    qa_http.check("200")  # error: arg-type
    qa_shell.check(stream="stdin")  # error: arg-type
    qa_inbox.read(sender="Ada")  # error: call-arg
    qa_webmcp.call()  # error: call-arg
    qa_app.open("quote", theme="blue")  # error: arg-type


def test_pilot(qa_pilot: PilotHandle, qa_figure: FigureSteps, qa_tools: Callable[[str], Steps]) -> None:
    assert_type(qa_pilot.run(), Result)
    assert_type(qa_figure.show("chart.png", criterion=2), Receipt)
    assert_type(qa_tools("database").query("select 1"), Receipt)
    qa_pilot.run("now")  # error: call-arg
    qa_figure.show("chart.png", question=2)  # error: call-arg


async def test_awaited(qa_browser: BrowserSteps, qa_pilot: PilotHandle, qa_figure: FigureSteps) -> None:
    assert_type(await qa_browser.aio.click("Save"), Receipt)
    assert_type(await qa_pilot.aio.run(), Result)
    assert_type(await qa_figure.aio.show("chart.png"), Receipt)
    qa_browser.aio.check(text="Saved")  # error: unused-coroutine
    await qa_browser.check(text="Saved")  # error: misc
    await qa_browser.aio.click()  # error: call-arg
