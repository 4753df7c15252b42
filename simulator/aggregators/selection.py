"""Methods that listen only to those with a good record."""

from dataclasses import dataclass

import numpy as np

from simulator.aggregators.contract import Aggregator, Count
from simulator.aggregators.panel import Panel
from simulator.arrays import Array, ratio

# A record counts as if it included this many average questions, so that one lucky answer is not enough.
PRIOR_QUESTIONS = 3


@dataclass
class Contribution(Aggregator):
    """Weight by mean leave-one-out gain to the crowd's Brier score, if positive (Budescu and Chen 2015)."""

    learns_lean = True
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        row = training.entries.row
        own = training.entries.probability
        outcome = training.rows.outcome[row]
        size = training.sizes[row]
        mean = training.mean(own)[row]
        mean_of_others = ratio(mean * size - own, size - 1, mean)
        gain = (mean_of_others - outcome) ** 2 - (mean - outcome) ** 2

        weights = training.weights[row]
        mean_gain = ratio(training.by_forecaster(gain * weights), training.by_forecaster(weights), 0)
        self.names_ = training.names
        self.weight_ = np.where(mean_gain > 1e-12, mean_gain, 0)

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            return panel.mean(panel.entries.probability)
        weights = panel.look_up(self.names_, self.weight_, 0)
        return panel.mean(panel.entries.probability, weights[panel.entries.forecaster])


@dataclass
class SelectCrowd(Aggregator):
    """The mean of the `k` with the best records among a question's forecasters, and any who tie with them."""

    k: Count = 5
    depends_on = "records"

    def learn(self, training: Panel) -> None:
        """Records come with each snapshot. Until there is something to learn from, this is the mean."""

    def pool(self, panel: Panel) -> Array:
        entries = panel.entries
        if not self.fitted_:
            return panel.mean(entries.probability)
        record = entries.record * entries.resolved / (entries.resolved + PRIOR_QUESTIONS)
        # One sort, by row and then by record, is several times quicker than two.
        ranked = record[np.argsort(record + (np.ptp(record) + 1) * entries.row)]
        worst_kept = ranked[panel.starts + np.minimum(self.k, panel.sizes) - 1]
        selected = record <= worst_kept[entries.row] + 1e-9
        return panel.mean(entries.probability, selected.astype(float))
