"""What a recording keeps beyond its checks: red over a regression, and green over the nearest harmless change."""

import io
import tarfile

import pytest

from pytest_agentqa.checks.breakage import emptiness_of
from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.places import places_with, where_found
from pytest_agentqa.core.receipt import Check, Receipt, Step, Write
from pytest_agentqa.engine.claims import breaches, kept_by


def request(data=None, method="GET", **arguments):
    step = Step(name="http.request", args={"method": method} | arguments)
    return Receipt(id="", step=step, kind="act", by="pilot", only_looked=method == "GET", data=lambda: data)


def trial(steps, data):
    step = Step(name="http.check", args={"absent": "password"})
    check = Receipt(
        id="", step=step, kind="check", by="pilot", criteria=("1",), check=Check(held=True), data=lambda: data
    )
    return [receipt.but(id=f"r{number}") for number, receipt in enumerate([*steps, check])]


def column(name, *values):
    return {"items": [{"id": number, name: value} for number, value in enumerate(values)]}


ANN = {"name": "Ann", "teams": ["ops"], "updated_at": "1"}
PATCH = [request(ANN), request(method="PATCH", json={"name": "Bo"}), request()]
CLOSE = [request(column("state", "open", "open", "open")), request(method="POST"), request()]
NOTE = "Tom & Jo agreed to the new dates. " * 9
DAYS = "2026-03-01", "2025-11-01", "2025-02-01"
CASES = {
    "newest_first": (
        "The newest comes first",
        [request()],
        column("at", *DAYS),
        column("at", DAYS[0], DAYS[2], DAYS[1]),
        column("at", "2027-01-01", *DAYS, None),
    ),
    "by_alphabet": (
        "Users are sorted by name",
        [request()],
        column("name", "Ann", "bo", "Cy"),
        column("name", "Ann", "Cy", "bo"),
        column("name", "Ann", "bo", "Cy", "Éva", "Fay"),
    ),
    "budget": (
        "It returns only flights within the budget",
        [request(query={"maxPrice": 200})],
        column("price", 120, 180),
        column("price", 120, 215),
        column("price", 200, 9),
    ),
    "stated_limit": (
        "It lists only lamps over $50",
        [request()],
        column("cost", "$60", "$1,200.00"),
        column("cost", "$60", "$45"),
        column("cost", "$51"),
    ),
    "either_status": (
        "The filter gives open or pending tickets",
        [request(path="/t?status=open")],
        column("status", "open", "open"),
        column("status", "open", "closed"),
        column("status", "open", "pending"),
    ),
    "other_fields": (
        "PATCH changes only what is sent",
        PATCH,
        ANN | {"name": "Bo"},
        ANN | {"name": "Bo", "teams": []},
        ANN | {"name": "Bo", "updated_at": "2", "avatar": None},
    ),
    "same_values": (
        "It gives back the same values",
        [request(method="POST", body="name,zip\nBob,02134\n")],
        [{"name": "Bob", "zip": "02134"}],
        [{"name": "Bob", "zip": "2134"}],
        {"rows": [{"id": 1, "name": "Bob", "zip": "02134"}]},
    ),
    "other_rows": (
        "It closes that issue and no other",
        CLOSE,
        column("state", "closed", "open", "open"),
        column("state", "closed", "open", "closed"),
        column("state", "closed", "taken", "open", "closed"),
    ),
    "other_rows_deleted": (
        "It deletes only that issue",
        CLOSE,
        column("state", "open", "open"),
        column("state", "open"),
        {"items": [{"id": number, "state": "open"} for number in (9, 8, 0)]},
    ),
    "whole_input": (
        "It gives the whole note",
        [request(method="POST", json={"note": NOTE + "{{unique}}"}), request()],
        f"1. {NOTE}",
        f"1. {NOTE[:100]} ... {NOTE[-100:]}",
        {"notes": ["Another", NOTE.replace("&", "&amp;").replace(". ", ".\n")]},
    ),
    "one_owner": (
        "It has that client's rows and nobody else's",
        [request()],
        column("client", "Acme", "Acme"),
        column("client", "Acme", "Acme Labs"),
        column("client", "Acme Ltd", "Acme Ltd", "Acme Ltd"),
    ),
    "private_fields": (
        "It gives nothing private",
        [request()],
        {"name": "Ann"},
        {"name": "Ann", "profile": {"dateOfBirth": "1990-04-02"}},
        {"name": "Ann", "avatar": "a.png", "email_verified": True},
    ),
}


