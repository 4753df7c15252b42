"""The Tournament type, its questions' types, and the Truth of a simulation."""
