"""A hub's oracle output, which says what happened. Several questions may share an outcome."""

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, counted, listing
from simulator.data.numeric_questions import as_moments
from simulator.readers.numbers import numbers
from simulator.readers.platforms.download import Download
from simulator.readers.platforms.hub_config import HubConfig
from simulator.readers.platforms.hub_paths import with_partition
from simulator.readers.platforms.hub_tasks import (
    ORACLE,
    TYPE,
    TYPE_ID,
    USUAL_TASKS,
    targets_of,
    tasks_of,
    what_is_forecast,
)
from simulator.readers.platforms.published import labels, moments, stacked, texts, with_roles
from simulator.readers.quantities import is_quantity, quantities
from simulator.readers.sheet import Sheet, folded, per_value, relabel, varies_within

_END = "target_end_date"


def check_categories(sheet: Sheet) -> None:
    sheet.check(sheet["option"] == "", "option", f"a pmf row needs its category in '{TYPE_ID}'. Fill it in.")


def _folded(tasks: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: relabel(values, folded).astype(str) for name, values in tasks.items()})


def _rows(download: Download, kind: str) -> Sheet | None:
    """Those of `pmf` or `cdf`, or those that give the `quantity` itself."""
    if "oracle" not in download:
        return None
    sheet = with_roles(stacked(list(map(with_partition, download.files["oracle"]))), outcome=ORACLE, option=TYPE_ID)
    types = texts(sheet, TYPE).str.lower()
    kinds = types.where(types.isin(["pmf", "cdf"]), "quantity")
    return sheet.keep((kinds == kind).to_numpy()) if (kinds == kind).any() else None


def _with_one_target_date(tasks: pd.DataFrame) -> pd.DataFrame:
    """Hubs have two names for that column."""
    return tasks if _END in tasks else tasks.rename(columns={"target_date": _END})


def _check_tells_apart(sheet: Sheet, questions: pd.DataFrame, shared: list[str], config: HubConfig) -> None:
    """Stop if one row of the oracle would resolve questions about different targets, places or dates."""
    about = what_is_forecast(questions, config)
    for name in about.columns.intersection(USUAL_TASKS).difference(shared):
        if varies_within(about[name], *(questions[key] for key in shared)):
            lacking = [name] if name in questions else [*config.rounds[:1], "horizon"]
            columns = " and ".join(f"'{column}'" for column in lacking)
            raise InputError(f"{sheet.name} does not say which {name} an outcome is for. Add the models' {columns}.")


