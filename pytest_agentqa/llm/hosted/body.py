"""A request as litellm's arguments, in the form that its provider takes."""

from pytest_agentqa.core.data import Json
from pytest_agentqa.llm.history import with_images_from_the_user, with_one_text
from pytest_agentqa.llm.hosted import library
from pytest_agentqa.llm.hosted.route import OWN_FORMATS, Route, caches_at_breakpoints
from pytest_agentqa.llm.transport import Request


def arguments_for(request: Request, route: Route) -> Json:
    api = "responses/" if "chat_api" in request.refused else ""
    limit = "max_completion_tokens" if "max_tokens_name" in request.refused else "max_tokens"
    arguments: Json = {
        "model": f"{route.provider}/{api}{route.model}",
        "messages": _messages(request, route),
        limit: request.max_tokens,
    }
    if request.tools:
        arguments["tools"] = [_tool(tool, route) for tool in request.tools]
    if request.schema is not None:
        arguments |= _schema(request.schema, route)
    if "cache_points" not in request.refused:
        arguments |= _cache_points(request, route)
    return route.options | arguments


def _messages(request: Request, route: Route) -> list[Json]:
    messages = list(request.messages)
    if route.provider not in OWN_FORMATS:
        messages = [_in_the_servers_words(message) for message in messages]
    if route.provider == "ollama_chat":
        messages = [with_one_text(message) for message in messages]
    # For these, litellm puts the image of a tool's result where their API takes it.
    maker = route.listing.get("litellm_provider") in ("openai", "azure", "gemini")
    claude = route.is_claude and route.provider in OWN_FORMATS
    return messages if maker or claude else with_images_from_the_user(messages)


def _in_the_servers_words(message: Json) -> Json:
    """A server wants its reasoning back under its own names, and may refuse those that litellm gave it."""
    sent = dict(message)
    own = sent.pop("provider_specific_fields", None) or {}
    if own.get("reasoning"):
        sent.pop("reasoning_content", None)
    return sent | {name: own[name] for name in ("reasoning", "reasoning_details") if own.get(name)}


def _tool(tool: Json, route: Route) -> Json:
    """The Responses API makes every argument required unless it is told not to."""
    offers_responses = "/v1/responses" in route.listing.get("supported_endpoints", ())
    if route.provider in ("openai", "azure") or offers_responses:
        return {**tool, "function": {**tool["function"], "strict": False}}
    return tool


def _schema(schema: Json, route: Route) -> Json:
    config = route.provider == "anthropic" and library.anthropic_output_config(route.model, route.options, schema)
    if config:
        return {"output_config": config}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}}


def _cache_points(request: Request, route: Route) -> Json:
    """The rules recur in other trials. Only a conversation with tools goes on, so only its end is worth a write."""
    takes_points = route.provider != "openai" if route.is_claude else caches_at_breakpoints(route.listing)
    if not takes_points:
        return {}
    points = [0] if request.messages[0]["role"] == "system" else []
    if request.tools and route.is_claude and route.facts.append_only:
        points.append(-1)
    elif request.tools and route.is_claude:
        # What follows the last reply will lose its view, and litellm puts no mark on a reply that has only calls.
        points += [at - 1 for at, message in enumerate(request.messages) if message["role"] == "assistant"][-1:]
    if not points:
        return {}
    arguments: Json = {"cache_control_injection_points": [{"location": "message", "index": at} for at in points]}
    if route.provider == "openai":
        # OpenAI's implicit breakpoint is the last message.
        arguments["prompt_cache_options"] = {"mode": "implicit" if request.tools else "explicit"}
    return arguments
