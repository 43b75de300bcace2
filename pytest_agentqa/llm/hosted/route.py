"""What a call to a model needs: its provider, key, address, prices and abilities."""

import importlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pytest_agentqa.core.data import Json
from pytest_agentqa.llm.endpoint import Endpoint
from pytest_agentqa.llm.hosted import library
from pytest_agentqa.llm.transport import FailureKind, ModelFacts

MAX_TOKENS = 8192
MAX_TOKENS_WITH_REASONING = 16384
SECOND_TRY_FACTOR = 2
OLLAMA_CONTEXT = 32768
OWN_FORMATS = ("anthropic", "bedrock", "gemini", "vertex_ai")
"""Providers whose messages litellm builds anew. The others get ours much as they are."""
_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "azure": ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "openai": ("OPENAI_API_KEY",),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY"),
}
_OTHER_VARIABLES = {
    "azure": {
        "AZURE_OPENAI_ENDPOINT": "api_base",
        "OPENAI_API_VERSION": "api_version",
        "AZURE_API_VERSION": "api_version",
        "AZURE_OPENAI_AD_TOKEN": "azure_ad_token",
        "AZURE_AD_TOKEN": "azure_ad_token",
    },
    "bedrock": {
        "AWS_ACCESS_KEY_ID": "aws_access_key_id",
        "AWS_SECRET_ACCESS_KEY": "aws_secret_access_key",
        "AWS_SESSION_TOKEN": "aws_session_token",
        "AWS_PROFILE": "aws_profile_name",
        "AWS_REGION": "aws_region_name",
        "AWS_REGION_NAME": "aws_region_name",
    },
    "openai": {"OPENAI_ORGANIZATION": "organization"},
    "vertex_ai": {
        "GOOGLE_APPLICATION_CREDENTIALS": "vertex_credentials",
        "VERTEXAI_CREDENTIALS": "vertex_credentials",
        "VERTEXAI_PROJECT": "vertex_project",
        "VERTEXAI_LOCATION": "vertex_location",
    },
}
_SECRET_ARGUMENTS = ("api_key", "azure_ad_token", "aws_secret_access_key", "aws_session_token", "vertex_credentials")
_NO_KEY_NEEDED = {"azure", "bedrock", "ollama_chat", "sagemaker", "vertex_ai"}  # They have other logins, or none.
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?([/?].*)?")
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*|[a-z_]+")
_HALF_MASKED_KEY = re.compile(r"(?<![\w*-])[\w-]*+\*{3,}+[\w-]*")


@dataclass(frozen=True)
class Access:
    """A provider's key, address and other variables, as arguments of one call, since .env is not in os.environ."""

    key_variable: str
    arguments: dict[str, str] = field(repr=False)
    problem: str = ""
    """For the caller to raise, so that no frame with a key in it is in the traceback."""

    def scrub(self, text: str) -> str:
        for name in _SECRET_ARGUMENTS:
            if secret := self.arguments.get(name):
                # A local server's key may be one letter, which must not vanish from every word.
                pattern = re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
                text = re.sub(pattern, "[key]", text)
        return _HALF_MASKED_KEY.sub("[key]", text)


@dataclass(frozen=True)
class Route:
    """A model as litellm knows it, with all that a call to it needs."""

    provider: str
    model: str
    access: Access
    facts: ModelFacts
    options: Json
    """Arguments that every call has."""
    listing: Json
    """What litellm's table of models says of it, if anything."""

    @property
    def is_claude(self) -> bool:
        return _is_claude(self.model)


def find_route(endpoint: Endpoint, environment: Mapping[str, str]) -> Route | str:
    """Or else what is wrong: see Access.problem. Call it in a thread, since it imports litellm."""
    litellm, name = library.load(), endpoint.name
    if name.startswith(("ollama/", "ollama_chat/")):
        # Only the chat API has tool calls.
        name = f"ollama_chat/{name.partition('/')[2]}"
        # Else litellm asks the default address about the model, whatever the base URL, and blocks the loop.
        free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
        litellm.model_cost.setdefault(name, {"litellm_provider": "ollama_chat", "mode": "chat", **free})
    with library.quietly():
        try:
            model, provider, *_ = litellm.get_llm_provider(name)
        except litellm.BadRequestError:
            return (
                f'The provider of the model "{name}" is unknown. Name it first, as in anthropic/, gemini/ or ollama/. '
                f"For a server with OpenAI's API, write openai/{name} and set {endpoint.setting('base_url')}."
            )
        access = access_for(endpoint, provider, litellm.validate_environment(name)["missing_keys"], environment)
        parameters = litellm.get_supported_openai_params(model=model, custom_llm_provider=provider)
        listing = _listing(litellm.model_cost, provider, model)
        options = _options(endpoint, provider, listing, environment)
        budget = library.thinking_budget(provider, model, options)
    max_tokens, most_tokens = _output_limits(endpoint, listing, budget)
    facts = ModelFacts(
        max_tokens=max_tokens,
        most_tokens=most_tokens,
        prices=_prices(listing),
        key_variable=access.key_variable,
        unsupported=_unsupported(provider, parameters, listing),
        append_only=_needs_its_history(endpoint, provider, model, litellm.model_cost),
    )
    return _missing_library(provider) or access.problem or Route(provider, model, access, facts, options, listing)


def _is_claude(model: str) -> bool:
    """By its name, so that it holds behind a gateway, and for a model that is newer than litellm."""
    return "claude" in model.lower()


