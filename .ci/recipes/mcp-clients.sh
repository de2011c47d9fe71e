# The official Python MCP client, and the official memory and everything servers.
python_env mcp-client test/mcp/python/requirements.txt
node_env mcp-servers @modelcontextprotocol/server-memory@2026.8.31 @modelcontextprotocol/server-everything@2026.8.31
