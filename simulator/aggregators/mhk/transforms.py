"""The four f-means in float32, written so that the compiler can vectorise loops over them.

Each transform is taken relative to a centre near the opinions. Opinions that have converged then map
to almost zero, and their rounding errors do not add up over the iterations.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit

MEAN, GEOMETRIC, HARMONIC, LOGODDS = range(4)
ZERO, HALF, ONE, TWO = np.array([0, 0.5, 1, 2], np.float32)
_LN2, _LOG2E = np.array([np.log(2), np.log2(np.e)], np.float32)
_BIAS_AND_HALF = np.float32(127.5)
_SQRT_HALF_BITS = 0x3F3504F3
# The coefficients of the series for the log and for the exponential.
_L3, _L5, _L7 = np.array([1 / 3, 1 / 5, 1 / 7], np.float32)
_E3, _E4, _E5, _E6 = np.array([1 / 6, 1 / 24, 1 / 120, 1 / 720], np.float32)

inlined: Any = njit(inline="always", fastmath=True, error_model="numpy")


def compiled(function: Any) -> Any:
    kernel = njit(fastmath=True, error_model="numpy")(function)
    # Numba raises this where it has no folder to write in. Each process then compiles for itself.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel


@inlined
def _log(x: Any) -> Any:
    """The C library's log would keep the loop scalar. This splits off the exponent and sums a series."""
    bits = np.int32(np.float32(x).view(np.int32) - _SQRT_HALF_BITS)
    mantissa = np.int32((bits & 0x7FFFFF) + _SQRT_HALF_BITS).view(np.float32)
    s = (mantissa - ONE) / (mantissa + ONE)
    z = s * s
    return TWO * s * (ONE + z * (_L3 + z * (_L5 + z * _L7))) + np.float32(np.int32(bits >> 23)) * _LN2


@inlined
def _exp(x: Any) -> Any:
    # The argument lies within 30 of zero, so adding the exponent's bias makes truncation round to nearest.
    biased = np.int32(x * _LOG2E + _BIAS_AND_HALF)
    r = x - np.float32(np.int32(biased - 127)) * _LN2
    series = ONE + r * (ONE + r * (HALF + r * (_E3 + r * (_E4 + r * (_E5 + r * _E6)))))
    return series * np.int32(biased << 23).view(np.float32)


@compiled
def forward(variant: int, x: Any, centre: Any, out: Any) -> None:
    if variant == MEAN:
        for q in range(len(x)):
            out[q] = x[q] - centre[q]
    elif variant == GEOMETRIC:
        for q in range(len(x)):
            out[q] = _log(x[q] / centre[q])
    elif variant == HARMONIC:
        for q in range(len(x)):
            out[q] = (centre[q] - x[q]) / x[q]
    else:
        for q in range(len(x)):
            out[q] = _log(x[q] * (ONE - centre[q]) / (centre[q] * (ONE - x[q])))


@compiled
def back(variant: int, u: Any, centre: Any, out: Any) -> None:
    if variant == MEAN:
        for q in range(len(u)):
            out[q] = centre[q] + u[q]
    elif variant == GEOMETRIC:
        for q in range(len(u)):
            out[q] = centre[q] * _exp(u[q])
    elif variant == HARMONIC:
        for q in range(len(u)):
            out[q] = centre[q] / (ONE + u[q])
    else:
        for q in range(len(u)):
            odds = centre[q] * _exp(u[q])
            out[q] = odds / (ONE - centre[q] + odds)


@inlined
def slope(variant: int, x: Any) -> Any:
    """The derivative of the transform, up to a constant factor."""
    if variant == MEAN:
        return ONE
    if variant == GEOMETRIC:
        return ONE / x
    if variant == HARMONIC:
        return ONE / (x * x)
    return ONE / (x * (ONE - x))
