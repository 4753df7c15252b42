"""A crowd's parameters, and the ordinary scenario that their values make with its shape."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from simulator.studies.twin.parameters import LOG, LOG_ODDS, PLAIN, FreeParameters, Parameter, rounded
from simulator.studies.twin.shape import LONGEST_SEASON, Shape

Values = dict[str, float]
# Past this, a beta distribution would have most people answer nothing and a few answer everything.
MOST_UNEVEN_BETA = 2

# Each parameter, after the one of a `Shape`'s features that it needs. Without that, it stays at its prior's median.
PARAMETERS = {
    "skill": (None, Parameter(LOG_ODDS, 0.5, 1)),
    "skill concentration": ("poll", Parameter(LOG, 5, 0.8)),
    "neglect": (None, Parameter(LOG_ODDS, 0.6, 1.2)),
    "calibration": (None, Parameter(LOG, 1, 0.5)),
    "calibration spread": ("poll", Parameter(LOG, 0.3, 0.5)),
    "bias": (None, Parameter(PLAIN, 0, 0.6)),
    "bias spread": ("poll", Parameter(LOG, 0.3, 0.7)),
    "noise": (None, Parameter(LOG, 1, 0.6)),
    "noise spread": ("poll", Parameter(LOG, 0.3, 0.5)),
    "lure": (None, Parameter(LOG, 0.4, 0.7)),
    "remainder": (None, Parameter(LOG_ODDS, 0.23, 1.2)),
    "overlap": ("poll", Parameter(LOG, 0.8, 0.5)),
    "base rate": (None, Parameter(LOG_ODDS, 0.5, 1)),
    "prior width": (None, Parameter(LOG, 1, 0.6)),
    "activity": ("timed poll", Parameter(LOG, 1.6, 1.2)),
    "early": ("times", Parameter(LOG_ODDS, 0.7, 1)),
    "by date": ("early closing", Parameter(LOG_ODDS, 0.5, 1.2)),
    "time sense": ("early closing", Parameter(LOG_ODDS, 0.67, 1)),
    "herding": ("shown crowd", Parameter(LOG, 0.5, 0.8)),
    "conformity": ("market", Parameter(LOG_ODDS, 0.7, 1)),
    "trading": ("timed market", Parameter(LOG, 1, 1)),
    "liquidity": ("market maker", Parameter(LOG, 30, 1)),
}


def free_parameters(shape: Shape) -> FreeParameters:
    """Those that data of this shape can speak to."""
    features = {None, *shape.features}
    return FreeParameters({name: parameter for name, (needs, parameter) in PARAMETERS.items() if needs in features})


def _beta(mean: float, concentration: float) -> dict[str, Any]:
    return {"distribution": "beta", "a": mean * concentration, "b": (1 - mean) * concentration}


def _lognormal(median: float, sigma: float) -> dict[str, Any]:
    return {"distribution": "lognormal", "median": median, "sigma": sigma}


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
        # One set of statistics cannot tell skill that varies from skill that is just lower.
        "specialisation": 0.0,
        "drift": 0.0,
        "neglect": values["neglect"],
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


def scenario_of(shape: Shape, fitted: Values) -> dict[str, Any]:
    values = {name: float(parameter.median) for name, (_, parameter) in PARAMETERS.items()} | fitted
    evidence = {name: values[name] for name in ("remainder", "overlap", "lure")}
    evidence["early"] = values["early"] if shape.schedule else 1.0
    scenario = {
        "questions": _questions(shape, values),
        "evidence": evidence,
        "population": _population(shape, values),
        "arms": _arms(shape, values),
        "aggregators": ["mean", "median", "logodds", "neyman", "platt", "ridge"],
    }
    return rounded(scenario)
