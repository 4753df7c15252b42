"""`aggregate`: probabilities for the questions that are still open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from simulator.aggregators.auto import Auto, reliance
from simulator.arrays import Array
from simulator.data.columns import BINARY
from simulator.data.tournament import Tournament
from simulator.display import Displayed
from simulator.errors import InputError
from simulator.evaluation.baseline import Key
from simulator.evaluation.method_spec import Aggregators, file_references
from simulator.evaluation.methods import Method, parse_methods, resolve_methods
from simulator.evaluation.open_questions import AWAITING, OpenQuestions
from simulator.evaluation.settings import AsOf, as_of_text
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.readers import Format
from simulator.io.sources import Source, open_source
from simulator.output import check_file, columns_of, write_tables
from simulator.progress import track
from simulator.spelling import command, option
from simulator.studies.inputs import data_files, plugin_files
from simulator.studies.resample import resampled


@dataclass(eq=False, repr=False)
class Aggregation(Displayed):
    """What `aggregate` found.

    Attributes
    ----------
    probabilities : DataFrame
        Each open question's `probability`, with its interval from `low` to `high`.
    leaderboard : DataFrame
        The forecasters, by their scores on the resolved questions.
    notes : list of str
        How the data was read, and what the methods learned from.
    fitted : dict
        The fits, by arm and aggregator.
    files : list of Path
        What was written.

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "rain", "probability": [0.9, 0.6]})
    >>> simulator.aggregate(table, max, resamples=0).to_markdown().splitlines()[-1]
    '| rain | 0.900 |  |  | 2 |'
    """

    probabilities: pd.DataFrame
    leaderboard: pd.DataFrame
    notes: list[str]
    fitted: dict[tuple[str, str], Any]
    files: list[Path] = field(default_factory=list)

    def heading(self) -> str:
        return "Open questions"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        return self.probabilities

    def caveats(self) -> list[str]:
        return self.notes


def _interval(probability: Array, draws: Array) -> tuple[Array, Array]:
    """From the draws' standard deviation on the arcsine scale, which needs few draws and stays within 0 to 1."""
    angle = np.arcsin(np.sqrt(probability))
    drawn_angles = pd.DataFrame(np.arcsin(np.sqrt(draws)))
    margin = (stdtrit(drawn_angles.count() - 1, 0.975) * drawn_angles.std()).to_numpy()
    low = np.sin(np.maximum(angle - margin, 0)) ** 2
    high = np.sin(np.minimum(angle + margin, np.pi / 2)) ** 2
    return np.minimum(low, probability), np.maximum(high, probability)


def _forecast(
    tournament: Tournament, present: OpenQuestions, methods: list[Method], as_of: str | None, resamples: int, seed: int
) -> tuple[pd.DataFrame, dict[Key, Any]]:
    table, fitted = present.forecasts(methods)
    if table.empty:
        raise InputError(
            "No open question has a forecast. Leave open questions' outcomes blank, "
            f"give {option('as_of')} an earlier date, or use {command('compare')}."
        )
    rng = np.random.default_rng(seed)
    draws = np.empty((resamples, len(table)))
    for draw in track(range(resamples), "Resamples"):
        other = resampled(tournament, rng, fixed=~present.known)
        redrawn, _ = OpenQuestions(other, as_of).forecasts(methods)
        draws[draw] = redrawn["probability"].reindex(table.index)
    table["low"], table["high"] = _interval(table["probability"].to_numpy(), draws)

    table = table.reset_index().astype({"n_forecasters": "Int64"})
    is_price = table["arm"].isin(tournament.markets + tournament.published)
    table.loc[is_price | (table["n_forecasters"] < 2), ["low", "high"]] = np.nan
    table.loc[is_price, "n_forecasters"] = pd.NA
    return table, fitted


def _how_fitted(key: Key, fit: Any) -> str:
    if not fit.fitted_:
        return f"{key} had too few resolved questions to learn from, and ran unfitted."
    relied = f", and relied on {reliance(fit.shares_)}" if isinstance(fit, Auto) else ""
    return f"{key} learned from {len(fit.trained_on_)} resolved questions{relied}."


def _notes(table: pd.DataFrame, present: OpenQuestions, as_of: str | None, resamples: int) -> list[str]:
    notes = []
    unanswered = int(present.waiting.sum()) - table["question"].nunique()
    if unanswered:
        notes.append(f"{unanswered} open questions have no forecast yet, and are left out.")
    closed = table["question"][table["status"] == AWAITING].nunique()
    if closed:
        notes.append(f"{closed} questions have closed and await their outcome. Their forecasts are as of the close.")
    if as_of and present.calendar.undated:
        notes.append("Questions with no closing date count as resolved from the day after their last forecast.")
    if resamples:
        notes.append(
            f"low and high are a 95% interval from {resamples} refits on resampled forecasters and resolved questions. "
            "It covers what the method would say with another such crowd and history, not the true chance: "
            "an error that the whole crowd shares is outside it."
        )
    return notes


