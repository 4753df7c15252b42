"""The Good Judgment Project's algorithm (Atanasov et al. 2017, section 3.4)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from simulator.aggregators.contract import Aggregator, Count, Positive, Share
from simulator.aggregators.means import extremize
from simulator.aggregators.panel import Panel
from simulator.arrays import Array, ratio
from simulator.scoring.splits import kfold

Exponent = Annotated[float, Field(ge=0, le=100)]
RECORDS_START_AT = 10
NO_EFFECT = {"decay": 1.0, "gamma": 0.0, "beta": 0.0, "a": 1.0}
# Keeping a fifth was chosen for crowds of hundreds. Without a floor, it follows one or two people in a small crowd.
UNFITTED = {"decay": 0.2, "gamma": 1.0, "beta": 1.0, "a": 1.5, "min_kept": 10}
_EXPONENTS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6])
# Each grid starts at "no effect", which therefore wins a tie.
GRIDS = {
    "decay": np.array([1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1]),
    "gamma": _EXPONENTS,
    "beta": _EXPONENTS,
    "a": np.append(np.arange(10, 41), np.arange(9, 2, -1)) / 10,
}
STRENGTHS = (0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001)


def _rescaled(panel: Panel, values: Array, kept: Array) -> Array:
    """The kept entries' values, with each row's range mapped onto [0.1, 1]."""
    lowest = np.minimum.reduceat(values, panel.starts)
    highest = np.maximum.reduceat(values, panel.starts)
    spread = np.where(highest - lowest > 1e-9, highest - lowest, 0)
    scale = ratio(np.full(len(spread), 0.9), spread, 0)
    row = panel.entries.row[kept]
    return 1 - scale[row] * (highest[row] - values[kept])


def recent(panel: Panel, share: float, min_kept: float = 1) -> Array:
    """The entries of the `share` of each row's forecasters who updated last, and of any who tie with them."""
    wanted = np.maximum(min_kept, np.ceil(share * panel.sizes - 1e-9))
    kept = np.minimum(wanted, panel.sizes).astype(int)
    time = panel.entries.time
    oldest_kept = time[panel.starts + panel.sizes - kept]
    return np.flatnonzero(time >= np.repeat(oldest_kept, panel.sizes))


def weigh(panel: Panel, decay: float, gamma: float, beta: float, min_kept: float = 1) -> tuple[Array, Array]:
    """The entries that count, and their weights."""
    kept = recent(panel, decay, min_kept)
    weights = np.ones(len(kept))
    if beta:
        frequency = _rescaled(panel, panel.entries.count, kept)
        weights *= frequency**beta
    if gamma:
        accuracy = _rescaled(panel, -panel.entries.record, kept)
        records_count = panel.rows.season_resolved >= RECORDS_START_AT
        weights *= np.where(records_count[panel.entries.row[kept]], accuracy**gamma, 1)
    return kept, weights


def gjp(panel: Panel, decay: float, gamma: float, beta: float, a: float, min_kept: float = 1) -> Array:
    kept, weights = weigh(panel, decay, gamma, beta, min_kept)
    first = np.searchsorted(kept, panel.starts)
    total = np.add.reduceat(weights * panel.entries.probability[kept], first)
    return extremize(total / np.add.reduceat(weights, first), a)


def _elastic_net_choice(losses: Array, weights: Array, distance: Array, folds: list[Array]) -> int:
    """The grid point with the least penalised loss, at the strength that cross-validates best."""
    penalty = (abs(distance) + distance**2) / 2

    def choose(cases: Array, strength: float) -> int:
        mean_loss = losses[:, cases].sum(axis=1) / weights[cases].sum()
        return int(np.argmin(mean_loss + strength * penalty))

    def held_out_loss(strength: float) -> float:
        return sum(losses[choose(~test, strength), test].sum() for test in folds)

    return choose(weights > 0, min(STRENGTHS, key=held_out_loss))


@dataclass
class Gjp(Aggregator):
    """Keep recent forecasts, weight by `accuracy^gamma * frequency^beta`, extremize by `a`.

    A parameter left at None is fitted; the others stay as given. The exception is `min_kept`, the fewest
    forecasters to keep: left at None, it applies only while `decay` is neither given nor fitted.
    """

    decay: Share | None = None
    gamma: Exponent | None = None
    beta: Exponent | None = None
    a: Positive | None = None
    min_kept: Count | None = None
    depends_on = "records"

    def _given(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in UNFITTED if getattr(self, name) is not None}

    @property
    def learns(self) -> bool:
        return any(name not in self._given() for name in GRIDS)

    def learn(self, training: Panel) -> None:
        values = NO_EFFECT | self._given()
        folds = kfold(training.rows.group[training.layout.starts], 5)
        for name, grid in GRIDS.items():
            if name in self._given():
                continue
            if name == "a":
                mean = gjp(training, **values)
                candidates = [extremize(mean, a) for a in grid]
            else:
                candidates = [gjp(training, **(values | {name: value})) for value in grid]
            losses = np.array([training.losses(candidate) for candidate in candidates])
            distance = (grid - NO_EFFECT[name]) / np.ptp(grid)
            best = _elastic_net_choice(losses, training.case_weights, distance, folds)
            values[name] = float(grid[best])
        self.values_ = values

    def pool(self, panel: Panel) -> Array:
        if self.fitted_:
            return gjp(panel, **self.values_)
        defaults = UNFITTED if self.decay is None else UNFITTED | {"min_kept": 1}
        return gjp(panel, **(defaults | self._given()))
