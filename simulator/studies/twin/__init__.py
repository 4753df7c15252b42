"""`twin`: a scenario fitted to a real crowd."""
