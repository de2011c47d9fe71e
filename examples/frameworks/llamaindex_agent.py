"""A LlamaIndex agent whose tools and model are governed by Runtime OS.

pip install llama-index-core llama-index-llms-openai-like llama-index-tools-mcp
"""

import asyncio
import os
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai_like import OpenAILike
from llama_index.tools.mcp import BasicMCPClient, McpToolSpec

URL = os.environ["RUNTIMEOS_URL"].rstrip("/")
TOKEN = os.environ["RUNTIMEOS_TOKEN"]


async def main(task: str) -> None:
    model = OpenAILike(
        model="gpt-4.1-mini",
        api_base=f"{URL}/models/llm",
        api_key=TOKEN,
        context_window=128_000,  # At the default, 3,900, memory drops earlier turns.
        is_chat_model=True,
        is_function_calling_model=True,
    )
    gateway = BasicMCPClient(
        f"{URL}/mcp",
        headers={"Authorization": f"Bearer {TOKEN}"},
        timeout=300,  # For each call. The default is 30 s.
    )
    tools = await McpToolSpec(client=gateway).to_tool_list_async()
    agent = FunctionAgent(llm=model, tools=[*tools])
    print(await agent.run(user_msg=task))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
