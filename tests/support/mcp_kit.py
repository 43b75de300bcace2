"""Pages with WebMCP tools, and MCP servers with views, for the tests to describe in a line or two."""

import json
import sys
from dataclasses import replace
from pathlib import Path

MIME = "text/html;profile=mcp-app"
READS = {"readOnlyHint": True}
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
CLIENT = """<script>
const replies = new Map(), heard = [];
const post = (message) => parent.postMessage({jsonrpc: "2.0", ...message}, "*");
const ask = (method, params) => new Promise((done) => { const id = replies.size; replies.set(id, done); post({id, method, params}); });
const call = (name, input) => ask("tools/call", {name, arguments: input, _meta: {progressToken: "p"}});
const say = (text) => document.body.append(Object.assign(document.createElement("p"), {textContent: typeof text == "string" ? text : JSON.stringify(text)}));
const on = {"ui/notifications/tool-result": (result) => say("Result " + result.content[0].text)};
addEventListener("message", async ({data}) => {
  if (!data.method) return replies.get(data.id)(data);
  heard.push(data.method);
  const result = await on[data.method]?.(data.params);
  if ("id" in data) post({id: data.id, result: result ?? {}});
});
const shaken = new Promise((done) => addEventListener("load", done))
  .then(() => ask("ui/initialize", {protocolVersion: "2026-01-26", appInfo: {name: "v", version: "1"}, appCapabilities: window.can ?? {}}))
  .then(({result}) => (post({method: "ui/notifications/initialized"}), result));
</script>"""


def page_tool(name, body, schema=None, **annotations):
    declared = {"name": name, "description": f"Does {name}.", "annotations": annotations}
    declared |= {"inputSchema": schema} if schema else {}
    return f"<script>document.modelContext.registerTool({{...{json.dumps(declared)}, async execute(input, options) {{ {body} }}}})</script>"


def tool(name, does="'ok'", *, schema=None, hints=None, view=None, **ui):
    """`view`: a resource from `view()`."""
    ui |= {"resourceUri": f"ui://test/{name}"} if view else {}
    declared = {"name": name, "description": f"Does {name}.", "inputSchema": schema or {"type": "object"}, "does": does}
    return declared | {"annotations": hints or {}, "_meta": {"ui": ui}, "view": view}


def view(html="", *, client=True, **ui):
    return {"mimeType": MIME, "text": f"<!doctype html>{CLIENT if client else ''}<body>{html}", "_meta": {"ui": ui}}


def server(folder, *tools, name="server"):
    """The command that starts it."""
    resources = {f"ui://test/{entry['name']}": entry["view"] for entry in tools if entry["view"]}
    declared = [{key: value for key, value in entry.items() if key != "view"} for entry in tools]
    (folder / f"{name}.json").write_text(json.dumps({"tools": declared, "resources": resources}))
    return [sys.executable, "-S", str(Path(__file__).parents[1] / "apps/mcp_server.py"), str(folder / f"{name}.json")]


def configure(handles, **settings):
    """For one in-process test."""
    bench = handles.trial.bench
    bench.settings = bench.guards.settings = replace(bench.settings, **settings)