def _telling_columns(table: pd.DataFrame, present: OpenQuestions) -> list[str]:
    says_nothing = {
        "arm": table["arm"].nunique() == 1,
        "aggregator": table["aggregator"].nunique() == 1,
        "option": (table["option"] == BINARY[0]).all(),
        "status": np.isnan(present.calendar.closed).all(),
        "median_age_days": not present.calendar.timed,
    }
    where = ["arm", "aggregator", "question", "option"]
    columns = [*where, "probability", "low", "high", "n_forecasters", "status", "median_age_days"]
    return [column for column in columns if not says_nothing.get(column)]


def _leaderboard_file(out: Path) -> Path:
    return out.with_stem(f"{out.stem}-leaderboard")


def _check_files(out: Path, overwrite: bool, inputs: list[Path]) -> None:
    check_file(out, overwrite, inputs)
    board = _leaderboard_file(out)
    check_file(board, overwrite, inputs)
    if board.exists() and not {"rank", "forecaster"} <= set(columns_of(board)):
        raise InputError(f"{board} is not a leaderboard, and the new one needs its name. Move or rename it.")


def _write(result: Aggregation, out: Path) -> None:
    board = _leaderboard_file(out)
    tables = {out: result.probabilities}
    if len(result.leaderboard):
        tables[board] = result.leaderboard
    write_tables(tables)
    result.files = list(tables)
    if board not in tables and board.exists():
        board.unlink()
        result.notes.append(f"This result has no leaderboard, so the earlier one, {board}, was removed.")


def aggregate(
    source: Source,
    aggregators: Aggregators = "auto",
    *,
    as_of: AsOf | None = None,
    resamples: int = 30,
    seed: int = 1,
    out: str | Path | None = None,
    overwrite: bool = False,
    questions: Table | None = None,
    prices: Table | None = None,
    orders: Table | None = None,
    forecasters: Table | None = None,
    extra: Names = (),
    columns: Mapping[str, str] | None = None,
    where: Names = (),
    scale: Scale | None = None,
    dates: DateOrder | None = None,
    forecast_columns: str | None = None,
    sheet: str | None = None,
    keep_far_dates: bool = False,
    format: Format | None = None,
) -> Aggregation:
    """Learn from the resolved questions, and give probabilities for the open ones.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes.
    aggregators : optional
        As for `compare`.
    as_of : str or date, optional
        Use only what was known at the end of this day.
    resamples : int
        The refits behind each interval; 0 for none.
    seed : int
        The seed of those resamples.
    out : path, optional
        A file for the probabilities. The leaderboard is written beside it.
    overwrite : bool
        Replace those files.
    questions, prices, orders, forecasters, extra, columns, where : optional
        As for `read`.
    scale, dates, forecast_columns, sheet, keep_far_dates, format : optional
        As for `read`.

    Returns
    -------
    Aggregation

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "rain", "probability": [0.9, 0.6]})
    >>> simulator.aggregate(table, "mean", resamples=0).probabilities["probability"].tolist()
    [0.75]
    """
    options = ReadOptions.among(locals())
    if resamples < 0:
        raise InputError(f"{option('resamples')} cannot be negative.")
    day = None if as_of == "now" else as_of_text(as_of)
    specs = parse_methods(aggregators)
    if out:
        _check_files(Path(out), overwrite, data_files(source, options) + plugin_files(file_references(specs)))
    methods = resolve_methods(specs)

    tournament = open_source(source, options).tournament
    if tournament.markets and not any(method.reads == "prices" for method in methods):
        methods += resolve_methods("last-price")
    if not tournament.polls:
        resamples = 0
    present = OpenQuestions(tournament, day)
    with threadpool_limits(1):
        table, fitted = _forecast(tournament, present, methods, day, resamples, seed)

    on_fits = [_how_fitted(key, fit) for key, fit in fitted.items() if getattr(fit, "learns", False)]
    notes = [*tournament.notes, *on_fits, *_notes(table, present, day, resamples)]
    result = Aggregation(table[_telling_columns(table, present)], present.leaderboard(), notes, dict(fitted.items()))
    if out:
        _write(result, Path(out))
    return result
