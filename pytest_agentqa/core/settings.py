"""The settings that are not one feature's own. Each pytest run loads this, so only the standard library is imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

T = TypeVar("T")

ANONYMOUS = "anonymous"
"""The persona that every project has: nobody is logged in."""


def setting(default: T, about: str, *, flag: str | None = None, bare: str | None = None, **limits: float) -> T:
    """`bare`: the value of the flag when it is given with none."""
    metadata = {"description": about, "flag": flag, "bare": bare, **limits}
    return field(default_factory=lambda: default, metadata=metadata)


class Table:
    """The base of dataclasses that users fill in: an unknown key is an error."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


@dataclass(frozen=True)
class McpServer(Table):
    """A program that speaks MCP on its standard streams, or an address that does so over HTTP."""

    command: str | tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if bool(self.command.strip() if isinstance(self.command, str) else self.command) == bool(self.url):
            raise ValueError('a server needs either "command" or "url"')
        if (self.url and (self.args or self.env or self.cwd)) or (self.headers and not self.url):
            raise ValueError('"args", "env" and "cwd" go with "command", and "headers" with "url"')


@dataclass(frozen=True)
class Persona(Table):
    form: str | None = setting(None, "The path of the login page.")
    username: str | None = setting(None, "Typed into the form's first text field.")
    password: str | None = setting(None, "Typed into its password field.")
    fields: dict[str, str] = setting({}, "More values to type, by target.")
    submit: str | None = setting(None, "The target that sends the form. By default, Enter is pressed.")
    request: str | None = setting(None, 'A request that logs in, such as "POST /__test__/authenticate".')
    json: dict[str, Any] = setting({}, "Its body.")
    request_headers: dict[str, str] = setting({}, "Its headers.")
    token: str | None = setting(None, "The key of its JSON answer that holds a bearer token.")
    storage_state: str | None = setting(None, "A storage state that Playwright saved.")
    fixture: str | None = setting(None, "A fixture that returns cookies or headers.")
    headers: dict[str, str] = setting({}, "Sent with each request to the app.")
    verify_url: str | None = setting(None, "A page that shows whether the login holds.")
    verify_text: str | None = setting(None, "Words that it shows only then.")
    allowed: tuple[str, ...] = setting((), "For coverage: globs of paths that this persona must reach.")
    denied: tuple[str, ...] = setting((), "For coverage: globs of paths that it must not.")

    def __post_init__(self) -> None:
        ways = [way for way in ("form", "request", "storage_state", "fixture") if getattr(self, way)]
        if len(ways) > 1:
            raise ValueError(f"a persona logs in one way, and this has {' and '.join(ways)}")
        needs = {"form": ("username", "password", "fields", "submit"), "request": ("json", "request_headers", "token")}
        for way, keys in needs.items():
            if way not in ways and (stray := next((key for key in keys if getattr(self, key)), None)):
                raise ValueError(f'"{stray}" needs "{way}" beside it')
        if self.form and not (self.username or self.password or self.fields or self.submit):
            raise ValueError('"form" needs "username" and "password", or "fields"')
        if stray := next((glob for glob in self.allowed + self.denied if not glob.startswith(("/", "*"))), None):
            raise ValueError(f'"{stray}" must be a path that begins with /')

    @property
    def logs_in(self) -> bool:
        return any((self.form, self.request, self.storage_state, self.fixture, self.headers))


