"""A Strands agent whose tools and model are governed by Runtime OS.

pip install 'strands-agents[openai]'
"""

import os
import sys

from strands import Agent
from strands.models.openai import OpenAIModel
from strands.tools.mcp import MCPClient

URL = os.environ["RUNTIMEOS_URL"].rstrip("/")
TOKEN = os.environ["RUNTIMEOS_TOKEN"]


def main(task: str) -> None:
    model = OpenAIModel(
        model_id="gpt-4.1-mini",
        client_args={"base_url": f"{URL}/models/llm", "api_key": TOKEN},
    )
    # Leave auto_reconnect off: it sends a call again when its reply is lost.
    gateway = MCPClient(url=f"{URL}/mcp", headers={"Authorization": f"Bearer {TOKEN}"})
    agent = Agent(model=model, tools=[gateway], callback_handler=None)
    print(agent(task))


if __name__ == "__main__":
    main(sys.argv[1])
