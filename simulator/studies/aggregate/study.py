"""`aggregate`: probabilities for the questions that are still open."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd
from natsort import natsort_keygen, ns

from simulator._utils.arrays import one_thread
from simulator._utils.errors import InputError, command, listing, option
from simulator._utils.formatting import Displayed
from simulator.aggregators.contract import Saved, has_learned
from simulator.data.tournament import Tournament
from simulator.evaluation.methods import (
    PUBLISHED,
    Aggregators,
    Key,
    Method,
    file_references,
    parse_methods,
    resolve_methods,
    runnable,
)
from simulator.evaluation.result import SIMULATED
from simulator.evaluation.settings import AsOf, Settings, as_of_text
from simulator.readers.platforms.hub_output import hub_output
from simulator.readers.sources import ReadingKeywords, ReadOptions, Source, lists_keywords, open_source
from simulator.studies.aggregate.columns import (
    POOLED,
    at_levels,
    for_reading,
    telling_columns,
    with_dates,
    with_quantiles,
)
from simulator.studies.aggregate.digest import Digest
from simulator.studies.aggregate.files import WeeklyFiles
from simulator.studies.aggregate.news import news_since
from simulator.studies.aggregate.notes import Notes
from simulator.studies.aggregate.open_questions import (
    COLUMNS,
    FEWEST_REFITS,
    RESAMPLES,
    WHERE,
    OpenQuestions,
    PastDays,
    affordable_refits,
    intervals,
    without_the_future,
)
from simulator.studies.aggregate.page import weekly_page
from simulator.studies.inputs import carrying_meta, check_has_meta, check_whole, data_files, plugin_files


class Brief(NamedTuple):
    """What the terminal shows: the answer, a few rows, what could change that answer, and how the data was read."""

    answer: str
    title: str
    table: pd.DataFrame
    caveats: list[str]
    reading_log: list[str]


@dataclass(eq=False, repr=False)
class Aggregation(Displayed):
    """The probabilities that `aggregate` gives, with their history and the leaderboard.

    Attributes
    ----------
    probabilities : DataFrame
        Each open question's `probability`, with its interval from `low` to `high`. With times, also the `change`
        that new forecasts made, the `total_change` that includes refitting, and the age of its forecasts. A numeric
        question has a row for each `quantile`, with its `value` in place of a probability.
    history : DataFrame
        Each `probability` as it would have stood at the end of each earlier `date`.
    leaderboard : DataFrame
        The forecasters, by their scores on the resolved questions.
    notes : list of str
        How the data was read, and what the methods learned from.
    fitted : dict
        The fits, by arm and aggregator.
    files : list of Path
        What was written.
    unanswered : DataFrame
        The open questions that have no standing forecast, and so no probability.
    brief : Brief or None
        What `ptsim aggregate` prints. A result that was loaded from files has none.

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "rain", "probability": [0.9, 0.6]})
    >>> simulator.aggregate(table, max, resamples=0).to_markdown().splitlines()[-1]
    '| rain | 0.900 |  |  | 2 |'
    """

    probabilities: pd.DataFrame
    history: pd.DataFrame
    leaderboard: pd.DataFrame
    notes: list[str]
    fitted: dict[tuple[str, str], Any]
    files: list[Path] = field(default_factory=list)
    unanswered: pd.DataFrame = field(default_factory=pd.DataFrame)
    brief: Brief | None = None

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open the `probabilities.csv` in a folder, and the tables beside it. Notes and fits are not stored there."""
        files = WeeklyFiles(Path(folder, "probabilities.csv"), None, None)
        return cls(**files.read(), notes=[], fitted={})

    def heading(self) -> str:
        return "Open questions"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The probabilities and the main quantiles, with long texts cut short."""
        return for_reading(at_levels(self.probabilities), digits)

    def findings(self) -> list[str]:
        return [self.brief.answer] if self.brief else []

    def caveats(self) -> list[str]:
        return self.notes


def _with_the_rest(methods: list[Method], tournament: Tournament) -> list[Method]:
    """Add markets' prices and a platform's own aggregates, which are shown whatever was asked for."""
    lacks_a_price = tournament.markets and not any(method.reads == "prices" for method in methods)
    return [*methods, *resolve_methods("last-price" if lacks_a_price else []), PUBLISHED]


def _in_natural_order(table: pd.DataFrame) -> pd.DataFrame:
    """Sort by question, with q2 before q10. Within one, the arms, aggregators and options keep their order."""
    question = table.index.get_level_values("question")
    in_order = sorted(question.unique(), key=natsort_keygen(alg=ns.IGNORECASE))
    return table.iloc[np.argsort(pd.Index(in_order).get_indexer(question), kind="stable")]


def _fit_to_save(fitted: dict[Key, Any], notes: list[str]) -> Any:
    learned = {key: fit for key, fit in fitted.items() if has_learned(fit) and not isinstance(fit, Saved)}
    if len(learned) > 1:
        raise InputError(
            f"{option('save_fit')} holds one fit, and these learned: {listing(map(str, learned))}. "
            f"Ask for one aggregator, and choose one arm with {option('where')}."
        )
    if not learned:
        notes.append("No fit was saved, as no aggregator learned anything here.")
    return next(iter(learned.values()), None)


def _past_days(present: OpenQuestions, since: str | None) -> PastDays:
    """Plan the history. The less data there is, the more often it refits: at most at each tenth more questions."""
    usual = "1d" if present.tournament.in_rounds else "7d"
    refit_growth = 1 + FEWEST_REFITS / affordable_refits(len(present.tournament.forecasts))
    return PastDays(present, since or usual, refit_growth)


def _current(
    present: OpenQuestions, methods: list[Method], resamples: int | None, seed: int, notes: Notes
) -> tuple[pd.DataFrame, dict[Key, Any]]:
    """The probabilities with their intervals, and the fits."""
    table, fitted = present.forecasts(methods)
    if table.empty:
        unanswered = present.unanswered(pd.Index([])).index
        named = f" These are unanswered: {listing(unanswered)}." if len(unanswered) else ""
        raise InputError(
            f"No open question has a forecast.{named} Leave open questions' outcomes blank, "
            f"give {option('as_of')} another date, or use {command('compare')}."
        )
    notes.on_fits(fitted)

    refits = affordable_refits(len(present.tournament.forecasts)) if resamples is None else resamples
    resamples = RESAMPLES if resamples is None else resamples
    table[["low", "high"]] = intervals(present, methods, table["probability"], fitted, resamples, refits, seed)
    is_poll = table.index.isin(present.tournament.polls, level="arm")
    table.loc[table["n_forecasters"] < 2, ["low", "high"]] = np.nan
    if table["low"].notna().any():
        notes.on_intervals(fitted, resamples, refits)
    table["n_forecasters"] = table["n_forecasters"].astype("Int64").where(is_poll)
    return _in_natural_order(table), fitted


def _with_changes(
    table: pd.DataFrame, history: pd.DataFrame, past: PastDays, methods: list[Method], fitted: dict[Key, Any]
) -> pd.DataFrame:
    """Add the change that new forecasts made, their number in a poll, and the total change."""
    news = news_since(past, methods, fitted, table["probability"])
    news["new_forecasts"] = news["new_forecasts"].astype("Int64").where(table["n_forecasters"].notna())
    return table.assign(total_change=past.total_change(history, table)).join(news)


@lists_keywords
def aggregate(
    source: Source,
    aggregators: Aggregators = "auto",
    *,
    as_of: AsOf | None = None,
    since: AsOf | None = None,
    history: bool = True,
    resamples: int | None = None,
    seed: int = 1,
    out: str | Path | None = None,
    page: str | Path | None = None,
    save_fit: str | Path | None = None,
    overwrite: bool = False,
    **reading: Unpack[ReadingKeywords],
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
    since : str, date or timedelta, optional
        What `change` is measured from: a date, or a time before the data's last day, such as ``"14d"``. A week by
        default.
    history : bool
        Work out the earlier days, and the changes.
    resamples : int, optional
        The refits behind each interval; 0 for none. By default there are 30 resamples, and beyond 100,000 forecasts
        only some of them are refitted.
    seed : int
        The seed of those resamples.
    out : path, optional
        A file for the probabilities. The leaderboard, the history and any unanswered questions are written beside it.
    page : path, optional
        An `.html` file for a page of what moved, what is new, all the questions and the leaderboard.
    save_fit : path, optional
        An `.npz` file for the fit, which can then be given as an aggregator.
    overwrite : bool
        Replace those files.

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
    options = ReadOptions(**reading)
    check_whole("seed", seed, least=0)
    if resamples is not None:
        check_whole("resamples", resamples, least=0)
    day = None if as_of == "now" else as_of_text(as_of)
    specs = parse_methods(aggregators)
    files = WeeklyFiles(*(Path(path) if path else None for path in (out, page, save_fit)))
    with files.claimed():
        inputs = data_files(source, options, besides=files.earlier_results())
        files.check(overwrite, inputs + plugin_files(file_references(specs)))

        methods = resolve_methods(specs)
        options = carrying_meta(source, options, methods)
        data = open_source(source, options)
        tournament = data.tournament if day else without_the_future(data.tournament)
        check_has_meta(tournament, methods)
        methods, meta_notes = runnable(methods, tournament)
        methods = _with_the_rest(methods, tournament)
        present = OpenQuestions(tournament, day)
        past = None
        if history and present.calendar.timed:
            past = _past_days(present, as_of_text(since, "since"))
        elif since is not None:
            raise InputError(f"{option('since')} needs the history, and data with times.")

        notes = Notes(present, caveats=meta_notes)
        days = pd.DataFrame(columns=COLUMNS)
        with one_thread():
            table, fitted = _current(present, methods, resamples, seed, notes)
            fit = _fit_to_save(fitted, notes.caveats) if save_fit else None
            if past:
                days = past.history(methods, table)
                table = _with_changes(table, days, past, methods, fitted)
                notes.on_changes(past)
            leaderboard = present.leaderboard(Settings(**data.settings))

        unanswered = _in_natural_order(present.unanswered(table.index.get_level_values("question"))).reset_index()
        table = with_quantiles(tournament, table.reset_index())
        days = with_quantiles(tournament, days)
        notes.on_questions(table, unanswered)
        shown = telling_columns(table, present)
        labels = [column for column in shown if column in WHERE]
        pooled = [column for column in shown if column in POOLED]
        tables = {
            "probabilities": with_dates(tournament, table[shown]),
            "history": with_dates(tournament, days[[*labels, "date", *pooled]]),
            "leaderboard": leaderboard,
            "unanswered": unanswered,
        }

        digest = Digest(present, past, table, fitted)
        html = weekly_page(data.title, digest, days, unanswered, leaderboard, notes) if page else ""
        to_write = dict(tables)
        for_a_hub = hub_output(tournament, table[table["arm"].isin(tournament.polls)]) if out else None
        if for_a_hub is not None:
            to_write["probabilities"] = for_a_hub
            notes.caveats.append(f"{out} is in hubverse's format, which has no place for intervals.")
        written = files.write(to_write, html, fit, notes.caveats)

    reading_log = list(tournament.notes)
    caveats = [SIMULATED, *notes.caveats] if tournament.origin else notes.caveats
    brief = Brief(digest.answer(), *digest.short_table(tables["probabilities"]), caveats, reading_log)
    all_notes = [*reading_log, *caveats, *notes.details]
    return Aggregation(**tables, notes=all_notes, fitted=dict(fitted.items()), files=written, brief=brief)
