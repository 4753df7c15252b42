"""From a shape and fitted values to an ordinary scenario."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from simulator.studies.twin.shape import LONGEST_SEASON, Shape

Values = dict[str, float]
# Past this, a beta distribution would have most people answer nothing and a few answer everything.
MOST_UNEVEN_BETA = 2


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


def _questions(shape: Shape, values: Values) -> dict[str, Any]:
    schedule = shape.schedule
    questions: dict[str, Any] = {"count": shape.questions, "one_shot": schedule is None, **shape.forms}
    if schedule:
        questions["season_days"] = int(np.clip(round(schedule.season), 2, LONGEST_SEASON))
        questions["median_days"] = schedule.median
        questions["duration_sigma"] = float(np.log(schedule.days).std())
    if shape.closes_early:
        questions["by_date"] = values["by date"]
        questions["base_rate"] = values["base rate"]
    if round(sum(shape.forms.values()), 3) < 1:
        prior_log_odds = logit(values["base rate"]) + values["prior width"] * np.array([-1.5, 1.5])
        questions["prior"] = expit(prior_log_odds).clip(0.001, 0.999).tolist()
    return questions


def _mean_coverage(shape: Shape) -> float:
    return min((shape.answers or shape.traders) / shape.people, 1.0)


def _coverage(shape: Shape) -> float | dict[str, Any]:
    mean = _mean_coverage(shape)
    if shape.unevenness > MOST_UNEVEN_BETA:
        spread = 1 + shape.unevenness**2
        return _lognormal(mean / spread**0.5, float(np.log(spread) ** 0.5))
    most_variance = mean * (1 - mean)
    variance = min((mean * shape.unevenness) ** 2, 0.9 * most_variance)
    if variance <= 1e-4:
        return mean
    return _beta(mean, most_variance / variance - 1)


def _population(shape: Shape, values: Values) -> dict[str, Any]:
    population = {
        "skill": _beta(values["skill"], values["skill concentration"]),
        "calibration": _lognormal(values["calibration"], values["calibration spread"]),
        "bias": {"distribution": "normal", "mean": values["bias"], "sd": values["bias spread"]},
        "noise": _lognormal(values["noise"], values["noise spread"]),
        "coverage": _coverage(shape),
        "attrition": 0.0,
        "rounding": shape.rounding,
        "correlations": {"skill": {"noise": -0.3}},
    }
    if shape.schedule:
        # The value is the return visits in a question's life, and the key those in 100 days.
        median = values["activity"] * 100 / shape.schedule.median / 2
        population["activity"] = _lognormal(min(median, 100.0), 1.0)
    if shape.promptness is not None:
        population["promptness"] = shape.promptness
        # Visits without an update leave no record, so the twin has none.
        population["threshold"] = 0.0
    if shape.closes_early:
        population["time_sense"] = _beta(values["time sense"], 4.5)
    if shape.traders or shape.shows_crowd:
        population["conformity"] = _beta(values["conformity"], 7)
    return population


def _market(shape: Shape, values: Values) -> dict[str, Any]:
    participation = {"coverage": min(shape.traders / shape.people, 1) / _mean_coverage(shape)}
    if shape.timed_market:
        participation["activity"] = values["trading"]
    market = {"kind": "cda", "size": shape.people, "participation": participation}
    if shape.market_maker:
        market |= {"kind": "lmsr", "liquidity": max(values["liquidity"], 1.0)}
    return market


def _arms(shape: Shape, values: Values) -> dict[str, Any]:
    arms: dict[str, Any] = {}
    if shape.answers:
        arms["poll"] = {"kind": "poll", "size": shape.people}
        if shape.shows_crowd:
            arms["poll"] |= {"shows_crowd": True, "herding": values["herding"]}
    if shape.traders:
        arms["market"] = _market(shape, values)
    return arms


def scenario_of(shape: Shape, values: Values) -> dict[str, Any]:
    evidence = {name: values[name] for name in ("remainder", "overlap", "lure")}
    evidence["early"] = values["early"] if shape.schedule else 1.0
    scenario = {
        "questions": _questions(shape, values),
        "evidence": evidence,
        "population": _population(shape, values),
        "arms": _arms(shape, values),
        "aggregators": ["mean", "median", "logodds", "neyman", "platt", "ridge"],
    }
    return _rounded(scenario)
