# shellcheck shell=bash disable=SC2154 # .ci/install sets cache.
# The MCP gateways that the speed benchmark runs beside ours.

# ContextForge needs Python 3.12, so it gets an environment of its own.
conda contextforge python=3.12
once uv 1 install_uv
once contextforge 1.1.0 "$cache/uv/bin/uv" pip install -q --python "$cache/conda/contextforge" mcp-contextforge-gateway==1.1.0

# ToolHive's releases from 0.55 on need Go 1.27.
go_program github.com/stacklok/toolhive/cmd/vmcp@v0.47.0
