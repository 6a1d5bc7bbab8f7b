"""One adapter per host: `parse_events` parses its hook payload, and `build_reply` builds the hook's output."""
