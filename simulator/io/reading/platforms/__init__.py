"""Readers of the layouts that platforms and papers publish, with one module each."""
