"""A Microsoft Agent Framework agent whose tools and model are governed by Runtime OS.

pip install agent-framework-core agent-framework-openai mcp
"""

import asyncio
import os
import sys

from agent_framework import Agent, MCPStreamableHTTPTool
from agent_framework.openai import OpenAIChatCompletionClient

URL = os.environ["RUNTIMEOS_URL"].rstrip("/")
TOKEN = os.environ["RUNTIMEOS_TOKEN"]


async def main(task: str) -> None:
    model = OpenAIChatCompletionClient(
        model="gpt-4.1-mini",
        base_url=f"{URL}/models/llm",
        api_key=TOKEN,
        function_invocation_configuration={
            # Without this the model reads "Function failed", and not the reason.
            "include_detailed_errors": True,
            # Each Stop and each wait counts. By default the third ends all tool use.
            "max_consecutive_errors_per_request": 20,
        },
    )
    gateway = MCPStreamableHTTPTool(
        name="runtimeos",
        url=f"{URL}/mcp",
        static_headers={"Authorization": f"Bearer {TOKEN}"},
        request_timeout=300,  # For each call. The default is 30 s.
        # The default drops the text that says what an approver changed.
        tool_result_content="content_first",
        # An argument of this name is dropped, silently, unless it is listed.
        additional_tool_argument_names=["options"],
    )
    async with Agent(client=model, name="support", tools=gateway) as agent:
        print(await agent.run(task))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
