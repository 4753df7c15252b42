"""What sheets mean. `general` is the reader, `layout` settles their shape, and `assemble` makes the Tournament."""
