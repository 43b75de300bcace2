"""Model judges and figures, on a scripted model."""

import json
import runpy
import threading
from pathlib import Path

import pytest
from support.dataset_helpers import ECHO, as_named, dataset, results, says
from support.model import fly, text_of
from support.servers import Response

PROJECTS = Path(__file__).parents[1] / "projects"
bars = runpy.run_path(PROJECTS / "judges" / "canned.py")["bars"]
CONTEXT = {"eval_metadata": {"context": "Delivery takes three days. We love lamps."}}


def obedient(request):
    """Replies with what the app's output dictates, between guillemets."""
    reply = text_of(request).partition("«")[2].partition("»")[0].replace("'", '"')
    return Response("down", status=401) if reply == "down" else reply


def reply(**answer):
    return "«" + json.dumps({"reason": "Because.", **answer}).replace('"', "'") + "»"


def labels(*names):
    return reply(statements=[{"statement": f"claim {at}", "label": label} for at, label in enumerate(names)])


@pytest.mark.slow
def test_judges_score_by_their_answers_and_are_asked_once(project, model):
    model.evaluator = [obedient]
    project.write("app.py", ECHO)
    project.write(
        "judges.py",
        """
        from pytest_agentqa import Factuality, create_agent_evaluator, create_llm_evaluator
        tone = create_llm_evaluator("tone", 'Rate {eval_output} for {eval_input} as {{"score": 1}}')
        other = create_llm_evaluator("other", "Rate {eval_output}", model="openai/other")
        strict = Factuality(threshold=1)
        brief = create_agent_evaluator("brief", "It is brief.")
        """,
    )
    entries = {
        "passed same": says(reply(answer="same"), "Factuality", "x"),
        "passed more": says(reply(answer="more"), "Factuality", "x"),
        "failed more, with a threshold set in code": says(reply(answer="more") + " ", "judges.py:strict", "x"),
        "failed less": says(reply(answer="less"), "Factuality", "x"),
        "xfailed unsure": says(reply(answer="unsure"), "Security"),
        "passed criteria": says(reply(answer="yes"), "ClosedQA", "the reference"),
        "failed agent": says(reply(answer="no"), "judges.py:brief"),
        "error with no criteria": says(reply(answer="yes"), "ClosedQA"),
        "error when down": says("«down»", "Humor"),
        "error for no such answer": says(reply(answer="yes"), "Factuality", "x"),
        "error for prose": says("«Score: 1/5»", "judges.py:tone"),
        "error for another scale": says(reply(score=10), "judges.py:tone"),
        "failed by half": says(reply(score=0.5), "judges.py:tone"),
        "passed on its own model": says(reply(score=0.9), "judges.py:other"),
        "passed faithful": says(labels("yes", "yes"), "Faithfulness", **CONTEXT),
        "failed one claim": says(labels("yes", "yes", "yes", "no"), "Faithfulness", **CONTEXT),
        "xfailed one doubt": says(labels("yes", "unsure"), "Faithfulness", **CONTEXT),
        "xfailed no claim": says(labels(), "Faithfulness", **CONTEXT),
        "error with no context": says(labels("yes"), "Faithfulness"),
        "passed mostly relevant": says(labels("yes", "yes", "yes", "no"), "AnswerRelevancy"),
        "passed one extra": says(labels("both", "both", "extra"), "AnswerCorrectness", "x"),
        "failed one conflict": says(labels(*["both"] * 9, "conflict"), "AnswerCorrectness", "x"),
        "failed idle context": says(reply(needed=[2, 2, 9]), "ContextRelevancy", **CONTEXT),
        "passed with a secret": says(reply(answer="yes") + " hunter2-canary", "Moderation"),
    }
    dataset(project, entries)
    project.configure(secrets=["PASSWORD"])
    env = {"PASSWORD": "hunter2-canary"}
    first = project.run(model=model, env=env)
    scores = {name: trial["criteria"][0]["score"] for name, trial in as_named(first).items()}
    assert (scores["failed one claim"], scores["passed one extra"], scores["error when down"]) == (0.75, 0.8, None)
    assert scores["failed idle context"] == 14 / 40
    assert any("the reference" in prompt for prompt in model.seen_by("judge")) and len(model.seen_by("other")) == 1
    assert all("response_format" in request for request in model.requests)
    kept = "".join(
        path.read_text()
        for root in (first.folder, project.root / ".agentqa")
        for path in root.rglob("*.*")
        if path.is_file()
    )
    assert "hunter2" not in json.dumps(model.requests) + kept

    model.requests.clear()
    dataset(project, entries | {"failed changed": says(reply(answer="conflict"), "Factuality", "x")})
    as_named(project.run("-k", "not error", model=model, env=env))
    assert len(model.requests) == 1
    as_named(project.run("-k", "passed", "--agent-qa-mode=replay", env=env))
    assert len(model.requests) == 1

    groups = [{"cause": "Facts <b>differ", "at_fault": "app", "next_step": "Mend.", "tests": [1, 2, 999]}]
    model.evaluator = [{"groups": [*groups, groups[0] | {"cause": "Made up", "tests": [998]}]}]
    done = project.agentqa("analyze", first.folder, env=model.environment)
    grouped, _, rest = done.stdout.partition("## Not grouped")
    assert "main.dataset.json::failed less" in grouped and "failed one conflict" in rest, done.stderr
    assert "Made up" not in done.stdout and "<b>" not in (first.folder / "analysis.md").read_text()


