"""An MCP server on stdio, described by a JSON file. It uses no SDK, so it starts at once and can misbehave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

spec = json.loads(Path(sys.argv[1]).read_text())
notes = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def call(params):
    """A tool's `does` is the Python that it runs: an expression's value is its answer."""
    tool = next(tool for tool in spec["tools"] if tool["name"] == params["name"])
    names = {"input": params.get("arguments", {}), "meta": params.get("_meta", {}), "notes": notes, "send": send}
    names |= {"os": os, "sys": sys, "time": time, "subprocess": subprocess}
    try:
        answer = eval(tool.get("does", "'ok'"), names)
    except Exception as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}
    return answer if isinstance(answer, dict) else {"content": [{"type": "text", "text": str(answer)}]}


def initialize(params):
    print("extensions:", json.dumps(params["capabilities"].get("extensions")), file=sys.stderr, flush=True)
    info = {"name": "scripted", "version": "1"}
    return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}


def one_page_of_tools(params):
    at = int(params.get("cursor", 0))
    more = {"nextCursor": str(at + 3)} if spec["tools"][at + 3 :] else {}
    return {"tools": [{k: v for k, v in tool.items() if k != "does"} for tool in spec["tools"][at : at + 3]]} | more


def one_resource(params):
    """A resource's `listed` is the _meta of its entry in the list."""
    at, uris = int(params.get("cursor", 0)), list(spec["resources"])
    entries = [
        {"uri": uri, "name": uri, "_meta": spec["resources"][uri].get("listed", {})} for uri in uris[at : at + 1]
    ]
    return {"resources": entries} | ({"nextCursor": str(at + 1)} if uris[at + 1 :] else {})


METHODS = {
    "initialize": initialize,
    "tools/list": one_page_of_tools,
    "tools/call": call,
    "resources/list": one_resource,
    "resources/read": lambda params: {"contents": [{"uri": params["uri"]} | spec["resources"][params["uri"]]]},
}

for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        try:
            send(id=message["id"], result=METHODS[message["method"]](message.get("params") or {}))
        except KeyError as error:
            send(id=message["id"], error={"code": -32601, "message": f"No {error}"})
