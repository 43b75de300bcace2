"""One model: a transport, with metering, retries and repair around it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from tenacity import AsyncRetrying, RetryCallState, stop_after_attempt, stop_never, wait_exponential, wait_random

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import CutOff, Embeddings, Reply
from pytest_agentqa.core.text import clip, printable
from pytest_agentqa.llm.endpoint import Endpoint
from pytest_agentqa.llm.fallbacks import estimate_usage, feature_to_drop, simplify
from pytest_agentqa.llm.history import as_sent
from pytest_agentqa.llm.loose_json import without_thoughts
from pytest_agentqa.llm.meter import Meter, Stopwatch
from pytest_agentqa.llm.repair import repair
from pytest_agentqa.llm.transport import Answer, Failure, FailureKind, ModelFacts, Request, Transport

ATTEMPTS: dict[FailureKind, int] = {"busy": 4, "timeout": 2, "unreachable": 2, "garbled": 2}
FIGURE_ATTEMPTS = 2
LONGEST_RETRY_AFTER = 60
_BACK_OFF = wait_exponential(multiplier=0.5) + wait_random(0, 0.25)
_FLAGS = {"pilot": "--agent-qa-model", "evaluator": "--agent-qa-evaluator-model"}


class Client:
    """A model as the engine calls it."""

    def __init__(self, endpoint: Endpoint, transport: Transport, meter: Meter) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint
        self._judges_figures = endpoint.role == "figure"
        self._transport = transport
        self._meter = meter
        self._unsupported: set[FailureKind] = set()

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None) -> Reply:
        waiting = Stopwatch()
        with waiting:
            facts = await self._transport.open()
        request = Request(as_sent(messages, append_only=facts.append_only), tuple(tools), schema, facts.max_tokens)
        try:
            answer = await self._ask_with_room(request, facts, waiting)
        except Failure as failure:
            raise HarnessError(_advice(failure, self._endpoint, facts)) from None
        if _ran_out(answer, request):
            raise CutOff(_about_running_out(answer, self._endpoint), answer.usage)
        return repair(answer, request).but(waited=waiting.seconds + answer.waited, by=answer.by)

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        facts = await self._transport.open()
        request = Request(tuple({"role": "user", "content": text} for text in texts), (), None, max_tokens=1)
        try:
            answer = await self._ask_with_retries(request, facts, Stopwatch())
        except Failure as failure:
            raise HarnessError(_advice(failure, self._endpoint, facts)) from None
        return Embeddings(vectors=answer.vectors, usage=answer.usage)

    async def close(self) -> None:
        await self._transport.close()

    async def _ask_with_room(self, request: Request, facts: ModelFacts, waiting: Stopwatch) -> Answer:
        """A model that thought until its limit gets one more try, with a higher one."""
        first = await self._ask_with_fallbacks(request, facts, waiting)
        has_more = facts.most_tokens > request.max_tokens and "max_tokens" not in self._unsupported
        if not (has_more and _ran_out(first, request)):
            return first
        try:
            second = await self._ask_with_retries(
                simplify(replace(request, max_tokens=facts.most_tokens), self._unsupported | facts.unsupported),
                facts,
                waiting,
            )
        except Failure:
            return first
        return replace(second, usage=first.usage + second.usage)

    async def _ask_with_fallbacks(self, request: Request, facts: ModelFacts, waiting: Stopwatch) -> Answer:
        """Leave out what the server rejects, and remember it once that has helped."""
        unsupported = self._unsupported | facts.unsupported
        while True:
            sent = simplify(request, unsupported)
            try:
                answer = await self._ask_with_retries(sent, facts, waiting)
            except Failure as failure:
                feature = feature_to_drop(failure.kind, sent)
                if not feature or (self._judges_figures and feature in ("vision", "image")):
                    raise
                unsupported.add(feature)
            else:
                self._unsupported |= unsupported - {"image"}
                return answer

    async def _ask_with_retries(self, request: Request, facts: ModelFacts, waiting: Stopwatch) -> Answer:
        async def sleep(seconds: float) -> None:
            with waiting:
                await asyncio.sleep(seconds)

        stop = stop_after_attempt(FIGURE_ATTEMPTS) if self._judges_figures else stop_never
        retrying = AsyncRetrying(sleep=sleep, retry=_worth_retrying, wait=_pause, stop=stop, reraise=True)
        return await retrying(self._ask_once, request, facts, waiting)

    async def _ask_once(self, request: Request, facts: ModelFacts, waiting: Stopwatch) -> Answer:
        async with self._meter.admit(self.name, request, facts.prices, waiting) as call:
            answer = await self._transport.send(replace(request, max_tokens=call.max_tokens))
            if not answer.usage.tokens:
                answer = replace(answer, usage=estimate_usage(request, answer.message, facts.prices))
            call.used = answer.usage
        return answer


def _ran_out(answer: Answer, request: Request) -> bool:
    """Whether the limit came before anything of use. A call that was cut is asked for again by the pilot's loop."""
    if not answer.cut_off or answer.message.get("tool_calls"):
        return False
    return request.schema is not None or not without_thoughts(answer.message.get("content") or "").strip()