@dataclass(frozen=True)
class Settings(Table):
    # The app, and how trials are run against it
    url: str | None = setting(None, "The app's address.", flag="--agent-qa-url")
    serve: str | None = setting(None, "Command that starts the app; {port}, {python} and {worker} are filled in.")
    serve_timeout: float = setting(60, "Seconds to wait for the served app to answer.", gt=0)

    mode: Literal["auto", "replay", "live"] = setting(
        "auto", "auto: replay, else record. replay: never a model. live: record again.", flag="--agent-qa-mode"
    )
    strict: bool = setting(
        False, "Fail every trial that would xfail, was healed or is flaky.", flag="--agent-qa-strict"
    )
    update: bool = setting(False, "Accept the values that replays now find.", flag="--agent-qa-update")
    confirm: tuple[Path, ...] = setting(
        (), "With update: a changed picture in which you have seen its criterion hold.", flag="--agent-qa-confirm"
    )
    retries: int = setting(0, "How often a failed replay is run again.", flag="--agent-qa-retries", ge=0, le=10)
    rehearse: bool = setting(True, "Replay each new or healed recording once before it is saved.")
    out: Path | None = setting(None, "This run's folder; .agentqa/runs/<id> by default.", flag="--agent-qa-out")
    reproduce: Path | None = setting(
        None, "A failure's reproduction.json, to replay in place of the recording.", flag="--agent-qa-reproduce"
    )

    # Models, and what they may spend
    model: str | None = setting(None, "The pilot's model, by its litellm name.", flag="--agent-qa-model")
    model_base_url: str | None = setting(None, "The address of the pilot's model server.")
    model_key_env: str | None = setting(None, "The variable that holds the pilot's key, if not the provider's usual.")
    model_reasoning: str | None = setting(None, "The pilot's reasoning level, such as low or high.")
    model_timeout: float = setting(120, "Seconds to wait for one reply of the pilot.", gt=0)
    evaluator_model: str | None = setting(
        None, "The evaluator's model; the pilot's by default.", flag="--agent-qa-evaluator-model"
    )
    evaluator_base_url: str | None = setting(None, "The address of the evaluator's model server.")
    evaluator_key_env: str | None = setting(None, "The variable that holds the evaluator's key.")
    evaluator_reasoning: str | None = setting(None, "The evaluator's reasoning level.")
    evaluator_timeout: float = setting(120, "Seconds to wait for the evaluator's reply.", gt=0)
    figure_model: str | None = setting(None, "The model that judges figures; the evaluator's by default.")
    figure_base_url: str | None = setting(None, "The address of its server.")
    figure_key_env: str | None = setting(None, "The variable that holds its key.")
    embedding_model: str | None = setting(None, "A litellm name, or sentence-transformers/NAME for this computer.")
    embedding_base_url: str | None = setting(None, "The address of its server.")
    embedding_key_env: str | None = setting(None, "The variable that holds its key.")
    max_output_tokens: int | None = setting(None, "The longest reply of any model, with its thinking.", gt=0)
    confidence: float = setting(0.8, "The least confidence at which a judgment counts.", ge=0.5, le=1)
    budget_usd: float | None = setting(None, "The whole run's cap in dollars.", flag="--agent-qa-budget", ge=0)
    budget_tokens: int | None = setting(None, "The whole run's cap in tokens.", ge=0)
    requests_per_second: float | None = setting(None, "The most model requests in a second.", gt=0)
    requests_per_minute: float | None = setting(None, "The most model requests in a minute.", gt=0)
    tokens_per_second: float | None = setting(None, "The most model tokens in a second.", gt=0)
    tokens_per_minute: float | None = setting(None, "The most model tokens in a minute.", gt=0)

    # The browser
    browser: str | None = setting(None, "The path of Chromium, Chrome or Edge.")
    headed: bool = setting(False, "Show the browser's window.", flag="--agent-qa-headed")
    trace: Literal["auto", "retain-on-failure", "on", "off"] = setting(
        "auto",
        "Playwright's trace. auto: for live trials and retries with no secret or login.",
        flag="--agent-qa-trace",
    )
    wait: float = setting(5, "Seconds that a step waits for its target, and a check for what it expects.", ge=0)
    real_time: bool = setting(False, "Sit through a page's timers and animations, and through the whole of each wait.")
    step_timeout: float = setting(60, "Seconds after which any step is given up.", gt=0)
    ignore_errors: tuple[str, ...] = setting((), "Parts of page or server errors that are known noise.")

    # What trials are allowed to do
    secrets: tuple[str, ...] = setting((), "Environment variables that steps may use as {{secret.NAME}}.")
    allowed_origins: tuple[str, ...] = setting((), "Origins to which trials may go, beside the app's.")
    allow_writes: bool | None = setting(None, "Whether writes are sent. By default, only to this computer.")
    read_only_requests: tuple[str, ...] = setting((), 'Requests that only read, such as "POST /graphql".')
    uploads: tuple[str, ...] = setting((), "Globs of files that the pilot may upload.")

    # Tickets, missions and code changes
    tickets: tuple[str, ...] = setting((), "Globs of tickets to collect.")
    ticket_gates: tuple[Literal["ready", "done"], ...] = setting(
        (), "Which of a ticket's Definitions of Ready and of Done must be proven like its criteria."
    )
    ticket: tuple[str, ...] = setting(
        (), 'A ticket to run: a path, an id, "ticket 07", or "branch".', flag="--agent-qa-ticket"
    )
    mission: str | None = setting(
        None, "What to try, in your own words. With none, it comes from the diff.", flag="--agent-qa-mission", bare=""
    )
    contract: Path | None = setting(None, "A file of criteria that a coding agent wrote.", flag="--agent-qa-contract")
    base: str | None = setting(None, "The git revision that a mission's changes start from.", flag="--agent-qa-base")
    stale_watch: tuple[str, ...] = setting((), "More files and folders whose change during a run makes it STALE.")
    stale_ignore: tuple[str, ...] = setting((), "Files that may change during a run, written as in .gitignore.")

    # HTTP requests, programs and their workspace
    openapi: str | None = setting(None, "The API's OpenAPI document: a file, or an address on the app.")
    request_timeout: float = setting(30, "Seconds that the app has to answer an HTTP step.", gt=0)

    commands: tuple[str, ...] = setting((), 'Programs that the pilot may run. ["*"] gives it a shell.')
    under_test: tuple[str, ...] = setting((), "Programs that are the product, though known as test or build tools.")
    command_timeout: float = setting(30, "Seconds after which a command is ended.", gt=0)
    command_env: tuple[str, ...] = setting((), "Variables that commands get, though they look secret or are in .env.")
    command_network: bool | None = setting(
        None, "Whether confined commands reach the network. By default, listed programs do and a shell does not."
    )
    sandbox: Literal["auto", "on", "off"] = setting(
        "auto", "Confine the pilot's commands with bubblewrap. auto: where it works."
    )
    sandbox_paths: tuple[str, ...] = setting((), "More files and folders that confined commands may read.")

    target: Path | None = setting(
        None, "The file or folder that the workspace holds, in place of the project.", flag="--agent-qa-target"
    )
    workspace_exclude: tuple[str, ...] = setting((), "Globs of files and folders to leave out of the workspace.")
    workspace_writable: tuple[str, ...] = setting((), "Globs of copied files that are data, which commands may change.")
    workspace_files: int = setting(20_000, "The most files that are copied to a workspace.", gt=0)
    workspace_megabytes: float = setting(512, "The most megabytes that are copied to a workspace.", gt=0)

    # WebMCP and MCP servers
    mcp_servers: dict[str, McpServer] = setting({}, "The MCP servers that the pilot may use, by name.")
    allowed_tools: tuple[str, ...] = setting((), "Consequential tools that may be called.")
    tool_timeout: float = setting(30, "Seconds to wait for a tool's answer.", gt=0)
    handshake_timeout: float = setting(10, "Seconds to wait for the handshake of an MCP App's view.", gt=0)

    conformance: bool = setting(
        False, "Collect an item for each tool of webmcp_pages and mcp_servers.", flag="--agent-qa-conformance"
    )
    webmcp_pages: tuple[str, ...] = setting((), "Pages whose WebMCP tools are checked for conformance.")
    conformance_calls: dict[str, dict[str, Any]] = setting(
        {}, "A valid input for each tool, by name. Conformance calls these too, though they may write."
    )

    # Personas and preconditions
    personas: dict[str, Persona] = setting({}, "How each persona logs in, by name.")

    reset: str | None = setting(None, "Command that resets the database; {python}, {url} and {worker} are filled in.")
    reset_timeout: float = setting(300, "Seconds after which that command is given up.", gt=0)
    fresh_db: bool = setting(False, "Reset the database before each trial.", flag="--agent-qa-fresh-db")
    isolated_workers: bool = setting(
        False, "Your own fixtures or hooks give each pytest-xdist worker its own app and database."
    )
    smtp_port: int | None = setting(None, "The loopback port of the inbox. By default, a free one.", gt=0, lt=65536)

    # Datasets, and how many things run at once
    datasets: tuple[str, ...] = setting((), "Globs of datasets to collect.")
    jobs: int | None = setting(
        None, "Trials that run at once. By default, only replays that send no write do.", flag="--agent-qa-jobs", gt=0
    )
    eval_jobs: int = setting(16, "Entries of a dataset that run at once.", flag="--agent-qa-eval-jobs", gt=0)
    eval_timeout: float = setting(120, "Seconds for one entry's run of the app, or one of your evaluators.", gt=0)
    judge_cache: Path | None = setting(None, "Where judges' answers are kept; .agentqa/judgments by default.")
    dry_run: bool = setting(False, "Show judges' prompts in place of sending them.", flag="--agent-qa-dry-run")

    # A coding agent as the model
    agent_timeout: float = setting(1800, "Seconds to wait for a coding agent's answer.", gt=0)

    def is_noise(self, error: str) -> bool:
        return any(part in error for part in self.ignore_errors)

    def get(self, table: type[T]) -> T:
        """The values of a feature's or a plugin's settings, as its own dataclass."""
        return self if isinstance(self, table) else table()


def with_worker(text: str, environment: Mapping[str, str]) -> str:
    """`{worker}` is gw0, gw1 and so on under pytest-xdist, and otherwise main."""
    return text.replace("{worker}", environment.get("PYTEST_XDIST_WORKER", "main"))


@cache
def settings_with(tables: tuple[type, ...]) -> type[Settings]:
    """A subclass of Settings that also has the fields of these dataclasses."""
    return make_dataclass("Settings", [], bases=(*reversed(tables), Settings), frozen=True)
