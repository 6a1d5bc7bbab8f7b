"""Installation tests. They need a package index, so they are not in the default suite."""
