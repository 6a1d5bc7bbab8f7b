"""The domain model: projects, streams, scopes, plans and settings, and their lookup."""
