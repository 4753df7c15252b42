"""Forecasts on questions of different types, in one flat array."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within, starts_of
from simulator.data.numeric import Numeric
from simulator.data.question_types import Binary, Choice, QuestionType


class Events(NamedTuple):
    """Forecasts as yes/no events. A case's squared errors, times `weight`, add up to its Brier score."""

    probability: Array
    outcome: Array
    weight: Array
    case: Array


class Layout:
    """How a flat array divides into cases, each one forecast. A case has as many rows as its type's width.

    `types` has one for each case or, if each case's `question` is given, one for each question.
    """

    def __init__(self, types: Array, question: Array | None = None) -> None:
        self._code, self._distinct = pd.factorize(types)
        if question is not None:
            self._code, in_use = pd.factorize(self._code[question], size_hint=len(self._distinct))
            self._distinct = self._distinct[in_use]
        self.widths = self._by_case([kind.width for kind in self._distinct], int)
        self.starts = starts_of(self.widths)
        self.case = np.repeat(np.arange(len(self.widths)), self.widths)

    def _by_case(self, by_type: list[object], dtype: type) -> Array:
        return np.array(by_type, dtype)[self._code]

    @cached_property
    def option(self) -> Array:
        """Each row's position within its case."""
        return positions_within(self.widths)

    @cached_property
    def binary(self) -> Array:
        """Which rows are the yes of a two-option question."""
        return self._by_case([isinstance(kind, Binary) for kind in self._distinct], bool)[self.case]

    @cached_property
    def numeric(self) -> Array:
        """Which rows are quantiles."""
        return self._by_case([kind.numeric for kind in self._distinct], bool)[self.case]

    @cached_property
    def blocks(self) -> list[tuple[QuestionType, Array, Array]]:
        """Each form of question: its type, its cases, and their rows as cases by columns."""
        codes_by_form = defaultdict(list)
        for code, kind in enumerate(self._distinct):
            codes_by_form[kind.form].append(code)
        blocks = []
        for codes in codes_by_form.values():
            place = np.full(len(self._distinct), -1)
            place[codes] = np.arange(len(codes))
            which = place[self._code]
            cases = np.flatnonzero(which >= 0)
            kinds = self._distinct[codes]
            kind = kinds[0].joined(kinds, which[cases])
            blocks.append((kind, cases, self.starts[cases, None] + np.arange(kind.width)))
        return blocks

    @property
    def numeric_blocks(self) -> list[tuple[Numeric, Array, Array]]:
        return [(kind, cases, rows) for kind, cases, rows in self.blocks if isinstance(kind, Numeric)]

    def _per_case(self, measure: Callable[[QuestionType, Array], Array]) -> Array:
        values = np.empty(len(self.widths))
        for kind, cases, rows in self.blocks:
            values[cases] = measure(kind, rows)
        return values

    def even_odds(self) -> Array:
        flat = np.empty(len(self.case))
        for kind, _, rows in self.blocks:
            flat[rows] = kind.even_odds()
        return flat

    def normalise(self, flat: Array) -> Array:
        normalised = np.empty(len(flat))
        for kind, _, rows in self.blocks:
            normalised[rows] = kind.normalise(flat[rows])
        return normalised

    def is_valid(self, flat: Array) -> Array:
        return self._per_case(lambda kind, rows: kind.is_valid(flat[rows])).astype(bool)

    def brier(self, forecast: Array, outcome: Array) -> Array:
        """Each case's Brier distance (0 to 2) from a forecast to outcomes, or to another forecast."""
        return self._per_case(lambda kind, rows: kind.brier(forecast[rows], outcome[rows]))

    def briers(self, forecasts: Array, outcome: Array) -> Array:
        """Several flat forecasts' Brier scores, as forecasts by cases. They are normalised first."""
        scores = np.empty((len(forecasts), len(self.widths)))
        for kind, cases, rows in self.blocks:
            repeated = kind.joined([kind], np.tile(np.arange(len(cases)), len(forecasts)))
            stacked = repeated.normalise(forecasts[:, rows].reshape(-1, kind.width))
            outcomes = np.tile(outcome[rows], (len(forecasts), 1))
            scores[:, cases] = repeated.brier(stacked, outcomes).reshape(len(forecasts), -1)
        return scores

    def accuracy(self, forecast: Array, outcome: Array) -> Array:
        return self._per_case(lambda kind, rows: kind.accuracy(forecast[rows], outcome[rows]))

    def scores(self, forecast: Array, outcome: Array, log_floor: float) -> dict[str, Array]:
        if len(self._distinct) == 1:
            kind = self._distinct[0]
            return kind.scores(forecast.reshape(-1, kind.width), outcome.reshape(-1, kind.width), log_floor)
        scores = {"brier": np.empty(len(self.widths))}
        for kind, cases, rows in self.blocks:
            for rule, values in kind.scores(forecast[rows], outcome[rows], log_floor).items():
                if rule not in scores:
                    scores[rule] = np.full(len(self.widths), np.nan)
                scores[rule][cases] = values
        return scores

    def events(self, forecast: Array, outcome: Array) -> Events:
        """Numeric questions have none."""
        parts = [(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, int))]
        for kind, cases, rows in self.blocks:
            if not isinstance(kind, Choice):
                continue
            chances, weight = kind.events(forecast[rows])
            happened, _ = kind.events(outcome[rows])
            case = np.repeat(cases, chances.shape[1])
            parts.append((chances.ravel().clip(0, 1), happened.ravel(), np.full(len(case), weight), case))
        return Events(*map(np.concatenate, zip(*parts, strict=True)))
