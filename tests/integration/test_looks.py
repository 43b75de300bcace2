"""A look is judged once, and then replays against its picture, on a machine with other fonts too."""

import re

import pytest
from PIL import Image, ImageOps
from support.batches import Change, record_and_replay
from support.model import fly, judge

from pytest_agentqa import StepFailed
from pytest_agentqa.checks.pictures import Lettering, Picture, png_of
from pytest_agentqa.core.result import Result
from pytest_agentqa.engine.judged import picture_change, volatile_regions
from pytest_agentqa.reports.page.payload import trial_of

# Like a chart library, it makes room for its labels.
CHART = """<canvas id=chart width=300 height=120></canvas><script>
const pen = chart.getContext('2d'); pen.font = '12px sans-serif';
const left = pen.measureText('100').width + 8; pen.fillText('100', 0, 12);
Object.entries(BARS).forEach(([name, height], at) => {
  pen.fillStyle = 'teal'; pen.fillRect(left + at * 70, 100 - height, 50, height); pen.fillText(name, left + at * 70, 115) })
</script>"""
OTHER_FONTS = """<fontconfig><include>/etc/fonts/fonts.conf</include><match target="pattern">
<edit name="family" mode="assign_replace" binding="strong"><string>DejaVu Sans Mono</string></edit></match>
<match target="font"><edit name="antialias"><bool>false</bool></edit></match></fontconfig>"""


def chart(**bars):
    return {"@/": CHART.replace("BARS", str(bars))}


def card(words="Paid in full", colour="green", above=""):
    badge = f"<b style='padding:4px;color:#fff;background:{colour}'>{words}</b> <button>Print ✓</button>"
    return {
        "@/": f"{above}<article style='width:fit-content;font-family:sans-serif'><h2>Größe 注文</h2>{badge}</article>"
    }


def form(title, hint, kind="text"):
    field = f"<input type={kind} placeholder='{hint}'>"
    return {"@/": f"<div role=dialog aria-labelledby=t><h2 id=t>{title}</h2>{field}<button>Save</button></div>"}


@pytest.mark.slow
def test_a_replay_with_other_fonts_is_red_only_if_the_look_changed(tmp_path):
    bars, badge = ["check('canvas', looks='two bars')"], ["check('article', looks='a green badge')"]
    field = ["check('dialog', looks='one wide field')"]
    due = ["fill('textbox', '{{today+7:%b %-d}}')", "check('paragraph', looks='a plain date')"]
    changes = {
        "due_date": Change(due, {"@/": "<input oninput='due.textContent = `Due ${value}`'><p id=due>"}, {}),
        "reworded_form": Change(field, form("New plan", "Name"), form("Plan ahead", "What is it called?")),
        "other_field": Change(field, form("New plan", "Name"), form("New plan", "Name", "checkbox")),
        "same_chart": Change(bars, chart(May=40, June=80), chart(May=40, June=80)),
        "lower_bar": Change(bars, chart(May=40, June=80), chart(May=40, June=65)),
        "moved_card": Change(badge, card(), card(above="<p style='height:2000.5px'>News")),
        "other_colour": Change(badge, card(), card(colour="olive")),
        "other_words": Change(badge, card(), card("Paid in part")),
    }
    (tmp_path / "fonts.conf").write_text(OTHER_FONTS)
    trials = record_and_replay(tmp_path, changes, replay_env={"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")})
    fonts = {Picture.read(path).lettering.fonts for path in tmp_path.glob("runs/*/trials/*same_chart*/**/*.png")}
    assert len(fonts - {""}) == 2
    (dated,) = (Picture.read(path).lettering.words for path in tmp_path.glob("*/__recordings__/*/due_date.1.png"))
    assert [words.text for words in dated] == ["Due", "xxxxx"]
    summaries = {name: trial["summary"] for name, trial in trials.items() if trial["verdict"] != "PASS"}
    assert summaries.keys() == {"lower_bar", "other_colour", "other_field", "other_words"}, summaries
    assert 'expected "full", but found "part"' in summaries["other_words"]
    (change,) = trial_of(Result.model_validate(trials["lower_bar"]), ())["changes"]
    assert list(change["pictures"]) == ["Before", "After", "Difference"]
    with Image.open(next(tmp_path.glob(f"runs/*/{change['pictures']['Difference']['path']}"))) as marked:
        assert (marked.getpixel((125, 28)), marked.getpixel((280, 28))) == ((224, 24, 45), (255, 255, 255))


@pytest.mark.slow
def test_an_update_takes_a_changed_picture_only_once_a_person_has_seen_it(project, site, model):
    site["/"] = card()["@/"]
    project.configure(url=site.url, trace="off")
    project.write("trial.toml", '[[scenario]]\nname = "a"\ncriteria = ["A paid bill stands out"]\n')
    project.run(model=model.will(fly("check('article', looks='a green badge')"))).expect(0, passed=1)
    kept = project.recordings[0].with_suffix(".1.png")
    recorded = kept.read_bytes()

    site["/"] = card(colour="olive")["@/"]
    note = project.run("--agent-qa-update").expect(1, failed=1).trial["notes"][-1]
    assert "It must show: a green badge; A paid bill stands out" in note
    confirmation = re.search(r"--agent-qa-confirm=\S+", note)[0]
    site["/"] = card(colour="red")["@/"]
    project.run("--agent-qa-update", confirmation).expect(1, failed=1)
    assert kept.read_bytes() == recorded
    site["/"] = card(colour="olive")["@/"]
    project.run("--agent-qa-update", confirmation).expect(0, passed=1)
    assert kept.read_bytes() != recorded


def test_a_look_that_no_evaluator_will_judge_is_refused(site, qa_browser):
    site["/"] = "<h1>Shop</h1>"
    qa_browser.open()
    with pytest.raises(StepFailed, match="needs criterion="):
        qa_browser.check("heading", looks="calm")


def test_a_border_that_rounding_moved_by_a_pixel_is_no_change(tmp_path):
    for height in (40, 41):
        box = ImageOps.expand(Image.new("RGB", (100, height), "white"), 1, "black")
        (tmp_path / f"{height}.png").write_bytes(Picture(box, Lettering()).as_png(png_of(box)))
    assert not picture_change(tmp_path / "40.png", tmp_path / "41.png")


def test_only_a_small_part_of_a_picture_can_be_volatile(tmp_path):
    def drawn(*boxes):
        image = Image.new("RGB", (200, 200), "white")
        for box in boxes:
            image.paste("red", box)
        image.save(path := tmp_path / f"{hash(boxes)}.png")
        return path

    kept = drawn((10, 10, 30, 20))
    volatile = volatile_regions(kept, drawn((20, 10, 44, 20)))
    assert not picture_change(kept, drawn((12, 10, 48, 20)), volatile)
    assert "100 differ" in picture_change(kept, drawn((90, 90, 100, 100)), volatile)
    assert volatile_regions(kept, drawn((0, 0, 150, 150))) == ()


def test_a_look_that_the_evaluator_contradicts_fails_live_and_is_not_recorded(project, site, model):
    site["/"] = "<h1 style='color: blue'>Overdue</h1>"
    project.configure(url=site.url, trace="off")
    project.write("trial.toml", '[[scenario]]\nname = "a"\ncriteria = ["The heading is red"]\n')
    model.evaluator = [judge(answer="contradicts", reason="It is blue.", effect=False)]
    run = project.run(model=model.will(fly("check('heading', looks='it is red')"))).expect(1, failed=1)
    assert (run.trial["verdict"], project.recordings) == ("FAIL", [])
    assert "image_url" in str(model.requests[-1])
