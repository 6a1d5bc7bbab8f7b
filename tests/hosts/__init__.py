"""End-to-end tests with the real agent hosts. Run them with `python -m pytest tests/hosts`."""
