"""Generalised means, `f^-1(mean f(p))`, and Neyman's extremized mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from simulator.aggregators.contract import CLIP, Aggregator, Clip
from simulator.aggregators.panel import Panel
from simulator.arrays import Array, read_only
from simulator.remembering import remembered

Variant = Literal["mean", "geometric", "harmonic", "logodds"]


class Transform(NamedTuple):
    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]
    back_slope: Callable[[Array], Array]  # the derivative of `back`, from its value


TRANSFORMS = {
    "mean": Transform(np.asarray, np.asarray, np.ones_like),
    "geometric": Transform(np.log, np.exp, np.asarray),
    "harmonic": Transform(np.reciprocal, np.reciprocal, lambda p: -(p**2)),
    "logodds": Transform(logit, expit, lambda p: p * (1 - p)),
}


def clipped(probabilities: Array, variant: str, clip: float) -> Array:
    return probabilities if variant == "mean" else probabilities.clip(clip, 1 - clip)


@remembered
def transformed(panel: Panel, variant: str, clip: float) -> Array:
    return read_only(TRANSFORMS[variant].forward(clipped(panel.entries.probability, variant, clip)))


@remembered
def log_odds_gaps(panel: Panel, clip: float) -> Array:
    """Each entry's log-odds less its row's mean."""
    log_odds = transformed(panel, "logodds", clip)
    return read_only(log_odds - np.repeat(panel.mean(log_odds), panel.sizes))


def extremize(p: Array, a: float) -> Array:
    """`p^a / (p^a + (1 - p)^a)`."""
    p = p.clip(0, 1)
    return p if a == 1 else expit(a * logit(p))


@dataclass
class Mean(Aggregator):
    variant: Variant = "mean"
    clip: Clip = CLIP
    depends_on = "forecasts"

    def pool(self, panel: Panel) -> Array:
        values = transformed(panel, self.variant, self.clip)
        return TRANSFORMS[self.variant].back(panel.mean(values))


@dataclass
class Neyman(Aggregator):
    """Mean log-odds times `n (sqrt(3n^2 - 3n + 1) - 2) / (n^2 - n - 1)` (Neyman and Roughgarden 2022)."""

    clip: Clip = CLIP
    depends_on = "forecasts"

    def pool(self, panel: Panel) -> Array:
        n = panel.sizes
        factor = n * (np.sqrt(3 * n**2 - 3 * n + 1) - 2) / (n**2 - n - 1)
        return expit(factor * panel.mean(transformed(panel, "logodds", self.clip)))
