"""The demo: a sample project with simulated agents, in a temporary directory."""
