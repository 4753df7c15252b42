"""Two aggregators of your own. Try: ptsim validate examples/steady_hands.py:SteadyHands"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from simulator import Aggregator, Panel, Snapshot


def midhinge(probabilities: np.ndarray) -> float:
    """A plain function: midway between the quartiles."""
    return float(np.quantile(probabilities, [0.25, 0.75]).mean())


@dataclass
class SteadyHands(Aggregator):
    """Trust good track records and small updates, then extremize by a fitted slope."""

    record_weight: float = 1.0
    jump_penalty: float = 3.0
    slope_ = 1.0

    def log_odds(self, snapshot: Snapshot, panel: Panel) -> np.ndarray:
        entries = panel.entries
        # `previous` is NaN for a first forecast, which counts as a middling jump.
        jump = np.nan_to_num(abs(entries.probability - snapshot.previous(panel)), nan=0.15)
        weights = np.exp(-self.record_weight * entries.record - self.jump_penalty * jump)
        return panel.mean(logit(entries.probability.clip(0.01, 0.99)), weights)

    def fit(self, history: Snapshot) -> "SteadyHands":
        training = history.training
        if len(training):
            log_odds = self.log_odds(history, training)
            slopes = np.linspace(0.5, 3, 26)
            self.slope_ = min(slopes, key=lambda slope: training.brier(expit(slope * log_odds)))
        return self

    def predict(self, snapshot: Snapshot) -> np.ndarray:
        return expit(self.slope_ * self.log_odds(snapshot, snapshot.standing))
