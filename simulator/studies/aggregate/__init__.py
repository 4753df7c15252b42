"""Probabilities for open questions."""
