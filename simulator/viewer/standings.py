"""The scores and the leaderboards, from the evaluation that `run` uses."""

from typing import NamedTuple

import pandas as pd

from simulator.diagnostics.methods import featured
from simulator.errors import InputError
from simulator.evaluation.method_spec import MethodSpec
from simulator.evaluation.result import Result
from simulator.evaluation.settings import Settings
from simulator.evaluation.titles import method_title
from simulator.io.sources import Dataset
from simulator.studies.scoring import score
from simulator.viewer.model import WatchedModel

LEADERS = 10
# The settings that say how a forecast is scored. The rest are about fits, which running scores do not have.
_RULES = {"silence", "weighting", "log_floor", "min_coverage"}
_SCORE_COLUMNS = {"arm": "Arm", "aggregator": "Method", "brier": "Brier score", "regret": "Regret"}
_LEADER_COLUMNS = {
    "rank": "Rank",
    "forecaster": "Person",
    "skill": "Skill",
    "questions": "Questions",
    "net_worth": "Dollars",
}


class Stage(NamedTuple):
    """All that the standings depend on."""

    resolved: int
    seasons_ended: int
    is_final: bool


class Standings(NamedTuple):
    """The result at a stage, or else the `problem` that kept it from being scored."""

    stage: Stage
    result: Result | None
    problem: str = ""


def stage_of(model: WatchedModel) -> Stage:
    with model.lock:
        return Stage(len(model.outcomes), model.day // model.design.questions.days, model.is_finished)


def standings_of(model: WatchedModel, title: str) -> Standings:
    """At the end, the result of `run`. Before it, only the polls' means and the prices, which are quick to score."""
    design = model.design
    methods, settings = design.aggregators, design.evaluation
    try:
        with model.lock:
            stage = stage_of(model)
            tournament, truth = model.results()
        if not stage.is_final:
            methods = [MethodSpec(name="mean")]
            settings = Settings(**settings.model_dump(include=_RULES))
        notes = design.notes
        result = score(Dataset(title, tournament, truth, seed=design.seed), methods, settings, None, notes)
    except InputError as error:
        return Standings(stage, None, str(error))
    if result.aggregator_scores.empty:
        return Standings(stage, None, " ".join(result.findings()))
    return Standings(stage, result)


def score_table(result: Result, is_final: bool) -> pd.DataFrame:
    """Best first: every method at the end, and before it one an arm."""
    scores = result.aggregator_scores.set_index(["arm", "aggregator"])
    if not is_final:
        scores = scores.loc[featured(result)]
    table = scores.reset_index().sort_values("brier", kind="stable")
    table["aggregator"] = [method_title(result, label) for label in table["aggregator"]]
    return table[list(_SCORE_COLUMNS)].rename(columns=_SCORE_COLUMNS)


def leaders(result: Result, arm: str) -> pd.DataFrame:
    """The top of an arm's leaderboard, which has no rows until someone can be ranked."""
    board = result.leaderboard
    top = board[(board["arm"] == arm) & board["qualified"]].head(LEADERS).astype({"questions": "Int64"})
    return top[list(_LEADER_COLUMNS)].dropna(axis=1, how="all").rename(columns=_LEADER_COLUMNS)
