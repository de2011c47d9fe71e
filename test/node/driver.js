// Drives the official MCP client for the Go tests in ../mcp.
//
//   node driver.js URL               over streamable HTTP, with RUNTIMEOS_TOKEN
//   node driver.js URL/sse           over HTTP+SSE
//   node driver.js COMMAND [ARG...]  over stdio
//
// Each line of input is {"method": ..., "params": ...} with a method of MCP,
// or {"method": "changed"}, which waits for the next change of tools.
// Each is answered by a line with {"result": ...} or {"error": "..."}.
import process from "node:process";
import { createInterface } from "node:readline";
import { URL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [target, ...args] = process.argv.slice(2);
const { RUNTIMEOS_URL = "", RUNTIMEOS_TOKEN = "" } = process.env;

const HTTPTransport = target.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
const transport = target.startsWith("http://")
  ? new HTTPTransport(new URL(target), {
      requestInit: { headers: { Authorization: `Bearer ${RUNTIMEOS_TOKEN}` } },
    })
  : new StdioClientTransport({ command: target, args, env: { RUNTIMEOS_URL, RUNTIMEOS_TOKEN } });

const client = new Client({ name: "driver", version: "1.0.0" });
const nextChange = () =>
  new Promise((resolve) => client.setNotificationHandler(ToolListChangedNotificationSchema, () => resolve({})));
let changed = nextChange();
await client.connect(transport);

/** @param {{method: string, params: {name: string, uri: string}}} request */
async function perform({ method, params }) {
  switch (method) {
    case "tools/list":
      return client.listTools();
    case "tools/call":
      return client.callTool(params);
    case "resources/list":
      return client.listResources();
    case "resources/read":
      return client.readResource(params);
    case "prompts/get":
      return client.getPrompt(params);
    case "changed":
      await changed;
      changed = nextChange();
      return {};
    default:
      throw new Error(`unknown method ${method}`);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await perform(JSON.parse(line)).then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  process.stdout.write(JSON.stringify(reply) + "\n");
}
await client.close();
