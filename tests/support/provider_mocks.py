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

KEY = "canary-0123456789abcdef"
KEYS = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], KEY)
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
    signature: str = ""
    cut_off: bool = False
    tokens: tuple[int, int] = (100, 20)
    delay: float = 0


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


def _openai(say, request):
    message = {"role": "assistant", "content": say.text or None}
    if say.act is not None:
        arguments = say.act if isinstance(say.act, str) else json.dumps(say.act)
        function = {"name": "act", "arguments": arguments}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "length" if say.cut_off else "stop"}
    usage = {"prompt_tokens": say.tokens[0], "completion_tokens": say.tokens[1], "total_tokens": sum(say.tokens)}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
    return head | {"choices": [choice]} | ({"usage": usage} if any(say.tokens) else {})


def _responses(say, request):
    text = [{"type": "output_text", "text": say.text, "annotations": []}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": text}
    if say.act is not None:
        item = {"type": "function_call", "call_id": "call_1", "name": "act", "arguments": json.dumps(say.act)}
    usage = {"input_tokens": say.tokens[0], "output_tokens": say.tokens[1], "total_tokens": sum(say.tokens)}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "model": request["model"]}
    return head | {"output": [item], "usage": usage}


def _anthropic(say, request):
    content = [{"type": "thinking", "thinking": "Hm.", "signature": say.signature}] if say.signature else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [{"type": "tool_use", "id": "toolu_1", "name": "act", "input": say.act}] if say.act is not None else []
    usage = {"input_tokens": say.tokens[0], "output_tokens": say.tokens[1]}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
    return head | {"content": content, "stop_reason": "max_tokens" if say.cut_off else "end_turn", "usage": usage}


def _gemini(say, request):
    part = {"text": say.text} if say.act is None else {"functionCall": {"name": "act", "args": say.act}}
    part |= {"thoughtSignature": say.signature} if say.signature else {}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "MAX_TOKENS" if say.cut_off else "STOP"}
    sent, received = say.tokens
    usage = {"promptTokenCount": sent, "candidatesTokenCount": received, "totalTokenCount": sent + received}
    return {"candidates": [candidate], "usageMetadata": usage}


def _ollama(say, request):
    message = {"role": "assistant", "content": say.text}
    message |= {"tool_calls": [{"function": {"name": "act", "arguments": say.act}}]} if say.act is not None else {}
    counts = {"prompt_eval_count": say.tokens[0], "eval_count": say.tokens[1]}
    return {"model": request["model"], "message": message, "done": True, "done_reason": "stop"} | counts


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
        provider = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with provider.lock:
            provider.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.time()))
            answer = provider.script.pop(0) if len(provider.script) > 1 else provider.script[0]
        if isinstance(answer, Say):
            provider.ending.wait(answer.delay)
            answer = Raw(200, next(write for end, write in FORMATS.items() if self.path.endswith(end))(answer, body))
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Gives the answers of its script in order, and then repeats the last."""

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.ports = folder, {self.server_port}
        self.script, self.seen = [Say("Hi")], []
        self.lock, self.ending = threading.Lock(), threading.Event()

    def handle_error(self, *_):
        """A client that timed out has hung up."""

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
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_")):
            monkeypatch.delenv(name)
    strays, look_up, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host, port):
        if host != "127.0.0.1" or port not in provider.ports:
            strays.append((host, port))
            raise OSError("not this test's server")

    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **named: check(*args[:2]) or look_up(*args, **named))
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: check(*to[:2]) or connect(self, to))
    with Provider(tmp_path) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.005], daemon=True).start()
        yield provider
        provider.ending.set()
        provider.shutdown()
    assert (strays, capfd.readouterr(), caplog.get_records("call")) == ([], ("", ""), [])
