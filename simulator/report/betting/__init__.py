"""A poll's forecasts against a market's prices."""
