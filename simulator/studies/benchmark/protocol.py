"""Each data set's fixed protocol: forward in time where there are dates, and repeated splits where there are none."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any

import pandas as pd

from simulator.data.columns import ACTIVITY
from simulator.data.tournament import Tournament, closing
from simulator.errors import counted
from simulator.evaluation.settings import Settings
from simulator.sections import checked

SPLITS = 5
# The protocol and the baseline are the benchmark's, and it has no use for the further resampling.
FIXED_SETTINGS = ("protocol", "baseline", "judge", "bootstrap", "initialisations")


def _has_times(table: pd.DataFrame) -> bool:
    return bool(table["time"].notna().any())


def _lacks_times(table: pd.DataFrame) -> bool:
    return bool(table["time"].isna().any())


def is_timed(tournament: Tournament) -> bool:
    """Whether every arm has real times. Rounds are none: all questions go through them together."""
    tables = tournament.tables()
    return not tournament.in_rounds and not any(_lacks_times(tables[name]) for name in ACTIVITY)


def is_partly_timed(tournament: Tournament) -> bool:
    tables = [tournament.tables()[name] for name in ACTIVITY]
    return any(map(_has_times, tables)) and any(map(_lacks_times, tables))


def _closes(tournament: Tournament) -> pd.Series:
    """When each question closed, else its last forecast. Missing where neither is known."""
    questions = tournament.questions
    last_forecast = tournament.forecasts.groupby("question", observed=True)["time"].max()
    after_it = last_forecast.reindex(questions["question"]) + pd.Timedelta(seconds=1)
    return closing(questions).fillna(after_it.set_axis(questions.index))


def can_be_dated(tournament: Tournament) -> bool:
    """Whether some arm has no times, but most of the resolved questions have dates that put them in order."""
    if is_timed(tournament) or tournament.in_rounds:
        return False
    closes = _closes(tournament)[tournament.questions["outcome"].notna()]
    return closes.notna().mean() > 0.5 and closes.dt.normalize().nunique() > 1


def dated_at_the_close(tournament: Tournament) -> Tournament:
    """Date whatever has no time just before its question's close, the one moment by which it is sure to exist."""
    closes = _closes(tournament)
    undated = closes.isna().sum()
    # Questions without a date come last, so that no fit learns from them.
    closes = closes.fillna(closes.max() + pd.Timedelta(days=1))
    # Beside an opening or a deadline, an early close would give the outcome away.
    questions = tournament.questions.assign(closed=closes, opened=pd.NaT, deadline=pd.NaT)
    last_moment = (closes - pd.Timedelta(seconds=1)).set_axis(questions["question"])

    tables: dict[str, Any] = {}
    for name in ACTIVITY:
        table = tournament.tables()[name]
        at_the_close = last_moment.reindex(table["question"]).set_axis(table.index)
        tables[name] = table.assign(time=table["time"].fillna(at_the_close))
    note = "Forecasts and prices without times are dated at their question's close."
    if undated:
        note += f" The last to be scored are {counted(undated, 'question')} without a date."
    return replace(tournament, questions=questions, notes=(*tournament.notes, note), **tables)


def fixed_settings(given: Mapping[str, Any], timed: bool) -> Settings:
    """A source's own settings, under the benchmark's protocol. One that already runs season by season still does."""
    if not timed:
        protocol = "kfold"
    elif given.get("protocol") == "prior-season":
        protocol = "prior-season"
    else:
        protocol = "walk-forward"
    free = {name: value for name, value in given.items() if name not in FIXED_SETTINGS}
    return checked(Settings, free | {"protocol": protocol}, "benchmark")


def splits_for(settings: Settings, replicates: int) -> int:
    """How often each replicate is split anew. Replicates are new splits too, so with several there are fewer."""
    return ceil(SPLITS / replicates) if settings.protocol == "kfold" else 1


def describe(settings: Settings, replicates: int) -> str:
    splits = splits_for(settings, replicates)
    if settings.protocol == "kfold":
        text = f"{counted(splits, 'split')} into {settings.folds} folds"
    elif settings.protocol == "prior-season":
        text = "forward, season by season"
    else:
        text = "forward in time"
    return f"{text}, {replicates} replicates" if replicates > 1 else text
