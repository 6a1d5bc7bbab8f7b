"""The features that all frontends share. The core returns values and raises errors; it never prints."""
