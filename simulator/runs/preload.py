"""What the fork server loads once, so that every local worker starts with it."""

import gc

import simulator.model.tournament  # noqa: F401
from simulator.runs.shipping import code_fingerprint

code_fingerprint()
# A worker's garbage collector would otherwise walk all of this, and so copy its memory.
gc.freeze()
