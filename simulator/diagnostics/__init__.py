"""The statistics behind the figures and the report's tables. Nothing here draws."""
