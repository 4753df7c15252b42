"""Tables of any layout."""
