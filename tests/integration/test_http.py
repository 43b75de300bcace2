"""qa_http against loopback servers."""

import base64
import gzip
import json
import threading

import pytest
from support.mcp_kit import configure
from support.model import fly, judge
from support.servers import Response, redirect

from pytest_agentqa import HarnessError, StepFailed
from pytest_agentqa.tools.http.toolset import Http

TOKEN = "tok-5f1c9a7e22b04d"
LAMP = {"id": 17, "name": "Café lamp", "lit": True, "owner": None, "tags": ["11 items"], "price": 10.5}


def answer(data, status=200, **headers):
    return Response(json.dumps(data), status, {"Content-Type": "application/json", **headers})


@pytest.fixture
def items(site):
    rows = [{"id": 100, "name": "Alpha"}]

    def add(request):
        rows.append({"id": 100 + len(rows)} | request.json)
        return answer(rows[-1], 201, Location=f"/items/{rows[-1]['id']}")

    site["/items"] = lambda request: [row for row in rows if request.query.get("name") in (None, row["name"])]
    site["POST /items"] = add
    site["/items/101"] = lambda request: rows[1]
    return rows


def test_checks_hold_for_what_is_so_and_fail_for_what_is_not(qa_http, site):
    site["/lamp"] = answer(LAMP, Link="</next>; rel=next")
    qa_http.request("GET", "/lamp")
    true = [
        {"status": 200},
        {"status": [200, 204]},
        {"header": {"content-type": "application/json", "Link": True, "ETag": None}},
        {"json": {"id": 17.0, "$.lit": True, "owner": None, "length(tags)": 1, "@": LAMP}},
        {"text": ["Café lamp", "11 items"], "absent": "Desk", "missing": "password", "matches": r'"id": \d+'},
        {"schema": {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}},
    ]
    untrue = [
        {"status": 201},
        {"header": {"content-type": "text/html"}},
        {"header": {"Link": False}},
        *({"json": wrong} for wrong in ({"id": "17"}, {"lit": 1}, {"ownr": None}, {"length(nothing)": 0}, {"@": {}})),
        *({"text": wrong} for wrong in ("1 item", "10", "café lamp")),
        {"absent": "CAFÉ"},
        {"missing": "owner"},
        {"equals": "{}"},
        {"schema": {"properties": {"id": {"type": "string"}}}},
        {"status": 200, "text": "Desk"},
    ]
    for expected in true:
        assert qa_http.check(**expected).outcome == "held (held_before)"
    for expected in untrue:
        with pytest.raises(StepFailed, match="NOT as expected"):
            qa_http.check(**expected)


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({}, "Say what the check expects"),
        ({"text": " "}, "Empty text"),
        ({"json": {"rows.0": 1}}, "not a JMESPath"),
        ({"matches": "("}, "not a regular expression"),
        ({"schema": {"type": "thing"}}, "no JSON Schema"),
        ({"schema": True}, 'setting "openapi"'),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(qa_http, site, expected, message):
    site["/"] = LAMP
    qa_http.request("GET", "/")
    with pytest.raises(StepFailed, match=f"(?s)REFUSED.*{message}"):
        qa_http.check(**expected)


@pytest.mark.parametrize("encoding", ["utf-16-le", "latin-1"])
def test_what_is_not_text_shows_no_absence(qa_http, site, encoding):
    site["/"] = Response("Café".encode(encoding))
    qa_http.request("GET", "/")
    with pytest.raises(StepFailed, match=r"(?s)REFUSED.*can't be read as text"):
        qa_http.check(200, absent="Café")


def test_a_schema_fetches_nothing(qa_http, site):
    site["/"] = LAMP
    qa_http.request("GET", "/")
    with pytest.raises(StepFailed, match="which is not in it"):
        qa_http.check(schema={"$ref": f"{site.url}/schema.json"})
    assert len(site.requests) == 1


def test_what_holds_of_any_answer_is_a_bare_absence(qa_http, site):
    site["/"] = LAMP
    qa_http.request("GET", "/")
    vacuous = [{"absent": "x"}, {"missing": "x"}, {"json": {"`1`": 1}}, {"json": {"a == b": True}}, {"matches": ".*"}]
    for expected in [*vacuous, {"schema": {}}]:
        assert qa_http.check(**expected).check.bare_absence, expected


def test_a_misspelt_schema_is_refused(qa_http, site):
    site["/"] = LAMP
    qa_http.request("GET", "/")
    with pytest.raises(StepFailed, match='Did you mean "required"'):
        qa_http.check(200, schema={"type": "object", "requierd": ["owner"]})


