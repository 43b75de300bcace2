"""What each provider says that it refuses. A rule takes a request's path and body, and yields the refusals."""

import hashlib
import json
from itertools import pairwise


def _chat_messages(body):
    return body.get("messages", [])


def _parts(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def answered_calls(path, body):
    """developers.openai.com/api/docs/guides/function-calling: each call has its result before anything else."""
    waiting = set()
    for message in _chat_messages(body):
        if message["role"] == "tool":
            waiting.discard(message["tool_call_id"])
        elif waiting:
            yield "An assistant message with 'tool_calls' must be followed by tool messages."
        else:
            waiting = {call["id"] for call in message.get("tool_calls", [])}


def only_text_from_tools(path, body):
    """OpenAI's ChatCompletionToolMessageParam takes text parts alone; so does Mistral (LibreChat-AI/agents#344)."""
    for message in _chat_messages(body):
        if message["role"] == "tool" and any(part["type"] != "text" for part in _parts(message)):
            yield "Image URLs are only allowed for messages with role 'user'."


def only_fields(*known):
    """Cerebras (QwenLM/qwen-code#11045) and Mistral refuse a message with a field that they don't know."""

    def rule(path, body):
        for at, message in enumerate(_chat_messages(body)):
            for key in message.keys() - {"role", "content", "tool_calls", "tool_call_id", "name", *known}:
                yield f"property 'messages.{at}.{message['role']}.{key}' is unsupported"

    return rule


def no_user_after_tool(path, body):
    """mistral_common's validator (BerriAI/litellm#11386)."""
    if ("tool", "user") in pairwise(message["role"] for message in _chat_messages(body)):
        yield "Unexpected role 'user' after role 'tool'"


def alternating_roles(path, body):
    """The chat templates of Mistral and Gemma (charmbracelet/crush#279). Calls and their results don't count."""
    spoken = [each for each in _chat_messages(body) if each["role"] != "system" and not each.get("tool_calls")]
    roles = [message["role"] for message in spoken if message["role"] != "tool"]
    if any(role != ("user", "assistant")[at % 2] for at, role in enumerate(roles)):
        yield "After the optional system message, conversation roles must alternate user/assistant/user/assistant/..."


def reasoning_models(path, body):
    """OpenAI's own errors for the GPT-5 family (BerriAI/litellm#34569)."""
    if path.endswith("/chat/completions") and "max_tokens" in body:
        yield "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    elif path.endswith("/chat/completions") and "tools" in body and "gpt-5.6" in body["model"]:
        yield (
            "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )


def optional_arguments(path, body):
    """No 400 in truth, but worse: without `strict: false` every argument is required (BerriAI/litellm#36979)."""
    if path.endswith("/responses") and any(tool.get("strict") is not False for tool in body.get("tools", [])):
        yield "The model could not leave an argument out."


def signature_over(body, count):
    """Of all that comes before message number `count`, but for the cache's markers. A lone text is as its string."""

    def unmarked(value):
        if isinstance(value, list) and [each.get("type") for each in value if isinstance(each, dict)] == ["text"]:
            return value[0]["text"]
        if isinstance(value, dict):
            return {key: unmarked(each) for key, each in value.items() if key != "cache_control"}
        return [unmarked(each) for each in value] if isinstance(value, list) else value

    prefix = unmarked([body.get("system"), body.get("tools"), body["messages"][:count]])
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def preserved_thinking(path, body):
    """platform.claude.com/docs/build-with-claude/preserved-thinking: a block is bound to all that came before it."""
    for at, message in enumerate(body["messages"]):
        signatures = [part["signature"] for part in _parts(message) if part["type"] == "thinking"]
        if message["role"] == "assistant" and signatures != [signature_over(body, at)]:
            yield f"messages.{at}.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation."


def messages_api(path, body):
    """platform.claude.com/docs/en/api/messages, and its guides to prompt caching and extended thinking."""
    if json.dumps(body).count('"cache_control"') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    if body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."
    if '"text": ""' in json.dumps(body):
        yield "messages: text content blocks must be non-empty"
    for asked, answered in pairwise(body["messages"]):
        calls = [part["id"] for part in _parts(asked) if part["type"] == "tool_use"]
        if calls != [part.get("tool_use_id") for part in _parts(answered)[: len(calls)]]:
            yield "`tool_use` ids were found without `tool_result` blocks immediately after."


def reasoning_details(path, body):
    """openrouter.ai/docs/use-cases/reasoning-tokens: they go back on the message, as they came."""
    for at, message in enumerate(body["messages"]):
        signatures = [detail["signature"] for detail in message.get("reasoning_details", [])]
        if message.get("tool_calls") and signatures != [signature_over(body, at)]:
            yield "The reasoning blocks of an assistant's message must be preserved."


def thought_signatures(path, body):
    """ai.google.dev/gemini-api/docs/thought-signatures: a turn's first call has one, and each call its response."""
    for asked, answered in pairwise(body["contents"]):
        calls = [part for part in asked["parts"] if "function_call" in part]
        if calls and "thoughtSignature" not in calls[0]:
            yield "Function call is missing a thought_signature in functionCall parts."
        if calls and len(calls) != sum("function_response" in part for part in answered["parts"]):
            yield "The number of function response parts must equal the number of function call parts."


def ollama_types(path, body):
    """ollama/ollama api/types.go: content is a string, and a call's arguments are an object."""
    for message in body["messages"]:
        if not isinstance(message.get("content", ""), str):
            yield "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string"
        if not all(isinstance(call["function"]["arguments"], dict) for call in message.get("tool_calls", [])):
            yield "json: cannot unmarshal string into Go struct field of type api.ToolCallFunctionArguments"


_CHAT = (answered_calls, only_text_from_tools)
_TEMPLATE = (alternating_roles, no_user_after_tool)
RULES = {
    "anthropic/claude-opus-5-5": (messages_api, preserved_thinking),
    "openai/gpt-5.5": (*_CHAT, reasoning_models, only_fields("refusal", "annotations")),
    "openai/responses/gpt-5.6": (reasoning_models, optional_arguments),
    "azure/gpt-5.6": (reasoning_models, optional_arguments),
    "gemini/gemini-3.5-flash": (thought_signatures,),
    "openrouter/anthropic/claude-opus-5.5": (*_CHAT, reasoning_details),
    "mistral/mistral-medium-latest": (*_CHAT, *_TEMPLATE, only_fields("prefix")),
    "cerebras/gpt-oss-120b": (*_CHAT, only_fields("reasoning")),
    "hosted_vllm/devstral": (*_CHAT, *_TEMPLATE),
    "openai/devstral": (*_CHAT, *_TEMPLATE),
    "ollama/qwen3-vl:8b": (ollama_types,),
}
"""By the name of a model that they apply to."""
