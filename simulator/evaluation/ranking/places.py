"""Where each entrant might stand if everyone's true skill were known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from simulator.arrays import Array
from simulator.evaluation.ranking.luck import ROUNDING, Luck
from simulator.evaluation.ranking.skill import Skill
from simulator.evaluation.ranking.spread import NORMAL, Belief, Spread, belief, lognormal

DRAWS = 2000
_AT_A_TIME = 50
# Skill often has a ceiling: many are nearly as good as the best, and a few are far worse.
SHAPES = [lognormal(0.5), NORMAL, lognormal(-0.75), lognormal(-1.5)]


def _skills(known: Belief, draws: int, rng: np.random.Generator) -> Array:
    """Draws of everyone's skill, with a row for each."""
    entrants = np.arange(known.mean.shape[1])
    chances_so_far = softmax(known.log_density, axis=0).cumsum(axis=0)[:-1, None]
    classes = np.count_nonzero(rng.random((draws, len(entrants))) > chances_so_far, axis=0)
    return rng.normal(known.mean[classes, entrants], np.sqrt(known.variance)[classes, entrants])


def _draws(luck: Luck, rng: np.random.Generator) -> Iterator[Array]:
    """Draws of everyone's skill, with a row for each, a few at a time."""
    spread = Spread(luck, SHAPES)
    draws = rng.multinomial(DRAWS, spread.chance.ravel()).reshape(spread.chance.shape)
    of_equals = draws[0].sum()
    draws[0] = 0
    for row, column in np.argwhere(draws):
        known = belief(luck, SHAPES[column], spread.variances[row])
        for left in range(draws[row, column], 0, -_AT_A_TIME):
            yield _skills(known, min(left, _AT_A_TIME), rng)

    # Equals take turns at each place, by a trace of skill, which adds no luck to their chances.
    entrants = len(luck.entrants)
    order = rng.permutation(entrants)
    for first in range(0, of_equals, _AT_A_TIME):
        turns = np.arange(first, min(first + _AT_A_TIME, of_equals))[:, None]
        yield (order + turns * entrants // of_equals) % entrants * ROUNDING / entrants


def with_places(skill: Skill, top: int, rng: np.random.Generator) -> pd.DataFrame:
    """Skill's table, with the middle 95% of each entrant's ranks and their chance of being among the best `top`."""
    if not skill.luck.is_measured:
        return skill.table()
    ranks = np.empty((len(skill.estimate), DRAWS), np.int32)
    done = 0
    places = np.arange(1, len(ranks) + 1)[:, None]
    for skills in _draws(skill.luck, rng):
        best_first = np.argsort(skill.forfeit - skills).T
        np.put_along_axis(ranks[:, done : done + len(skills)], best_first, places, axis=0)
        done += len(skills)

    ranks.sort()
    tail = round(0.025 * DRAWS)
    chance = np.count_nonzero(ranks <= top, axis=1) / DRAWS
    return skill.table().assign(rank_low=ranks[:, tail], rank_high=ranks[:, -1 - tail], top_chance=chance)