def test_an_error_page_satisfies_no_check_until_its_status_is_named(qa_http, site):
    site["/broken"] = Response("Traceback: Alpha", 500)
    assert qa_http.request("GET", "/broken").faults == ("500 from GET /broken",)
    with pytest.raises(StepFailed, match="status 500 is an error"):
        qa_http.check(text="Alpha")
    qa_http.request("GET", "/gone")
    for beside in ({}, {"header": {"content-type": "text/html"}}):
        with pytest.raises(StepFailed, match="status 404 is an error"):
            qa_http.check(absent="Alpha", **beside)
    qa_http.check(404)
    qa_http.check(absent="Alpha")


def test_a_change_is_told_from_what_was_always_so(qa_http, items):
    qa_http.request("GET", "/items")
    made = qa_http.request("POST", "/items", json={"name": "Lamp {{unique}}"})
    assert [(write.method, write.path, write.status) for write in made.writes] == [("POST", "/items", 201)]
    assert qa_http.check(201).outcome == "held (only_accepted)"
    assert qa_http.check(json={"name": "Lamp {{unique}}"}).check.own_input
    qa_http.capture("id", json="id")
    assert qa_http.check(json={"id": "{{id}}"}).check.own_input
    qa_http.request("GET", "/items")
    assert qa_http.check(json={"length(@)": 2, "[1].id": "{{id}}"}).outcome == "held"
    assert qa_http.check(text="Alpha").check.held_before
    qa_http.request("GET", "/items", query={"name": "Alpha"})
    assert qa_http.check(json={"[].name": ["Alpha"]}).outcome == "held"
    assert qa_http.check(text="Alpha").check.own_input
    qa_http.request("GET", "/items/{{id}}")
    assert qa_http.check(json={"name": "Lamp {{unique}}"}).outcome == "held"
    assert qa_http.check(200, text="Lamp").check.held_before


def test_a_write_that_did_nothing_shows_no_change(qa_http, site, items):
    qa_http.request("DELETE", "/items/7")
    qa_http.request("GET", "/items/7")
    assert qa_http.check(404).check.held_before
    qa_http.request("GET", "/items")
    assert qa_http.check(200, absent="Beta").check.held_before
    qa_http.request("GET", "/items", query={"page": 1})
    assert qa_http.check(200, text="Alpha").check.held_before
    qa_http.request("GET", "/items", query={"name": "nobody"})
    qa_http.request("GET", "/items")
    assert qa_http.check(200, text="Alpha").check.held_before
    site["POST /form"] = redirect("/items")
    qa_http.request("POST", "/form", form={"name": "Beta"})
    assert qa_http.check(200, text="Alpha").check.held_before


LOOK = ["http.request('GET', '/items')", "http.check(200, text='Alpha')"]
DEAD = "http.request('POST', '/nothing', json={'name': 'Alpha'})"
FILTER = ["http.request('GET', '/items', query={'name': 'Nobody'})", "http.check(200, json={'length(@)': 0})"]


@pytest.mark.parametrize(
    ("steps", "cited", "verdict"),
    [
        ([*LOOK, DEAD, *LOOK], {}, "NOT_VERIFIED"),
        ([*LOOK, DEAD], {"receipt": "r4", "quote": "201"}, "NOT_VERIFIED"),
        ([*LOOK, "click('button')"], {"receipt": "r4", "quote": "Saved it"}, "NOT_VERIFIED"),
        ([*LOOK, *FILTER, DEAD], {}, "NOT_VERIFIED"),
        ([*LOOK, *FILTER, "http.check(200)"], {}, "PASS"),
    ],
)
def test_a_look_from_before_an_action_is_not_its_effect(project, model, site, items, steps, cited, verdict):
    site["POST /nothing"], site["/"] = answer({}, 201), "<button onclick=\"innerText = 'Saved it'\">Save</button>"
    project.configure(url=site.url)
    project.write("trial.toml", '[[scenario]]\nname = "it"\ncriteria = ["The API call takes effect"]')
    model.pilot, model.evaluator = [fly(*steps)], [judge(effect=True, **cited)]
    trial = project.run(model=model).trial
    assert trial["verdict"] == verdict, trial["summary"]
    assert ("show no effect" in trial["summary"]) == (verdict != "PASS")


@pytest.mark.parametrize("looked_before", [False, True])
def test_a_dead_button_shows_no_change(qa_http, qa_browser, site, items, looked_before):
    site["/"] = "<button>Add Alpha</button>"
    qa_browser.open()
    if looked_before:
        qa_http.request("GET", "/items")
    qa_browser.click("button")
    qa_http.request("GET", "/items")
    assert qa_http.check(200, text="Alpha").check.held_before


