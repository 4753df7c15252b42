"""Methods' scores, side by side."""

import numpy as np
import pandas as pd

from simulator.aggregators.registry import BUILT_IN
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import featured, find, people_last, scored_keys, scored_polls
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.contrasts import Contest
from simulator.evaluation.differences import Estimate, holm
from simulator.evaluation.result import Result
from simulator.evaluation.standard import institutions_baseline, standard_methods
from simulator.evaluation.titles import arm_kind
from simulator.scenario.published import Figure

GJP_STEPS = {
    "mean": "Simple mean",
    "gjp-decay": "Decay only",
    "gjp-weights": "Weights only",
    "gjp-extremize": "Extremizing only",
    "gjp": "Full algorithm",
}
RULES = ("brier", "log", "spherical", "absolute", "crps", "wis")


def score_of(result: Result, key: Key, rule: str = "brier") -> float:
    return _scores_by_key(result).at[key, rule]


@view
def _scores_by_key(result: Result) -> pd.DataFrame:
    return result.scores.set_index(["arm", "aggregator"])


@view
def ranking(result: Result) -> pd.DataFrame:
    """The scores, best first, with the individuals last."""
    return people_last(result.scores.sort_values("brier", kind="stable"))


def published_brier(result: Result, key: Key) -> float:
    """The Brier score that the scenario gives as published for this method, or NaN."""
    exact = result.published[result.published["bound"] == ""]
    return exact.set_index("figure")["published"].get(Figure(of=str(key), value=0).name, np.nan)


def _difference_columns(gap: Estimate) -> dict[str, float]:
    return {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}


def institutions(result: Result) -> pd.DataFrame:
    """Each arm under its standard method, best first, against the baseline's arm. `people` is a mean."""
    keys = standard_methods(result)
    if len(keys) < 2:
        raise Unsupported("This needs two arms or more.")
    baseline = institutions_baseline(result)
    contest = Contest(result)
    people = result.activity.groupby("arm")["people"].mean().round()
    rows = []
    for key in contest.best_first(keys):
        row = {
            "arm": key.arm,
            "kind": arm_kind(result, key.arm),
            "people": people[people > 1].get(key.arm),
            "aggregator": key.aggregator,
            "brier": contest.brier(key),
        }
        if key != baseline:
            row |= _difference_columns(contest.as_scored.gap(key, baseline))
            row["p_corrected"] = contest.corrected_p(key, baseline)
        rows.append(row)
    return pd.DataFrame(rows)


def spreads(result: Result) -> dict[str, pd.DataFrame]:
    """A table for each procedure that was run: how far it moves each method's Brier score in the first replicate."""
    return {
        str(procedure): rows[["arm", "aggregator", "draws", "brier_sd", "brier_low", "brier_high"]]
        for procedure, rows in result.uncertainty.groupby("procedure")
    }


def described_methods(result: Result) -> pd.DataFrame:
    """What each built-in method among the scores does, with the `name` by which to ask for it."""
    rows = [(label, name, BUILT_IN[name].summary) for label, name in result.names.items() if name in BUILT_IN]
    return pd.DataFrame(rows, columns=["aggregator", "name", "description"])


@view
def gjp_steps(result: Result) -> pd.DataFrame:
    """Each part of gjp alone and all together, with the 95% margin of the difference from the baseline."""
    scored_days(result).require_daily()
    if result.baseline not in scored_keys(result):
        raise Unsupported(f"This needs a baseline that is an aggregator with a score, and {result.baseline} is not.")
    rows = []
    for arm in scored_polls(result):
        for name, step in GJP_STEPS.items():
            key = find(result, arm, name)
            if key:
                gap = result.comparer.difference(key, result.baseline)
                rows.append((arm, step, score_of(result, key), gap.margin, published_brier(result, key)))
    table = pd.DataFrame(rows, columns=["arm", "step", "brier", "margin", "published"])
    if table["step"].nunique() < 2:
        raise Unsupported(f"This needs a poll that was scored with two or more of {', '.join(GJP_STEPS)}.")
    return table


def _test(result: Result, key: Key, rule: str) -> dict[str, object]:
    row = key._asdict() | {"rule": rule, "score": score_of(result, key, rule)}
    if key == result.baseline:
        return row
    gap = result.comparer.difference(key, result.baseline, rule)
    paired = result.comparer.paired(key, result.baseline, rule)
    return row | _difference_columns(gap) | {"p": gap.p, "p_paired": paired.p}


def scoring_rules(result: Result) -> pd.DataFrame:
    """The baseline under each rule, and then each method against it, with the featured methods first.

    Holm's correction is over the methods within one rule, so that the Brier score's is that of the scores.
    """
    keys = [key for key in scored_keys(result) if key != result.baseline]
    if not keys or pd.isna(score_of(result, result.baseline)):
        raise Unsupported("This needs a score for the baseline, and a method besides.")
    keys.sort(key=lambda key: key not in featured(result))
    rules = [rule for rule in RULES if result.scores[rule].notna().any()]
    table = pd.DataFrame([_test(result, key, rule) for key in [result.baseline, *keys] for rule in rules])
    for name in ("p", "p_paired"):
        table[f"{name}_holm"] = table.groupby("rule")[name].transform(lambda values: holm(values.to_numpy()))
    return table
