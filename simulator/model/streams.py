"""One random stream per decision, so that changing one thing leaves all other draws alone."""

import hashlib
from functools import lru_cache

import numpy as np

_WORD = 2**32
# NumPy fills a seed out to this many words before it adds a spawn key.
_SEED_WORDS = 4


@lru_cache(maxsize=4096)
def _words(key: int | str) -> tuple[int, ...]:
    """A key as 32-bit words, lowest first. A text stands for the start of its hash."""
    if isinstance(key, str):
        key = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])
    higher, lowest = divmod(int(key), _WORD)
    return (lowest, *_words(higher)) if higher else (lowest,)


class Streams:
    """Random generators, one for each keyed decision.

    Draws for a crowd put people on the first axis: one more person then only adds a row.

    A stream is that of NumPy's `SeedSequence` with the keys as its spawn key, which it takes far quicker as words.
    """

    def __init__(self, seed: int, *keys: int | str) -> None:
        padding = (0,) * (_SEED_WORDS - len(_words(seed)))
        self._path = sum(map(_words, keys), _words(seed) + padding)

    def within(self, *keys: int | str) -> "Streams":
        inner = object.__new__(Streams)
        inner._path = sum(map(_words, keys), self._path)
        return inner

    def __call__(self, *keys: int | str) -> np.random.Generator:
        path = sum(map(_words, keys), self._path)
        return np.random.Generator(np.random.PCG64(np.array(path, np.uint32)))
