"""The frontend for coding agents: host adapters, host installation and the MCP server."""
