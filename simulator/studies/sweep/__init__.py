"""Runs of one scenario with many settings."""
