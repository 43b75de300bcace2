"""A loopback server that answers in the wire format of OpenAI, Anthropic, Gemini or Ollama, as the path asks."""

import asyncio
import json
import os
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm import RunModels
from support.provider_rules import signature_over

KEY = "canary-0123456789abcdef"
KEYS = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], KEY)
KEYS |= dict.fromkeys(["AZURE_API_KEY", "CEREBRAS_API_KEY", "MISTRAL_API_KEY", "OPENROUTER_API_KEY"], KEY)
OPENAI, CLAUDE, GEMINI, OLLAMA = PROVIDERS = (
    "openai/gpt-4.1",
    "anthropic/claude-sonnet-4-6",
    "gemini/gemini-3.5-flash",
    "ollama/qwen3-vl:8b",
)
STEPS = {"type": "object", "properties": {"steps": {"type": "array", "items": {"type": "string"}}}}
SCHEMA = {"type": "object", "properties": {"summary": {"type": "string"}}, "required": ["summary"]}
TOOLS = [
    {"type": "function", "function": {"name": "act", "description": "Take steps.", "parameters": STEPS}},
    {"type": "function", "function": {"name": "submit_verdict", "description": "End.", "parameters": SCHEMA}},
]
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
HELLO = [{"role": "user", "content": "Hello"}]
PICTURE = [{"role": "user", "content": [{"type": "text", "text": "The page"}, IMAGE]}]


@dataclass
class Say:
    text: str = ""
    act: dict | str | None = None
    cut_off: bool = False
    tokens: tuple[int, int] = (100, 20)
    delay: float = 0
    calls: list = field(default_factory=list)
    """Names and arguments. `act` is short for one call of that tool."""
    thinks: bool = False
    """Whether it comes with reasoning, in the provider's own form."""
    cached: int = 0

    def numbered_calls(self, request):
        calls = self.calls if self.act is None else [("act", self.act)]
        first = len(request.get("messages") or request.get("input") or ())
        return [(f"call{first:03}{at:02}", name, arguments) for at, (name, arguments) in enumerate(calls)]


@dataclass
class Raw:
    status: int
    body: dict | str
    headers: dict = field(default_factory=dict)


def refuse(status, message, **headers):
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"error": {"message": message}}, names)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    at: float


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai(say, request):
    message = {"role": "assistant", "content": say.text or None}
    for call_id, name, arguments in say.numbered_calls(request):
        function = {"name": name, "arguments": _as_text(arguments)}
        message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
    if say.thinks and not request["model"].startswith(("gpt-5", "mistral")):
        message["reasoning"] = "Hm."
    if say.thinks and "claude" in request["model"]:
        signature = signature_over(request, len(request["messages"]))
        message["reasoning_details"] = [{"type": "reasoning.text", "text": "Hm.", "signature": signature}]
    choice = {"index": 0, "message": message, "finish_reason": "length" if say.cut_off else "stop"}
    usage = {"prompt_tokens": say.tokens[0], "completion_tokens": say.tokens[1], "total_tokens": sum(say.tokens)}
    usage["prompt_tokens_details"] = {"cached_tokens": say.cached}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
    return head | {"choices": [choice]} | ({"usage": usage} if any(say.tokens) else {})


def _responses(say, request):
    text = [{"type": "output_text", "text": say.text, "annotations": []}]
    items = [
        {"type": "function_call", "call_id": call_id, "name": name, "arguments": _as_text(arguments)}
        for call_id, name, arguments in say.numbered_calls(request)
    ] or [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": text}]
    thoughts = [{"type": "reasoning", "id": f"rs_{len(request['input'])}", "summary": []}] if say.thinks else []
    usage = {"input_tokens": say.tokens[0], "output_tokens": say.tokens[1], "total_tokens": sum(say.tokens)}
    usage["input_tokens_details"] = {"cached_tokens": say.cached}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "model": request["model"]}
    if say.cut_off:
        head |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return head | {"output": thoughts if say.cut_off else thoughts + items, "usage": usage}


