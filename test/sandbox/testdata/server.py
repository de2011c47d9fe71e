"""An MCP server whose one tool says whether it can reach a file and a port."""

import json
import os
import socket
import sys

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        reply["result"] = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "look", "version": "1"},
        }
    elif request["method"] == "tools/list":
        reply["result"] = {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}
    elif request["method"] == "tools/call":
        args = request["params"]["arguments"]
        file = os.path.exists(args["file"])
        port = socket.socket().connect_ex(("127.0.0.1", args["port"])) == 0
        write = os.access(".", os.W_OK)
        text = f"file={file} port={port} write={write} colour={os.environ['COLOUR']}"
        reply["result"] = {"content": [{"type": "text", "text": text}]}
    else:
        reply["error"] = {"code": -32601, "message": "No such method."}
    print(json.dumps(reply), flush=True)
