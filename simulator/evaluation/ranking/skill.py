"""From leads over the crowd to an estimate of skill, shrunk toward the average person's, and its uncertainty."""

import numpy as np
import pandas as pd
from scipy.special import exprel

from simulator.arrays import Array, ratio

ABOUT_SKILL = (
    "Skill is the Brier score (0 to 2) that someone gains on the average forecaster, allowing for their questions, "
    "their rivals and when they joined. It is shrunk toward 0 where it rests on little, and has a 95% interval."
)
Z_95 = 1.959964
# A person's own variance of luck is blended with the crowd's, which counts as this many questions.
POOLED_QUESTIONS = 8
# The correction for skewness is a first-order one, and is trusted only so far.
MOST_TILT = 0.5
_ROUNDING = 1e-9


def _mean(values: Array, weights: Array, otherwise: float) -> float:
    return float(ratio(values @ weights, weights.sum(), otherwise))


class Luck:
    """How each entrant's lead varies from one group of questions to the next. A group is one draw of luck.

    The arguments have an element for each entrant and group.
    """

    def __init__(self, entrant: Array, weight: Array, lead: Array) -> None:
        self.weight = np.bincount(entrant, weight)
        self.mean_lead = ratio(np.bincount(entrant, lead), self.weight, 0)
        share = ratio(weight, self.weight[entrant], 0)
        lead_on_group = ratio(lead, weight, 0)
        self.residuals = lead_on_group - self.mean_lead[entrant]
        # Luck cancels from products of leads on different groups, which leaves skill squared.
        self.cross_products = self.mean_lead**2 - np.bincount(entrant, (share * lead_on_group) ** 2)

        # Kish's effective sample size.
        self.draws = ratio(np.ones(len(self.weight)), np.bincount(entrant, share**2), 1)
        freedom = self.draws - 1
        squares = self.draws * np.bincount(entrant, share * self.residuals**2)
        cubes = self.draws * np.bincount(entrant, share * self.residuals**3)

        self.is_measured = freedom.sum() > _ROUNDING
        self.pooled_variance = squares.sum() / freedom.sum() if self.is_measured else 0.0
        self.variance = (squares + POOLED_QUESTIONS * self.pooled_variance) / (freedom + POOLED_QUESTIONS)
        self.skewness = float(ratio(cubes.sum(), freedom.sum() * self.pooled_variance**1.5, 0))


class Skill:
    """Each entrant's mean `lead`, with a further prior weight on which it counts as average.

    That is the posterior mean if skills are normal. The prior is worth the variance of luck over that of skill, in
    groups of questions. Arrays follow `entrants`, and `position` is each answer's entrant among them.
    """

    def __init__(self, answers: pd.DataFrame, entrant: str, lead: str) -> None:
        self.position, self.entrants = pd.factorize(answers[entrant], sort=True)
        groups = answers["group"].max() + 1
        draw, keys = pd.factorize(self.position * groups + answers["group"].to_numpy())
        owner, group = np.divmod(keys, groups)
        weight = np.bincount(draw, answers["contested"])
        questions = np.bincount(draw)

        # Rounding error must not pass for a difference between people.
        luck = Luck(owner, weight, np.bincount(draw, answers[lead].round(12)))
        self._luck = luck
        self._variance, self._error_of_variance = self._variance_of_skill(owner, group, weight)

        groups_in_prior = max(1, luck.pooled_variance / self._variance) if self._variance else 1
        questions_in_a_group = ratio(np.bincount(owner, weight * questions), luck.weight, 1)
        weight_of_a_question = _mean(weight / questions, weight * questions, 1)
        self.prior_weight = groups_in_prior * questions_in_a_group * weight_of_a_question
        self._trust = luck.weight / (luck.weight + self.prior_weight)
        self.estimate = self._trust * luck.mean_lead

    def _variance_of_skill(self, owner: Array, group: Array, weight: Array) -> tuple[float, float]:
        """How far leads carry over from one group to another, and its standard error, which is also its floor."""
        luck = self._luck
        if not luck.is_measured:
            return 0.0, 0.0
        weight_of_pairs = luck.weight @ (1 - 1 / luck.draws)
        covariance = luck.weight @ luck.cross_products / weight_of_pairs
        # Everyone meets the same outcomes, so their luck on one group adds up.
        influence = np.bincount(group, 2 * weight * luck.residuals * luck.mean_lead[owner])
        standard_error = np.sqrt(influence @ influence) / luck.weight.sum()
        return max(covariance, standard_error), standard_error

    @property
    def has_interval(self) -> bool:
        """It takes someone with rivals on two groups of questions, and some difference between people."""
        return self._variance > _ROUNDING**2

    def quantile(self, z: Array | float) -> Array:
        """The skill that lies as far out in each entrant's distribution as `z` does in the normal one."""
        if not self.has_interval:
            return np.full(len(self.entrants), np.nan)
        luck = self._luck
        from_luck = self._trust**2 * luck.variance / luck.draws
        # People whose scores swing more also differ more in skill.
        swing = np.maximum(ratio(luck.variance, luck.pooled_variance, 1), 1)
        from_shrinking = (1 - self._trust) ** 2 * self._variance * swing
        # How far to shrink is itself an estimate, which matters most far from the average.
        from_prior = (self.estimate * (1 - self._trust) * self._error_of_variance / self._variance) ** 2
        # Johnson's correction for a skewed mean, in a form that always rises with z.
        tilt = np.clip(2 / 3 * luck.skewness / np.sqrt(luck.draws), -MOST_TILT, MOST_TILT)
        return self.estimate + np.sqrt(from_luck + from_shrinking + from_prior) * z * exprel(tilt * z)

    def table(self) -> pd.DataFrame:
        columns = {"skill": self.estimate, "skill_low": self.quantile(-Z_95), "skill_high": self.quantile(Z_95)}
        return pd.DataFrame(columns, self.entrants)
