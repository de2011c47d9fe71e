"""The real Claude Code program, against a scripted Messages API on loopback."""

import json
import threading
import uuid
from collections.abc import AsyncIterator, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, get_type_hints

from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, ResultMessage, create_sdk_mcp_server, query, tool

from runtimeos.claude import govern

from . import HELPERS, Call, Step

QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)


def next_calls(step: Step, request: dict[str, Any]) -> list[Call]:
    name = next((n for n in step.clients if f"You are {n}." in json.dumps(request.get("system"))), "")
    uses, results = {}, {}
    for message in request["messages"]:
        for block in message["content"] if isinstance(message["content"], list) else []:
            if block["type"] == "tool_use":
                uses[block["id"]] = block
            elif block["type"] == "tool_result":
                content = block["content"]
                results[block["tool_use_id"]] = content if isinstance(content, str) else json.dumps(content)
            elif "An approver changed" in block.get("text", ""):
                results["note"] = block["text"]
    # Claude Code tells the model to repeat by itself a call that it could not defer.
    for id, text in list(results.items()):
        if "defer" in text:
            if f"{id}_again" not in results:
                return [Call(f"{id}_again", uses[id]["name"], uses[id]["input"])]
            results[id] = results.pop(f"{id}_again")
    calls = step.turn(name, results)
    for c in calls:
        if c.name in HELPERS:
            c.name, c.args = "Agent", {"subagent_type": c.name, "description": "help", "prompt": "go"}
        elif c.name.islower():
            c.name = f"mcp__desk_v1__{c.name}"  # Claude Code keeps no dot in a name.
    return calls


def events(calls: list[Call], id: str) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    blocks: list[tuple[dict[str, Any], dict[str, Any]]] = [
        (
            {"type": "tool_use", "id": c.id, "name": c.name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(c.args)},
        )
        for c in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "done"})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def serve(step: Step) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not request.get("stream"):
                self.send_error(404)
                return
            stream = events(next_calls(step, request), f"msg_{uuid.uuid4().hex}")
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream).encode())

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


def mcp_tool(function: Any) -> Any:
    async def handler(args: dict[str, Any]) -> dict[str, Any]:
        result = function(**args)
        return {"content": [{"type": "text", "text": result if isinstance(result, str) else json.dumps(result)}]}

    schema = {name: kind for name, kind in get_type_hints(function).items() if name != "return"}
    return tool(function.__name__, function.__doc__, schema)(handler)


async def no_prompt() -> AsyncIterator[dict[str, Any]]:
    message: dict[str, Any]
    for message in ():
        yield message


async def run(step: Step) -> bool:
    server = serve(step)
    options = ClaudeAgentOptions(
        system_prompt="You are support.",
        tools=["Agent", "Bash", "Read"],
        mcp_servers={"desk.v1": create_sdk_mcp_server("desk", tools=[mcp_tool(f) for f in step.tools()])},
        agents={name: AgentDefinition(name, f"You are {name}.") for name in HELPERS},
        resume=step.state.read_text() if step.resume else None,
        include_partial_messages=step.stream,
        setting_sources=[],
        permission_mode="default",
        cwd=step.folder,
        env={
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CONFIG_DIR": str(step.folder / "claude"),
            **dict.fromkeys(QUIET, "1"),
        },
    )
    options = govern(options, step.clients["support"], agents={name: step.clients[name] for name in HELPERS})
    try:
        messages = [m async for m in query(prompt=no_prompt() if step.resume else step.task, options=options)]
    finally:
        server.shutdown()
        server.server_close()
    result = [m for m in messages if isinstance(m, ResultMessage)][-1]
    step.state.write_text(result.session_id)
    return result.deferred_tool_use is not None
