"""Who each agent of a team is."""

from collections.abc import Mapping
from typing import Any

from ._client import Client
from ._errors import Ungovernable


class Identities:
    """The clients of a team's agents. No two share a token, or a handoff would carry authority."""

    def __init__(self, clients: Mapping[str, Client]) -> None:
        self._clients = dict(clients)
        owners: dict[str, str] = {}
        for name, client in clients.items():
            if (owner := owners.setdefault(client.token, name)) != name:
                raise Ungovernable(f"The agents {owner} and {name} have the same token. Give each its own.")

    def of(self, name: str) -> Client:
        if name not in self._clients:
            raise Ungovernable(f"The agent {name} has no identity. Give govern its client: agents={{{name!r}: ...}}.")
        return self._clients[name]


def is_gateway(client: Client, url: object) -> bool:
    """Reports whether an MCP server is the Runtime itself, which judges its own calls."""
    return isinstance(url, str) and f"{url}/".startswith(f"{client.url}/mcp/")


def check_own_connection(agent: str, client: Client, headers: Mapping[str, Any] | None) -> None:
    """Refuses a connection to the gateway on which an agent would act as another."""
    sent = [str(value).split() for name, value in (headers or {}).items() if name.lower() == "authorization"]
    if [words[1:] for words in sent] != [[client.token]]:
        raise Ungovernable(
            f"{agent} connects to /mcp without its own token. Give each agent a connection of its own, "
            "with its client's token in the Authorization header."
        )
