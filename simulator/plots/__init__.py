"""A function a figure: a result and an optional `ax` in, the axes out.

Each call draws one panel, and keywords choose which. A result that cannot support a figure raises `InputError`.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so that a page waits only for the figures that it has.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
