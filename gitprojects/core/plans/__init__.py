"""Plans: documents that describe the intended work of a project or stream."""
