"""Opinion dynamics as aggregators: the result is the mean of everyone's final opinion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from simulator.aggregators.contract import CLIP, Aggregator, Count, NonNegative, Seed
from simulator.aggregators.fitting.borg import evolve
from simulator.aggregators.fitting.descent import descend
from simulator.aggregators.means import TRANSFORMS, Variant, clipped
from simulator.aggregators.mhk.dynamics import Dynamics
from simulator.aggregators.mhk.gradient import open_minded_gradient
from simulator.aggregators.panel import Panel, check_dense
from simulator.aggregators.snapshot import Snapshot
from simulator.aggregators.weighted import Fitter
from simulator.arrays import Array
from simulator.progress import track

# Memory grows with the number of pairs.
MAX_AGENTS = 10_000
UNFITTED_ALPHA = 0.5
# No distance exceeds this bound, so everyone is a peer.
OPEN_MINDED = 1.0
EPS_LEVELS = (0.3, 0.1, 0.03)
HK_LEVELS = (OPEN_MINDED, 0.2, 0.1, 0.05, 0.02)
# The gradient fitter moves log(1 / (1 - alpha)): an agent's pull on the consensus is about 1 / (1 - alpha).
START_STUBBORNNESS = 1.5
MAX_STUBBORNNESS = 7.0


@dataclass
class OpinionDynamics(Aggregator):
    """What the classic and the modified model share: whose opinions meet, and on which questions."""

    variant: Variant = "mean"
    iterations: Count = 100
    min_overlap: Count = 3
    clip: Annotated[float, Field(ge=1e-5, lt=0.5)] = CLIP
    learns_lean = True
    _alongside = None

    def settings(self, panel: Panel) -> tuple[Array, Array, bool]:
        """Alpha and eps for each of the panel's forecasters, and whether the model is the classic one."""
        raise NotImplementedError

    def dynamics(self, panel: Panel, alongside: Panel | None = None) -> tuple[Dynamics, Array]:
        """The dynamics with this panel's rows first, and which forecasters take part."""
        parts = [panel] if alongside is None else [panel, alongside]
        people = np.unique(np.concatenate([part.entries.forecaster for part in parts]))
        if len(people) > MAX_AGENTS:
            raise ValueError(f"opinion dynamics take at most {MAX_AGENTS:,} forecasters, not {len(people):,}")
        check_dense(len(people), sum(map(len, parts)))
        opinions = np.hstack([part.matrix(people) for part in parts])
        present = np.isin(np.arange(len(panel.names)), people)
        return Dynamics(clipped(opinions, self.variant, self.clip), self.variant, self.min_overlap), present

    def fit(self, history: Snapshot) -> Self:
        # Untimed distances use training and test questions alike: forecasts only, no outcomes.
        self._alongside = None if history.timed else history.standing
        super().fit(history)
        self._alongside = None
        return self

    def predict(self, snapshot: Snapshot) -> Array:
        return self.pool(snapshot.standing, None if snapshot.timed else snapshot.training)

    def pool(self, panel: Panel, alongside: Panel | None = None) -> Array:
        dynamics, present = self.dynamics(panel, alongside)
        alpha, eps, classic = self.settings(panel)
        pooled = dynamics.pool(alpha[present], eps[present], self.iterations, classic)
        return pooled[: len(panel)].clip(0, 1)


@dataclass
class Hk(OpinionDynamics):
    """The classic model (Hegselmann and Krause 2002), with one `eps` for all, fitted unless given."""

    eps: NonNegative | None = None
    eps_ = OPEN_MINDED

    @property
    def learns(self) -> bool:
        return self.eps is None

    def learn(self, training: Panel) -> None:
        dynamics, present = self.dynamics(training, self._alongside)
        people = present.sum()

        def brier(eps: float) -> float:
            pooled = dynamics.pool(np.zeros(people), np.full(people, eps), self.iterations, classic=True)
            # Rounded, so that the widest bound wins a near tie.
            return round(training.brier(pooled[: len(training)]), 5)

        self.eps_ = min(HK_LEVELS, key=brier)

    def settings(self, panel: Panel) -> tuple[Array, Array, bool]:
        people = len(panel.names)
        eps = self.eps_ if self.eps is None else self.eps
        return np.zeros(people), np.full(people, eps), True


@dataclass
class Mhk(OpinionDynamics):
    """The modified model (Fu et al. 2015), with a fitted self-weight `alpha` and bound `eps` for each person."""

    fitter: Fitter = "gradient"
    steps: Count = 30
    evaluations: Count = 5000
    seed: Seed = 0

    def learn(self, training: Panel) -> None:
        dynamics, present = self.dynamics(training, self._alongside)

        def pool(alpha: Array, eps: Array) -> Array:
            return dynamics.pool(alpha, eps, self.iterations)[: len(training)]

        if self.fitter == "borg":
            best = evolve(lambda x: pool(*np.split(x, 2)), 2 * present.sum(), training, self.evaluations, self.seed)
            alpha, eps = np.split(best, 2)
        else:
            alpha = self._descend(training)[present]
            eps = _search_eps(lambda eps: training.brier(pool(alpha, eps)), alpha)
        self.names_ = training.names[present]
        self.alpha_ = alpha
        self.eps_ = eps

    def _descend(self, training: Panel) -> Array:
        """Fit alpha with everyone open-minded, where the model is smooth."""
        start = clipped(training.entries.probability, self.variant, self.clip).astype(np.float32)
        bounds = np.append(training.starts, len(start))
        variant = list(TRANSFORMS).index(self.variant)

        def pool_with_gradient(stubbornness: Array, weights: Array) -> tuple[Array, Array]:
            alpha = _alpha_of(stubbornness)
            by_entry = alpha.astype(np.float32)[training.entries.forecaster]
            pooled, gradient = open_minded_gradient(
                start, bounds, by_entry, training.rows.outcome, weights, variant, self.iterations
            )
            return pooled, training.by_forecaster(gradient) * (1 - alpha)

        first = np.full(len(training.names), START_STUBBORNNESS)
        return _alpha_of(descend(pool_with_gradient, first, (0, MAX_STUBBORNNESS), training, self.steps))

    def settings(self, panel: Panel) -> tuple[Array, Array, bool]:
        if not self.fitted_:
            return np.full(len(panel.names), UNFITTED_ALPHA), np.full(len(panel.names), OPEN_MINDED), False
        alpha = panel.look_up(self.names_, self.alpha_, np.median(self.alpha_))
        eps = panel.look_up(self.names_, self.eps_, np.median(self.eps_))
        return alpha, eps, False


def _alpha_of(stubbornness: Array) -> Array:
    return -np.expm1(-stubbornness)


def _search_eps(brier: Callable[[Array], float], alpha: Array) -> Array:
    """Narrow the bounds of the most stubborn tenth, then of the rest, while the exact model gains by it."""
    eps = np.full(len(alpha), OPEN_MINDED)
    best = brier(eps)
    stubborn = alpha > np.quantile(alpha, 0.9)
    for chosen in track([stubborn, ~stubborn], "Confidence bounds"):
        for level in EPS_LEVELS:
            candidate = np.where(chosen, level, eps)
            score = brier(candidate)
            if score > best * 1.001:
                break
            if score < best * 0.999:
                best = score
                eps = candidate
    return eps
