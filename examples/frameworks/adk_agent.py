"""A Google ADK agent whose tools and model are governed by Runtime OS.

pip install google-adk mcp openai
"""

import asyncio
import os
import sys

from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool.mcp_session_manager import StreamableHTTPConnectionParams
from google.adk.tools.mcp_tool.mcp_toolset import McpToolset
from google.genai.types import UserContent

URL = os.environ["RUNTIMEOS_URL"].rstrip("/")
TOKEN = os.environ["RUNTIMEOS_TOKEN"]


async def main(task: str) -> None:
    model = OpenAILlm(model="gpt-4.1-mini", base_url=f"{URL}/models/llm", api_key=TOKEN)
    gateway = McpToolset(
        connection_params=StreamableHTTPConnectionParams(
            url=f"{URL}/mcp",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=30,  # To connect and list the tools. The default is 5 s.
        )
    )
    agent = LlmAgent(name="support", model=model, tools=[gateway])
    async with InMemoryRunner(agent) as runner:
        session = await runner.session_service.create_session(
            app_name=runner.app_name,
            user_id="user",
        )
        async for event in runner.run_async(
            user_id="user",
            session_id=session.id,
            new_message=UserContent(task),
        ):
            if event.is_final_response() and event.content and event.content.parts:
                print(event.content.parts[0].text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
