import numpy as np
import pytest

from simulator._utils.arrays import sorted_by

RNG = np.random.default_rng(0)
FEW = RNG.integers(-3, 4, 200)


@pytest.mark.parametrize(
    "keys",
    [
        [FEW.astype(np.int8), FEW[::-1] > 0],
        [FEW / 2, FEW[::-1]],
        [FEW[::-1], FEW.astype("datetime64[D]")],
        [FEW * 2**60, FEW[::-1]],
        [FEW[:0]],
    ],
    ids=["codes", "fractions", "dates", "too wide to pack", "empty"],
)
def test_rows_are_sorted_by_each_key_in_turn_and_ties_keep_their_order(keys):
    assert sorted_by(*keys).tolist() == np.lexsort(keys[::-1]).tolist()
