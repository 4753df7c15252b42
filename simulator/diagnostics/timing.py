"""How accuracy changes over a question's life."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from simulator.arrays import Array
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.mixed_model import fit_random_intercepts
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import welch
from simulator.evaluation.result import Result

MIN_QUESTIONS = 3
# Long questions must be this many times as long as short ones. A day or two may only be a late first forecast.
MIN_LENGTH_RATIO = 1.2
MAX_MODEL_DAYS = 30_000


@view
def median_days(result: Result) -> float:
    return scored_days(result).cases.groupby("question")["days"].first().median()


@view
def cases_by_length(result: Result) -> pd.DataFrame:
    """The scored cases, with `long` true where the question ran for more than the median."""
    days = scored_days(result)
    days.require_daily()
    cases = days.cases.assign(long=days.cases["days"] > median_days(result))
    counts = cases.groupby("long")["question"].nunique()
    if len(counts) < 2 or counts.min() < MIN_QUESTIONS:
        raise Unsupported(f"This needs {MIN_QUESTIONS} questions longer than the median, and {MIN_QUESTIONS} others.")
    short_days, long_days = cases.drop_duplicates("question").groupby("long")["days"].mean()
    if long_days < MIN_LENGTH_RATIO * short_days:
        raise Unsupported("This needs questions that differ in length.")
    return cases


@view
def brier_by_tenths(result: Result, key: Key, length: str) -> pd.DataFrame:
    """The mean Brier score in each tenth of the life of `all`, `short` or `long` questions."""
    days = scored_days(result)
    days.require_daily()
    middle_of_tenth = (np.floor(days.cases["life"] * 10) + 0.5) / 10
    cases = days.cases.assign(brier=days.brier(key), life=middle_of_tenth)
    if length != "all":
        is_long = cases_by_length(result)["long"]
        cases = cases[is_long if length == "long" else ~is_long]
    by_question = cases.groupby(["life", "question"])["brier"].mean()
    return by_question.groupby("life").mean().reset_index()


def _by_question(cases: pd.DataFrame, first: Array, second: Array) -> dict[str, object]:
    gaps = cases.assign(gap=first - second).groupby("question").agg(gap=("gap", "mean"), long=("long", "first"))
    long = gaps["gap"][gaps["long"]]
    short = gaps["gap"][~gaps["long"]]
    gap = welch(long.to_numpy(), short.to_numpy())
    t = gap.value / np.sqrt(gap.variance)
    return {"test": "by question (Welch)", "interaction": gap.value, "t": t, "p": 2 * stdtr(gap.df, -abs(t))}


def _mixed_effects(cases: pd.DataFrame, first: Array, second: Array) -> dict[str, object]:
    step = len(cases) // MAX_MODEL_DAYS + 1
    days = pd.concat([cases.assign(brier=second, method=0)[::step], cases.assign(brier=first, method=1)[::step]])
    intercept = np.ones(len(days))
    terms = [intercept, days["method"], days["long"], days["left"] / 100, days["method"] * days["long"]]
    question, _ = pd.factorize(days["question"])
    coefficients, errors = fit_random_intercepts(days["brier"].to_numpy(), np.column_stack(terms), question)
    t = coefficients[-1] / errors[-1]
    p = 2 * ndtr(-abs(t))
    return {"test": "mixed effects (Atanasov et al.)", "interaction": coefficients[-1], "t": t, "p": p}


def interaction(cases: pd.DataFrame, first: Array, second: Array) -> list[dict[str, object]]:
    """Is `first` less `second` different on long questions? A test by question, and a mixed model."""
    # Methods that always agree leave no variance to test against.
    with warnings.catch_warnings(action="ignore"):
        return [_by_question(cases, first, second), _mixed_effects(cases, first, second)]
