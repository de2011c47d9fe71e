# The official MCP conformance suite, and the Node that it needs.
conda node22 'nodejs=22'
node_env mcp-conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
