"""The report's sections. Each module has a section's statistic, figure and text."""
