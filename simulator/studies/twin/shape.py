"""What a twin copies from the data as it is, and how fitted values become a scenario."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.evaluation.calendar import Calendar
from simulator.studies.twin.moments import Crowd

# Fitting uses a stand-in crowd: many people and questions, for steady statistics, but few answers each, for speed.
FIT_PEOPLE = 300
FIT_QUESTIONS = 500
FIT_ANSWERS = 24
FIT_TRADES = 40


def _beta(mean: float, concentration: float) -> dict[str, Any]:
    return {"distribution": "beta", "a": mean * concentration, "b": (1 - mean) * concentration}


def _lognormal(median: float, sigma: float) -> dict[str, Any]:
    return {"distribution": "lognormal", "median": median, "sigma": sigma}


def _rounded(content: Any) -> Any:
    if isinstance(content, dict):
        return {name: _rounded(value) for name, value in content.items()}
    if isinstance(content, list):
        return [_rounded(value) for value in content]
    return float(f"{content:.4g}") if isinstance(content, float) else content


def _share(marked: Array) -> float:
    """Rounded down, so that shares never add up to more than 1."""
    return float(np.floor(1000 * marked.mean()) / 1000)


def _questions(calendar: Calendar, used: Array, timed: bool) -> dict[str, Any]:
    several_options = np.array([len(options) > 2 for options in calendar.options[used]])
    ordered = calendar.ordered[used]
    questions: dict[str, Any] = {
        "count": int(used.sum()),
        "one_shot": not timed,
        "multi_option": _share(several_options & ~ordered),
        "ordered": _share(several_options & ordered),
    }
    if timed:
        season_days = calendar.last[used].max() - calendar.first[used].min() + 1
        days_open = calendar.days_open[used]
        questions["season_days"] = int(np.clip(season_days, 2, 3650))
        questions["median_days"] = float(np.median(days_open))
        questions["duration_sigma"] = float(np.log(days_open).std())
    return questions


def _rounding(probabilities: Array) -> float:
    """The coarsest step on which most forecasts lie, or 0."""
    for step in (0.1, 0.05, 0.01):
        in_steps = probabilities / step
        on_a_step = abs(in_steps - np.round(in_steps)) < 1e-6
        if on_a_step.mean() > 0.8:
            return step
    return 0.0


def _trades_per_question(tournament: Tournament) -> float:
    prices = tournament.prices[tournament.prices["arm"] == tournament.markets[0]]
    return len(prices) / max(prices["question"].nunique(), 1)


class Shape:
    """The counts and habits that can be read straight from the data."""

    def __init__(self, tournament: Tournament, crowd: Crowd) -> None:
        timeline = crowd.timeline
        used = np.isin(crowd.calendar.ids, crowd.panel.questions)
        self.timed = timeline.timed
        self.questions = _questions(crowd.calendar, used, self.timed)
        self.rounding = _rounding(crowd.panel.entries.probability)
        self.trades = 0 if crowd.price is None else _trades_per_question(tournament)

        first_forecasts = timeline.answer_start[used[timeline.question[timeline.answer_start]]]
        _, questions_answered = np.unique(timeline.person[first_forecasts], return_counts=True)
        coverages = questions_answered / used.sum()
        self.people = len(coverages)
        self.coverage = float(coverages.mean())
        # The variance in coverage beyond what chance gives.
        chance = self.coverage * (1 - self.coverage)
        self.coverage_variance = min(coverages.var() - chance / used.sum(), 0.9 * chance)

    def _arms(self, people: int, coverage: float, trades: float) -> dict[str, Any]:
        arms: dict[str, Any] = {"poll": {"kind": "poll", "size": people}}
        if trades:
            share = min(trades / people, 1) / coverage
            arms["market"] = {"kind": "cda", "size": people, "participation": {"coverage": float(share)}}
        return arms

    def _coverage_distribution(self) -> float | dict[str, Any]:
        if self.coverage_variance <= 1e-4:
            return self.coverage
        concentration = self.coverage * (1 - self.coverage) / self.coverage_variance - 1
        return _beta(self.coverage, concentration)

    def _population(self, values: dict[str, float], coverage: float | dict[str, Any]) -> dict[str, Any]:
        population = {
            "skill": _beta(values["skill"], values["skill concentration"]),
            "calibration": _lognormal(values["calibration"], values["calibration spread"]),
            "bias": {"distribution": "normal", "mean": values["bias"], "sd": values["bias spread"]},
            "noise": _lognormal(values["noise"], values["noise spread"]),
            "coverage": coverage,
            "attrition": 0.0,
            "rounding": self.rounding,
            "correlations": {"skill": {"noise": -0.3}},
        }
        if "activity" in values:
            median = values["activity"] * 100 / self.questions["median_days"] / 2
            population["activity"] = _lognormal(min(median, 100), 1.0)
        if "conformity" in values:
            population["conformity"] = _beta(values["conformity"], 7)
        return population

    def scenario(self, values: dict[str, float], for_fitting: bool = False) -> dict[str, Any]:
        """The twin with these fitted values: at the real size, or as the stand-in crowd."""
        questions = dict(self.questions)
        if for_fitting:
            questions["count"] = FIT_QUESTIONS // 2 if self.timed else FIT_QUESTIONS
            coverage = min(self.people * self.coverage, FIT_ANSWERS) / FIT_PEOPLE
            population = self._population(values, coverage)
            arms = self._arms(FIT_PEOPLE, coverage, min(self.trades, FIT_TRADES))
        else:
            population = self._population(values, self._coverage_distribution())
            arms = self._arms(self.people, self.coverage, self.trades)

        prior_log_odds = logit(values["base rate"]) + values["prior width"] * np.array([-1.5, 1.5])
        questions["prior"] = expit(prior_log_odds).clip(0.001, 0.999).tolist()
        evidence = {name: values[name] for name in ("remainder", "overlap", "lure")}
        evidence["early"] = values.get("early", 1.0)
        scenario = {
            "questions": questions,
            "evidence": evidence,
            "population": population,
            "arms": arms,
            "aggregators": ["mean", "median", "logodds", "neyman", "platt", "ridge"],
        }
        return _rounded(scenario)
