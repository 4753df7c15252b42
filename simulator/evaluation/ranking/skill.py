"""From leads over the crowd to an estimate of skill, shrunk toward the average person's, and its interval."""

import numpy as np
import pandas as pd
from scipy.special import exprel, softmax

from simulator.arrays import Array
from simulator.evaluation.ranking.luck import Luck
from simulator.evaluation.ranking.spread import NORMAL, Spread

ABOUT_SKILL = (
    "Skill is the Brier score that someone gains on the average qualified forecaster, allowing for their questions, "
    "their rivals and when they joined. It is shrunk toward 0 where it rests on little, and has a 95% interval."
)
Z_95 = 1.959964
# A shorter record is made up to this many questions, or to the longest record, with average ones.
FULL_RECORD = 20
# One set of outcomes can hide or swell everyone's differences at once, so the evidence is discounted this much.
CAUTION = 3
# The correction for skewness is a first-order one, and is trusted only so far.
MOST_TILT = 0.5


class Skill:
    """Each entrant's mean lead, shrunk by a prior weight on which they count as average. Arrays follow `luck`'s.

    The prior is worth the variance of luck over that of skill, in groups of questions, unless `groups_in_prior` is
    given. The estimate rises in step with one's own lead, so that honest probabilities are best.
    """

    def __init__(self, luck: Luck, groups_in_prior: Array | None = None) -> None:
        self.luck = luck
        self.spread = Spread(luck, [NORMAL])
        self._variances = self.spread.variances[1:, None]
        self._chances = self._cautious_chances()
        self._groups_in_prior = luck.pooled_variance / self._variances
        if groups_in_prior is None:
            trust = self._expected(self._trust(self._groups_in_prior))
        else:
            trust = self._trust(groups_in_prior)
        self.forfeit = trust * luck.mean_forfeit
        self.estimate = trust * luck.mean_lead - self.forfeit

    def _cautious_chances(self) -> Array:
        """The chance of each variance of skill above 0, under a prior that keeps away from 0.

        Were 0 in play, one person's forecasts could tip the crowd from equal to unequal, and gain by it.
        """
        odds = self._variances[:, 0] / np.median(self.luck.variance_of_mean)
        log_prior = 2 * np.log(odds) - 3 * np.log1p(odds)
        return softmax(self.spread.evidence[1:, 0] / CAUTION + log_prior)

    def _expected(self, values: Array) -> Array:
        """The average over the variances of skill, each of which has a row."""
        return self._chances @ values

    def _prior_weight(self, groups_in_prior: Array) -> Array:
        """One bold answer can gain far more than the usual luck, so short records are shrunk further."""
        luck = self.luck
        full_record = np.minimum(FULL_RECORD * luck.weight_of_a_group, luck.weight.max())
        return np.maximum(np.maximum(groups_in_prior, 1) * luck.weight_of_a_group, full_record - luck.weight)

    def _trust(self, groups_in_prior: Array) -> Array:
        return self.luck.weight / (self.luck.weight + self._prior_weight(groups_in_prior))

    @property
    def prior_weight(self) -> Array:
        return self._expected(self._prior_weight(self._groups_in_prior))

    def interval(self) -> tuple[Array, Array]:
        """The ends of each 95% interval. They allow for luck, for shrinking, and for not knowing how far to shrink."""
        luck = self.luck
        if not luck.is_measured:
            return np.full(len(luck.entrants), np.nan), np.full(len(luck.entrants), np.nan)
        trust = self._trust(self._groups_in_prior)
        centre = self._expected(trust) * luck.mean_lead
        from_luck = self._expected(trust**2) * luck.variance_of_mean
        # People whose scores swing more also differ more in skill.
        swing = np.maximum(luck.variance / luck.pooled_variance, 1)
        from_shrinking = self._expected((1 - trust) ** 2 * self._variances) * swing
        from_prior = self._expected((trust * luck.mean_lead - centre) ** 2)
        deviation = np.sqrt(from_luck + from_shrinking + from_prior)

        # Johnson's correction for a skewed mean, for the part that is luck.
        tilt = np.clip(2 / 3 * luck.skewness / np.sqrt(luck.draws), -MOST_TILT, MOST_TILT)
        tilt *= np.sqrt(from_luck) / deviation
        low, high = (centre - self.forfeit + deviation * z * exprel(tilt * z) for z in (-Z_95, Z_95))
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)

    def table(self) -> pd.DataFrame:
        low, high = self.interval()
        return pd.DataFrame({"skill": self.estimate, "skill_low": low, "skill_high": high}, self.luck.entrants)
