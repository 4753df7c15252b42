"""All that a twin is compared on: its crowd's moments and, where it has times, the facts."""

import pandas as pd

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.diagnostics.facts import THIRDS, Facts
from simulator.diagnostics.quotes import daily_change
from simulator.evaluation.calendar import Calendar
from simulator.scoring.splits import holdout
from simulator.studies.twin.moments import Crowd

EARLY_AND_TRUE = "share that come true over a week early"
DAYS_MOVED = "share of days on which the price moves"
SIZE_OF_MOVES = "mean size of those moves"

# The statistics that a twin is fitted to, each with the mismatch that counts as one unit. The rest are only reported.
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
    "forecasts per person and question": 0.08,
    "gain from early to late": 0.006,
    "Brier of the market": 0.006,
    "share_true": 0.015,
    # In the model only an event closes a question early, so the early closings that are not true cannot be matched.
    EARLY_AND_TRUE: 0.015,
    "updates_toward_no": 0.015,
    "disagreement": 0.008,
    "brier_ratio": 0.02,
    **dict.fromkeys(THIRDS, 0.008),
    "slope": 0.1,
    "intercept": 0.12,
    DAYS_MOVED: 0.015,
    SIZE_OF_MOVES: 0.008,
}
HALVES = 30


def _first_arm_has_times(table: pd.DataFrame) -> bool:
    return bool(table["time"][table["arm"].cat.codes == 0].notna().any())


def _price_moves(facts: Facts, arm: str) -> dict[str, float]:
    moves = daily_change(facts.daily_prices(arm), "price").dropna().abs()
    if not moves.any():
        return {}
    return {DAYS_MOVED: (moves > 0).mean(), SIZE_OF_MOVES: moves[moves > 0].mean()}


class Statistics:
    """Of the first poll and the first market. The poll, if there is one, settles whether the twin is `timed`."""

    def __init__(self, tournament: Tournament, truth: Truth | None, as_of: str | None) -> None:
        self.tournament = tournament
        self.crowd = Crowd(tournament, truth, as_of) if tournament.polls else None
        self.calendar = self.crowd.calendar if self.crowd else Calendar(tournament)
        self.timed = _first_arm_has_times(tournament.forecasts if self.crowd else tournament.prices)
        self.has_market = self.crowd.price is not None if self.crowd else bool(tournament.markets)
        self.has_timed_market = self.timed and self.has_market and _first_arm_has_times(tournament.prices)

    def measure(self, among: Array | bool = True) -> dict[str, float]:
        """On the marked questions, or on all."""
        found = self.crowd.moments(among) if self.crowd else {}
        if self.timed:
            found |= self._facts(among)
        return found

    def _facts(self, among: Array | bool) -> dict[str, float]:
        facts = Facts(self.tournament, among)
        found = facts.of_questions()
        if "share_early" in found:
            found[EARLY_AND_TRUE] = found["share_early"] * found.get("true_if_early", 0)
        if self.crowd:
            found |= facts.of_poll(self.tournament.polls[0])
        if self.has_timed_market:
            market = self.tournament.markets[0]
            found |= facts.of_market(market) | _price_moves(facts, market)
        return found

    def sampling_errors(self, names: list[str], used: Array) -> Array:
        """Rows of draws. A random half of the questions varies about the whole as that varies about the truth."""
        halves = []
        for seed in range(HALVES):
            half = used.copy()
            half[used] = holdout(self.calendar.group[used], 0.5, seed)
            halves.append(self.measure(half))
        table = pd.DataFrame(halves).reindex(columns=names)
        return (table - table.mean()).fillna(0).to_numpy()
