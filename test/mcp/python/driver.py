"""Drives the official Python MCP client for the Go tests in the folder above.

It takes the arguments and speaks the lines of ../../node/driver.js.
"""

import asyncio
import json
import os
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel


def connect(target: str, args: list[str]) -> Client:
    env = {name: os.environ[name] for name in ("RUNTIMEOS_URL", "RUNTIMEOS_TOKEN")}
    headers = {"Authorization": f"Bearer {env['RUNTIMEOS_TOKEN']}"}
    if not target.startswith("http://"):
        return Client(StdioServerParameters(command=target, args=args, env=env))
    if target.endswith("/sse"):
        return Client(sse_client(target, headers=headers), mode="legacy")
    http = httpx2.AsyncClient(headers=headers, timeout=60)
    return Client(streamable_http_client(target, http_client=http))


async def perform(client: Client, method: str, params: dict[str, Any]) -> BaseModel:
    match method:
        case "tools/list":
            return await client.list_tools()
        case "tools/call":
            return await client.call_tool(params["name"], params["arguments"])
        case "resources/list":
            return await client.list_resources()
        case "resources/read":
            return await client.read_resource(params["uri"])
        case "prompts/get":
            return await client.get_prompt(params["name"], params["arguments"])
    raise ValueError(f"unknown method {method}")


async def main() -> None:
    async with connect(sys.argv[1], sys.argv[2:]) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            reply: dict[str, Any]
            try:
                result = await perform(client, request["method"], request["params"])
                reply = {"result": result.model_dump(mode="json", by_alias=True)}
            except Exception as error:  # noqa: BLE001 - the Go test judges it
                reply = {"error": repr(error)}
            print(json.dumps(reply), flush=True)


asyncio.run(main())
