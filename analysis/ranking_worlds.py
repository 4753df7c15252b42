"""The worlds in which ranking rules are tested: people who would mislead a leaderboard, among ordinary ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import simulator
from simulator import Forecaster, Scenario, Visit
from simulator.model.posteriors import logit

ARM = "poll"
SHARE = 0.25
_NORMAL_POINTS = ndtri((np.arange(100) + 0.5) / 100)
PLAIN = {
    "questions": {"count": 60, "season_days": 120, "median_days": 30, "prior": [0.05, 0.95]},
    # Half the evidence comes after the opening, so that it pays to wait.
    "evidence": {"early": 0.5},
    # The rules are judged by how well they find a skill that stays the same.
    "worlds": "untuned",
    "population": {"activity": {"distribution": "lognormal", "median": 1.5, "sigma": 1.1}},
    "arms": {ARM: {"size": 60}},
}


class LateJoiner(Forecaster):
    """Joins halfway through the season."""

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        has_joined = visit.time >= self.model.design.questions.season_days / 2
        return super().report(visit, belief) if has_joined else None


class LastMinute(Forecaster):
    """Forecasts once, in the last quarter of a question's life."""

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        question = visit.notes.question
        passed = (visit.time - question.opened) / (question.closed + 1 - question.opened)
        return super().report(visit, belief) if passed >= 0.75 and visit.notes.forecast is None else None


class Picker(Forecaster):
    """Answers only questions that have a favourite of 75% or more before any evidence."""

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        prior = visit.notes.question.posterior(visit.notes.seen & False)
        favourite = max(*prior, 1 - sum(prior))
        return super().report(visit, belief) if favourite >= 0.75 else None


class Copycat(Forecaster):
    """Repeats the mean of the others' forecasts, where there are any."""

    def lean(self, visit: Visit, belief: list[float], others: list[float], herding: float) -> list[float]:
        return [logit(min(max(p, 0.01), 0.99)) for p in others]


class Extremist(Forecaster):
    """Reports three times the log-odds that they believe."""

    def report(self, visit: Visit, belief: list[float]) -> list[float] | None:
        return super().report(visit, [3 * z for z in belief])


def _some(agent: type[Forecaster], **traits: float) -> dict[str, Any]:
    return {"population.types": {"odd": {"share": SHARE, "agent": agent, "traits": traits}}}


WORLDS = {
    "plain": {},
    "late joiners": _some(LateJoiner),
    "last-minute": _some(LastMinute, activity=40),
    "easy pickers": _some(Picker),
    "copycats": _some(Copycat) | {f"arms.{ARM}.shows_crowd": True, f"arms.{ARM}.herding": 0},
    "extremists": _some(Extremist),
}


def world(name: str, seed: int) -> Scenario:
    """One seed gives every world the same people and questions."""
    return simulator.load_scenario(PLAIN, WORLDS[name] | {"seed": seed})


class NoisyCrowd(NamedTuple):
    """People who forecast the true log-odds plus their own noise, whose size is lognormal with this `sigma`."""

    people: int
    questions: int
    sigma: float
    most_answer_little: bool = False

    def draw(self, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """The forecasts, and each person's Brier score in the long run, less that of the true chances."""
        rng = np.random.default_rng(seed)
        noise = pd.Series(rng.lognormal(0, self.sigma, self.people)).rename(str)
        keenness = rng.beta(0.4, 1.5, self.people) if self.most_answer_little else np.ones(self.people)
        log_odds = rng.normal(0, 1.5, self.questions)
        came_true = rng.random(self.questions) < expit(log_odds)
        person, question = np.nonzero(rng.random((self.people, self.questions)) < keenness[:, None])
        forecasts = {
            "forecaster": noise.index[person],
            "question": question,
            "probability": expit(rng.normal(log_odds[question], noise.iloc[person])),
            "outcome": came_true[question],
        }
        return pd.DataFrame(forecasts), noise.map(_regret)


def _regret(noise: float) -> float:
    log_odds = 1.5 * _NORMAL_POINTS[:, None]
    return 2 * np.mean((expit(log_odds + noise * _NORMAL_POINTS) - expit(log_odds)) ** 2)


NOISY_CROWDS = {
    "80 people, most answering few of 60 questions": NoisyCrowd(80, 60, 0.5, most_answer_little=True),
    "the same, all equal": NoisyCrowd(80, 60, 0, most_answer_little=True),
    "40 equals, 40 questions": NoisyCrowd(40, 40, 0),
    "40 who differ slightly, 40 questions": NoisyCrowd(40, 40, 0.15),
    "30 people, 80 questions": NoisyCrowd(30, 80, 0.5),
    "8 people, 30 questions": NoisyCrowd(8, 30, 0.5),
}
