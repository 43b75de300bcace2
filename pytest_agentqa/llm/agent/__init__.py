"""The user's coding agent as the model: each request waits in the run's folder for `agentqa answer`."""

import asyncio
import base64
import hashlib
import io
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import Role
from pytest_agentqa.core.result import Usage
from pytest_agentqa.files import write_whole
from pytest_agentqa.llm.agent.answers import STEPS_TOOL
from pytest_agentqa.llm.agent.mailbox import Mailbox, Question, Response
from pytest_agentqa.llm.transport import Answer, ModelFacts, Request

POLL_SECONDS = 0.05
_TURN_KEY = "agentqa_request"
"""On each of the agent's messages: the conversation and turn that it answered."""


class AgentTransport:
    """Leaves each request in the mailbox, and waits for its answer."""

    def __init__(self, role: Role, timeout: float, run_folder: Callable[[], Path]) -> None:
        self._role = role
        self._timeout = timeout
        self._run_folder = run_folder
        self._abandoned = False
        self._by = ""

    async def open(self) -> ModelFacts:
        return ModelFacts(max_tokens=4096, prices=(0, 0))

    async def send(self, request: Request) -> Answer:
        started = time.monotonic()
        try:
            mailbox = Mailbox(self._run_folder())
            question = self._question(request, mailbox)
            try:
                mailbox.ask(question)
                response = await self._response(question, mailbox)
            finally:
                mailbox.withdraw(question)
        except OSError as error:
            raise HarnessError(f"The agent's request can't be written: {error}. Check --agent-qa-out.") from None
        calls = [{"function": {"name": name, "arguments": json.dumps(given)}} for name, given in response.calls]
        message = {"content": response.text, "tool_calls": calls, _TURN_KEY: (question.conversation, question.turn)}
        self._by = response.by or self._by
        return Answer(message, Usage(), waited=time.monotonic() - started, by=self._by)

    async def close(self) -> None:
        pass

    def _question(self, request: Request, mailbox: Mailbox) -> Question:
        messages = [message for message in request.messages if message["role"] != "system"]
        known = max((at + 1 for at, message in enumerate(messages) if _TURN_KEY in message), default=0)
        conversation, turn = messages[known - 1][_TURN_KEY] if known else (mailbox.new_conversation(), 0)
        return Question(
            conversation=conversation,
            turn=turn + 1,
            role="pilot" if self._role == "pilot" else "evaluator",
            rules=rules_of(request, mailbox.folder),
            earlier=transcript(messages[:known], mailbox.folder),
            news=transcript(messages[known:], mailbox.folder),
            tools=tuple(tool["function"]["name"] for tool in request.tools),
            shape=request.schema,
        )

    async def _response(self, question: Question, mailbox: Mailbox) -> Response:
        """The limit is on silence, so a long queue is fine. Once the agent has left, no later trial waits for it."""
        asked = time.time()
        while not (response := mailbox.response(question)):
            cutoff = time.time() - self._timeout
            if self._abandoned or (asked < cutoff and mailbox.last_answered() < cutoff):
                self._abandoned = True
                raise HarnessError(
                    f'No agent answered the {self._role}\'s request in {self._timeout:g} s ("agent_timeout"). '
                    "Leave pytest running in the background, and have your coding agent run `agentqa next`."
                )
            await asyncio.sleep(POLL_SECONDS)
        return response


def rules_of(request: Request, images: Path) -> str:
    parts = [transcript([message for message in request.messages if message["role"] == "system"], images)]
    functions = [tool["function"] for tool in request.tools]
    if others := [_tool(function) for function in functions if function["name"] != STEPS_TOOL]:
        parts.append("\n".join(["Tools:", *others]))
    if request.schema is not None:
        parts.append(f"The answer's JSON Schema: {_compact(request.schema)}")
    return "\n\n".join(filter(None, parts))


def transcript(messages: Sequence[Json], images: Path) -> str:
    """Images are written to files in `images`, and named by their paths."""
    return "\n\n".join(filter(None, (_message(message, images) for message in messages)))


def _message(message: Json, images: Path) -> str:
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "\n".join(part["text"] if "text" in part else _image(part, images) for part in content)
    if message["role"] != "assistant":
        return content.strip()
    calls = ["{name} {arguments}".format(**call["function"]) for call in message.get("tool_calls", ())]
    return "\n".join(filter(None, ["You answered:", content, *calls]))


def _image(part: Json, folder: Path) -> str:
    """As a PNG, the one format that every agent can open."""
    from PIL import Image

    header, _, data = part["image_url"]["url"].partition(";base64,")
    if not data:
        return f"Image: {header}"
    content = base64.b64decode(data)
    path = folder / f"{hashlib.sha256(content).hexdigest()[:12]}.png"
    if not path.exists():
        with Image.open(io.BytesIO(content)) as image:
            image.convert("RGBA").save(png := io.BytesIO(), "png")
        write_whole(path, png.getvalue())
    return f"Image (open the file and look at it): {path}"


def _tool(function: Json) -> str:
    parameters = function.get("parameters", {})
    required = parameters.get("required", ())
    names = [name if name in required else f"{name}=" for name in parameters.get("properties", {})]
    details = {
        name: schema for name, schema in parameters.get("properties", {}).items() if schema != {"type": "string"}
    }
    return f"{function['name']}({', '.join(names)}): {function.get('description', '')} {_compact(details)}".strip()


def _compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False) if value else ""
