"""A market's forecast. Each parallel market appears as one forecaster, and they are averaged."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from simulator._utils.arrays import Array
from simulator.aggregators.contract import Aggregator, Positive
from simulator.aggregators.means import extremize
from simulator.aggregators.panel import Panel, Snapshot


@dataclass
class LastPrice(Aggregator):
    """The day's last price."""

    reads = "prices"
    numeric = "quantiles"
    depends_on = "forecasts"

    def pool(self, panel: Panel) -> Array:
        return panel.mean(panel.entries.probability)


@dataclass
class ExtremizedPrice(LastPrice):
    """The last price, extremized by `a`."""

    a: Positive = 1.5
    numeric = "thresholds"
    depends_on = "forecasts"

    def pool(self, panel: Panel) -> Array:
        return extremize(super().pool(panel), self.a)


@dataclass
class SmoothedPrice(LastPrice):
    """The mean of the last five end-of-day prices, the one from k days ago weighing `decay^k`."""

    decay: Annotated[float, Field(ge=0, le=1)] = 0.5

    def smooth(self, snapshot: Snapshot, panel: Panel) -> Array:
        lags = np.arange(5 if snapshot.timed else 1)
        prices = np.array([snapshot.days_ago(panel, lag) for lag in lags.tolist()])
        weights = self.decay ** lags[:, None] * np.isfinite(prices)
        return panel.mean(np.nansum(prices * weights, axis=0) / weights.sum(axis=0))

    def predict(self, snapshot: Snapshot) -> Array:
        return self.smooth(snapshot, snapshot.standing)
