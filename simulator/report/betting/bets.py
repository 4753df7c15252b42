"""Blending a pool with the price, and betting it against the price."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, ratio
from simulator.data.question_types import Binary
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.result import Result
from simulator.evaluation.statistics import ENOUGH_QUESTIONS, Estimate, mean_estimate
from simulator.report.betting.pairing import Pairs, paired_days, training_for
from simulator.report.views import calendar_of

# MERGED What contracts cost, and how much of a bankroll to stake on them. Arrays are bets by options.

# Nothing sells for less than a cent. Odds of a million to one, taken once, would be a fortune that nobody would pay.
LOWEST_COST = 0.01
# An edge below this is rounding.
LEAST_STAKE = 1e-12


class Terms(NamedTuple):
    """The share of the Kelly stake, the gap from bid to ask, and the market's share of a contract's winnings."""

    kelly: float
    spread: float
    fee: float


def costs(price: Array, ask: Array, terms: Terms) -> Array:
    """What it costs to be paid 1 if an option comes true. `ask` is NaN if unknown, and infinite if nobody sells."""
    paid = np.fmax(price + terms.spread / 2, ask).clip(min=LOWEST_COST)
    winnings = (1 - paid).clip(min=0)
    return paid / (1 - terms.fee * winnings)


def kelly_stakes(probability: Array, cost: Array) -> Array:
    """The shares of a bankroll that maximise its expected logarithm, where exactly one option comes true.

    Kelly (1956): take options in order of expected return. What is kept in cash is the lowest ratio, along that
    order, of the probability not yet covered to the cost not yet spent. The costs must add up to 1 or more.
    """
    # No contract that costs its whole payout is bought, whatever more it costs.
    cost = cost.clip(max=1)
    order = np.argsort(-probability / cost, axis=1)
    uncovered = 1 - np.take_along_axis(probability, order, axis=1).cumsum(axis=1)
    unspent = 1 - np.take_along_axis(cost, order, axis=1).cumsum(axis=1)
    cash_by_depth = np.where(unspent > LEAST_STAKE, ratio(uncovered, unspent), 1)
    cash = cash_by_depth.min(axis=1, keepdims=True).clip(0, 1)
    stakes = probability - cost * cash
    return np.where(stakes > LEAST_STAKE, stakes, 0)


# MERGED Betting a pool against the price.
# MERGED
# MERGED Each question has a bankroll of its own, so no money is in two places and no bet depends on another's luck. A day's
# MERGED share of it is staked at that day's price, and held until the question resolves.

BANKROLL = 100


def _daily_bets(pairs: Pairs, pool: Array, terms: Terms) -> Array:
    """Three rows: each day's stake, its profit, and that profit's standard deviation if the price is right."""
    cost = costs(pairs.price, pairs.ask, terms)
    stakes = terms.kelly * kelly_stakes(pairs.kind.distribution(pool), cost)
    staked = stakes.sum(axis=1)
    payouts = stakes / cost
    profit = (payouts * pairs.kind.distribution(pairs.outcome)).sum(axis=1) - staked
    expected_payout = (payouts * pairs.price).sum(axis=1, keepdims=True)
    risk = np.sqrt((pairs.price * (payouts - expected_payout) ** 2).sum(axis=1))
    return BANKROLL * pairs.share * np.array([staked, profit, risk])


def question_bets(calendar: Calendar, parts: list[Pairs], pool: list[Array], terms: Terms) -> pd.DataFrame:
    """What was `staked` and the `profit`, out of each question's bankroll. The index is the question's position."""
    question = np.concatenate([pairs.question for pairs in parts])
    daily = np.hstack([_daily_bets(pairs, forecast, terms) for pairs, forecast in zip(parts, pool, strict=True)])
    paired, place = np.unique(question, return_inverse=True)
    staked, profit, risk = (np.bincount(place, values) for values in daily)
    table = {
        "question": calendar.ids[paired],
        "group": calendar.group_names[paired],
        "weight": calendar.weight[paired],
        "staked": staked,
        "profit": profit,
        "risk": risk,
    }
    return pd.DataFrame(table, paired)


def most_at_once(calendar: Calendar, parts: list[Pairs]) -> float:
    """The most bankrolls that are ever tied up together, each from its first day until its outcome is known."""
    question = np.concatenate([pairs.question for pairs in parts])
    day = np.concatenate([pairs.day for pairs in parts])
    first_day = pd.Series(day).groupby(question).min()
    weight = calendar.weight[first_day.index]
    tied_up = pd.Series(weight, first_day.to_numpy(float))
    freed = pd.Series(-weight, calendar.known_from[first_day.index])
    return float(pd.concat([tied_up, freed]).groupby(level=0).sum().cumsum().max())


def growth(bets: pd.DataFrame) -> float:
    """The percent gained a question, if one bankroll went through them in turn. One total loss makes it -100."""
    multiples = 1 + bets["profit"].to_numpy() / BANKROLL
    if (multiples <= 0).any():
        return -100.0
    return float(100 * np.expm1(np.average(np.log(multiples), weights=bets["weight"])))


def mean_profit(bets: pd.DataFrame) -> Estimate:
    """Over groups of questions.

    Bets on or against long shots can lose or win many times running, and so look sure. The variance is therefore
    never less than the prices imply.
    """
    weight = bets["weight"].to_numpy()
    seen = mean_estimate(bets["profit"].to_numpy(), bets["group"].to_numpy(), weight)
    if not np.round(seen.df + 1) >= ENOUGH_QUESTIONS:
        return Estimate(seen.value, np.nan, np.nan)
    implied = float(((weight * bets["risk"]) ** 2).sum() / weight.sum() ** 2)
    return Estimate(seen.value, max(seen.variance, implied), seen.df)


# MERGED The blend `weight * pool + (1 - weight) * price`, with its weight learned out of sample.
# MERGED
# MERGED The Brier score is quadratic, so the blend gains `2 * weight * agreement - weight ** 2 * distance` over the price.
# MERGED There, `distance` is the Brier distance from price to pool, and `agreement` is how far the outcome lay that way too.

# Slopes on the price's log-odds, and leans toward yes. The first leaves the price as it is.
RECALIBRATIONS = np.array(list(product((1, 0.7, 1.25, 1.6, 2, 3), (0, -0.25, 0.25, -0.5, 0.5))))


def _recalibrated(pairs: Pairs, slope: Array, lean: Array) -> Array:
    odds = pairs.price ** np.reshape(slope, (-1, 1))
    if isinstance(pairs.kind, Binary):
        odds[:, 0] *= np.exp(lean)
    return pairs.as_forecast(odds / odds.sum(axis=1, keepdims=True))


class Blender:
    """Blends one poll's pools with one market's price. A forecast is a list, with an array for each of the `parts`."""

    def __init__(self, result: Result, poll: str, market: str) -> None:
        self.poll = poll
        self.market = market
        self.calendar = calendar_of(result)
        self.parts = paired_days(result, poll, market)
        self.training = training_for(result, poll, market)
        self.question = np.concatenate([pairs.question for pairs in self.parts])
        self.weight = np.concatenate([pairs.share for pairs in self.parts]) * self.calendar.weight[self.question]
        self.fit = self.training.fit_for(self.question, np.concatenate([pairs.day for pairs in self.parts]))

        self.question_weight = self._by_question(np.ones(len(self.question)))
        learned_from = self.training.sums(self.question_weight > 0)
        self.has_learned = learned_from[self.fit] >= result.settings.first_fit
        self.outcome = [pairs.outcome for pairs in self.parts]
        self.price = [pairs.as_forecast(pairs.price) for pairs in self.parts]
        self.recalibrated_price = self._recalibrate()

    def _by_question(self, values: Array) -> Array:
        return np.bincount(self.question, self.weight * values, len(self.calendar))

    def _training_sum(self, values: Array) -> Array:
        """For each fit, the weighted sum of one value a day."""
        return self.training.sums(self._by_question(values))

    def _brier(self, forecast: list[Array], other: list[Array]) -> Array:
        by_part = [pairs.kind.brier(a, b) for pairs, a, b in zip(self.parts, forecast, other, strict=True)]
        return np.concatenate(by_part)

    def _recalibrate(self) -> list[Array]:
        """The best that the price can do alone, learned as the blend is."""
        losses = []
        for slope, lean in RECALIBRATIONS:
            candidate = [_recalibrated(pairs, slope, lean) for pairs in self.parts]
            losses.append(self._training_sum(self._brier(candidate, self.outcome)))
        best = np.where(self.has_learned, np.argmin(losses, axis=0)[self.fit], 0)
        ends = np.cumsum([len(pairs.question) for pairs in self.parts])
        by_part = np.split(RECALIBRATIONS[best], ends[:-1])
        return [_recalibrated(pairs, *chosen.T) for pairs, chosen in zip(self.parts, by_part, strict=True)]

    def score(self, forecast: list[Array]) -> float:
        return float(np.average(self._brier(forecast, self.outcome), weights=self.weight))

    def blend(self, price: list[Array], pool: list[Array]) -> tuple[float, Estimate]:
        """The pool's best weight on all the questions, and the gain with weights learned out of sample."""
        distance = self._brier(pool, price)
        agreement = (self._brier(price, self.outcome) - self._brier(pool, self.outcome) + distance) / 2
        by_fit = _best_weight(self._training_sum(agreement), self._training_sum(distance))
        weight = np.where(self.has_learned, by_fit[self.fit], 0)
        gain = self._mean(2 * weight * agreement - weight**2 * distance)
        return float(_best_weight(self.weight @ agreement, self.weight @ distance)), gain

    def _mean(self, values: Array) -> Estimate:
        """A question's days are one observation, as are the questions of a group."""
        paired = self.question_weight > 0
        weight = self.question_weight[paired]
        estimate = mean_estimate(self._by_question(values)[paired] / weight, self.calendar.group[paired], weight)
        if np.round(estimate.df + 1) >= ENOUGH_QUESTIONS:
            return estimate
        return Estimate(estimate.value, np.nan, np.nan)


def _best_weight(agreement: Array, distance: Array) -> Array:
    """0 where the pool is the price but for rounding."""
    return ratio(agreement, np.round(distance, 12), 0).clip(0, 1)
