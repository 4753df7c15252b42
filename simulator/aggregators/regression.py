"""Recalibration and penalised regression on the crowd's log-odds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import betainc, expit, softmax, xlogy

from simulator.aggregators.contract import CLIP, Aggregator, Clip, Positive
from simulator.aggregators.means import transformed
from simulator.aggregators.panel import Panel
from simulator.arrays import Array
from simulator.scoring.splits import kfold

# A unit Gaussian prior on slope and intercept keeps a fit finite when the few outcomes are all called right.
CALIBRATION_PENALTY = 1.0
RIDGE_PENALTIES = (10_000, 3000, 1000, 300, 100, 30, 10, 3)


def logistic(x: Any, y: Array, weights: Array, centre: Array, penalty: Array, start: Array | None = None) -> Array:
    """Minimise weighted log loss plus `penalty / 2 * (coefficient - centre)^2`."""
    transposed = x.T
    # L-BFGS needs far fewer steps when every coefficient has about the same curvature.
    scale = 1 / np.sqrt(penalty + (transposed**2) @ weights / 8)

    def objective(scaled: Array) -> tuple[float, Array]:
        shift = scaled * scale
        z = x @ (centre + shift)
        loss = weights @ (np.logaddexp(0, z) - y * z) + penalty @ shift**2 / 2
        return loss, scale * (transposed @ (weights * (expit(z) - y)) + penalty * shift)

    first = np.zeros(len(centre)) if start is None else (start - centre) / scale
    return centre + scale * minimize(objective, first, jac=True, method="L-BFGS-B", options={"gtol": 1e-3}).x


@dataclass
class Platt(Aggregator):
    """Mean log-odds with a fitted slope and, on two-option questions, a fitted intercept."""

    clip: Clip = CLIP
    learns_lean = True
    slope_ = 1.0
    intercept_ = 0.0

    def features(self, panel: Panel) -> Array:
        return np.column_stack(
            [panel.mean(transformed(panel, "logodds", self.clip)), panel.layout.binary * self.learns_lean]
        )

    def learn(self, training: Panel) -> None:
        prior = np.array([1.0, 0.0]), np.full(2, CALIBRATION_PENALTY)
        fitted = logistic(self.features(training), training.rows.outcome, training.weights, *prior)
        self.slope_, self.intercept_ = fitted.tolist()

    def pool(self, panel: Panel) -> Array:
        return expit(self.features(panel) @ [self.slope_, self.intercept_])


@dataclass
class ExtremizedLogOdds(Platt):
    """Mean log-odds with a fitted slope."""

    learns_lean = False


@dataclass
class BetaPool(Aggregator):
    """A fitted Beta distribution function of the mean (Ranjan and Gneiting 2010)."""

    learns_lean = True
    a_ = 1.0
    b_ = 1.0

    def learn(self, training: Panel) -> None:
        mean, y = training.mean(training.entries.probability).clip(0, 1), training.rows.outcome

        def objective(log_shapes: Array) -> float:
            p = betainc(*np.exp(log_shapes), mean).clip(1e-6, 1 - 1e-6)
            return -training.weights @ (xlogy(y, p) + xlogy(1 - y, 1 - p)) + log_shapes @ log_shapes / 4

        self.a_, self.b_ = np.exp(minimize(objective, np.zeros(2), bounds=[(-5, 6)] * 2).x).tolist()

    def pool(self, panel: Panel) -> Array:
        return betainc(self.a_, self.b_, panel.mean(panel.entries.probability).clip(0, 1))


@dataclass
class Ridge(Platt):
    """`platt`, plus a penalised coefficient on each forecaster's gap to the mean log-odds."""

    penalty: Positive | None = None

    def _gaps(self, panel: Panel) -> Array:
        z = transformed(panel, "logodds", self.clip)
        return z - panel.mean(z)[panel.entries.row]

    def learn(self, training: Panel) -> None:
        entries, y, people = training.entries, training.rows.outcome, len(training.names)
        gaps = sparse.csr_array((self._gaps(training), (entries.row, entries.forecaster)), (len(y), people))
        x = sparse.hstack([self.features(training), gaps], format="csr")
        x = x.toarray() if x.nnz > 0.15 * np.prod(x.shape) else sparse.csr_array(x)
        centre = np.append(1.0, np.zeros(people + 1))

        def solve(rows: Array, penalty: float, start: Array | None = None) -> Array:
            penalties = np.append(np.full(2, CALIBRATION_PENALTY), np.full(people, penalty))
            return logistic(x[rows], y[rows], training.weights[rows], centre, penalties, start)

        def cross_validated() -> float:
            """Average the penalties by held-out likelihood: with few questions, the single best is mostly luck."""
            folds, losses = kfold(training.rows.group, 5), list[float]()
            fits: list[Any] = [None] * len(folds)
            for penalty in RIDGE_PENALTIES:
                z = np.empty(len(y))
                for fold, test in enumerate(folds):
                    fits[fold] = solve(~test, penalty, fits[fold])
                    z[test] = x[test] @ fits[fold]
                losses.append(float(training.weights @ (np.logaddexp(0, z) - y * z)))
                if losses[-1] > min(losses) + 4:
                    break
            return float(np.exp(softmax(-np.array(losses)) @ np.log(RIDGE_PENALTIES[: len(losses)])))

        self.penalty_ = self.penalty or cross_validated()
        fitted = solve(np.ones(len(y), bool), self.penalty_)
        self.slope_, self.intercept_ = fitted[:2].tolist()
        self.names_, self.coefficient_ = training.names, fitted[2:]

    def pool(self, panel: Panel) -> Array:
        z = self.features(panel) @ [self.slope_, self.intercept_]
        if self.fitted_:
            coefficients = panel.look_up(self.names_, self.coefficient_, 0)
            z += panel.sum(coefficients[panel.entries.forecaster] * self._gaps(panel))
        return expit(z)
