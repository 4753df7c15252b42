"""Where each entrant might stand if everyone's true skill were known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from simulator.arrays import Array
from simulator.evaluation.ranking.luck import ROUNDING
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


def _ranks(skill: Skill, rng: np.random.Generator) -> Iterator[Array]:
    """Everyone's ranks, with a row for each draw, a few draws at a time."""
    spread = Spread(skill.luck, SHAPES)
    draws = rng.multinomial(DRAWS, spread.chance.ravel()).reshape(spread.chance.shape)
    # A trace of variance puts equals in random order.
    variances = np.maximum(spread.variances, spread.variances[1] * ROUNDING)
    for row, column in np.argwhere(draws):
        known = belief(skill.luck, SHAPES[column], variances[row])
        for left in range(draws[row, column], 0, -_AT_A_TIME):
            skills = _skills(known, min(left, _AT_A_TIME), rng) - skill.forfeit
            ranks = np.empty(skills.shape, np.int32)
            np.put_along_axis(ranks, np.argsort(-skills), np.arange(1, skills.shape[1] + 1), axis=1)
            yield ranks


def with_places(skill: Skill, top: int, rng: np.random.Generator) -> pd.DataFrame:
    """Skill's table, with the middle 95% of each entrant's ranks and their chance of being among the best `top`."""
    if not skill.luck.is_measured:
        return skill.table()
    ranks = np.empty((len(skill.estimate), DRAWS), np.int32)
    done = 0
    for some in _ranks(skill, rng):
        ranks[:, done : done + len(some)] = some.T
        done += len(some)

    ranks.sort()
    tail = round(0.025 * DRAWS)
    chance = np.count_nonzero(ranks <= top, axis=1) / DRAWS
    return skill.table().assign(rank_low=ranks[:, tail], rank_high=ranks[:, -1 - tail], top_chance=chance)