def _needs_its_history(endpoint: Endpoint, provider: str, model: str, table: Mapping[str, Json]) -> bool:
    listing = _listing(table, provider, model)
    if _is_claude(model):
        return not listing or provider not in OWN_FORMATS or _thinks(endpoint, listing)
    makers_listing = table.get(model.rpartition("/")[2], {})  # Azure's and OpenRouter's say less.
    return caches_at_breakpoints(listing) or caches_at_breakpoints(makers_listing)


def _thinks(endpoint: Endpoint, listing: Json) -> bool:
    flags = ("thinking_always_on", "thinking_on_by_default", "supports_thinking_block_binding")
    return bool(endpoint.reasoning) or any(map(listing.get, flags))


def caches_at_breakpoints(listing: Json) -> bool:
    """As GPT-5.6 and later do: only a prefix that ends where an earlier request did, or at a mark, is found again."""
    return any(map(listing.get, ("supports_prompt_cache_breakpoint", "supports_openai_prompt_cache_breakpoint")))


def _listing(table: Mapping[str, Json], provider: str, model: str) -> Json:
    name = model.removeprefix("responses/")
    return table.get(f"{provider}/{name}") or table.get(name) or {}


def _output_limits(endpoint: Endpoint, listing: Json, thinking_budget: int) -> tuple[int, int]:
    """For the first try and the second. Thinking counts against them."""
    if endpoint.max_tokens:
        return endpoint.max_tokens, endpoint.max_tokens
    first = max(MAX_TOKENS_WITH_REASONING if _thinks(endpoint, listing) else MAX_TOKENS, thinking_budget + MAX_TOKENS)
    second = first * SECOND_TRY_FACTOR
    ceiling = listing.get("max_output_tokens") or second
    return min(first, ceiling), min(second, ceiling)


def _missing_library(provider: str) -> str:
    try:
        if provider == "vertex_ai":
            importlib.import_module("google.auth")
    except ImportError:
        return "Vertex AI needs Google's libraries. Install pytest-agentqa with its extra [vertex]."
    return ""


def _prices(listing: Json) -> tuple[float, float] | None:
    if "input_cost_per_token" not in listing or "output_cost_per_token" not in listing:
        return None
    dearest_input = max(listing["input_cost_per_token"], listing.get("cache_creation_input_token_cost") or 0)
    return dearest_input, listing["output_cost_per_token"]


def _unsupported(provider: str, parameters: list[str] | None, listing: Json) -> frozenset[FailureKind]:
    """What litellm would drop in silence, or imitate with a forced tool call."""
    needs: dict[FailureKind, str] = {"tools": "tools", "schema": "response_format"}
    lacking = {feature for feature, parameter in needs.items() if parameters and parameter not in parameters}
    if provider == "anthropic" and not listing.get("supports_native_structured_output"):
        lacking.add("schema")
    return frozenset(lacking)


def _options(endpoint: Endpoint, provider: str, listing: Json, environment: Mapping[str, str]) -> Json:
    options: Json = {"max_retries": 0, "num_retries": 0, "drop_params": True, "caching": False}
    if endpoint.reasoning:
        options["reasoning_effort"] = endpoint.reasoning
        if provider == "openai" and not listing:
            options["allowed_openai_params"] = ["reasoning_effort"]
    if provider == "ollama_chat":
        # Ollama's own window can be 4,096 tokens, and it cuts a longer prompt without a word.
        window = environment.get("OLLAMA_CONTEXT_LENGTH", "")
        options["num_ctx"] = int(window) if window.isdecimal() else OLLAMA_CONTEXT
        options["extra_body"] = {"truncate": False, "shift": False}
    return options


def access_for(endpoint: Endpoint, provider: str, wanted: Sequence[str], environment: Mapping[str, str]) -> Access:
    """`wanted` are the variables that litellm misses in os.environ."""
    found = {name: value.strip() for name, value in environment.items() if value.strip()}
    prefix = provider.upper().removesuffix("_CHAT")
    usual = _KEYS.get(provider) or [name for name in wanted if name.endswith(("_API_KEY", "_TOKEN"))]
    names = [endpoint.key_env] if endpoint.key_env else [*usual, f"{prefix}_API_KEY"]
    variable = next((name for name in names if name in found), names[0])

    others = _OTHER_VARIABLES.get(provider, {})
    arguments = {argument: found[name] for name, argument in others.items() if name in found}
    if base_url := endpoint.base_url or found.get(f"{prefix}_BASE_URL") or found.get(f"{prefix}_API_BASE"):
        arguments["api_base"] = base_url
    if variable in found:
        arguments["api_key"] = found[variable]
    elif provider == "openai" and base_url and not endpoint.key_env:
        arguments["api_key"] = "no-key-set"  # A local server wants none, but OpenAI's client insists.
    needs_key = bool(endpoint.key_env or (usual and provider not in _NO_KEY_NEEDED))
    return Access(variable, arguments, _problem(endpoint, variable, arguments, needs_key))


def _problem(endpoint: Endpoint, variable: str, arguments: Mapping[str, str], needs_key: bool) -> str:
    key = arguments.get("api_key", "")
    if needs_key and not key:
        if not _VARIABLE_NAME.fullmatch(variable):
            return f"{endpoint.setting('key_env')} names no variable that is set. It takes a name, not the key itself."
        return f"{endpoint.name} needs a key. Set {variable} in the environment or in .env."
    if not (key.isascii() and key.isprintable()):
        return f"The key in {variable} has a line break or another character that no key has. Copy it again."
    if "api_base" in arguments and not _ADDRESS.fullmatch(arguments["api_base"]):
        return (
            f"The address of {endpoint.name} must start with http:// or https://, and have no login in it. "
            f"Set {endpoint.setting('base_url')}."
        )
    return ""
