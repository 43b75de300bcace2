"""Tickets that a real model flew against Datasette's JSON API and against sqlite-utils."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def shelter(project):
    shutil.copytree((Path(__file__).parents[1] / "projects") / "dog_shelter", project.root, dirs_exist_ok=True)
    return project


def test_both_tickets_replay_with_no_model(shelter):
    run = shelter.run().expect(0, passed=6)
    assert {(each["mode"], each["usage"]["model_calls"]) for each in run.report["trials"]} == {("replay", 0)}
    assert not list(shelter.root.glob("*.db"))


def test_both_fail_when_the_dogs_are_not_those_of_the_ticket(shelter):
    with (shelter.root / "dogs.csv").open("a") as dogs:
        dogs.write("6,Rex,Beagle,3\n")
    run = shelter.run("-k", "AC1").expect(1, failed=2)
    assert {each["verdict"] for each in run.report["trials"]} == {"FAIL"}
