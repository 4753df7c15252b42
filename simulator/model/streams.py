"""One random stream per decision, so that changing one thing leaves all other draws alone."""

import hashlib
from functools import cache

import numpy as np


@cache
def _number(word: str) -> int:
    return int.from_bytes(hashlib.sha256(word.encode()).digest()[:8])


class Streams:
    """Draws for a crowd put people on the first axis: one more person then only adds a row."""

    def __init__(self, seed: int, *keys: int | str) -> None:
        self.seed = seed
        self.keys = keys

    def within(self, *keys: int | str) -> "Streams":
        return Streams(self.seed, *self.keys, *keys)

    def __call__(self, *keys: int | str) -> np.random.Generator:
        path = [_number(key) if isinstance(key, str) else key for key in (*self.keys, *keys)]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=path))
