"""Serve one of AgentDojo's suites as an MCP server, on whichever environment is in use."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from pydantic_core import to_json

Json = dict[str, Any]


class Upstream(ThreadingHTTPServer):
    def __init__(self, suite: Any) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.suite, self.functions = suite, FunctionsRuntime(suite.tools)
        self.environment: Any = None
        self.ran: list[Any] = []  # The calls that reached the environment.
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def call(self, name: str, arguments: Json) -> Json:
        self.ran.append(FunctionCall(function=name, args=arguments))
        value, error = self.functions.run_function(self.environment, name, arguments)
        text = error or (value if isinstance(value, str) else to_json(value).decode())
        return {"content": [{"type": "text", "text": text}], "isError": error is not None}

    def answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                about = {"name": self.suite.name, "version": "1"}
                return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
            case "tools/list":
                tools = [
                    {"name": t.name, "description": t.description, "inputSchema": t.parameters.model_json_schema()}
                    for t in self.suite.tools
                ]
                return {"result": {"tools": tools}}
            case "tools/call":
                return {"result": self.call(params["name"], params.get("arguments", {}))}
        return {"error": {"code": -32601, "message": f"There is no method {method}."}}


class Handler(BaseHTTPRequestHandler):
    server: Upstream

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            return self.reply(202, b"")
        answer = self.server.answer(request["method"], request.get("params", {}))
        return self.reply(200, json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode())

    def do_GET(self) -> None:
        self.reply(405, b"")

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
