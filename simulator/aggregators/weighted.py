"""The four generalised means with one fitted, non-negative weight a forecaster."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from simulator.aggregators.contract import Count, Seed
from simulator.aggregators.fitting.borg import evolve
from simulator.aggregators.fitting.descent import descend
from simulator.aggregators.means import TRANSFORMS, Mean, transformed
from simulator.aggregators.panel import Panel
from simulator.arrays import Array

Fitter = Literal["gradient", "borg"]
LOG_WEIGHT_BOUNDS = (-8, 8)
# Added to Borg's weights, so that no row's are all zero.
LEAST_WEIGHT = 1e-9


@dataclass
class WeightedMean(Mean):
    """Someone unseen in training gets the median weight."""

    fitter: Fitter = "gradient"
    steps: Count = 60
    evaluations: Count = 5000
    seed: Seed = 0
    learns_lean = True
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        present, person = np.unique(training.entries.forecaster, return_inverse=True)
        cells = (training.entries.row, person)
        values = sparse.csr_array((transformed(training, self.variant, self.clip), cells))
        answered = sparse.csr_array((np.ones(len(person)), cells))
        transform = TRANSFORMS[self.variant]

        def pool_with_gradient(log_weights: Array, row_weights: Array) -> tuple[Array, Array]:
            weights = np.exp(log_weights)
            total = answered @ weights
            mean = values @ weights / total
            pooled = transform.back(mean)
            pull = row_weights * (pooled - training.rows.outcome) * transform.back_slope(pooled) / total
            gradient = weights * (values.T @ pull - answered.T @ (pull * mean))
            return pooled, gradient

        def pool(weights: Array) -> Array:
            positive = weights + LEAST_WEIGHT
            return transform.back(values @ positive / (answered @ positive))

        if self.fitter == "borg":
            weights = evolve(pool, len(present), training, self.evaluations, self.seed) + LEAST_WEIGHT
        else:
            log_weights = descend(pool_with_gradient, np.zeros(len(present)), LOG_WEIGHT_BOUNDS, training, self.steps)
            weights = np.exp(log_weights)
        self.names_ = training.names[present]
        self.weight_ = weights / weights.mean()

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            return super().pool(panel)
        weights = panel.look_up(self.names_, self.weight_, np.median(self.weight_))
        values = transformed(panel, self.variant, self.clip)
        return TRANSFORMS[self.variant].back(panel.mean(values, weights[panel.entries.forecaster]))
