"""Methods that use meta-predictions: each person's guess at the mean of the others' forecasts."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simulator._utils.arrays import Array, ratio
from simulator.aggregators.contract import Aggregator
from simulator.aggregators.panel import Panel
from simulator.data.columns import META

# A smaller gap or spread than this is rounding error.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Guesses:
    """A panel's meta-predictions. `values` has the person's own forecast where `given` is false."""

    panel: Panel
    given: Array
    values: Array

    @classmethod
    def of(cls, panel: Panel) -> "Guesses":
        meta = panel.column(META)
        given = ~np.isnan(meta)
        if ((meta < 0) | (meta > 1)).any():
            raise ValueError(f"'{META}' must hold probabilities from 0 to 1")
        return cls(panel, given, np.where(given, meta, panel.entries.probability))

    @property
    def counts(self) -> Array:
        return self.panel.sum(self.given.astype(float))

    def mean(self, values: Array) -> Array:
        """Each row's mean over the people who gave a guess."""
        return self.panel.mean(values, self.given.astype(float))

    def deviations(self, values: Array) -> Array:
        """Each value less that mean, and zero for those who gave no guess."""
        return np.where(self.given, values - self.mean(values)[self.panel.entries.row], 0)


class MetaAggregator(Aggregator):
    """On a row with fewer than `fewest_guesses`, it gives the mean."""

    columns: ClassVar[tuple[str, ...]] = (META,)
    fewest_guesses: ClassVar[int] = 2

    def pool(self, panel: Panel) -> Array:
        guesses = Guesses.of(panel)
        mean = panel.mean(panel.entries.probability)
        estimate = self.estimate(panel, guesses, mean).clip(0, 1)
        return np.where(guesses.counts >= self.fewest_guesses, estimate, mean)

    def estimate(self, panel: Panel, guesses: Guesses, mean: Array) -> Array:
        raise NotImplementedError


@dataclass
class Pivot(MetaAggregator):
    """Minimal pivoting (Palley and Soll 2019): `2 mean(p) - mean(m)`."""

    depends_on = "forecasts"

    def estimate(self, panel: Panel, guesses: Guesses, mean: Array) -> Array:
        return mean + guesses.mean(panel.entries.probability - guesses.values)


@dataclass
class MetaWeighted(MetaAggregator):
    """Meta-probability weighting (Martinie, Wilkening and Howe 2020): weights of `|p - m|`."""

    depends_on = "forecasts"

    def estimate(self, panel: Panel, guesses: Guesses, mean: Array) -> Array:
        forecasts = panel.entries.probability
        gaps = abs(forecasts - guesses.values)
        gaps[gaps < NEGLIGIBLE] = 0
        weights = np.where(guesses.given, gaps, guesses.mean(gaps)[panel.entries.row])
        return panel.mean(forecasts, weights)


@dataclass
class KnowledgeWeighted(MetaAggregator):
    """The knowledge-weighted estimate (Palley and Satopää 2023).

    Someone who knew all that the crowd knows would guess its mean exactly. So it follows the line of guesses on
    forecasts toward the forecast of such a person, and goes less of the way the more the guesses scatter.
    """

    fewest_guesses = 5
    depends_on = "forecasts"

    def estimate(self, panel: Panel, guesses: Guesses, mean: Array) -> Array:
        forecasts = panel.entries.probability
        size = panel.sizes[panel.entries.row]
        # The guess at the whole crowd's mean, with the person's own forecast in it.
        implied = (forecasts + (size - 1) * guesses.values) / size
        forecast_deviations = guesses.deviations(forecasts)
        implied_deviations = guesses.deviations(implied)

        spread = panel.sum(forecast_deviations**2)
        covariation = panel.sum(forecast_deviations * implied_deviations)
        explained = ratio(covariation**2, spread, 0)
        residual = panel.sum(implied_deviations**2) - explained
        noise = residual / np.maximum(guesses.counts - 4, 1)
        slope = ratio(covariation, explained + noise, 0)

        estimate = guesses.mean(forecasts) + slope * (mean - guesses.mean(implied))
        has_line = (spread > NEGLIGIBLE) & (explained + noise > NEGLIGIBLE)
        return np.where(has_line, estimate, mean)
