"""The days of arms whose classes are all built in, as compiled loops.

Each loop takes a visit through the same rules, in the same order, as the methods of those classes do.
"""
