"""Runs one step for each line of standard input, and answers with a line."""

import asyncio
import importlib
import json
import sys
from pathlib import Path

from runtimeos import Client

from . import Step

framework = importlib.import_module(f"desk.on_{sys.argv[1]}")
tokens = json.loads(sys.argv[2])
for line in sys.stdin:
    clients = {name: Client(token, retry_for=0) for name, token in tokens.items()}
    clients["billing"] = clients["support"].delegate(clients["billing"], action=["refund"], max=50)
    step = Step(**json.loads(line), folder=Path.cwd(), clients=clients)
    paused = asyncio.run(framework.run(step))
    print(json.dumps({"paused": paused, "ran": step.ran, "told": step.told}), flush=True)
