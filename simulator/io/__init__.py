"""Readers, named data sets, and results' folders with their migrations."""
