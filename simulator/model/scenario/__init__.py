"""Scenarios: their schema, and how they are loaded."""
