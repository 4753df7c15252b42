"""Plumbing that knows nothing of forecasting."""
