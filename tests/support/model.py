"""An OpenAI-compatible server with scripted answers. It proves wiring, never a prompt."""

import json
import re

from support.servers import Response, Site

KEY = "sk-canary-0123456789"


def act(*steps):
    return [("act", {"steps": list(steps)})]


def prove(criterion, *steps, **more):
    return [("act", {"criterion": criterion, "steps": list(steps)} | more)]


def submit(**arguments):
    return [("submit_verdict", {"verdict": "Done."} | arguments)]


def fly(*steps):
    return act(*steps) + submit()


def text_of(request):
    contents = [each.get("content") or "" for each in request["messages"]]
    return "\n".join(
        each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each) for each in contents
    )


def judge(**overrides):
    """An evaluator that believes the checks: it supports each criterion unless a check of its own failed."""

    def answer(request):
        criteria, _, receipts = (
            text_of({"messages": request["messages"][1:2]}).partition("Criteria:\n")[2].partition("Receipts:\n")
        )
        seen = re.findall(r"^(r\d+) (.*)\n (.*)", receipts, re.MULTILINE)
        entries = []
        for name in re.findall(r"^(\S+): ", criteria, re.MULTILINE):
            own = [each for each in seen if re.search(rf"\[criterion (.*, )?{re.escape(name)}[],]", each[1])]
            failed = [each for each in own if "FAILED" in each[1]]
            receipt, _, quote = (failed or own or seen or [("r1", "", "")])[-1]
            entry = {"id": name, "reason": "As the receipt shows.", "answer": "contradicts" if failed else "supports"}
            entry |= {
                "confidence": 0.95,
                "receipt": receipt,
                "quote": quote.partition(" typed ")[0][:100],
                "covered": True,
            }
            entry["effect"] = any("held_before" not in each[1] for each in own)
            entries.append(entry | overrides)
        return {"criteria": entries}

    return answer


class ScriptedModel:
    """A reply is tool calls (a list), text, JSON (a dict), a Response, or a function from the request to one of these.

    The pilot takes its replies in turn and then submits; the evaluator repeats its last.
    """

    def __init__(self):
        self.pilot, self.evaluator = [], [judge()]
        self.requests = []
        self._site = Site()
        self._site["POST /v1/chat/completions"] = self._complete
        self.url = f"{self._site.url}/v1"
        self.close = self._site.close

    @property
    def environment(self):
        names = {"AGENTQA_MODEL": "openai/pilot", "AGENTQA_EVALUATOR_MODEL": "openai/judge"}
        return names | {"OPENAI_API_BASE": self.url, "OPENAI_API_KEY": KEY}

    def will(self, *replies):
        self.pilot = list(replies)
        return self

    def seen_by(self, name):
        return [text_of(each) for each in self.requests if each["model"] == name]

    def _complete(self, http):
        request = http.json
        self.requests.append(request)
        if request["model"] == "pilot":
            reply = self.pilot.pop(0) if self.pilot else submit()
        else:
            reply = self.evaluator.pop(0) if len(self.evaluator) > 1 else self.evaluator[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Response):
            return reply
        message = {"role": "assistant", "content": json.dumps(reply) if isinstance(reply, dict) else reply}
        if isinstance(reply, list):
            functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply]
            calls = [
                {"id": f"c{len(self.requests)}_{at}", "type": "function", "function": each}
                for at, each in enumerate(functions)
            ]
            message |= {"content": None, "tool_calls": calls}
        usage = {
            "prompt_tokens": len(http.body) // 4,
            "completion_tokens": 20,
            "total_tokens": len(http.body) // 4 + 20,
        }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {
            "id": "x",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [choice],
            "usage": usage,
        }
