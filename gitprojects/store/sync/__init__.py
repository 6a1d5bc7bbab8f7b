"""The store operations that sync uses."""
