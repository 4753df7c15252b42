"""`auto`: a blend of the suite, weighted by cross-validation within the resolved questions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit, softmax

from simulator.aggregators.contract import Aggregator, NonNegative
from simulator.aggregators.factory import create
from simulator.aggregators.means import extremize
from simulator.aggregators.panel import Panel
from simulator.aggregators.regression import logistic
from simulator.arrays import Array
from simulator.scoring.splits import kfold

# Each member's name, parameters and prior weight.
MEMBERS: dict[str, tuple[str, dict[str, Any], float]] = {
    "pretrained": ("pretrained", {}, 0.8),
    "mean": ("mean", {}, 0.02),
    "neyman": ("neyman", {}, 0.01),
    "platt": ("platt", {}, 0.01),
    "contribution": ("contribution", {}, 0.02),
    "select-crowd": ("select-crowd", {}, 0.02),
    "gjp": ("gjp", {}, 0.02),
    "ridge-tight": ("ridge", {"penalty": 1000}, 0.02),
    "ridge": ("ridge", {"penalty": 100}, 0.04),
    "ridge-loose": ("ridge", {"penalty": 10}, 0.04),
}
PRIOR = np.array([weight for _, _, weight in MEMBERS.values()])
# The blend's log-odds get a slope, with a prior standard deviation of 0.2 around 1.
SLOPE_PENALTY = 25.0


def _new_members() -> list[Aggregator]:
    return [create(name, **params) for name, params, _ in MEMBERS.values()]


def _fit_members(training: Panel) -> list[Aggregator]:
    return [member.fit_panel(training) for member in _new_members()]


def _ask(members: list[Aggregator], panel: Panel) -> Array:
    distinct, place = panel.distinct()
    answers = []
    for member in members:
        answer = member.pool(distinct)[place] if member.depends_on == "forecasts" else member.pool(panel)
        answers.append(panel.layout.normalise(answer))
    return np.column_stack(answers)


def blend(forecasts: Array, outcome: Array, weights: Array, caution: float) -> Array:
    """Shares that minimise the summed squared error, plus `caution` times their divergence from the prior."""
    errors = forecasts - outcome[:, None]
    products = errors.T @ (errors * weights[:, None])

    def objective(scores: Array) -> tuple[float, Array]:
        shares = softmax(scores)
        log_ratio = np.log(shares / PRIOR + 1e-300)
        slope = 2 * products @ shares + caution * log_ratio
        loss = shares @ products @ shares + caution * shares @ log_ratio
        gradient = shares * (slope - shares @ slope)
        return loss, gradient

    solution = minimize(objective, np.log(PRIOR), jac=True, method="L-BFGS-B")
    return softmax(solution.x)


@dataclass
class Auto(Aggregator):
    """With few resolved questions the weights stay near the prior; `caution` says how near."""

    caution: NonNegative = 0.8
    learns_lean = True
    depends_on = "records"

    def learn(self, training: Panel) -> None:
        held_out = np.empty((len(training), len(MEMBERS)))
        for test in kfold(training.rows.group, 5):
            members = _fit_members(training.where(~test))
            held_out[test] = _ask(members, training.where(test))
        # Questions of one group are less evidence than as many separate ones.
        weights = training.weights * len(np.unique(training.rows.group)) / len(training.questions)
        shares = blend(held_out, training.rows.outcome, weights, self.caution)
        log_odds = logit((held_out @ shares).clip(1e-4, 1 - 1e-4))[:, None]
        slope = logistic(log_odds, training.rows.outcome, weights, np.ones(1), np.array([SLOPE_PENALTY]))
        self.slope_ = slope.item()
        self.members_ = _fit_members(training)
        self.shares_ = dict(zip(MEMBERS, shares.tolist(), strict=True))

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            return _ask(_new_members(), panel) @ PRIOR
        blended = _ask(self.members_, panel) @ list(self.shares_.values())
        return extremize(blended, self.slope_)


def reliance(shares: dict[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda member: -member[1])
    return ", ".join(f"{name} {share:.0%}" for name, share in ranked if name in MEMBERS and share >= 0.05)
