"""Borg's variation operators on the unit cube. Each takes parents as rows."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.linalg import orth

from simulator.arrays import Array


def sbx(parents: Array, rng: Generator, index: float = 15) -> Array:
    """Simulated binary crossover (Deb and Agrawal 1995), on each variable with chance one half."""
    first, second = parents
    u, crosses, swaps = rng.random((3, len(first)))
    spread = np.where(u < 0.5, 2 * u, 1 / (2 * (1 - u))) ** (1 / (index + 1))
    signed_spread = np.where(swaps < 0.5, spread, -spread)
    child = (first + second + signed_spread * (first - second)) / 2
    return np.where(crosses < 0.5, child, first)


def de(parents: Array, rng: Generator, crossover: float = 0.1, step: float = 0.5) -> Array:
    """Differential evolution, rand/1/bin (Storn and Price 1997)."""
    target, base, plus, minus = parents
    crosses = rng.random(len(target)) < crossover
    crosses[rng.integers(len(target))] = True
    return np.where(crosses, base + step * (plus - minus), target)


def _across(vectors: Array, basis: Array) -> Array:
    """The part of each vector that is orthogonal to the basis's columns."""
    return vectors - vectors @ basis @ basis.T


def pcx(parents: Array, rng: Generator, along: float = 0.1, across: float = 0.1) -> Array:
    """Parent-centric crossover (Deb, Anand and Joshi 2002)."""
    offsets = parents - parents.mean(axis=0)
    others = _across(offsets[1:], orth(offsets[:1].T))
    basis = orth(others.T, rcond=1e-9)
    distance = np.linalg.norm(others, axis=1).mean()
    sideways = basis @ rng.normal(0, across, basis.shape[1]) * distance
    return parents[0] + rng.normal(0, along) * offsets[0] + sideways


def spx(parents: Array, rng: Generator, expansion: float = 3) -> Array:
    """Simplex crossover (Tsutsui, Yamamura and Higuchi 1999): uniform in the expanded simplex."""
    centre = parents.mean(axis=0)
    return centre + expansion * rng.dirichlet(np.ones(len(parents))) @ (parents - centre)


def undx(parents: Array, rng: Generator, along: float = 0.5, across: float = 0.35) -> Array:
    """Unimodal normal distribution crossover (Kita, Ono and Kobayashi 1999)."""
    length = parents.shape[1]
    centre = parents[:-1].mean(axis=0)
    offsets = parents[:-1] - centre
    basis = orth(offsets.T, rcond=1e-9)
    distance = np.linalg.norm(_across(parents[-1] - centre, basis))
    sideways = _across(rng.normal(0, across / np.sqrt(length), length), basis) * distance
    return centre + rng.normal(0, along, len(offsets)) @ offsets + sideways


def um(parents: Array, rng: Generator) -> Array:
    """Uniform mutation of each of L variables with chance 1/L."""
    chance, fresh = rng.random((2, parents.shape[1]))
    return np.where(chance < 1 / len(chance), fresh, parents[0])


def polynomial_mutation(x: Array, rng: Generator, index: float = 20) -> Array:
    chance, u = rng.random((2, len(x)))
    power = 1 / (index + 1)
    shift = np.where(u < 0.5, (2 * u) ** power - 1, 1 - (2 * (1 - u)) ** power)
    return np.where(chance < 1 / len(x), x + shift, x)


# Each operator, with its number of parents.
OPERATORS: dict[str, tuple[Callable[[Array, Generator], Array], int]] = {
    "sbx": (sbx, 2),
    "de": (de, 4),
    "pcx": (pcx, 10),
    "spx": (spx, 10),
    "undx": (undx, 10),
    "um": (um, 1),
}
