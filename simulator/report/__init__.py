"""The HTML report: its page, its sections, and what their figures and tables share."""