def _about_running_out(answer: Answer, endpoint: Endpoint) -> str:
    return (
        f"{endpoint.name} reached its output limit before it had answered, after {answer.usage.output_tokens:,} "
        f"tokens. Its thinking counts too. Raise max_output_tokens, or lower {endpoint.setting('reasoning')}."
    )


def _failure(state: RetryCallState) -> Failure | None:
    error = state.outcome.exception() if state.outcome else None
    return error if isinstance(error, Failure) else None


def _worth_retrying(state: RetryCallState) -> bool:
    failure = _failure(state)
    if failure is None or (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
        return False
    return state.attempt_number < ATTEMPTS.get(failure.kind, 1)


def _pause(state: RetryCallState) -> float:
    failure = _failure(state)
    return _BACK_OFF(state) if failure is None or failure.retry_after is None else failure.retry_after


def _advice(failure: Failure, endpoint: Endpoint, facts: ModelFacts) -> str:
    detail = clip(printable(" ".join(str(failure).split())), 400)
    return _what_to_do(failure, endpoint, facts) + (f" ({detail})" if detail else "")


def _what_to_do(failure: Failure, endpoint: Endpoint, facts: ModelFacts) -> str:
    model = endpoint.name
    flag = _FLAGS.get(endpoint.role, f'"{endpoint.role}_model"')
    base_url = endpoint.setting("base_url")
    match failure.kind:
        case "busy":
            asked = f" and asks for a wait of {failure.retry_after:.0f} s" if failure.retry_after else ""
            return (
                f"The server of {model} is still busy or failing{asked}. "
                "Try again later; if it is a rate limit, set requests_per_minute or tokens_per_minute."
            )
        case "timeout":
            return f"{model} timed out: no reply in {endpoint.timeout:g} s. Raise {endpoint.setting('timeout')}."
        case "unreachable":
            host = urlsplit(endpoint.base_url or "").netloc
            where = f" at {host}" if host else ""
            return f"The server of {model} can't be reached{where}. Check that it is running, and check {base_url}."
        case "garbled":
            return f"The server of {model} sent something that is no model's answer. Check {base_url}."
        case "key":
            where = facts.key_variable or "the provider's variables"
            return f"The server of {model} refused the key. Put a valid one in {where}, in the environment or .env."
        case "quota":
            return f"The account behind {model} is out of credit. Add some, or choose another model with {flag}."
        case "unknown_model":
            return f"The server does not know the model {model}. Check the name given to {flag}, and {base_url}."
        case "overflow" | "max_tokens":
            ollama = "Raise OLLAMA_CONTEXT_LENGTH if the model allows. " if model.startswith("ollama") else ""
            return (
                f"The request does not fit the context window of {model}. {ollama}"
                f"Split the scenario, or choose a model with a larger context with {flag}."
            )
        case "thinking_budget":
            return f"{model} may think for longer than max_output_tokens allows. Raise it, or lower the reasoning."
        case "tools":
            return f"{model} does not support tool calls, which the {endpoint.role} needs. Choose another with {flag}."
        case _:
            return f"The request to {model} failed. Check its settings, or choose another model with {flag}."
