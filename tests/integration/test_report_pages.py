"""report.html and `agentqa view`, in a real browser."""

import re
import shutil
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from support import sample_runs

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.reports.page import report_html
from pytest_agentqa.tools.browser.chromium import executables

HOSTILE = "</script><img src=x onerror=alert(1)><!-- $title " + "w" * 200


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        installed = next(filter(None, executables(playwright, Settings())), None)
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def tab(chromium):
    with chromium.new_context() as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield tab
    assert errors == []


def show(tab, folder, results, address=""):
    """From a folder that holds nothing else, as when the file is mailed."""
    path = folder / "alone" / "report.html"
    path.parent.mkdir()
    path.write_text(report_html(sample_runs.end(folder, results), folder))
    tab.goto(path.as_uri() + address)


def verdicts(tab):
    return tab.locator(".trial").evaluate_all("rows => rows.map(row => row.dataset.verdict)")


def test_the_report_shows_failures_first_with_their_evidence(tab, tmp_path):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    show(tab, tmp_path, sample_runs.every_kind(tmp_path))
    expect(tab.locator("h1")).to_have_text("3 of 8 trials failed")
    assert verdicts(tab) == ["FAIL"] * 3 + ["NOT_VERIFIED"] * 2 + ["PASS"] * 2 + ["PENDING"]
    first = tab.locator(".trial").first
    first.locator("summary").click()
    expect(first.locator(".criterion")).to_contain_text(re.compile("FAIL.*77.00Observed.*77.00.*source: trial"))
    assert first.locator(".picture img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64
    expect(first.locator(".step:visible")).to_have_count(8)
    first.get_by_role("button", name="step 1", exact=True).first.click()
    expect(first.locator(".step:visible")).to_have_count(20)
    expect(first.locator(".step").first).to_be_focused()
    expect(tab.locator("#coverage tbody tr").first).to_contain_text(re.compile("/orders.*broken.*denied"))
    expect(tab.locator("#friction")).to_contain_text("seen 2 times")
    expect(tab.locator("#scores")).to_contain_text(re.compile("0.70.*1 of 2 pass.*−0.30"))
    assert [url for url in requests if not url.startswith("data:")] == [tab.url.partition("#")[0]]


def test_it_filters_by_keyboard_and_has_both_themes(tab, tmp_path):
    show(tab, tmp_path, sample_runs.every_kind(tmp_path))
    tab.keyboard.type("/answers")
    assert verdicts(tab) == ["FAIL", "PASS"]
    for key in ["Enter", "j", "Enter"]:
        tab.keyboard.press(key)
    expect(tab.locator(".trial.passed .criterion")).to_contain_text("score 1")
    expect(tab.locator(".trial.passed .body")).to_contain_text("Came out")
    tab.keyboard.press("Escape")
    tab.get_by_role("button", name="Could not run").press("Enter")
    expect(tab.locator(".trial")).to_have_attribute("data-id", "trial.toml::down")

    tab.emulate_media(color_scheme="dark")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    tab.get_by_title("Switch the theme").click()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_hostile_text_stays_text_and_fits_a_phone(tab, tmp_path):
    tab.set_viewport_size({"width": 360, "height": 700})
    show(tab, tmp_path, sample_runs.every_kind(tmp_path, HOSTILE))
    tab.locator(".trial").evaluate_all("rows => rows.forEach(row => { row.open = true })")
    expect(tab.locator(".criterion blockquote")).to_have_text([HOSTILE] * 8)
    expect(tab.locator("img[src=x]")).to_have_count(0)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_a_thousand_trials_are_laid_out_only_as_needed(tab, tmp_path):
    one = sample_runs.trial(tmp_path, "a::b")
    results = [one.but(id=f"a::entry {at}.", folder=f"trials/{at}") for at in range(1000)]
    show(tab, tmp_path, results, "#trial=a::entry 900.")
    expect(tab.locator(".trial[open]")).to_have_attribute("data-id", "a::entry 900.")
    tab.keyboard.press("Escape")
    expect(tab.locator(".trial")).to_have_count(50)
    tab.get_by_role("button", name="Show more (950 left)").click()
    expect(tab.locator(".trial")).to_have_count(200)


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    root = tmp_path_factory.mktemp("viewed")
    (root / "pyproject.toml").touch()
    command = [sys.executable, "-m", "pytest_agentqa", "view", "--port=0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield root, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def test_the_viewer_lists_the_project_and_follows_a_run(tab, viewer):
    root, address = viewer
    demo = sample_runs.PACKAGE / "demo/project"
    shutil.copytree(demo / "__recordings__/trial.toml", root / "__recordings__/trial.toml")
    shutil.copy(demo / "assistant.dataset.json", root)
    (root / "bad.dataset.json").write_text("[")
    tab.goto(address)
    expect(tab.locator("#recordings")).to_contain_text(re.compile(r"checkout.*\d+ steps"))
    expect(tab.locator("#datasets")).to_contain_text(re.compile(r"assistant.*\d+ entries.*unreadable"))

    folder = root / ".agentqa/runs/live"
    sample_runs.begin(folder, "trial.toml::first", "trial.toml::second")
    first = sample_runs.trial(folder, "trial.toml::first")
    tab.get_by_role("link", name="Under way").click()
    expect(tab.locator("h1")).to_have_text("1 of 2 trials done")
    sample_runs.trial(folder, "trial.toml::second", finished=False)
    tab.locator(".trial.running summary").click()
    expect(tab.locator(".running .step")).to_have_count(2)
    sample_runs.end(folder, [first, sample_runs.trial(folder, "trial.toml::second", "FAIL", steps=3)])
    expect(tab.locator("h1")).to_have_text("1 of 2 trials failed")
    expect(tab.locator(".trial.failed .step")).to_have_count(3)
    assert tab.locator(".picture img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64


def test_the_viewer_serves_only_artifacts_and_only_to_its_own_name(viewer):
    root, address = viewer
    folder = root / ".agentqa/runs/killed"
    result = sample_runs.trial(folder, "a::b", "FAIL", finished=False)
    (folder / "run.json").write_text(sample_runs.begin(folder).but(process_started=0).model_dump_json())
    (root / "private.txt").write_text("private")
    artifacts = folder / result.folder / "artifacts"
    (artifacts / "link.png").symlink_to(root / "private.txt")
    (artifacts / "page.html").write_text("<script></script>")
    with httpx.Client(base_url=address, trust_env=False) as client:
        inside = f"/runs/killed/{result.folder}/artifacts"
        assert client.get(f"{inside}/page.html").headers["content-disposition"].startswith("attachment")
        for path in [
            f"{inside}/link.png",
            f"{inside}/%00",
            f"{inside}/{'..%2F' * 6}private.txt",
            "/private.txt",
            "/runs/%2E%2E/",
        ]:
            assert client.get(path).status_code == 404, path
        assert "NOT_VERIFIED: The run stopped: 1 stopped" in client.get("/runs/killed/").text
        for path, status in [("/", 403), ("/runs/killed/", 404), ("/guessed/runs/killed/", 404)]:
            assert client.get(httpx.URL(address).copy_with(path=path)).status_code == status
        for path in ["/", "/events", "/runs/killed/"]:
            assert client.get(path, headers={"Host": "other.test"}).status_code == 400
