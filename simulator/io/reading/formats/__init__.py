"""From the bytes of a file to a sheet of text, with one module a format. `files` chooses among them."""