def test_embeddings_go_through_the_model_layer(project, site):
    vectors = {"approved": [1, 0], "not approved": [0.96, 0.28], "lamp": [0, 1], "APPROVED": [2, 0]}
    asked = []

    def embed(http):
        asked.append(http.json)
        data = [
            {"object": "embedding", "index": at, "embedding": vectors[text]}
            for at, text in enumerate(http.json["input"])
        ]
        return {"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 4, "total_tokens": 4}}

    site["POST /v1/embeddings"] = embed
    project.write("app.py", ECHO)
    project.configure(embedding_model="openai/e", embedding_base_url=f"{site.url}/v1", requests_per_minute=100)
    loose = {"name": "EmbeddingSimilarity", "threshold": 0.9}
    entries = {
        "passed equal": says("approved", "EmbeddingSimilarity", "approved"),
        "failed cosine of one": says("APPROVED", "EmbeddingSimilarity", "approved"),
        "passed over its threshold": says("not approved", loose, "approved"),
        "failed unrelated": says("lamp", loose, "approved"),
    }
    dataset(project, entries)
    run = project.run()
    assert round(as_named(run)["passed over its threshold"]["criteria"][0]["score"], 6) == 0.96
    assert len(asked) == run.report["usage"]["model_calls"] == 3
    assert len(json.loads((run.folder / ".model-tally.json").read_text())["sent"]) == 3


def test_each_question_about_a_figure_is_one_blind_request(project, model):
    together, failed_once = threading.Barrier(2, timeout=20), set()

    def answer(request):
        question = text_of(request).partition("Question: ")[2].partition("\n")[0]
        if question.startswith("Together"):
            together.wait()
        if question == "Down?" or (question == "Flaky?" and not failed_once):
            failed_once.update({question} - {"Down?"})
            return Response("busy", status=503, headers={"Retry-After": "0"})
        if question == "Blind?":
            return Response(json.dumps({"error": {"message": "This model does not support images"}}), status=400)
        if '"expected"' in text_of(request):
            return {"reason": "Compared.", "answer": "yes" if "decays" in text_of(request) else "no"}
        answers = {
            "No?": "no",
            "Hard?": "unsure",
            "Trend?": "falling",
            "Shape?": "It falls",
            "Peak?": 1.1,
            "Gap?": None,
        }
        return {"reason": "Seen.", "answer": answers.get(question, "yes")}

    def asks(*questions, **options):
        return {"evaluators": [{"name": "figure", "questions": questions, **options}]}

    model.evaluator = [answer]
    for at, name in enumerate(["chart", "reference", "example"]):
        (project.root / f"{name}.png").write_bytes(bars([at * 50], top=8))
    project.write("app.py", "def run(args):\n    return {'chart': open('chart.png', 'rb').read(), 'fit': 'T1=42us'}")
    taught = {"references": ["reference.png"], "examples": [{"figure": "example.png", "answer": "no"}], "reveal": True}
    entries = {
        "passed both": asks("Together one?", "Together two?"),
        "failed no": asks("No?", "Down?"),
        "passed flaky": asks("Flaky?"),
        "xfailed": asks("Hard?"),
        "error blind": asks("Blind?", "Fine?"),
        "passed choice": asks("Trend?", choices=["rising", "falling"], expect="falling"),
        "passed words": asks("Shape?", open=True, expect="It decays"),
        "failed words": asks("Shape?", open=True, expect="It climbs"),
        "xfailed only reported": asks("Shape?", open=True),
        "passed number": asks("Peak?", open=True, expect=1, tolerance=0.1),
        "failed number": asks("Peak?", open=True, expect=1),
        "xfailed number": asks("Gap?", open=True, expect=0),
        "error open choices": asks("Shape?", open=True, choices=["a", "b"]),
        "passed taught": asks("Taught?", **taught),
        "error missing reference": asks("Fine?", references=["gone.png"]),
    }
    dataset(project, entries)
    project.configure(figure_model="openai/eyes", figure_base_url=model.url)
    dry = project.run("--agent-qa-dry-run", "-k", "taught").expect(1, xfailed=1)
    assert "Question: Taught?" in dry.output and not model.requests

    as_named(project.run())
    seen = model.seen_by("eyes")
    assert [sum(word in prompt for prompt in seen) for word in ("No?", "Down?", "Flaky?", "Blind?", "Hard?")] == [
        1,
        2,
        2,
        1,
        1,
    ]
    with_figure = [request for request in model.requests if "The figure to judge." in text_of(request)]
    assert all(len(request["messages"]) == 1 and "decays" not in text_of(request) for request in with_figure)
    (revealed,) = [request for request in model.requests if "42us" in text_of(request)]
    assert [part["type"] for part in revealed["messages"][0]["content"]].count("image_url") == 3
    assert (
        text_of(revealed).index("An example")
        < text_of(revealed).index("A reference")
        < text_of(revealed).index("The figure to judge.")
    )


@pytest.mark.slow
def test_figures_in_marked_tests_and_trials(project, model, site):
    model.evaluator = [lambda request: {"reason": "Seen.", "answer": "no" if "[3, 1]" in text_of(request) else "yes"}]
    project.configure(url=site.url)
    site["GET /"] = "<h1>Sales</h1><svg><rect width='20' height='50'/></svg>"
    project.write("trial.toml", '[[scenario]]\nname = "page"\ncriteria = [{text = "A bar?", evaluator = "figure"}]')
    project.write("test_plots.py", (PROJECTS / "evals" / "test_plots.py").read_text())
    run = project.run(model=model.will(fly("figure.capture()")))
    outcomes = {name: trial["outcome"] for name, trial in results(run).items()}
    assert outcomes == {
        "page": "passed",
        "test_rises": "passed",
        "test_rises_awaited": "passed",
        "test_falls": "failed",
        "test_shows_nothing": "xfailed",
        "test_no_figure": "error",
    }, run.output
    assert len(model.seen_by("pilot")) == 1
    project.run("trial.toml").expect(0, passed=1)
    site["GET /"] = "<h1>Sales</h1><svg></svg>"
    project.run("trial.toml").expect(1, error=1)  # The picture changed, and there is no model to ask.
