"""How much of a lead over the crowd is luck, going by how it varies from question to question."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio

# A person's own variance of luck is blended with the crowd's, which counts as this many questions.
POOLED_QUESTIONS = 8
ROUNDING = 1e-9


class Luck:
    """Each entrant's mean lead, and its variance from one group of questions to the next. A group is one draw of luck.

    Each of the `answers` has a `group`, a `weight`, and a `lead` and a `forfeit` that are sums over that weight. The
    attributes follow `entrants`, and `position` is each answer's entrant among them.
    """

    def __init__(self, entrant: pd.Series, answers: pd.DataFrame) -> None:
        group, weight, lead, forfeit = (answers[name].to_numpy() for name in ("group", "weight", "lead", "forfeit"))
        self.position, self.entrants = pd.factorize(entrant.to_numpy(), sort=True)
        groups = group.max() + 1
        draw, keys = pd.factorize(self.position * groups + group)
        owner, group = np.divmod(keys, groups)
        weight = np.bincount(draw, weight)
        # Rounding error must not pass for a difference between people.
        lead = np.bincount(draw, lead.round(12))

        self.weight = np.bincount(owner, weight)
        self.mean_lead = ratio(np.bincount(owner, lead), self.weight, 0)
        self.mean_forfeit = ratio(np.bincount(self.position, forfeit), self.weight, 0)
        self.weight_of_a_group = _weight_of_a_group(owner, weight, questions=np.bincount(draw))
        share = ratio(weight, self.weight[owner], 0)
        residuals = ratio(lead, weight, 0) - self.mean_lead[owner]

        # Kish's effective sample size.
        self.draws = ratio(np.ones(len(self.weight)), np.bincount(owner, share**2), 1)
        freedom = self.draws - 1
        squares = self.draws * np.bincount(owner, share * residuals**2)
        cubes = self.draws * np.bincount(owner, share * residuals**3)
        pooled = float(ratio(squares.sum(), freedom.sum(), 0))

        self.is_measured = freedom.sum() > ROUNDING and pooled + self.mean_lead @ self.mean_lead > ROUNDING**2
        self.pooled_variance = max(pooled, ROUNDING**2)
        self.variance = (squares + POOLED_QUESTIONS * self.pooled_variance) / (freedom + POOLED_QUESTIONS)
        self.variance_of_mean = self.variance / self.draws
        self.skewness = float(ratio(cubes.sum(), freedom.sum() * self.pooled_variance**1.5, 0))
        self.design_effect = _design_effect(group, weight * residuals * self.mean_lead[owner])


def _weight_of_a_group(owner: Array, weight: Array, questions: Array) -> Array:
    """For each entrant, what a group of the size that they answered usually weighs."""
    questions_in_a_group = ratio(np.bincount(owner, weight * questions), np.bincount(owner, weight), 1)
    weight_of_a_question = ratio(weight @ weight, weight @ questions, 1)
    return questions_in_a_group * weight_of_a_question


def _design_effect(group: Array, influence: Array) -> float:
    """How many entrants say as much about the variance of skill as one independent entrant would.

    Everyone meets the same outcomes, so their `influence` on that variance adds up within a group.
    """
    together = np.bincount(group, influence)
    return max(1.0, float(ratio(together @ together, influence @ influence, 1)))
