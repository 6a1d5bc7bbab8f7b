"""Importing data from other tools."""
