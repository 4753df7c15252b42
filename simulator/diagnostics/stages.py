"""Methods by their stage of crowd wisdom: simple means, weighted means, opinion dynamics and networks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from simulator.aggregators.registry import BUILT_IN
from simulator.arrays import Array
from simulator.diagnostics.methods import find, rows_of, scored_keys, scored_polls
from simulator.diagnostics.views import Unsupported, first_replicate, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result

STAGES = ("simple", "weighted", "dynamic", "neural")
RESAMPLES = 2000


def _labels_by_stage(result: Result, arm: str) -> dict[str, list[str]]:
    by_stage: dict[str, list[str]] = {stage: [] for stage in STAGES}
    for key in scored_keys(result):
        entry = BUILT_IN.get(result.names[key.aggregator])
        if key.arm == arm and entry and entry.stage in STAGES:
            by_stage[entry.stage].append(key.aggregator)
    return {stage: labels for stage, labels in by_stage.items() if labels}


def staged_arms(result: Result) -> list[str]:
    """The polls that have more than simple means."""
    arms = [arm for arm in scored_polls(result) if set(_labels_by_stage(result, arm)) - {"simple"}]
    if not arms:
        raise Unsupported("This needs a poll that was scored with a weighted-*, mhk-*, mlp or lstm aggregator.")
    return arms


def _with_bounds(result: Result, key: Key, rule: str) -> tuple[float, float, float]:
    """A score, with its spread over resampled crowds or initialisations if those were run, or else over questions."""
    level = result.comparer.difference(key, None, rule)
    spreads = rows_of(result.uncertainty, key)
    if result.replicates > 1 or spreads.empty:
        return level.value, level.low, level.high
    spread = spreads.iloc[0]
    if spread["procedure"] == "bootstrap":
        return level.value, spread[f"{rule}_low"], spread[f"{rule}_high"]
    mean = spread[f"{rule}_mean"]
    deviation = spread[f"{rule}_sd"]
    return mean, mean - deviation, mean + deviation


@view
def stage_scores(result: Result, arm: str) -> pd.DataFrame:
    """Each method's Brier score (0 to 1) and accuracy, with bounds, in order of stage."""
    members = [(stage, label) for stage, labels in _labels_by_stage(result, arm).items() for label in labels]
    ridge = find(result, arm, "ridge")
    if ridge:
        members.append(("regression", ridge.aggregator))
    table = pd.DataFrame(members, columns=["stage", "aggregator"])
    for name, rule, scale in (("brier_half", "brier", 0.5), ("accuracy", "accuracy", 1)):
        bounds = [_with_bounds(result, Key(arm, label), rule) for label in table["aggregator"]]
        table[[name, f"{name}_low", f"{name}_high"]] = scale * np.array(bounds)
    return table


def _stage_draws(result: Result, arm: str, labels: list[str], counts: Array) -> tuple[float, Array]:
    """A stage's mean Brier score (0 to 1), and its draws over claims and over any forecasters or weights drawn."""
    scores = first_replicate(result.question_scores)
    scores = scores[(scores["arm"] == arm) & scores["aggregator"].isin(labels)]
    totals = (scores["brier"] * scores["weight"]).groupby(scores["group"]).sum()
    weights = scores.groupby("group")["weight"].sum()
    resampled = counts @ totals / (counts @ weights)

    draws = result.draws[(result.draws["arm"] == arm) & result.draws["aggregator"].isin(labels)]
    if len(draws):
        by_draw = draws.groupby("draw")["brier"].mean()
        resampled += np.resize(by_draw - by_draw.mean(), len(counts))
    return totals.sum() / weights.sum() / 2, resampled / 2


def stage_differences(result: Result, arm: str) -> pd.DataFrame:
    """Each stage's mean Brier score (0 to 1) less that of the one before, with a paired bootstrap interval."""
    groups = first_replicate(result.question_scores)["group"].nunique()
    counts = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    levels = {}
    draws = {}
    for stage, labels in _labels_by_stage(result, arm).items():
        levels[stage], draws[stage] = _stage_draws(result, arm, labels, counts)

    rows = []
    for earlier, later in pairwise(levels):
        low, high = np.quantile(draws[later] - draws[earlier], [0.025, 0.975])
        rows.append((later, earlier, levels[later] - levels[earlier], low, high))
    return pd.DataFrame(rows, columns=["stage", "against", "difference", "difference_low", "difference_high"])
