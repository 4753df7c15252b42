"""A hub's task columns, which together name a question, and what they say about it."""

from collections.abc import Sequence

import pandas as pd

from simulator.data.columns import TIME
from simulator.readers.dates import holds_dates
from simulator.readers.platforms.hub_config import HubConfig
from simulator.readers.platforms.published import cells_of, codes, moments, time_texts
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, folded, relabel
from simulator.readers.tables.shapes import joined_ids

MODEL = "model_id"
TYPE = "output_type"
TYPE_ID = "output_type_id"
ORACLE = "oracle_value"
OUTPUT_COLUMNS = (TYPE, TYPE_ID, "value")
ROUNDS = ("reference_date", "origin_date", "forecast_date")
ROUND_ID = "round_id"
TARGET_DATES = ("target_end_date", "target_date")
USUAL_TASKS = ("target", "location", *ROUNDS, "horizon", *TARGET_DATES)
_NOT_TASKS = (MODEL, "team_abbr", "model_abbr", TYPE, TYPE_ID, "value", ORACLE, "as_of", "aggregate", "column 1")
_DAY = pd.Timedelta(days=1)
_DAYS_IN = {"day": 1, "week": 7, "month": 31}


def one_spelling(names: pd.Series) -> pd.Series:
    """Each team writes its own files, and one's "Low" is another's "low"."""
    return names.groupby(relabel(names, folded), observed=True).transform("first")


def task_columns(sheet: Sheet, hints: Hints) -> list[str]:
    extra = hints.extra_headers.values()
    others = {plain(name) for name in (*_NOT_TASKS, *USUAL_TASKS, *extra, hints.columns.get("aggregate", ""))}
    names = [*USUAL_TASKS, *sorted(column for column in sheet.cells if plain(column) not in others)]
    return [name for name in names if sheet.find(name)]


def round_columns(sheet: Sheet, config: HubConfig, hints: Hints) -> list[str]:
    """Return the task columns that say when a round was. The one that the hub itself names is first."""
    spellings = {plain(name): name for name in task_columns(sheet, hints)}
    names = (*config.rounds, *ROUNDS, hints.columns.get("time", ""), "nowcast_date", ROUND_ID)
    found = dict.fromkeys(spellings[plain(name)] for name in names if plain(name) in spellings)
    return [name for name in found if name in ROUNDS or holds_dates(cells_of(sheet, name))]


def tasks_of(sheet: Sheet, config: HubConfig, hints: Hints) -> pd.DataFrame:
    """Each row's, in one spelling."""
    tasks = pd.DataFrame({name: one_spelling(codes(sheet, name)) for name in task_columns(sheet, hints)})
    for name in tasks.columns.intersection([*ROUNDS, *config.rounds, *TARGET_DATES]):
        tasks[name] = time_texts(moments(sheet, hints, name), "D").astype(str)
    if "location" in tasks:
        # A spreadsheet drops the zero of 01.
        tasks["location"] = tasks["location"].str.replace(r"^(\d)$", r"0\1", regex=True)
    return tasks.reset_index(drop=True)


def _without_target_date(tasks: pd.DataFrame) -> pd.Series:
    return joined_ids(tasks.drop(columns=list(TARGET_DATES), errors="ignore")).astype(str)


def _has_horizons(tasks: pd.DataFrame) -> bool:
    return "horizon" in tasks and bool(tasks["horizon"].ne("").all())


def with_target_dates(tasks: pd.DataFrame) -> pd.DataFrame:
    """Fill in a blank target date from the other rows of the same round and horizon, where they agree on one."""
    if not _has_horizons(tasks):
        return tasks
    filled = {}
    for name in tasks.columns.intersection(TARGET_DATES):
        stated = tasks[name].mask(tasks[name] == "")
        alike = stated.groupby(_without_target_date(tasks))
        filled[name] = stated.fillna(alike.transform("first").where(alike.transform("nunique") == 1)).fillna("")
    return tasks.assign(**filled)


def has_disputed_date(tasks: pd.DataFrame) -> pd.Series:
    """Return which tasks share their round and horizon with one that has another target date."""
    if not _has_horizons(tasks):
        return pd.Series(False, tasks.index)
    return first_date(tasks, TARGET_DATES).groupby(_without_target_date(tasks)).transform("nunique") > 1


def ids_of(tasks: pd.DataFrame) -> pd.Series:
    """Return each question's id: all its tasks, less a target date that follows from the round and the horizon."""
    ids = joined_ids(tasks).astype(str)
    return ids.where(has_disputed_date(tasks), _without_target_date(tasks)) if _has_horizons(tasks) else ids


def targets_of(tasks: pd.DataFrame) -> pd.Series:
    """A hub with one target has no column for it."""
    return tasks.get("target", pd.Series("", tasks.index))


def first_date(tasks: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """Return each task's date from the first of these columns that has one."""
    dates = pd.Series(pd.NaT, tasks.index, TIME)
    for name in filter(tasks.__contains__, names):
        dates = dates.fillna(pd.to_datetime(tasks[name], format="ISO8601").astype(TIME))
    return dates


def _target_days(questions: pd.DataFrame, config: HubConfig) -> pd.Series:
    """Without a column for it, the target's date is so many steps after the round. They are weeks unless stated."""
    horizon = pd.to_numeric(questions.get("horizon", pd.Series("", questions.index)), errors="coerce")
    step = targets_of(questions).map(config.time_units).map(_DAYS_IN).fillna(_DAYS_IN["week"])
    ahead = first_date(questions, config.rounds) + pd.to_timedelta(horizon * step, unit="D")
    return first_date(questions, TARGET_DATES).fillna(ahead)


def what_is_forecast(questions: pd.DataFrame, config: HubConfig) -> pd.DataFrame:
    """Return the tasks without the round, and with the target's date in place of the horizon."""
    tasks = questions.drop(columns=config.rounds, errors="ignore")
    target_day = _target_days(questions, config)
    if target_day.isna().all():
        return tasks
    undated = tasks.drop(columns=["horizon", *TARGET_DATES], errors="ignore")
    return undated.assign(target_end_date=time_texts(target_day, "D"))


def described(questions: pd.DataFrame, config: HubConfig) -> pd.DataFrame:
    """A round is one day. An outcome is known after its target date or, with none, once all the others are."""
    round_day = first_date(questions, config.rounds)
    target_day = _target_days(questions, config)
    last_day = pd.concat([round_day, target_day], axis=1).max(axis=1)
    known = last_day.where(target_day.notna(), last_day.max())

    # Questions that share an outcome stay together in splits.
    outcome_tasks = what_is_forecast(questions, config)
    wordings = []
    for tasks in questions.to_dict("records"):
        target = tasks.pop("target", "")
        details = [f"{str(name).replace('_', ' ')} {value}" for name, value in tasks.items() if value]
        wordings.append(", ".join(filter(None, [config.names.get(target, target), *details])))
    facts = {
        "text": wordings,
        "group": joined_ids(outcome_tasks) if len(outcome_tasks.columns) else "",
        "opened": round_day,
        "closed": round_day + _DAY,
        "resolved": known + _DAY,
    }
    return pd.DataFrame(facts, questions.index)