@pytest.mark.parametrize(("criterion", "steps", "recorded", "broken", "harmless"), CASES.values(), ids=CASES)
def test_what_the_criterion_speaks_of_is_kept(criterion, steps, recorded, broken, harmless):
    live = trial(steps, recorded)
    kept = kept_by(live[-1], live, {"1": criterion}, {})
    replays = (trial(steps, data) for data in (recorded, broken, harmless))
    assert [bool(breaches(kept, replay[-1], replay, criterion, ())) for replay in replays] == [False, True, False]
    assert kept_by(live[-1], live, {"1": "The order is shown"}, {}) == {}


def on_page(name, arguments=None, **seen):
    checked = {"kind": "check", "criteria": ("1",), "check": Check(held=True), "data": list}
    given = (checked if name == "check" else {"kind": "act"}) | seen
    return Receipt(id=name, step=Step(name=name, args=arguments or {}), by="pilot", url="/", **given)


def edit(before, **changes):
    saved = on_page("click", sent=("name=Bo",))
    return [on_page("open", fields=lambda: before), saved, on_page("check", fields=lambda: before | changes)]


def reject_cookies(*paths):
    writes = tuple(Write(method="POST", path=path, status=200) for path in paths)
    return [on_page("click", writes=writes), on_page("check", {"sent": "POST /track", "count": 0})]


def export(stated, rows):
    download = on_page("check", {"target": 'download "o.csv"'}, data=lambda: [{"total": "1"}] * rows)
    return [on_page("click", content=lambda: f"1 to 5 of {stated} orders"), download]


CONTACT = {"Name": "Ann", "Owner": "Priya", "City": "Leeds", "Synced": "1 minute ago"}
ON_PAGES = {
    "It leaves the other details alone": (
        edit(CONTACT, Name="Bo"),
        edit(CONTACT, Name="Bo", Owner="Aaron"),
        edit(CONTACT | {"Owner": "Cy"}, Name="Bo", Synced="just now", Fax="None"),
    ),
    "It sends no tracking requests": (
        reject_cookies("/consent"),
        reject_cookies("/consent", "/v2/collect"),
        reject_cookies("/v2/consent", "/heartbeat"),
    ),
    "It exports all the orders": (export(12, 12), export(12, 11), export("1,200", 1200)),
}


@pytest.mark.parametrize("criterion", ON_PAGES)
def test_what_the_criterion_says_of_a_page_is_kept(criterion):
    live = ON_PAGES[criterion][0]
    kept = kept_by(live[-1], live, {"1": criterion}, {})
    assert [bool(breaches(kept, run[-1], run, criterion, ())) for run in ON_PAGES[criterion]] == [False, True, False]
    assert kept_by(live[-1], live, {"1": "The order is shown"}, {}) == {}


@pytest.mark.parametrize(
    ("criterion", "data"),
    [
        ("They are sorted by relevance", column("price", 1, 2, 3)),
        ("They are sorted by priority", column("priority", "high", "low", "medium")),
        ("The newest comes first", column("at", "Mar 3", "Mar 2", "Mar 1")),
        ("It has that client's rows and nobody else's", column("client_note", "paid", "paid")),
        ("Only admins can delete open tickets", column("status", "open", "open")),
    ],
)
def test_what_is_so_by_chance_is_not_kept(criterion, data):
    live = trial([request()], data)
    assert kept_by(live[-1], live, {"1": criterion}, {}) == {}


@pytest.mark.parametrize(
    ("line", "words", "asked", "label"),
    [
        ("Would delete a.tmp", "a.tmp", "It lists what it would delete", ""),
        ("Would delete: a.tmp", "a.tmp", "It lists what it would delete", ""),
        ("Deleted a.tmp", "a.tmp", "It lists what it deleted", ""),
        ("Would delete a.tmp", "a.tmp", 'It prints "Would delete" and the name', "Would delete"),
        ("Charged $72", "$72", "The card is charged", "Charged"),
        ("Status Paid", "Paid", "Its status changes", "Status"),
    ],
)
def test_prose_is_no_label(line, words, asked, label):
    assert where_found(words, places_with(words, Output(line).places()), asked, "unique").under == label


@pytest.mark.parametrize("content", [b"", b"one"])
def test_an_archive_of_empty_files_is_empty(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("a.txt")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    assert bool(emptiness_of("file", "b.tgz", packed.getvalue())) == (not content)


def test_a_value_with_this_runs_own_word_is_kept_as_its_placeholder():
    live = trial([request(method="POST", json={"name": "Bo {{unique}}"})], {"name": "Bo qbcdfgh2"})
    kept = kept_by(live[-1], live, {"1": "It gives back the same values"}, {"unique": "qbcdfgh2"})
    assert kept == {"values": ["Bo {{unique}}"]}
