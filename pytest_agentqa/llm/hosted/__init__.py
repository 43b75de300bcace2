"""Models behind an HTTP API, reached through litellm."""

import asyncio
import copy
import json
import re
from collections.abc import Mapping
from typing import Any

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.result import Usage
from pytest_agentqa.llm.endpoint import Endpoint
from pytest_agentqa.llm.hosted import library
from pytest_agentqa.llm.hosted.body import arguments_for
from pytest_agentqa.llm.hosted.failures import failure_from
from pytest_agentqa.llm.hosted.route import Route, find_route
from pytest_agentqa.llm.transport import Answer, Failure, ModelFacts, Request

CONNECT_SECONDS = 4
_OPEN_OBJECT = re.compile(r'"additionalProperties": (true|\{)')


class LiteLLMTransport:
    """One attempt at one request, through litellm."""

    def __init__(self, endpoint: Endpoint, environment: Mapping[str, str]) -> None:
        self._endpoint = endpoint
        self._environment = environment
        self._route: Route | None = None
        self._opening = asyncio.Lock()
        self._clients = library.Clients()

    async def open(self) -> ModelFacts:
        return (await self._find_route()).facts

    async def send(self, request: Request) -> Answer:
        route = await self._find_route()
        _require_support(request, route)
        try:
            with library.quietly():
                async with asyncio.timeout(self._endpoint.timeout):
                    return _answer(await self._call(request, route), route.facts)
        except Exception as error:  # litellm lets its providers' own errors through.
            failure = failure_from(error, request, route)
        finally:
            self._clients.note()
        # Outside the handler, so that litellm's error and its frames, which hold the key, are not chained.
        raise failure

    async def close(self) -> None:
        if self._route:
            await self._clients.close()

    async def _find_route(self) -> Route:
        async with self._opening:
            if self._route is None:
                found = await asyncio.to_thread(find_route, self._endpoint, self._environment)
                if isinstance(found, str):
                    raise HarnessError(found)
                self._route = found
            return self._route

    async def _call(self, request: Request, route: Route) -> Any:
        import httpx

        timeout = httpx.Timeout(self._endpoint.timeout, connect=CONNECT_SECONDS)
        if self._endpoint.role == "embedding":
            return await library.load().aembedding(
                model=f"{route.provider.removesuffix('_chat')}/{route.model}",
                input=[message["content"] for message in request.messages],
                max_retries=0,
                caching=False,
                timeout=self._endpoint.timeout,
                **route.access.arguments,
            )
        # litellm edits what it is given.
        arguments = copy.deepcopy(arguments_for(request, route))
        return await library.load().acompletion(**arguments, **route.access.arguments, timeout=timeout)


def _answer(response: Any, facts: ModelFacts) -> Answer:
    used = response.usage
    cost = library.cost_of(response)
    if not cost and facts.prices:
        cost = used.prompt_tokens * facts.prices[0] + used.completion_tokens * facts.prices[1]
    usage = Usage(
        model_calls=1,
        input_tokens=used.prompt_tokens,
        cached_tokens=getattr(used.prompt_tokens_details, "cached_tokens", None) or 0,
        output_tokens=used.completion_tokens,
        cost_usd=cost,
        unpriced_calls=not (cost or facts.prices),
    )
    if not hasattr(response, "choices"):
        return Answer({}, usage, vectors=[item["embedding"] for item in response.data])
    choice = response.choices[0]
    message = choice.message.model_dump(exclude_none=True, warnings=False)
    return Answer(message, usage, cut_off=choice.finish_reason == "length")


def _require_support(request: Request, route: Route) -> None:
    """Refuse here what litellm would drop in silence."""
    if request.tools and "tools" in route.facts.unsupported:
        raise Failure("tools", "")
    if route.provider == "anthropic" and _OPEN_OBJECT.search(json.dumps(request.schema)):
        raise Failure("schema", "Anthropic takes no object with free keys.")
