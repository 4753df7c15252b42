"""Pick the constants of `auto`, and score each real crowd with constants picked without it: docs/studies/auto.md."""

from functools import cache, partial
from typing import ClassVar

import numpy as np
import pandas as pd
from auto_crowds import Crowd, old_auto, real_crowds
from cached_folds import Fold, folds_of, losses, seeds_for
from pages import fill, interval, run_parts

from simulator.aggregators.auto import Auto, Pool, PoolFit, Priors, Regression
from simulator.aggregators.means import Mean
from simulator.aggregators.registry import BUILT_IN
from simulator.evaluation.evaluate import evaluate
from simulator.studies.benchmark.datasets import is_timed

PAGE = "studies/auto.md"
# The search starts from the first, most cautious value of each. Beyond the last, simulated crowds that are already
# calibrated lose too much.
GRID = {
    "trend": (0, 0.5, 1),
    "cautious_people": (0.5, 1),
    "free_weight": (0.1, 0.25, 0.5),
    "free_slope": (0.3, 0.6, 1),
    "bold_weight": (0.01, 0.03, 0.1),
    "bold_people": (16, 24),
}
# Losing to the mean counts this many times as much as beating it.
LOSS_AVERSION = 5
# A constant moves only for this much gain in the average.
LEAST_GAIN = 0.0001
# These take minutes on each timed crowd.
SLOW = ("hk", "mhk-", "mlp", "lstm")

cached_crowds = cache(real_crowds)


@cache
def folds(crowd: Crowd) -> list[Fold]:
    """Early closers are left out of the training panels here, and not at each fit, so that a panel can be a key."""
    return [
        fold._replace(training=fold.training.where(fold.training.rows.matured))
        for fold in folds_of(crowd.poll, crowd.settings)
    ]


@cache
def mean_losses(crowd: Crowd) -> pd.Series:
    return losses(Mean, folds(crowd))


class Candidate(Auto):
    """`auto` with other constants. Most changes leave most pools as they were, so their fits are kept."""

    fits: ClassVar[dict[tuple, PoolFit]] = {}

    def __init__(self, priors: Priors) -> None:
        self.priors = priors

    def fit_pool(self, regression: Regression, pool: Pool) -> PoolFit:
        key = (regression.training, *self.priors.centre(), pool._replace(weight=1))
        if key not in self.fits:
            self.fits[key] = super().fit_pool(regression, pool)
        return self.fits[key]


@cache
def auto_losses(crowd: Crowd, priors: Priors, learning: bool) -> pd.Series:
    if priors.trend and not is_timed(crowd.poll):
        return auto_losses(crowd, priors._replace(trend=0), learning)
    return losses(partial(Candidate, priors), folds(crowd), learning)


@cache
def skill(crowd: Crowd, priors: Priors, learning: bool = True) -> float:
    return 1 - auto_losses(crowd, priors, learning).sum() / mean_losses(crowd).sum()


def merit(priors: Priors, crowds: list[Crowd]) -> float:
    """The average over sources of the skill, less a penalty for losing to the mean with or without learning."""
    merits = []
    for crowd in crowds:
        fitted = skill(crowd, priors)
        unfitted = skill(crowd, priors, learning=False)
        merits.append(max(fitted, 0) + LOSS_AVERSION * (min(fitted, 0) + min(unfitted, 0)))
    return pd.Series(merits).groupby([crowd.source for crowd in crowds]).mean().mean()


def pick(crowds: list[Crowd]) -> Priors:
    """Give each constant in turn its best value, until none moves."""
    best = Priors(**{name: values[0] for name, values in GRID.items()})
    while True:
        start = best
        for name, values in GRID.items():
            for value in values:
                other = best._replace(**{name: value})
                if merit(other, crowds) > merit(best, crowds) + LEAST_GAIN:
                    best = other
        if best == start:
            return best


def skill_with_interval(crowd: Crowd, priors: Priors) -> str:
    """From resampled groups of questions."""
    own = auto_losses(crowd, priors, True).to_numpy()
    means = mean_losses(crowd).to_numpy()
    drawn = np.random.default_rng(0).integers(len(own), size=(2000, len(own)))
    resampled = 1 - own[drawn].sum(axis=1) / means[drawn].sum(axis=1)
    return interval(skill(crowd, priors), *np.quantile(resampled, [0.025, 0.975]))


def evaluated(crowd: Crowd, methods: dict[str, str]) -> pd.Series:
    """Each method's skill on the same folds, through the whole evaluation."""
    runs = [
        evaluate(crowd.poll, {"mean": "mean"} | methods, crowd.settings, seed=seed, details=False).scores
        for seed in seeds_for(crowd.poll)
    ]
    briers = pd.concat(runs).groupby("aggregator")["brier"].mean()
    return 1 - briers[list(methods)] / briers["mean"]


def table_of(crowds: list[Crowd], without: dict[str, Priors]) -> pd.DataFrame:
    rows = {}
    for crowd in crowds:
        priors = without[crowd.source]
        others = evaluated(crowd, {"as shipped": "auto", "0.1.0": old_auto(), "platt": "platt"})
        if others.isna().any():
            raise RuntimeError(f"On {crowd.name}, these failed: {others.index[others.isna()].tolist()}")
        own = {"left out": skill(crowd, priors), "left out, unfitted": skill(crowd, priors, learning=False)}
        unfitted = {"as shipped, unfitted": skill(crowd, Priors(), learning=False)}
        rows[crowd.name] = own | {"as shipped": others.pop("as shipped")} | unfitted | others.to_dict()
    table = pd.DataFrame(rows).T
    table = pd.concat([table, table.agg(["mean", "min"]).rename({"mean": "average", "min": "worst"})])
    shown = table.map("{:z.3f}".format)
    for crowd in crowds:
        shown.loc[crowd.name, "left out"] = skill_with_interval(crowd, without[crowd.source])
    return shown.reset_index(names="crowd")


@cache
def picked_without() -> dict[str, Priors]:
    crowds = cached_crowds()
    sources = dict.fromkeys(crowd.source for crowd in crowds)
    return {source: pick([crowd for crowd in crowds if crowd.source != source]) for source in sources}


def constants() -> None:
    without = picked_without()
    on_all = pick(cached_crowds())
    picked = pd.DataFrame([*without.values(), on_all], [*without, "none"]).map("{:g}".format)
    fill(PAGE, "constants", picked.reset_index(names="left out"))
    if on_all != Priors():
        print(f"The package has {Priors()}. Put in {on_all}, and run this again.")


def skills() -> None:
    crowds = cached_crowds()
    without = picked_without()
    fill(PAGE, "forecasting", table_of([crowd for crowd in crowds if crowd.forecasts_the_future], without))
    fill(PAGE, "judgement", table_of([crowd for crowd in crowds if not crowd.forecasts_the_future], without))


def is_a_rival(name: str) -> bool:
    entry = BUILT_IN[name]
    for_polls_of_choices = not entry.where.startswith(("prices.", "numeric."))
    return for_polls_of_choices and not entry.columns and name not in ("mean", "auto") and not name.startswith(SLOW)


def rivals() -> None:
    methods = {name: name for name in BUILT_IN if is_a_rival(name)}
    by_crowd = pd.DataFrame([evaluated(crowd, methods) for crowd in cached_crowds() if crowd.forecasts_the_future])
    summary = pd.DataFrame({"average": by_crowd.mean(skipna=False), "worst": by_crowd.min()})
    fill(PAGE, "rivals", summary.nlargest(8, "average").reset_index(names="method"))


if __name__ == "__main__":
    run_parts(constants, skills, rivals)
