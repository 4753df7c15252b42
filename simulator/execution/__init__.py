"""Workers, and the store of finished runs."""
