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

# The statistics that a twin is fitted to, each with the mismatch that counts as one unit.
TOLERANCES = {
    "Brier of the mean, were the crowd endless": 0.003,
    "Brier of the average individual": 0.003,
    "spread of individual accuracy": 0.004,
    "share of outcomes that are yes": 0.015,
    "mean forecast": 0.01,
    "extremeness": 0.008,
    "spread of individual extremeness": 0.012,
    "spread of individual bias": 0.012,
    "disagreement within a question": 0.008,
    "calibration: lean of outcomes on the mean": 0.004,
    "forecasts per person and question": 0.05,
    "gain from early to late": 0.006,
    "Brier of the market": 0.006,
}


class Crowd:
    """The first poll's standing forecasts on a few days a question, and the first market's prices on the same days.

    For a simulation the oracle stands in for the outcome: the same expectation, with less luck.
    """

    def __init__(self, tournament: Tournament, truth: Truth | None, as_of: str | None) -> None:
        poll, market = tournament.polls[0], next(iter(tournament.markets), None)
        self.world = world = Plan(tournament, Settings(protocol="kfold", as_of=as_of), poll)
        self.timeline, cases = world.timelines[poll, "forecasts"], world.cases
        prices = world.timelines[market, "prices"] if market and market in world.arms else None
        picked = spread_out(cases, world.scored & (prices.totals(cases) > 0 if prices else True), 3)
        asked = cases.question[picked], cases.day[picked], np.zeros(len(world.calendar), bool), np.inf
        self.panel, rows = self.timeline.panel(*asked), cases.rows(picked)
        self.outcome = (posterior_path(tournament, truth.oracle, cases) if truth else cases.hit)[rows]
        self.price = Mean().pool(prices.panel(*asked)) if prices else None
        life = (cases.day - cases.first[cases.question]) / np.maximum(cases.last - cases.first, 1)[cases.question]
        self.life = life[cases.layout.case][rows]

    def moments(self, rows: Array | None = None) -> dict[str, float]:
        """All the statistics, on the marked rows or on all."""
        rows = np.ones(len(self.panel), bool) if rows is None else rows
        panel, y = self.panel.where(rows), self.outcome[rows]
        p, row, n = panel.entries.probability, panel.entries.row, panel.sizes

        def average(values: Array, weights: Array | float = 1.0) -> float:
            return float(ratio((panel.weights * weights) @ values, (panel.weights * weights).sum(), 0))

        def brier(forecast: Array) -> Array:
            return forecast**2 - 2 * forecast * y + y

        mean, loss = panel.mean(p), p**2 - 2 * p * y[row] + y[row]
        variance = ratio(panel.sum((p - mean[row]) ** 2), n - 1, 0)
        found = {
            "Brier of the mean, were the crowd endless": average(brier(mean) - variance / n),
            "Brier of the average individual": average(panel.mean(loss)),
            "spread of individual accuracy": _personal_spread(panel, loss),
            "share of outcomes that are yes": average(y),
            "mean forecast": average(mean),
            "extremeness": average(panel.mean(abs(p - 0.5))),
            "spread of individual extremeness": _personal_spread(panel, abs(p - 0.5)),
            "spread of individual bias": _personal_spread(panel, p),
            "disagreement within a question": np.sqrt(average(variance, n > 1)),
            "calibration: lean of outcomes on the mean": average((y - mean) * (mean - average(mean)) + variance / n),
        }
        if self.timeline.timed and np.ptp(life := self.life[rows]) > 0:
            found["forecasts per person and question"] = average(panel.mean(panel.entries.count))
            found["gain from early to late"] = average(brier(mean), life < 0.5) - average(brier(mean), life > 0.5)
        if self.price is not None:
            found["Brier of the market"] = average(brier(self.price[rows]))
        unfitted = {
            "mean": Mean(),
            "median": Median(),
            "geometric mean": Mean("geometric"),
            "log-odds mean": Mean("logodds"),
            "neyman": Neyman(),
        }
        found |= {
            f"Brier of {'' if name == 'neyman' else 'the '}{name}": average(brier(method.pool(panel)))
            for name, method in unfitted.items()
        }
        return found | {
            "accuracy of the mean": average(np.where(mean > 0.5, y, 1 - y)),
            "share of forecasts within 0.02 of certainty": average(panel.mean(1.0 * (abs(p - 0.5) >= 0.48))),
            "share of forecasts at 0.5": average(panel.mean(1.0 * (abs(p - 0.5) < 0.005))),
            "forecasters per question": average(1.0 * n),
        }


def _personal_spread(panel: Panel, values: Array) -> float:
    """The standard deviation of people's lasting departures from the crowd, with sampling noise taken out."""
    row = panel.entries.row
    gap = (values - panel.mean(values)[row]) * ratio(panel.sizes, panel.sizes - 1, 0)[row] ** 0.5
    # Products of one person's gaps on different questions have the lasting part's variance as their mean.
    cell = np.unique(panel.rows.group[row] * len(panel.names) + panel.entries.forecaster, return_inverse=True)[1]
    products = (panel.by_forecaster(gap) ** 2).sum() - (np.bincount(cell, gap) ** 2).sum()
    pairs = (np.bincount(panel.entries.forecaster) ** 2).sum() - (np.bincount(cell) ** 2).sum()
    return float(np.sqrt(max(products, 0) / pairs)) if pairs else np.nan
