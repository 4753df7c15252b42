"""The HTML page, built from the plots and the diagnostics' tables."""
