"""What only a simulation can show."""

import numpy as np
import pandas as pd

from simulator.data.truth import Truth
from simulator.diagnostics.methods import scored_arms
from simulator.diagnostics.people import influence
from simulator.diagnostics.views import Unsupported, first_replicate, view
from simulator.evaluation.result import Result

MIN_PEOPLE = 4


def _truth(result: Result) -> Truth:
    if result.truth is None:
        raise Unsupported("This needs a simulation: real data has no oracle and no true skills.")
    return result.truth


@view
def regret_parts(result: Result) -> pd.DataFrame:
    """Each method's regret, lowest first, as what the crowd never knew, what the method lost, and a cross term."""
    _truth(result)
    if result.aggregator_scores.empty:
        raise Unsupported("No aggregator could be scored.")
    table = result.aggregator_scores.sort_values("regret")[["arm", "aggregator", "regret", "never_known", "lost"]]
    return table.assign(cross_term=table["regret"] - table["never_known"] - table["lost"])


def _signs_of_skill(result: Result, arm: str) -> dict[str, pd.Series]:
    """Each way of telling who is good, with one value a person."""
    board = first_replicate(result.leaderboard)
    board = board[(board["arm"] == arm) & board["qualified"]].set_index("forecaster")
    if arm in result.tournament.polls:
        signs = {
            "Good Judgment weight": influence(result, arm),
            "track record": -board["versus_crowd"],
            "estimated skill": board["skill"],
        }
    else:
        signs = {"money staked": influence(result, arm), "wealth": board["net_worth"]}

    fitted = result.parameters
    says_nothing_of_skill = fitted["parameter"].astype("str").str.endswith(("eps", "usual_gap"))
    fitted = fitted[(fitted["arm"] == arm) & fitted["forecaster"].notna() & ~says_nothing_of_skill]
    for (label, parameter), rows in fitted.groupby(["aggregator", "parameter"], sort=False):
        signs[f"{label} {parameter}"] = rows.set_index("forecaster")["value"]
    return signs


def _rank_correlation(pairs: pd.DataFrame) -> dict[str, float]:
    """With a 95% interval by Fisher's transform, and Fieller's variance for rank correlations."""
    correlation = pairs.corr("spearman").iloc[0, 1]
    centre = np.arctanh(np.clip(correlation, -0.9999, 0.9999))
    margin = 1.96 * np.sqrt(1.06 / (len(pairs) - 3))
    return {"correlation": correlation, "low": np.tanh(centre - margin), "high": np.tanh(centre + margin)}


@view
def skill_recovery(result: Result) -> pd.DataFrame:
    """How well each way of telling who is good agrees with people's true skill."""
    rows = []
    for arm, people in _truth(result).traits.groupby("arm", sort=False):
        if arm not in scored_arms(result):
            continue
        skill = people.set_index("forecaster")["skill"]
        for scheme, values in _signs_of_skill(result, arm).items():
            pairs = pd.concat([values, skill], axis=1, join="inner")
            if len(pairs) >= MIN_PEOPLE and pairs.nunique().min() > 1:
                rows.append({"arm": arm, "scheme": scheme, "people": len(pairs)} | _rank_correlation(pairs))
    if not rows:
        raise Unsupported(f"This needs an arm with {MIN_PEOPLE} people or more, who differ in skill.")
    return pd.DataFrame(rows)
