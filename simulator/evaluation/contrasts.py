"""Which differences between a result's methods may be claimed: those that neither luck nor silence explains."""

from functools import cached_property
from itertools import combinations
from math import comb
from typing import get_args

import numpy as np
import pandas as pd

from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import QUESTIONS_FOR_A_CLAIM, SIGNIFICANCE, Comparer, Estimate, holm
from simulator.evaluation.scores import Evaluation
from simulator.evaluation.settings import Silence
from simulator.evaluation.standard import standard_methods


class Contrasts:
    """The tests between a result's methods, on one table of scores by question.

    The pairs of institutions are a family of their own, so that listing more methods changes nothing about them.
    """

    def __init__(self, result: Evaluation, question_scores: pd.DataFrame) -> None:
        scores = result.aggregator_scores
        self._methods = list(map(Key, scores["arm"], scores["aggregator"]))
        self._institutions = standard_methods(result)
        self._baseline = result.baseline
        self._comparer = Comparer(question_scores, result.methods)
        self.has_few_questions = question_scores.groupby(["replicate", "group"]).ngroups < QUESTIONS_FOR_A_CLAIM

    def gap(self, key: Key, reference: Key) -> Estimate:
        return self._comparer.difference(key, reference)

    def _holm(self, pairs: list[tuple[Key, Key]]) -> dict[frozenset[Key], float]:
        corrected = holm(np.array([self.gap(*pair).p for pair in pairs]))
        return dict(zip(map(frozenset, pairs), corrected, strict=True))

    @cached_property
    def _between_institutions(self) -> dict[frozenset[Key], float]:
        return self._holm(list(combinations(self._institutions, 2)))

    @cached_property
    def _against_the_baseline(self) -> dict[frozenset[Key], float]:
        return self._holm([(key, self._baseline) for key in self._methods if key != self._baseline])

    def _are_institutions(self, key: Key, other: Key) -> bool:
        return key in self._institutions and other in self._institutions

    def comparisons(self, key: Key, other: Key) -> int:
        """The size of the family that this pair is in."""
        if self._are_institutions(key, other):
            return comb(len(self._institutions), 2)
        return max(1, len(self._methods) - 1)

    def corrected_p(self, key: Key, other: Key) -> float:
        """Holm's between institutions and against the baseline, and otherwise Bonferroni's."""
        pair = frozenset((key, other))
        if self._are_institutions(key, other):
            return self._between_institutions[pair]
        if self._baseline in pair:
            return self._against_the_baseline[pair]
        return min(self.gap(key, other).p * self.comparisons(key, other), 1.0)

    def beats(self, key: Key, rival: Key) -> bool:
        """Whether it has less error, by more than luck explains."""
        if self.has_few_questions:
            return False
        return self.gap(key, rival).value < 0 and self.corrected_p(key, rival) < SIGNIFICANCE


class Contest:
    """A result's contrasts `as_scored`, and under each treatment of silence."""

    def __init__(self, result: Evaluation) -> None:
        self.result = result
        self.as_scored = Contrasts(result, result.question_scores)
        self._brier = result.scores.set_index(["arm", "aggregator"])["brier"]

    def brier(self, key: Key) -> float:
        return self._brier[key]

    def best_first(self, keys: list[Key]) -> list[Key]:
        return sorted(keys, key=lambda key: round(self.brier(key), 12))

    @cached_property
    def by_silence(self) -> dict[str, Contrasts]:
        """Empty for a folder from before these scores were stored."""
        table = self.result.silence_scores
        treatments = get_args(Silence) if len(table) else ()
        return {name: Contrasts(self.result, table[table["silence"] == name]) for name in treatments}

    def is_unchecked(self, key: Key, other: Key) -> bool:
        """Whether silence could explain their difference, and nothing is stored by which to tell."""
        return key.arm != other.arm and not self.by_silence

    def failing_treatment(self, key: Key, rival: Key) -> str | None:
        """A treatment of silence under which it does not beat the rival. Methods on one arm fall silent together."""
        if key.arm == rival.arm:
            return None
        return next((name for name, contrasts in self.by_silence.items() if not contrasts.beats(key, rival)), None)

    def corrected_p(self, key: Key, other: Key) -> float:
        """Between arms, the largest under any treatment of silence, and 1 if they disagree on who is ahead."""
        if key.arm == other.arm:
            return self.as_scored.corrected_p(key, other)
        every = [self.as_scored, *self.by_silence.values()]
        gaps = [contrasts.gap(key, other).value for contrasts in every]
        largest = float(np.max([contrasts.corrected_p(key, other) for contrasts in every]))
        return 1.0 if min(gaps) < 0 < max(gaps) and np.isfinite(largest) else largest
