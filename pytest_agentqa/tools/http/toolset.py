"""The steps of `qa_http`. httpx and the rest are imported by the first of them."""

import re
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import StrictBool

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import NoApp
from pytest_agentqa.core.receipt import Observation, Step
from pytest_agentqa.core.toolset import Toolset, step
from pytest_agentqa.tools.http.identity import Identity

if TYPE_CHECKING:
    from pytest_agentqa.tools.http.session import Session

_DOCUMENTS = [f"{name}.{kind}" for name in ("openapi", "swagger") for kind in ("json", "yaml", "yml")]
_ABOUT_AN_API = re.compile(
    r"\b(?:APIs?|JSON|HTTP|REST|(?i:graphql|endpoints?|status codes?|(?:request|response) (?:header|body))"
    r"|(?:GET|POST|PUT|PATCH|DELETE) `?/\w*|(?:returns?|answers?|responds?|gets?|gives?)(?: with)?(?: an?)? [2-5]0\d)\b"
    r"|/api/|/[\w/-]+\.json\b"
)


class Http(Toolset):
    name = "http"
    guide = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")

    @cached_property
    def identity(self) -> Identity:
        return Identity(self.bench)

    @cached_property
    def _session(self) -> "Session":
        from pytest_agentqa.tools.http.session import Session

        return Session(self.bench, self.identity)

    @cached_property
    def _document(self) -> str | None:
        found = (name for name in _DOCUMENTS if (self.bench.root / name).is_file())
        return self.bench.settings.openapi or next(found, None)

    async def volunteers(self) -> bool:
        case = self.bench.case
        asked = " ".join([case.context, *case.scenario.tasks, *(criterion.text for criterion in case.criteria)])
        with suppress(NoApp):
            if not case.scenario.tools and (self.bench.settings.openapi or _ABOUT_AN_API.search(asked)):
                return bool(await self.bench.app_url())
        return False

    async def opening(self) -> list[Step]:
        scenario = self.bench.case.scenario
        steps = [Step(name="http.api")] if self._document else []
        if scenario.starting_url and scenario.tools and "browser" not in scenario.tools:
            steps.append(Step(name="http.request", args={"method": "GET", "path": scenario.starting_url}))
        return steps

    @step(address=True, timed=False)
    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Json | None = None,
        json: Any = None,
        form: Json | None = None,
        body: str | None = None,
        files: dict[str, Path] | None = None,
        headers: dict[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        anonymous: bool = False,
        follow: bool = True,
    ) -> Observation:
        from pytest_agentqa.tools.http.composing import body_of, compose, headers_of

        self._session.forget()
        headers = headers_of(self.bench, self.identity, headers or {}, auth)
        content = body_of(self.bench, json, form, body, files)
        request = compose(await self.bench.app_url(), method, path, query, headers, content)
        return await self._session.send(request, follow=follow, anonymous=anonymous)

    @step("check")
    async def check(
        self,
        status: int | list[int] | None = None,
        *,
        header: Json | None = None,
        json: Json | None = None,
        missing: str | list[str] | None = None,
        text: str | list[str] | None = None,
        absent: str | list[str] | None = None,
        equals: str | None = None,
        matches: str | None = None,
        schema: StrictBool | str | Json = False,
        wait: bool = False,
        that: str | None = None,
    ) -> Observation:
        from pytest_agentqa.checks.captures import check_that
        from pytest_agentqa.checks.expectation import Expectation
        from pytest_agentqa.tools.http.checking import Expected
        from pytest_agentqa.tools.http.session import documented

        if that is not None:
            return await check_that(self.bench, that)
        captures = self._session.captures
        content = Expectation(self.bench, text, absent, equals, matches, json, missing, captures.numbers)
        api = await self._session.api(self._document) if schema and not isinstance(schema, dict) else None
        schema_for = None if schema is False else partial(documented, api, schema)
        return await self._session.check(
            Expected(status, header or {}, content, schema_for, api is None, captures), wait=wait
        )

    @step("look")
    async def capture(
        self,
        name: str,
        json: str | None = None,
        header: str | None = None,
        pattern: str | None = None,
        every: bool = False,
    ) -> Observation:
        """keeps a value, or a regex's group, as {{name}}; every=True, a list"""
        return self._session.captures.take(name, self._session.source(header), json, pattern, every=every)

    @step("look")
    async def show(self, json: str | None = None) -> Observation:
        """all headers and more of the body, or one part"""
        return self._session.show(json)

    @step("look")
    async def api(self, find: str = "") -> Observation:
        """the OpenAPI document's operations, if there is one; check(schema=True) then holds an answer to it"""
        if not self._document and self.bench.actor == "pilot":
            return Observation(observed="There is no OpenAPI document.")  # A refusal would cost the pilot its turn.
        listing = (await self._session.api(self._document)).listing(find, room=3500)
        # A promise of what the app does is no evidence that it does it.
        return Observation(observed=listing, own_input=(listing,))
