"""From files as people save them to a Tournament.

`formats` turns a file into a sheet of text. `tables` works out what the sheets mean. `platforms` has the readers
of layouts that others publish.
"""
