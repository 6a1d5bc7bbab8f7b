"""Detection of builds that would package a directory although git ignores it."""
