"""Who is good, and how sure that is."""
