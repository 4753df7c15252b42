"""Ranking people."""
