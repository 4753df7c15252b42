"""Sums over stretches of time, at a cost that does not grow with their length."""

from dataclasses import dataclass

import numpy as np

from simulator.arrays import Array, ratio, totals_over_spans


@dataclass(frozen=True)
class Spans:
    """Stretches [begin, end) of a row of periods, such as question-days, each of which has a weight."""

    begin: Array
    end: Array
    weights: Array

    def totals(self, values: Array | None = None) -> Array:
        """For each period, the sum of one value a span that covers it; by default their number."""
        return totals_over_spans(self.begin, self.end, len(self.weights), values)

    def integrals(self, values: Array | float = 1.0) -> Array:
        """For each span, the weighted sum of one value a period; by default its weight."""
        running = np.zeros(len(self.weights) + 1)
        np.cumsum(self.weights * values, out=running[1:])
        return running[self.end] - running[self.begin]


class Crowd:
    """Compares each span's value with the mean of all the spans that cover the same periods."""

    def __init__(self, spans: Spans) -> None:
        self.spans = spans
        self.size = spans.totals()
        self.weight = spans.integrals()
        self._one_in = ratio(np.ones(len(self.size)), self.size, 0)

    def leads(self, values: Array) -> Array:
        """For each span, the weighted sum of its value less the crowd's mean."""
        mean = self.spans.totals(values) * self._one_in
        return self.weight * values - self.spans.integrals(mean)

    def contested_weight(self) -> Array:
        """Each span's weight, less the part for which it is compared with itself: all of it, when alone."""
        return self.spans.integrals(1 - self._one_in)
