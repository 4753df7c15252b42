"""The classical model (Cooke 1991): a linear pool, weighted by calibration times information."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import chdtrc, rel_entr

from simulator._utils.arrays import Array, ratio, starts_of
from simulator.aggregators.contract import Count
from simulator.aggregators.numeric import QuantilePool, by_threshold, forecasts_of, linear_pool
from simulator.aggregators.panel import Panel
from simulator.data.distributions import at_levels

THREE_LEVELS = np.array([0.05, 0.5, 0.95])
FIVE_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# Information is measured against an even spread over all the quantiles and the outcome, and this share beyond.
OVERSHOOT = 0.1
# A gap between quantiles counts as at least this share of that spread, or a tie would be infinitely informative.
NARROWEST = 1e-9
MOST_CUT_OFFS = 30


class Seeds(NamedTuple):
    """Forecasts on resolved questions, one a row, each with its question's weight, outcome and intrinsic range."""

    levels: Array
    quantiles: Array
    weight: Array
    outcome: Array
    low: Array
    high: Array

    @property
    def bins(self) -> Array:
        """The chance of each gap between the quantiles."""
        return np.diff(self.levels, prepend=0, append=1)

    def calibration(self, author: Array, questions: float) -> Array:
        """For each author, the p-value of how often outcomes fell in each gap, as if over this many questions."""
        gap = (self.quantiles < self.outcome[:, None]).sum(axis=1)
        counts = np.zeros((author.max() + 1, len(self.bins)))
        np.add.at(counts, (author, gap), self.weight)
        shares = ratio(counts, counts.sum(axis=1, keepdims=True))
        return chdtrc(len(self.levels), 2 * questions * rel_entr(shares, self.bins).sum(axis=1))

    def information(self, author: Array) -> Array:
        """For each author, the mean relative information over the even spread."""
        edges = np.column_stack([self.low, self.quantiles, self.high])
        background = np.maximum(ratio(np.diff(edges), (self.high - self.low)[:, None], 1), NARROWEST)
        information = rel_entr(self.bins, background).sum(axis=1)
        return ratio(np.bincount(author, self.weight * information), np.bincount(author, self.weight))


def _at(levels: Array, training: Panel, pooled: Array) -> Array:
    """A pool's quantiles at these levels, as cases by levels."""
    quantiles = np.empty((len(training.layout.starts), len(levels)))
    for kind, cases, rows in training.layout.numeric_blocks:
        quantiles[cases] = at_levels(kind.levels, pooled[rows], levels)
    return quantiles


def _seeds(training: Panel) -> tuple[Seeds, Array]:
    """Everyone's forecasts in order of case, and their authors."""
    sets = forecasts_of(training)
    has_five = all(len(forecasts.levels) >= len(FIVE_LEVELS) for forecasts in sets)
    levels = FIVE_LEVELS if has_five else THREE_LEVELS
    entry = np.concatenate([forecasts.entry for forecasts in sets])
    order = np.argsort(entry)
    quantiles = np.vstack([at_levels(forecasts.levels, forecasts.quantiles, levels) for forecasts in sets])[order]

    first_rows = training.layout.starts
    sizes = training.sizes[first_rows]
    outcome = training.rows.outcome[first_rows]
    known = np.where(np.isfinite(outcome), outcome, np.nan)
    low = np.fmin(np.minimum.reduceat(quantiles[:, 0], starts_of(sizes)), known)
    high = np.fmax(np.maximum.reduceat(quantiles[:, -1], starts_of(sizes)), known)
    margin = OVERSHOOT * (high - low)
    by_case = (training.case_weights, outcome, low - margin, high + margin)
    seeds = Seeds(levels, quantiles, *(np.repeat(values, sizes) for values in by_case))
    return seeds, training.entries.forecaster[entry[order]]


def _pooled(panel: Panel, weights: Array) -> Array:
    """`weights` has one for each of the panel's names."""
    return linear_pool(panel, weights[by_threshold(panel, 1).panel.entries.forecaster])


@dataclass
class Cooke(QuantilePool):
    """Global weights. Those whose calibration is below the cut-off get none.

    The cut-off is the one that gives the pool itself the best calibration times information, unless `cut_off` gives it.
    Calibration is judged as if everyone had answered as few questions as anyone did. That number is at least half the
    median, for sparse crowds, and at most `most_questions`, beyond which everyone would be rejected.
    """

    cut_off: Annotated[float, Field(ge=0, lt=1)] | None = None
    most_questions: Count = 50
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        seeds, author = _seeds(training)
        people, author = np.unique(author, return_inverse=True)
        answered = np.bincount(author, seeds.weight)
        questions = min(max(answered.min(), np.median(answered) / 2), self.most_questions)
        self.names_ = training.names[people]
        self.calibration_ = np.nan_to_num(seeds.calibration(author, questions))
        self.information_ = np.nan_to_num(seeds.information(author))
        self.cut_off_ = self._best_cut_off(training, seeds, questions) if self.cut_off is None else self.cut_off
        self.weight_ = self._weights(self.cut_off_)

    def _weights(self, cut_off: float) -> Array:
        weights = self.calibration_ * self.information_ * (self.calibration_ >= cut_off)
        return ratio(weights, weights.sum(), 0)

    def _best_cut_off(self, training: Panel, seeds: Seeds, questions: float) -> float:
        one_a_case = starts_of(training.sizes[training.layout.starts])
        about_cases = [values[one_a_case] for values in (seeds.weight, seeds.outcome, seeds.low, seeds.high)]
        the_pool = np.zeros(len(one_a_case), int)
        cut_offs = np.unique(self.calibration_)
        cut_offs = np.union1d(cut_offs[0], cut_offs[-MOST_CUT_OFFS:])
        scores = []
        for cut_off in cut_offs:
            pooled = _pooled(training, training.look_up(self.names_, self._weights(cut_off), 0))
            as_one_expert = Seeds(seeds.levels, _at(seeds.levels, training, pooled), *about_cases)
            scores.append(as_one_expert.calibration(the_pool, questions) @ as_one_expert.information(the_pool))
        return float(cut_offs[np.argmax(scores)])

    def pool_quantiles(self, panel: Panel) -> Array:
        if not self.fitted_:
            return linear_pool(panel)
        return _pooled(panel, panel.look_up(self.names_, self.weight_, 0))
