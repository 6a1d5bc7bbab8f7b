"""Hook files that coexist with the hooks of the user and of other tools."""
