"""report.html and `agentqa view`, in a real browser."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from support import sample_runs
from support.model import act, submit
from support.notes_app import ADD, LISTED, TRIAL

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import write_whole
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


def test_three_failures_fit_the_first_screen_and_each_verdict_has_one_colour(tab, tmp_path):
    show(tab, tmp_path, sample_runs.every_kind(tmp_path))
    for row in tab.locator(".trial.failed").all():
        expect(row).to_be_in_viewport(ratio=1)
    badges = tab.locator(".badge", has_text="NOT_VERIFIED")
    colours = badges.evaluate_all("badges => badges.map(badge => getComputedStyle(badge).color)")
    assert len(colours) == 2 and len(set(colours)) == 1


def test_the_address_keeps_the_filter_and_the_open_trial(tab, tmp_path):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    show(tab, tmp_path, sample_runs.every_kind(tmp_path, "Enter the password"))
    box = tab.get_by_role("searchbox")
    for typed, found in [("PASS", ["PASS"] * 2), ("failed", ["FAIL"] * 3)]:
        box.fill(typed)
        assert verdicts(tab) == found
    tab.goto("about:blank")
    tab.go_back()
    expect(box).to_have_value("failed")
    assert verdicts(tab) == ["FAIL"] * 3
    box.press("Escape")
    expect(box).not_to_be_focused()

    tab.locator(".trial summary", has_text="vague").click()
    assert tab.url.endswith("report.html#trial=trial.toml%3A%3Avague")
    tab.get_by_role("button", name="Copy link").click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert tab.evaluate("navigator.clipboard.readText()") == tab.url


def test_a_live_flight_on_a_ticket_reads_in_plain_words_with_its_findings(tab, project, app, model):
    identity = "agentqa: {user_identity: You run a clinic.}"
    project.write(
        "N-1.md", f"---\n{identity}\n---\n# N-1: Notes\n## Acceptance criteria\n- A new note is listed\n- Alpha is"
    )
    friction = {"category": "bug", "description": "No dates", "receipt": "r1", "evidence": "Alpha"}
    model.will(
        [("record_friction", friction | {"severity": "high", "ownership": "product"})],
        act(*ADD, LISTED.replace(", criterion=1", "")) + submit(verdict="It needs dates.", recommend="conditional"),
    )
    project.configure(rehearse=False)
    run = project.run("N-1.md", "-k", "new", model=model).expect(0, passed=1)
    (shown,) = run.trial["criteria"][0]["shown"]
    assert re.fullmatch(r'After clicking the "Save" button, .*Gamma q\w+.*', shown)
    texts = {name: (run.folder / name).read_text() for name in ("junit.xml", "report.md", "ticket-comment.md")}
    assert all(shown in text for text in [run.output, *texts.values()])
    for text in [run.output, texts["report.md"], (run.folder / "handoff.md").read_text()]:
        assert all(words in text for words in ["No dates", "recommends: conditional", "It needs dates."])

    tab.goto((run.folder / "report.html").as_uri())
    expect(tab.locator(".ticket")).to_contain_text(re.compile("N-1: Notes.*1 of 2 proven, 1 not run"))
    expect(tab.locator(".criterion")).to_contain_text(shown)
    expect(tab.locator(".figures")).to_contain_text(re.compile(r"3 calls, [\d,]+ tokens"))
    expect(tab.locator("#friction")).to_contain_text(re.compile("worth a ticket.*No dates"))
    assert tab.locator(".step img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 1280
    save = tab.locator(".step", has_text='Click the "Save" button')
    expect(save.locator("code")).to_be_hidden()
    tab.get_by_role("button", name="Show the code").click()
    expect(save.locator("code")).to_be_visible()


def test_hostile_text_stays_text_and_fits_a_phone(tab, tmp_path):
    tab.set_viewport_size({"width": 360, "height": 700})
    show(tab, tmp_path, sample_runs.every_kind(tmp_path, HOSTILE))
    tab.locator(".trial").evaluate_all("rows => rows.forEach(row => { row.open = true })")
    expect(tab.locator(".criterion blockquote")).to_have_text([HOSTILE] * 8)
    tab.locator("#coverage .scroll").evaluate("table => table.scrollTo(9999, 0)")
    assert 0 <= tab.locator("#coverage tbody th").first.bounding_box()["x"] < 30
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
    demo = sample_runs.PACKAGE / "demo/project"
    shutil.copytree(demo / "__recordings__/trial.toml", root / "__recordings__/trial.toml")
    shutil.copy(demo / "assistant.dataset.json", root)
    command = [sys.executable, "-m", "pytest_agentqa", "view", "--port=0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield root, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def test_the_viewer_lists_the_project_and_follows_a_run(tab, viewer):
    root, address = viewer
    (root / "bad.dataset.json").write_text("[")
    tab.goto(address)
    expect(tab.locator("#recordings")).to_contain_text(re.compile(r"checkout.*\d+ steps"))
    expect(tab.locator("#datasets")).to_contain_text(re.compile(r"assistant.*\d+ entries.*unreadable"))

    folder = root / ".agentqa/runs/live"
    sample_runs.begin(folder, "trial.toml::first", "trial.toml::second")
    first = sample_runs.trial(folder, "trial.toml::first")
    tab.get_by_role("link", name="Under way").click()
    expect(tab.locator("h1")).to_have_text("1 of 2 trials done")
    tab.goto(f"{tab.url}#trial=trial.toml::second")
    sample_runs.trial(folder, "trial.toml::second", finished=False)
    expect(tab.locator(".trial.running[open] .step")).to_have_count(2)

    copy = tab.locator(".trial.running").get_by_role("button", name="Copy link")
    copy.focus()
    sample_runs.trial(folder, "trial.toml::second", finished=False, steps=3)
    expect(tab.locator(".running .step")).to_have_count(3)
    expect(copy).to_be_focused()
    tab.get_by_role("button", name="Running 1").hover()
    tab.mouse.down()
    sample_runs.trial(folder, "trial.toml::second", finished=False, steps=4)
    tab.wait_for_timeout(600)  # For the update to arrive in the middle of the click.
    tab.mouse.up()
    expect(tab.locator(".running .step")).to_have_count(4)
    assert verdicts(tab) == ["RUNNING"]
    tab.keyboard.press("Escape")
    sample_runs.end(folder, [first, sample_runs.trial(folder, "trial.toml::second", "FAIL", steps=3)])
    expect(tab.locator("h1")).to_have_text("1 of 2 trials failed")
    expect(tab.locator(".trial.failed .step")).to_have_count(3)
    assert tab.locator(".picture img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64


def test_a_page_that_has_lost_the_viewer_does_not_say_running(chromium, viewer):
    root, address = viewer
    sample_runs.begin(root / ".agentqa/runs/lost", "a::b")
    with chromium.new_context() as context:
        tab = context.new_page()
        tab.route("**/events", lambda route: route.abort())
        tab.goto(f"{address}runs/lost/")
        expect(tab.get_by_role("alert")).to_contain_text("connection to the viewer is lost")
        expect(tab.locator(".hero .badge")).to_have_text("DISCONNECTED")


def test_recordings_and_datasets_open_with_their_history_and_what_has_changed(tab, viewer):
    root, address = viewer
    name = "__recordings__/trial.toml/cart.json"
    (root / name).with_suffix(".1.png").write_bytes(sample_runs.PICTURE)
    for path in (root / name).parent.iterdir():
        os.utime(path, (0, 0))
    for run, verdict, flaky in [("one", "FAIL", False), ("two", "PASS", True), ("three", "PASS", False)]:
        folder = root / ".agentqa/runs" / run
        results = [
            sample_runs.trial(folder, item, verdict, mode="replay", flaky=flaky)
            for item in ("trial.toml::cart", "assistant.dataset.json::quotes the returns policy")
        ]
        sample_runs.end(folder, results)
    write_whole(folder / "recordings" / name, (root / name).read_text().replace("Update", "Apply"))

    tab.goto(address)
    tab.get_by_role("link", name=re.compile("^cart.*changed")).click()
    expect(tab.locator("#criteria")).to_contain_text("Check that Total shows $120.50")
    expect(tab.locator("#steps")).to_contain_text('Click the "Add to cart" button of Paper Lantern')
    assert tab.locator("#pictures img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64
    expect(tab.locator("#history")).to_contain_text(re.compile("2 of 3 runs passed, and 1 was flaky.*1.5 s"))
    expect(tab.locator(".change")).to_contain_text(re.compile('Before.*"Update" button.*After.*"Apply" button'))
    subprocess.run(shlex.split(tab.locator(".command code").inner_text()), cwd=root, check=True)
    tab.reload()
    expect(tab.locator("#changes")).to_have_count(0)
    expect(tab.locator("#steps")).to_contain_text('"Apply" button')
    tab.get_by_role("link", name="Latest result").click()
    expect(tab.locator(".trial[open]")).to_have_attribute("data-id", "trial.toml::cart")

    tab.goto(address)
    tab.get_by_role("link", name=re.compile("assistant.*entries")).click()
    tab.get_by_text("quotes the returns policy").click()
    expect(tab.locator(".trial[open]")).to_contain_text(re.compile("PASS.*Input.*Scored by", re.DOTALL))


@pytest.mark.slow
def test_our_own_checks_find_each_page_accessible_and_fitting(viewer, project):
    root, address = viewer
    folder = root / ".agentqa/runs/all"
    sample_runs.end(folder, sample_runs.every_kind(folder))
    project.configure(url=address)
    project.write("test_it.py", (Path(__file__).parents[1] / "projects/own_pages/test_it.py").read_text())
    project.run().expect(0, passed=2)


def test_the_viewer_serves_only_artifacts_and_only_to_its_own_name(viewer):
    root, address = viewer
    folder = root / ".agentqa/runs/killed"
    result = sample_runs.trial(folder, "a::b", "FAIL", finished=False)
    (folder / "run.json").write_text(sample_runs.begin(folder, "a::b", "a::c").but(process_started=0).model_dump_json())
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
            "/recording?path=private.txt",
            "/dataset?path=../private.txt",
            "/runs/%2E%2E/",
        ]:
            assert client.get(path).status_code == 404, path
        assert "NOT_VERIFIED: The run stopped: 1 stopped, 1 not started" in client.get("/runs/killed/").text
        for path, status in [("/", 403), ("/runs/killed/", 404), ("/guessed/runs/killed/", 404)]:
            assert client.get(httpx.URL(address).copy_with(path=path)).status_code == status
        for path in ["/", "/events", "/runs/killed/"]:
            assert client.get(path, headers={"Host": "other.test"}).status_code == 400


@pytest.mark.slow
def test_a_changed_control_and_look_are_shown_before_and_after_with_the_command_that_accepts(tab, project, app, model):
    project.write("trial.toml", TRIAL)
    project.run(model=model.will(act(*ADD, LISTED, "check('heading', looks='it is large')") + submit())).expect(
        0, passed=1
    )
    app.button, app.extra = "Store", "<style>h1 { color: red }</style>"
    run = project.run().expect(1, failed=1)

    tab.goto((run.folder / "report.html").as_uri())
    control, look = (tab.locator("li.change").nth(at) for at in (0, 1))
    expect(control).to_contain_text(re.compile('The "Save" button.*The "Store" button', re.DOTALL))
    expect(look.get_by_role("img")).to_have_count(3)
    expect(tab.get_by_text("--agent-qa-update").first).to_be_visible()

    project.run("--agent-qa-update").expect(0, passed=1)
    assert project.run().expect(0, passed=1).trial["notes"] == []
