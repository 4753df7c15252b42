"""Pooled forecasts as a hubverse hub's model output."""

import re

import numpy as np
import pandas as pd

from simulator.data.distributions import chances_below
from simulator.data.numeric_questions import as_days, as_moments, on_scale
from simulator.data.tournament import Tournament
from simulator.readers.platforms.hub_tasks import MODEL, TYPE, TYPE_ID
from simulator.readers.quantities import typed_number
from simulator.readers.sheet import folded

_KEYS = ["aggregator", "question"]


def _model_id(aggregator: str) -> str:
    """A hub's ids are TEAM-MODEL, in letters, digits and underscores."""
    return "ptsim-" + re.sub(r"[^A-Za-z0-9+]+", "_", aggregator).strip("_")


def _model_ids(aggregators: pd.Series) -> pd.Series:
    """Labels that differ only in their punctuation are numbered."""
    ids = pd.Series({label: _model_id(label) for label in aggregators.unique()}, dtype="str")
    turn = ids.groupby(ids).cumcount() + 1
    return aggregators.map(ids.mask(turn > 1, ids + "_" + turn.astype("str")))


def _quantile_rows(rows: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    value = rows["value"]
    is_date = rows["question"].map(questions["scale"]) == "date"
    if is_date.any():
        value = value.astype(object).mask(is_date, as_moments(value[is_date].round()).dt.strftime("%Y-%m-%d"))
    return rows[_KEYS].assign(**{TYPE_ID: rows["quantile"], "value": value})


def _pmf_rows(rows: pd.DataFrame, questions: pd.DataFrame, tasks: pd.DataFrame) -> pd.DataFrame:
    """A forecast on two options has a row for only the first, and a lone category has a second that no hub knows."""
    found = []
    for (aggregator, question), own in rows.groupby(_KEYS, sort=False):
        options = questions.at[question, "options"]
        chances = dict(zip(own["option"], own["probability"], strict=True))
        rest = max(0, 1 - sum(chances.values()))
        categories = tasks.at[question, TYPE_ID]
        invented = f"not {categories[0]}" if len(categories) == 1 else ""
        wanted = [name for name in options if folded(name) != folded(invented)]
        found += [(aggregator, question, name, chances.get(name, rest if len(options) == 2 else 0)) for name in wanted]
    return pd.DataFrame(found, columns=[*_KEYS, TYPE_ID, "value"])


def _cdf_rows(rows: pd.DataFrame, questions: pd.DataFrame, tasks: pd.DataFrame) -> pd.DataFrame:
    """The quantiles are read at the hub's own thresholds."""
    found = []
    for (aggregator, question), own in rows.sort_values("quantile").groupby(_KEYS, sort=False):
        about = questions.loc[question]
        names = tasks.at[question, TYPE_ID]
        if about["scale"] == "date":
            thresholds = as_days(pd.Series(pd.to_datetime(list(names), format="ISO8601"))).to_numpy()
        else:
            thresholds = np.array(list(map(typed_number, names)))
        is_log = np.array(about["scale"] == "log")
        values = on_scale(own["value"].to_numpy(), is_log)
        chances = chances_below(own["quantile"].to_numpy(), values[None], on_scale(thresholds, is_log)[None])[0]
        if not about["open_upper"]:
            chances[thresholds >= about["upper"]] = 1
        found += [(aggregator, question, names[place], chances[place]) for place in np.argsort(thresholds)]
    return pd.DataFrame(found, columns=[*_KEYS, TYPE_ID, "value"])


def hub_output(tournament: Tournament, table: pd.DataFrame) -> pd.DataFrame | None:
    """The forecasts in `table` as a hub's model output, or None if the tournament was not read from a hub.

    `table` has `aggregator`, `question`, and `option` and `probability` or `quantile` and `value`. Each question comes
    out in the output type that it was read from.
    """
    tasks = tournament.hub_tasks
    if tasks is None:
        return None
    questions = tournament.questions.set_index("question")
    table = table.reindex(columns=[*_KEYS, "option", "probability", "quantile", "value"]).reset_index(drop=True)
    table = table.astype(dict.fromkeys(_KEYS, "str")).dropna(subset=["probability", "value"], how="all")
    output_type = table["question"].map(tasks[TYPE])
    parts = [
        _quantile_rows(table[output_type == "quantile"], questions),
        _pmf_rows(table[output_type == "pmf"], questions, tasks),
        _cdf_rows(table[output_type == "cdf"], questions, tasks),
    ]
    rows = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    if rows[TYPE_ID].dtype != float:
        rows[TYPE_ID] = rows[TYPE_ID].map(str)

    described = tasks.drop(columns=TYPE_ID).reindex(rows["question"]).reset_index(drop=True)
    described.insert(0, MODEL, _model_ids(rows["aggregator"]))
    output = described.join(rows[[TYPE_ID, "value"]])
    return output.sort_values(MODEL, kind="stable", ignore_index=True)