def _anthropic(say, request):
    signature = signature_over(request, len(request["messages"]))
    content = [{"type": "thinking", "thinking": "Hm.", "signature": signature}] if say.thinks else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    for call_id, name, arguments in say.numbered_calls(request):
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
    usage = {"input_tokens": say.tokens[0] - say.cached, "output_tokens": say.tokens[1]}
    usage["cache_read_input_tokens"] = say.cached
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
    return head | {"content": content, "stop_reason": "max_tokens" if say.cut_off else "end_turn", "usage": usage}


def _gemini(say, request):
    parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in say.numbered_calls(request)]
    parts = parts or [{"text": say.text}]
    parts[0] |= {"thoughtSignature": "c2lnbmVk"} if say.thinks else {}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "MAX_TOKENS" if say.cut_off else "STOP"}
    sent, received = say.tokens
    usage = {"promptTokenCount": sent, "candidatesTokenCount": received, "totalTokenCount": sent + received}
    return {"candidates": [candidate], "usageMetadata": usage | {"cachedContentTokenCount": say.cached}}


def _ollama(say, request):
    message = {"role": "assistant", "content": say.text} | ({"thinking": "Hm."} if say.thinks else {})
    for _, name, arguments in say.numbered_calls(request):
        message.setdefault("tool_calls", []).append({"function": {"name": name, "arguments": arguments}})
    counts = {"prompt_eval_count": say.tokens[0], "eval_count": say.tokens[1]}
    ending = {"done": True, "done_reason": "length" if say.cut_off else "stop"}
    return {"model": request["model"], "message": message} | ending | counts


FORMATS = {
    "/chat/completions": _openai,
    "/responses": _responses,
    "/v1/messages": _anthropic,
    ":generateContent": _gemini,
    "/api/chat": _ollama,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        provider, path = self.server, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with provider.lock:
            provider.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.time()))
            answer = provider.answer(path, body)
        if isinstance(answer, Say):
            provider.ending.wait(answer.delay)
            answer = Raw(200, next(write for end, write in FORMATS.items() if path.endswith(end))(answer, body))
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Gives the answers of its script in order, and then repeats the last. It refuses what its `rules` do."""

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.ports = folder, {self.server_port}
        self.script, self.seen = [Say("Hi")], []
        self.rules, self.refusals = (), []
        self.lock, self.ending = threading.Lock(), threading.Event()

    def handle_error(self, *_):
        """A client that timed out has hung up."""

    def answer(self, path, body):
        if refusal := next((words for rule in self.rules for words in rule(path, body)), None):
            self.refusals.append(refusal)
            return refuse(400, refusal)
        answer = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return answer(body) if callable(answer) else answer

    def will(self, *script):
        self.script = list(script)

    def run(self, use, model=OPENAI, environment=KEYS, **settings):
        """Await `use(models)`, close the models, and see that nothing is left running."""

        async def main():
            chosen = Settings(**{"model": model, "model_base_url": self.url} | settings)
            models = RunModels(chosen, environment, lambda: self.folder)
            try:
                return await use(models)
            finally:
                await models.close()
                assert not (left := asyncio.all_tasks() - {asyncio.current_task()}), left

        # A loop of its own, which leaves the thread's current one alone.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(main())

    def ask(self, messages=HELLO, tools=(), schema=None, role="pilot", **settings):
        return self.run(lambda models: models.get(role).complete(messages, tools, schema), **settings)

    def ask_many(self, count, **settings):
        async def use(models):
            calls = [models.get("pilot").complete(HELLO) for _ in range(count)]
            return await asyncio.gather(*calls, return_exceptions=True)

        return self.run(use, **settings)


@pytest.fixture(name="provider")
def provider_fixture(tmp_path, monkeypatch, capfd, caplog):
    """Also fails the test if litellm prints, logs, or turns to any address but the test's own."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "AZURE_")):
            monkeypatch.delenv(name)
    strays, look_up, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host, port):
        if host != "127.0.0.1" or port not in provider.ports:
            strays.append((host, port))
            raise OSError("not this test's server")

    def checked_connect(self, to):
        if self.family != socket.AF_UNIX:  # The fork server of the tests' own runs.
            check(*to[:2])
        connect(self, to)

    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **named: check(*args[:2]) or look_up(*args, **named))
    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    with Provider(tmp_path) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.005], daemon=True).start()
        yield provider
        provider.ending.set()
        provider.shutdown()
    assert (strays, capfd.readouterr(), caplog.get_records("call")) == ([], ("", ""), [])
