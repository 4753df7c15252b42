"""`auto`: a few logistic pools, from cautious to bold, averaged by how well they predict held-out questions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from simulator.aggregators import blend
from simulator.aggregators.contract import Aggregator, NonNegative
from simulator.aggregators.panel import Panel
from simulator.aggregators.regression import design_matrix, log_losses, logistic_fits
from simulator.aggregators.terms import TERMS, crowd_terms, departures, usual_gaps
from simulator.arrays import Array
from simulator.scoring.splits import kfold

FOLDS = 5
# A run of bad luck on a few questions must not turn the crowd's forecasts upside down.
LEAST_SLOPE = 0.25
LEAST_REPORTED_SHARE = 0.05


class Pool(NamedTuple):
    """Its prior weight, and the prior standard deviations of its coefficients."""

    weight: float
    slope: float
    intercept: float
    skew: float
    trend: float
    people: float


class Priors(NamedTuple):
    """The constants that analysis/tune_auto.py picks."""

    # A coefficient before any learning. Above 1, it would go beyond what anyone has said.
    trend: float = 1.0
    # The rest belong to the pools.
    cautious_people: float = 1.0
    free_weight: float = 0.5
    free_slope: float = 1.0
    bold_weight: float = 0.01
    bold_people: float = 24.0

    def centre(self) -> Array:
        """In the order of `TERMS`. With a slope of 1, a crowd that agrees is taken at its word."""
        return np.array([1, 0, 0, self.trend])

    def pools(self) -> dict[str, Pool]:
        cautious = Pool(weight=1, slope=0.15, intercept=0.05, skew=0.3, trend=0.3, people=self.cautious_people)
        extremized = cautious._replace(weight=self.free_weight, slope=self.free_slope)
        bold = Pool(weight=self.bold_weight, slope=1, intercept=1, skew=1, trend=0.3, people=self.bold_people)
        return {
            "cautious pool": cautious,
            "extremized pool": extremized,
            "recalibrated pool": extremized._replace(intercept=0.7),
            "bold pool": bold,
        }


class PoolFit(NamedTuple):
    """A coefficient for each term and then for each forecaster, and the log loss on held-out questions."""

    coefficients: Array
    loss: float


class Regression:
    """The resolved questions, with a column for each term and then for each forecaster."""

    def __init__(self, training: Panel, usual: Array) -> None:
        self.training = training
        self.usual = usual

    @cached_property
    def _x(self) -> Any:
        return design_matrix(self.training, crowd_terms(self.training), departures(self.training, self.usual))

    @cached_property
    def _weights(self) -> Array:
        """Questions of one group are less evidence than as many separate ones."""
        training = self.training
        return training.weights * len(np.unique(training.rows.group)) / len(training.questions)

    @cached_property
    def _tests(self) -> Array:
        """For each fold, the rows that it holds out."""
        return np.array(kfold(self.training.rows.group, FOLDS))

    def fit(self, pool: Pool, centre: Array) -> PoolFit:
        outcome = self.training.rows.outcome
        people = len(self.training.names)
        means = np.append(centre, np.zeros(people))
        deviations = np.append([getattr(pool, term) for term in TERMS], np.full(people, pool.people))
        weightings = np.vstack([self._weights, self._weights * ~self._tests])
        fits = logistic_fits(self._x, outcome, weightings, means, 1 / deviations**2)

        on_all, by_fold = fits[0], fits[1:]
        held_out = (self._x @ by_fold.T * self._tests.T).sum(axis=1)
        return PoolFit(on_all, float(self._weights @ log_losses(held_out, outcome)))


def pool_shares(losses: Array, prior: Array, caution: float) -> Array:
    """The shares that minimise their average of the losses, plus `caution` times their divergence from the prior."""
    excess = losses - losses.min()
    return softmax(np.log(prior) - excess / max(caution, 1e-12))


@dataclass
class Auto(Aggregator):
    """With few resolved questions the pools' shares stay near the prior; `caution` says how near."""

    caution: NonNegative = 1.0
    priors: ClassVar[Priors] = Priors()
    learns_lean = True
    depends_on = "forecasts"

    def fit_pool(self, regression: Regression, pool: Pool) -> PoolFit:
        return regression.fit(pool, self.priors.centre())

    def learn(self, training: Panel) -> None:
        regression = Regression(training, usual_gaps(training))
        pools = self.priors.pools()
        fits = [self.fit_pool(regression, pool) for pool in pools.values()]
        losses = np.array([fit.loss for fit in fits])
        prior = np.array([pool.weight for pool in pools.values()])
        shares = pool_shares(losses, prior, self.caution)
        coefficients = shares @ np.array([fit.coefficients for fit in fits])
        of_terms, of_people = np.split(coefficients, [len(TERMS)])

        self.shares_ = dict(zip(pools, shares.tolist(), strict=True))
        self.terms_ = dict(zip(TERMS, of_terms.tolist(), strict=True))
        self.terms_["slope"] = max(self.terms_["slope"], LEAST_SLOPE)
        self.names_ = training.names
        self.usual_gap_ = regression.usual
        self.coefficient_ = of_people

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            return expit(crowd_terms(panel) @ self.priors.centre())
        usual = panel.look_up(self.names_, self.usual_gap_, 0)
        coefficients = panel.look_up(self.names_, self.coefficient_, 0)
        from_the_crowd = crowd_terms(panel) @ [self.terms_[term] for term in TERMS]
        from_people = panel.sum(coefficients[panel.entries.forecaster] * departures(panel, usual))
        return expit(from_the_crowd + from_people)


def reliance(parameters: dict[str, float]) -> str:
    """The larger shares among a fit's parameters, in words. A result that 0.1.0 stored has those of its blend."""
    parts = {*Priors().pools(), *blend.MEMBERS}
    shares = {name: value for name, value in parameters.items() if name in parts and value >= LEAST_REPORTED_SHARE}
    largest_first = sorted(shares, key=lambda name: -shares[name])
    return ", ".join(f"{name} {shares[name]:.0%}" for name in largest_first)
