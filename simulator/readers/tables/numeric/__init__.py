"""Tables of numeric forecasts."""
