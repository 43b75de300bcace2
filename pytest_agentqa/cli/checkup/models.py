"""Tries each model on what a trial will ask of it."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from pytest_agentqa.cli.checkup import Finding
from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.model import Model, Role, image_part
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.core.text import clip
from pytest_agentqa.engine.pilot_tools import tool_schema
from pytest_agentqa.llm import RunModels
from pytest_agentqa.llm.loose_json import parse

_PING = tool_schema("ping", "Say that you are there.", {"word": {"type": "string"}}, ["word"])
_SUM = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}
_NO_MODEL = (
    'No pilot is set, so no new trial can be flown. Set "model" under [tool.agentqa], or pass --agent-qa-model. '
    '"agent" is your coding agent and needs no key.'
)


async def check_models(settings: Settings, environment: Mapping[str, str]) -> list[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        models = RunModels(settings, environment, lambda: Path(folder))
        try:
            found = [Finding("model", "note", "Replay mode uses none." if settings.mode == "replay" else _NO_MODEL)]
            if models.has("pilot"):
                found = await _check(models, "pilot", _calls_tools, sight=True)
            if models.has("evaluator"):  # Datasets need no pilot.
                found += await _check(models, "evaluator", _answers_in_json, sight=bool(settings.evaluator_model))
            return found
        finally:
            await models.close()


async def _check(
    models: RunModels, role: Role, skill: Callable[[Model], Awaitable[Finding]], *, sight: bool
) -> list[Finding]:
    model = models.get(role)
    if model.name == "agent":
        return [Finding(role, "ok", "Your coding agent answers, through `agentqa next`.")]
    try:
        return [await skill(model), *([await _sees(model)] if sight else [])]
    except HarnessError as error:
        return [Finding(role, "FAIL", str(error))]


async def _calls_tools(model: Model) -> Finding:
    reply = await model.complete([{"role": "user", "content": 'Call the tool ping with the word "here".'}], [_PING])
    if any(call.name == "ping" and not call.problem for call in reply.calls):
        return Finding("pilot", "ok", f"{model.name} calls tools.")
    advice = 'Set "model" to one that can, or switch on tool calling in its server.'
    return Finding("pilot", "FAIL", f"{model.name} made no tool call. {advice} It said: {clip(reply.text, 200)!r}")


async def _answers_in_json(model: Model) -> Finding:
    reply = await model.complete([{"role": "user", "content": 'Add 2 and 3. Reply as {"sum": ...}.'}], schema=_SUM)
    if parse(reply.text) == {"sum": 5}:
        return Finding("evaluator", "ok", f"{model.name} answers in a schema.")
    advice = 'Set "evaluator_model" to a more capable one.'
    said = f"It said: {clip(reply.text, 200)!r}"
    return Finding("evaluator", "FAIL", f"{model.name} did not give the JSON that was asked for. {advice} {said}")


async def _sees(model: Model) -> Finding:
    picture = image_part(Path(__file__).with_name("green.png").read_bytes(), "image/png")
    question = {"type": "text", "text": "What colour is this image? Answer in one English word."}
    reply = await model.complete([{"role": "user", "content": [question, picture]}])
    if "green" in reply.text.lower():
        return Finding("vision", "ok", f"{model.name} sees images.")
    advice = "For criteria about looks, and for figures, choose a model with vision."
    return Finding("vision", "note", f"{model.name} does not see images. {advice}")
