"""An AG2 agent whose tools and model are governed by Runtime OS.

pip install 'ag2[mcp,openai]'
"""

import asyncio
import os
import sys

from ag2 import Agent
from ag2.config import OpenAIConfig
from ag2.tools import MCPServerConfig, MCPToolkit

URL = os.environ["RUNTIMEOS_URL"].rstrip("/")
TOKEN = os.environ["RUNTIMEOS_TOKEN"]


async def main(task: str) -> None:
    model = OpenAIConfig("gpt-4.1-mini", base_url=f"{URL}/models/llm", api_key=TOKEN)
    gateway = MCPToolkit(
        MCPServerConfig(
            server_url=f"{URL}/mcp",
            authorization_token=TOKEN,
            connection_timeout=300,  # It bounds each call too. The default is 30 s.
        )
    )
    agent = Agent("support", config=model, tools=[gateway])
    reply = await agent.ask(task)
    print(reply.body)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
