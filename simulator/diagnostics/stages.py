"""Methods by their stage of crowd wisdom: simple means, weighted means, opinion dynamics and networks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from simulator.aggregators.registry import BUILT_IN
from simulator.diagnostics.methods import find, scored_keys, scored_polls
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import Comparer
from simulator.evaluation.result import Result
from simulator.evaluation.scores import KEYS

STAGES = ("simple", "weighted", "dynamic", "neural")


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
    level = result.comparer.difference(key, None, rule)
    return level.value, level.low, level.high


@view
def stage_scores(result: Result, arm: str) -> pd.DataFrame:
    """Each method's Brier score (0 to 1) and accuracy, in order of stage. Bounds are over questions or replicates."""
    members = [(stage, label) for stage, labels in _labels_by_stage(result, arm).items() for label in labels]
    ridge = find(result, arm, "ridge")
    if ridge:
        members.append(("regression", ridge.aggregator))
    table = pd.DataFrame(members, columns=["stage", "aggregator"])
    for name, rule, scale in (("brier_half", "brier", 0.5), ("accuracy", "accuracy", 1)):
        bounds = [_with_bounds(result, Key(arm, label), rule) for label in table["aggregator"]]
        table[[name, f"{name}_low", f"{name}_high"]] = scale * np.array(bounds)
    return table


def stage_differences(result: Result, arm: str) -> pd.DataFrame:
    """Each stage's mean Brier score (0 to 1) less that of the one before, with a 95% interval, paired by question."""
    by_stage = _labels_by_stage(result, arm)
    stage_of = {label: stage for stage, labels in by_stage.items() for label in labels}
    scores = result.question_scores[result.question_scores["arm"] == arm]
    scores = scores.assign(aggregator=scores["aggregator"].map(stage_of), brier=scores["brier"] / 2)
    by_question = scores.groupby(["replicate", *KEYS, "question", "group"], as_index=False)
    comparer = Comparer(by_question[["weight", "brier"]].mean(), result.methods)

    rows = []
    for earlier, later in pairwise(by_stage):
        gap = comparer.difference(Key(arm, later), Key(arm, earlier))
        rows.append((later, earlier, gap.value, gap.low, gap.high))
    return pd.DataFrame(rows, columns=["stage", "against", "difference", "difference_low", "difference_high"])
