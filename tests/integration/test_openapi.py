"""An OpenAPI document tells the pilot what exists, and checks what an answer should look like."""

from pathlib import Path

import pytest
from support.model import fly, judge
from support.servers import Response

from pytest_agentqa import HarnessError, StepFailed

DOCUMENT = (Path(__file__).parents[1] / "apps/notes_openapi.yaml").read_text()


@pytest.fixture
def documented(agentqa_trial, site, monkeypatch):
    site["/spec"] = Response(DOCUMENT)
    monkeypatch.setitem(vars(agentqa_trial.trial.bench.settings), "openapi", "/spec")


def test_answers_are_held_to_the_document(qa_http, site, documented):
    answers = {"1": {"title": "A", "due": None}, "2": {"title": "A", "parent": {"title": 7}}, "count": Response("1")}
    for name, answer in answers.items():
        site[f"/v1/notes/{name}"] = answer
    for name in ("count", "1"):
        qa_http.request("GET", f"/v1/notes/{name}")
        assert qa_http.check(schema=True).check.held
    qa_http.check(schema="Note")
    with pytest.raises(StepFailed, match='Did you mean "Note"'):
        qa_http.check(schema="Notes")
    for name, problem in (("2", r"\$.parent.title: 7 is not of type"), ("3", "does not allow for status 404")):
        qa_http.request("GET", f"/v1/notes/{name}")
        with pytest.raises(StepFailed, match=problem):
            qa_http.check(schema=True)


def test_a_document_that_is_not_there_is_no_failure_of_the_product(qa_http, site, documented):
    site["/spec"] = Response("", 404)
    with pytest.raises(HarnessError, match=r'"openapi" \(/spec\): .*404 from GET /spec'):
        qa_http.api()


def test_a_recording_replays_with_a_new_token_and_new_ids(project, site, model):
    project.configure(url=site.url)
    project.write("openapi.yaml", DOCUMENT)
    project.write("trial.toml", '[[scenario]]\nname = "add"\ntools = ["http"]\ncriteria = ["A note is kept"]')
    tokens, keeps = [], [True]

    def add(request):
        assert request.headers["authorization"] == f"Bearer {tokens[-1]}"
        site[f"/v1/notes/{700 + len(tokens)}"] = request.json if keeps else {"title": ""}
        return {"id": 700 + len(tokens)}

    site["POST /login"] = lambda request: tokens.append(f"canary-token-{len(tokens)}") or {"token": tokens[-1]}
    site["POST /v1/notes"] = add
    steps = fly(
        "http.request('POST', '/login')",
        "http.request('POST', '/v1/notes', json={'title': '{{unique}}'}, headers={'Authorization': 'Bearer {{hidden.token}}'})",
        "http.capture('id', json='id')",
        "http.request('GET', '/v1/notes/701')",
        "http.check(200, json={'title': '{{unique}}'}, schema=True)",
    )
    model.will(steps).evaluator = [judge(effect=True)]
    recorded = project.run(model=model).expect(0, passed=1)
    assert "POST /v1/notes Add a note" in model.seen_by("pilot")[0]
    kept = [path.read_text() for path in [*project.recordings, *recorded.folder.rglob("*.*")] if path.is_file()]
    assert "canary-token" not in "".join([*kept, str(model.requests), recorded.output])
    assert project.run().expect(0, passed=1).trial["mode"] == "replay"
    keeps.clear()
    assert project.run().expect(1, failed=1).trial["verdict"] == "FAIL"
