"""Agents who do not try to be right."""

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.compiling import rule
from simulator.markets.venue import Venue
from simulator.model.forecaster import Forecaster, Visit
from simulator.model.odds import phi
from simulator.model.questions import Question
from simulator.model.trading import LimitOrder, Quote, quote_from
from simulator.scenario.population import Manipulators

_PRICES = 99
_QUANTITIES = 10


def random_forecasts(question: Question, slips: Array) -> Array:
    """A forecast for each visit, with any probabilities as likely as any others. The visit's `slip` is its seed."""
    keys = slips.view(np.uint64)[:, None] + np.arange(len(question.options), dtype=np.uint64)
    uniform = (pd.util.hash_array(keys.ravel()).reshape(keys.shape) + 0.5) / 2**64
    weights = np.log(uniform)
    probabilities = (weights / weights.sum(axis=1, keepdims=True))[:, : question.width]
    return question.quantity.from_rows_of_bins(probabilities) if question.quantity else probabilities


@rule
def random_order(contracts: int, slip: float) -> LimitOrder:
    """One of all the possible orders of up to ten contracts, picked by a standard normal draw."""
    possible = contracts * 2 * _PRICES * _QUANTITIES
    pick = min(int(phi(slip) * possible), possible - 1)
    pick, option = divmod(pick, contracts)
    pick, sells = divmod(pick, 2)
    quantity, price = divmod(pick, _PRICES)
    return LimitOrder(option, not sells, 1 + price, 1 + quantity)


class ZeroIntelligence(Forecaster):
    """Forecasts and orders at random, within its budget (after Gode and Sunder 1993)."""

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        return random_forecasts(visit.notes.question, np.array([visit.slip], float))[0].tolist()

    def trade(self, visit: Visit, belief: list[float], venue: Venue) -> list[LimitOrder]:
        return [random_order(len(belief), visit.slip)]

    def look(self, visit: Visit, released: object) -> None:
        """It finds no evidence, so it has none to share."""


def pushed_forecast(question: Question, target: float) -> list[float]:
    """The forecast that gives the first option the target, and the others equal parts of the rest."""
    others = question.width - 1
    return question.as_forecast([target] + [(1 - target) / others for _ in range(others)])


@rule
def pay_for_forecast(manipulator: "Manipulator", cost: float, is_first: bool, questions_left: int) -> bool:
    """Pay for a forecast if the budget allows. A first one on each question comes before refreshing any."""
    available = manipulator.left if is_first else manipulator.left / questions_left
    if available < cost:
        return False
    manipulator.left -= cost
    return True


@rule
def pushing_order(manipulator: "Manipulator", quote: Quote, target: float, questions_left: int) -> LimitOrder:
    """Spend one question's share of the budget on moving the first contract toward the target."""
    price = min(max(round(100 * target), 1), 99)
    buy = price > (quote.bid + quote.ask) / 2
    each = price if buy else 100 - price
    allowance = manipulator.left / questions_left
    quantity = int(100 * allowance / each)
    manipulator.left -= quantity * each / 100
    return LimitOrder(0, buy, price, quantity)


class Manipulator(ZeroIntelligence):
    """Pushes each question's first option toward a target until the season's budget is spent."""

    @property
    def plan(self) -> Manipulators:
        return self.model.design.manipulators

    def start_season(self) -> None:
        self.left = self.plan.budget

    def income(self, cents: int, first: bool) -> int:
        return round(100 * self.plan.budget) if first else 0

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        is_first = visit.notes.forecast is None
        if not pay_for_forecast(self, self.plan.forecast_cost, is_first, self.model.questions_left()):
            return None
        return pushed_forecast(visit.notes.question, self.plan.target)

    def trade(self, visit: Visit, belief: list[float], venue: Venue) -> list[LimitOrder]:
        order = pushing_order(self, quote_from(venue.quotes[0]), self.plan.target, self.model.questions_left())
        return [order] if order.quantity else []