def test_an_echo_is_known_in_any_spelling(qa_http, items):
    qa_http.request("POST", "/items", json={"name": "Lamp", "watts": 40})
    for text in ("Lamp", "40", '"name": "Lamp"'):
        assert qa_http.check(text=text).check.own_input, text


def test_a_location_is_a_whole_address(qa_http, site):
    site["/desk"] = redirect(f"{site.url}/admin/login?next=/desk#top")
    qa_http.request("GET", "/desk", follow=False)
    for address in ("/admin/login", "/admin/login?next=/desk", "{{url}}/admin/login", "/admin/login?next=/desk#top"):
        qa_http.check(header={"location": address})
    for address in ("/desk", "/desk#top", "/login", "/", "/admin/login?next=/"):
        with pytest.raises(StepFailed, match="NOT as expected"):
            qa_http.check(header={"location": address})


def test_a_private_answer_is_not_one_that_a_cdn_may_store(qa_http, site, agentqa_trial, monkeypatch):
    site["/bill"] = answer({}, **{"Cache-Control": "private", "CDN-Cache-Control": "max-age=600"})
    qa_http.request("GET", "/bill")
    qa_http.check(header={"cache-control": "private"})
    monkeypatch.setattr(agentqa_trial.trial.bench, "asked", lambda: "Bills are never stored by shared caches")
    with pytest.raises(StepFailed, match="a CDN obeys cdn-cache-control"):
        qa_http.check(header={"cache-control": "private"})


def test_bodies_are_sent_as_they_were_given(qa_http, site, tmp_path):
    (tmp_path / "a.csv").write_text("x,y")
    qa_http.request("post", "/a?x=1", query={"y": "é &"}, form={"k": "v w"})
    qa_http.request("PUT", "/a", body='{"id": 1}')
    qa_http.request("POST", "/a", files={"sheet": tmp_path / "a.csv"}, form={"k": "v"})
    form, raw, upload = site.requests
    assert (form.query, form.form) == ({"x": "1", "y": "é &"}, {"k": "v w"})
    assert (raw.json, raw.headers["content-type"]) == ({"id": 1}, "application/json")
    assert b'filename="a.csv"' in upload.body and b"x,y" in upload.body
    with pytest.raises(StepFailed, match="Give one body"):
        qa_http.request("POST", "/a", json={}, body="")
    with pytest.raises(StepFailed, match="no answer to look at"):
        qa_http.check(200)


def test_wait_asks_again_but_never_repeats_a_write(qa_http, site):
    site["/job"] = lambda request: {"done": len(site.requests) > 2}
    qa_http.request("GET", "/job")
    qa_http.check(json={"done": True}, wait=True)
    qa_http.request("POST", "/job")
    with pytest.raises(StepFailed, match="only for one that reads"):
        qa_http.check(201, wait=True)
    assert len(site.writes) == 1


def test_each_hop_of_a_redirect_passes_the_guards(qa_http, site, new_site):
    other = new_site()
    site["POST /go"] = Response(status=307, headers={"Location": "/on"})
    site["POST /on"] = redirect(f"{other.url}/x")
    for path in (f"{other.url}/x", other.url.removeprefix("http:")):
        with pytest.raises(HarnessError, match="allowed_origins"):
            qa_http.request("GET", path)
    with pytest.raises(HarnessError, match=r"(?s)307 from POST /go.*303 from POST /on.*allowed_origins"):
        qa_http.request("POST", "/go", json={"a": 1})
    assert [request.json for request in site.writes] == [{"a": 1}] * 2
    qa_http.request("POST", "/on", follow=False)
    qa_http.check(303, header={"location": f"{other.url}/x"})
    assert other.requests == []
    site["/loop"] = redirect("/loop")
    assert "no answer after 10 redirects" in qa_http.request("GET", "/loop").observed


def test_credentials_stay_on_the_apps_origin(qa_http, agentqa_trial, site, new_site):
    other, bench = new_site(), agentqa_trial.trial.bench
    bench.guards.own_origins.add(other.url)
    cookie = {"name": "sid", "value": "cookie-0123456789", "domain": "127.0.0.1", "secure": True}
    bench.toolset(Http).identity.adopt({"Authorization": f"Bearer {TOKEN}"}, [cookie])
    site["/away"] = redirect(f"{other.url}/x")
    qa_http.request("GET", "/away", headers={"X-Api-Key": "key-0123456789"})
    qa_http.request("GET", "/", anonymous=True)
    first, anonymous = ({name.lower(): value for name, value in request.headers.items()} for request in site.requests)
    assert (first["authorization"], first["cookie"]) == (f"Bearer {TOKEN}", "sid=cookie-0123456789")
    assert not {"authorization", "cookie"} & set(anonymous)
    assert not {"authorization", "x-api-key"} & set(map(str.lower, other.requests[0].headers))


