"""The run's models as one trial uses them: counted, and with secrets removed from all that is sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.model import Embeddings, Model, Models, Reply, Role
from pytest_agentqa.core.result import Usage
from pytest_agentqa.engine.redaction import Redactor


class TrialModels:
    def __init__(self, models: Models, redactor: Redactor) -> None:
        self.usage = Usage()
        self.names: dict[str, str] = {}
        self.redactor = redactor
        self._models = models

    def has(self, role: Role) -> bool:
        return self._models.has(role)

    def get(self, role: Role, name: str | None = None) -> Model:
        model = self._models.get(role, name)
        return _Metered(model.name, role, model, self)

    def identity(self, role: Role, name: str | None = None) -> str:
        return self._models.identity(role, name)

    async def embed(self, texts: Sequence[str], name: str | None = None) -> Embeddings:
        embeddings = await self._models.embed([self.redactor.text(text) for text in texts], name)
        self.usage += embeddings.usage
        return embeddings


@dataclass
class _Metered:
    name: str
    role: Role
    model: Model
    models: TrialModels

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None) -> Reply:
        reply = await self.model.complete([self._redacted(message) for message in messages], tools, schema)
        self.models.usage += reply.usage
        self.models.names[self.role] = f"{self.name} ({reply.by})" if reply.by else self.name
        return reply

    def _redacted(self, message: Json) -> Json:
        """Images, and the model's own signed messages, go as they are."""
        content, redact = message.get("content"), self.models.redactor.text
        if message["role"] == "assistant" or not content:
            return message
        if isinstance(content, str):
            return message | {"content": redact(content)}
        return message | {
            "content": [part | {"text": redact(part["text"])} if "text" in part else part for part in content]
        }
