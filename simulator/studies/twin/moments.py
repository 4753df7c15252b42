"""Statistics of a crowd, measured the same way on real data and on its twin. Brier scores here run from 0 to 1."""

import numpy as np

from simulator.aggregators.means import Mean, Neyman
from simulator.aggregators.medians import Median
from simulator.aggregators.panel import Panel
from simulator.arrays import Array, ratio
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.plan import Plan
from simulator.evaluation.protocols import spread_out
from simulator.evaluation.scorer import posterior_path
from simulator.evaluation.settings import Settings

_METHODS = {
    "Brier of the mean": Mean(),
    "Brier of the median": Median(),
    "Brier of the geometric mean": Mean("geometric"),
    "Brier of the log-odds mean": Mean("logodds"),
    "Brier of neyman": Neyman(),
}
DAYS_A_QUESTION = 3


def _brier(forecast: Array, outcome: Array) -> Array:
    """The squared error; its expectation, where the outcome is a probability."""
    return forecast**2 - 2 * forecast * outcome + outcome


class Crowd:
    """The first poll's standing forecasts on a few days a question, and the first market's prices on the same days.

    For a simulation the oracle stands in for the outcome: the same expectation, with less luck. That fails where
    questions close early, as the days that are picked then depend on the outcome.
    """

    def __init__(self, tournament: Tournament, truth: Truth | None, as_of: str | None) -> None:
        poll = tournament.polls[0]
        market = next(iter(tournament.markets), None)
        plan = Plan(tournament, Settings(protocol="kfold", as_of=as_of), poll)
        cases = plan.cases
        self.calendar = plan.calendar
        self.timeline = plan.timelines[poll, "forecasts"]
        prices = plan.timelines[market, "prices"] if market and market in plan.arms else None

        usable = plan.scored & (prices.totals(cases) > 0) if prices else plan.scored
        picked = spread_out(cases, usable, DAYS_A_QUESTION)
        question = cases.question[picked]
        day = cases.day[picked]
        no_records = np.zeros(len(plan.calendar), bool)
        self.panel = self.timeline.panel(question, day, no_records, np.inf)
        self.price = Mean().pool(prices.panel(question, day, no_records, np.inf)) if prices else None

        rows = cases.rows(picked)
        closes_early = (self.calendar.days_open < self.calendar.days_scheduled).any()
        outcome = posterior_path(tournament, truth.oracle, cases) if truth and not closes_early else cases.hit
        self.outcome = outcome[rows]
        self._question = cases.question[cases.layout.case][rows]
        duration = np.maximum(cases.last - cases.first, 1)
        share_elapsed = (cases.day - cases.first[cases.question]) / duration[cases.question]
        self.share_elapsed = share_elapsed[cases.layout.case][rows]

    def moments(self, among: Array | bool = True) -> dict[str, float]:
        """All the statistics, on the marked questions or on all."""
        rows = np.broadcast_to(among, len(self.calendar))[self._question]
        panel = self.panel.where(rows)
        outcome = self.outcome[rows]
        probability = panel.entries.probability
        row = panel.entries.row

        def average(values: Array, among: Array | bool = True) -> float:
            weights = np.where(among, panel.weights, 0)
            return float(ratio(weights @ values, weights.sum(), 0))

        def share_of_forecasts(marked: Array) -> float:
            return average(panel.mean(marked.astype(float)))

        mean = panel.mean(probability)
        brier_of_mean = _brier(mean, outcome)
        own_brier = _brier(probability, outcome[row])
        extremeness = abs(probability - 0.5)
        variance = ratio(panel.sum((probability - mean[row]) ** 2), panel.sizes - 1, 0)
        variance_of_mean = variance / panel.sizes
        lean = (outcome - mean) * (mean - average(mean)) + variance_of_mean
        found = {
            "Brier of the mean, were the crowd endless": average(brier_of_mean - variance_of_mean),
            "Brier of the average individual": average(panel.mean(own_brier)),
            "spread of individual accuracy": _personal_spread(panel, own_brier),
            "share of outcomes that are yes": average(outcome),
            "mean forecast": average(mean),
            "extremeness": average(panel.mean(extremeness)),
            "spread of individual extremeness": _personal_spread(panel, extremeness),
            "spread of individual bias": _personal_spread(panel, probability),
            "disagreement within a question": np.sqrt(average(variance, among=panel.sizes > 1)),
            "calibration: lean of outcomes on the mean": average(lean),
        }
        elapsed = self.share_elapsed[rows]
        if self.timeline.timed and np.ptp(elapsed) > 0:
            early = average(brier_of_mean, among=elapsed < 0.5)
            late = average(brier_of_mean, among=elapsed > 0.5)
            found["forecasts per person and question"] = average(panel.mean(panel.entries.count))
            found["gain from early to late"] = early - late
        if self.price is not None:
            found["Brier of the market"] = average(_brier(self.price[rows], outcome))
        for name, method in _METHODS.items():
            found[name] = average(_brier(method.pool(panel), outcome))
        return found | {
            "accuracy of the mean": average(np.where(mean > 0.5, outcome, 1 - outcome)),
            "share of forecasts within 0.02 of certainty": share_of_forecasts(extremeness >= 0.48),
            "share of forecasts at 0.5": share_of_forecasts(extremeness < 0.005),
            "forecasters per question": average(panel.sizes),
        }


def _personal_spread(panel: Panel, values: Array) -> float:
    """The standard deviation of people's lasting departures from the crowd, with sampling noise taken out."""
    row = panel.entries.row
    person = panel.entries.forecaster
    small_crowd_correction = ratio(panel.sizes, panel.sizes - 1, 0) ** 0.5
    gap = (values - panel.mean(values)[row]) * small_crowd_correction[row]
    # Products of one person's gaps on different questions have the lasting part's variance as their mean.
    _, person_in_group = np.unique(panel.rows.group[row] * len(panel.names) + person, return_inverse=True)
    products = (panel.by_forecaster(gap) ** 2).sum() - (np.bincount(person_in_group, gap) ** 2).sum()
    pairs = (np.bincount(person) ** 2).sum() - (np.bincount(person_in_group) ** 2).sum()
    return float(np.sqrt(max(products, 0) / pairs)) if pairs else np.nan