def test_credentials_reach_no_receipt(qa_http, agentqa_trial, site):
    site["POST /login"] = answer({"access_token": TOKEN}, **{"Set-Cookie": "sid=cookie-0123456789; HttpOnly"})
    site["/me"] = lambda request: request.headers
    qa_http.request("POST", "/login", auth=("al", "hunter2-pw"))
    qa_http.check(header={"set-cookie": "httponly"})
    qa_http.show()
    with pytest.raises(StepFailed, match="That is not in"):
        qa_http.capture("piece", pattern="tok-.{8}")
    qa_http.request(
        "GET", "/me", headers={"Authorization": "Bearer {{hidden.access_token}}", "X-Api-Key": "key-98765432"}
    )
    qa_http.check(text=[f"Bearer {TOKEN}", "sid=cookie-0123456789"])
    kept = "".join(receipt.model_dump_json() for receipt in agentqa_trial.trial.ledger.receipts)
    for secret in (
        TOKEN,
        "cookie-0123456789",
        "hunter2-pw",
        "key-98765432",
        base64.b64encode(b"al:hunter2-pw").decode(),
    ):
        assert secret not in kept


def test_a_read_only_app_gets_no_write(qa_http, agentqa_trial, site):
    configure(agentqa_trial, allow_writes=False, read_only_requests=("POST /graphql",))
    site["POST /graphql"] = Response(status=307, headers={"Location": "/orders"})
    for method, path, more in [
        ("DELETE", "/orders", {}),
        ("GET", "/orders", {"headers": {"X-HTTP-Method-Override": "DELETE"}}),
        ("POST", "/graphql", {"json": {"query": "mutation { drop }"}}),
        ("POST", "/graphql", {"json": {"query": "{ orders }"}}),
    ]:
        with pytest.raises(HarnessError, match="allow_writes"):
            qa_http.request(method, path, **more)
    assert [(request.path, request.json) for request in site.requests] == [("/graphql", {"query": "{ orders }"})]


def test_long_answers_are_abridged_kept_and_limited(qa_http, site):
    site["/many"] = {"rows": [{"n": n} for n in range(2000)], "error": "late"}
    site["/bomb"] = Response(gzip.compress(b"0" * 11_000_000), headers={"Content-Encoding": "gzip"})
    receipt = qa_http.request("GET", "/many")
    assert len(receipt.observed) < 1700 and 'more cut]"], "error": "late"}' in receipt.observed
    assert receipt.artifacts[0].name == "response.txt"
    qa_http.check(json={"rows[1999].n": 1999})
    assert qa_http.show("rows[-1]").observed == '{"n": 1999}'
    with pytest.raises(StepFailed, match="over the limit of 10,000,000 bytes"):
        qa_http.request("GET", "/bomb")


def test_a_write_with_no_answer_is_a_broken_write(qa_http, agentqa_trial, site, monkeypatch):
    monkeypatch.setitem(vars(agentqa_trial.trial.bench.settings), "request_timeout", 0.3)
    release = threading.Event()
    site["POST /slow"] = lambda request: release.wait(20) and ""
    receipt = qa_http.request("POST", "/slow")
    release.set()
    assert receipt.writes[0].broke and "request_timeout" in receipt.observed
    with pytest.raises(StepFailed):
        qa_http.check(absent="error")


def test_an_app_that_is_down_is_no_failure_of_the_product(qa_http, site):
    site.close()
    with pytest.raises(HarnessError, match="The app does not answer"):
        qa_http.request("GET", "/")


@pytest.mark.parametrize(
    ("criterion", "offered"),
    [
        ("GET /items lists them", True),
        ("An unknown id returns a 404", True),
        ("The export endpoint needs a login", True),
        ("The rest of the page shows 200 items to get", False),
    ],
)
@pytest.mark.asyncio
async def test_http_is_offered_to_a_trial_that_speaks_of_an_api(agentqa_trial, criterion, offered):
    bench = agentqa_trial.trial.bench
    bench.case = bench.case.but(context=criterion)
    assert await bench.toolset(Http).volunteers() is offered
