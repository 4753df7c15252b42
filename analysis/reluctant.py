"""A mechanism that the model lacks, tried out by markets_vs_polls.py."""

from math import exp

from simulator import Forecaster, LimitOrder, Venue, Visit


class Reluctant(Forecaster):
    """Stays out of distant contracts: the chance of trading on a visit falls by e for each 60 days to the close."""

    def trade(self, visit: Visit, belief: list[float], venue: Venue) -> list[LimitOrder]:
        days_left = visit.notes.question.closed + 1 - visit.time
        if self.dice.random() >= exp(-days_left / 60):
            return []
        return super().trade(visit, belief, venue)