def _latest(rows: pd.DataFrame, questions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the rows that match each question on these keys, in their latest version."""
    is_revised = rows["as_of"] < rows.groupby(keys)["as_of"].transform("max")
    return _folded(questions[keys]).reset_index(names="question").merge(rows[~is_revised].dropna(subset="value"))


def _holds_in_any_round(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Return which rows are of a target whose outcome on a date is the same in every round, as a trend's is not.

    Trends are mostly categories, so those count only if the oracle repeats an outcome in another round.
    """
    details = rows.columns.intersection(["category", "threshold", "as_of"])
    by_outcome = rows.groupby([*keys, *details], dropna=False)["value"]
    differs = (by_outcome.transform("nunique") > 1).groupby(targets_of(rows)).transform("any")
    repeats = (by_outcome.transform("size") > 1).groupby(targets_of(rows)).transform("any")
    return ~differs & (repeats | ("category" not in rows))


def _from_other_rounds(rows: pd.DataFrame, questions: pd.DataFrame, keys: list[str], notes: list[str]) -> pd.DataFrame:
    """Return the rows that have these questions' target dates, where they hold in any round."""
    rows = rows[rows[_END] != ""]
    on_date = _latest(rows.assign(holds=_holds_in_any_round(rows, keys)), questions, keys)
    if taken := on_date["question"][on_date["holds"]].nunique():
        notes.append(f"{counted(taken, 'outcome')} taken from another round with the same target date.")
    if withheld := on_date["question"][~on_date["holds"]].nunique():
        notes.append(
            f"{counted(withheld, 'question')} left open: the oracle has the target date only for another round, and "
            "the outcome may depend on the round. Add rows for their own."
        )
    return on_date[on_date["holds"]]


def _matched(
    sheet: Sheet, questions: pd.DataFrame, config: HubConfig, download: Download, **columns: object
) -> pd.DataFrame:
    """Return these columns of the rows about each question. One is the `value`.

    A question that has no row for its own round and horizon takes that of another with the same target date.
    """
    tasks = _with_one_target_date(tasks_of(sheet, config, download.hints))
    questions = _with_one_target_date(questions)
    shared = [name for name in tasks if name in questions]
    if not shared:
        raise InputError(f"{sheet.name} has none of the columns that name a question: {listing(questions)}.")
    as_of = moments(sheet, download.hints, "as_of").to_numpy()
    rows = _folded(tasks[shared]).assign(**columns, as_of=as_of)
    matched = _latest(rows, questions, shared)

    by_date = [name for name in shared if name not in (*config.rounds, "horizon")]
    if _END in by_date and by_date != shared:
        borrowed = _from_other_rounds(rows, questions.drop(matched["question"]), by_date, download.notes)
        matched = pd.concat([matched, borrowed], ignore_index=True)
    _check_tells_apart(sheet, questions.loc[matched["question"].unique()], shared, config)
    return matched[["question", *columns]].drop_duplicates()


def _check_one_each(sheet: Sheet, questions: pd.Series) -> None:
    twice = questions[questions.duplicated()]
    if len(twice):
        raise InputError(f"{sheet.name} gives more than one outcome for {listing(twice.unique(), 3)}. Keep one.")


def _marks(sheet: Sheet) -> np.ndarray:
    values = numbers(sheet, "outcome")
    sheet.check((values > 0) & (values != 1), "outcome", "{} is neither 1 nor 0, as on a pmf or cdf row it must be.")
    return values


def category_marks(download: Download, questions: pd.DataFrame, config: HubConfig) -> pd.DataFrame:
    """The oracle's value for each category of each question."""
    sheet = _rows(download, "pmf")
    if sheet is None:
        return pd.DataFrame({"question": [], "category": [], "value": []})
    check_categories(sheet)
    names = labels(sheet, TYPE_ID).to_numpy()
    matched = _matched(sheet, questions, config, download, category=names, value=_marks(sheet))
    _check_one_each(sheet, matched["question"][matched["value"] == 1])
    return matched


def _stated(download: Download, questions: pd.DataFrame, config: HubConfig) -> pd.Series:
    sheet = _rows(download, "quantity")
    if sheet is None:
        return pd.Series(dtype=object)
    values, _ = quantities(sheet, "outcome", download.hints)
    matched = _matched(sheet, questions, config, download, value=values, text=texts(sheet, ORACLE).to_numpy())
    matched = matched.drop_duplicates(["question", "value"])
    _check_one_each(sheet, matched["question"])
    return matched.set_index("question")["text"]


def _bracketed(download: Download, questions: pd.DataFrame, config: HubConfig) -> pd.DataFrame:
    """Rows of a cdf say only between which two thresholds the outcome lies, so it is put midway."""
    sheet = _rows(download, "cdf")
    if sheet is None or questions.empty:
        return pd.DataFrame(columns=["outcome", "lower", "upper"])
    sheet = sheet.keep(per_value(sheet["option"], is_quantity, bool))
    thresholds, is_date = quantities(sheet, "option", download.hints)
    rows = _matched(sheet, questions, config, download, value=_marks(sheet), threshold=thresholds, is_date=is_date)
    by_question = rows.groupby("question")
    passed = rows["threshold"].where(rows["value"] == 0).groupby(rows["question"]).max()
    reached = rows["threshold"].where(rows["value"] == 1).groupby(rows["question"]).min()
    if (passed >= reached).any():
        raise InputError(f"{sheet.name} gives more than one outcome for {listing(passed.index[passed >= reached], 3)}.")

    def written(values: pd.Series) -> pd.Series:
        dated = values[by_question["is_date"].any()]
        return values.astype(object).mask(values.index.isin(dated.index), as_moments(dated).astype(object))

    outcome = written((passed + reached) / 2).mask(passed.isna(), "below").mask(reached.isna(), "above")
    bounds = {"lower": written(by_question["threshold"].min()), "upper": written(by_question["threshold"].max())}
    return pd.DataFrame({"outcome": outcome, **bounds, "open_lower": "yes", "open_upper": "yes"})


def numeric_outcomes(download: Download, questions: pd.DataFrame, is_cdf: pd.Series, config: HubConfig) -> pd.DataFrame:
    """By question, the `outcome`, with the bounds that it may lie beyond."""
    stated = _stated(download, questions, config)
    bracketed = _bracketed(download, questions[is_cdf & ~questions.index.isin(stated.index)], config)
    if len(bracketed):
        download.notes.append(
            f"The oracle gives {len(bracketed):,} outcomes only as lying between two thresholds. Each is put midway."
        )
    return pd.concat([stated.to_frame("outcome").astype(object), bracketed]).reindex(questions.index)
