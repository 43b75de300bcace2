"""An OpenAPI document is listed for the pilot, or refused with a clear error."""

import json
from pathlib import Path

import pytest
import yaml

from pytest_agentqa import UsageError
from pytest_agentqa.tools.http.openapi import Api

DOCUMENT = (Path(__file__).parents[1] / "apps/notes_openapi.yaml").read_text()


def test_the_listing_is_the_same_for_json_and_fits_its_room():
    api = Api(DOCUMENT)
    listing = api.listing("", 1000)
    assert listing.startswith("POST /v1/notes Add a note query:draft? body:{title:string,due?:string,parent?:{title")
    assert listing == Api(json.dumps(yaml.safe_load(DOCUMENT), default=str)).listing("", 1000)
    assert api.listing("COUNT", 1000) == "GET /v1/notes/count -> 2XX integer"
    assert api.listing("", 40) == "POST /v1/notes\nGET /v1/notes/{id}\n[1 more: give find=]"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html>",
        "{",
        "[" * 500_000,
        "paths: {/a: {get: 1}}",
        "paths: {/a: {$ref: '#/nothing'}}",
        "paths: &a {/a: *a}",
        "paths: {}\na0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    ],
    ids=range(8),
)
def test_a_broken_document_is_a_clear_error(text):
    with pytest.raises(UsageError):
        Api(text)
