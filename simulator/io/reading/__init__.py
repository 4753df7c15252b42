"""From files as people save them to a Tournament."""
