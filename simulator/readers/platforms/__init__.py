"""Platforms' own layouts, one module each."""
