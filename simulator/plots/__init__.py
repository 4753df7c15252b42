"""A function a figure: a result and an optional `ax` in, the axes out."""
