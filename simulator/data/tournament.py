"""The `Tournament`: the one validated type in which simulated and real data meet."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within, sorted_by, starts_of, starts_run
from simulator._utils.errors import InputError, counted, listing
from simulator.data import numeric
from simulator.data.choices import question_type
from simulator.data.columns import (
    BINARY,
    COLUMNS,
    FIRST_ROUND,
    OPTIONAL_COLUMNS,
    QUANTILE_COLUMNS,
    WITH_EXTRA,
    conform,
    no_rows,
    refuse,
)
from simulator.data.distributions import PERCENTILES
from simulator.data.question_types import Layout

MAX_OPTIONS = 100
MAX_PROBABILITIES = 10_000_000
MAX_QUANTILES = 12_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Tournament:
    """Questions, and what polls and markets said about them.

    `read` and `simulate` make one. Made directly, it checks the tables and adds the columns that they lack.

    Parameters
    ----------
    questions : DataFrame
        `question`, and optionally `outcome` (the option that came true), `options` (yes and no by default),
        `ordered`, `voided`, `opened`, `deadline`, `closed`, `resolved`, `season`, `group`, `text` and `weight`
        (how much it counts in every score; 1 by default). Peer and baseline scores divide by `scheduled_days` where it
        is given, and otherwise by the time from the opening to the deadline.
        Times are moments: a question that is open all through 30 June closes at the start of 1 July.
        A numeric question may have a `scale` (linear, log or date), a `unit`, bounds `lower` and `upper`, which are
        closed unless `open_lower` or `open_upper` is true, and the `edges` of the bins that a market trades. Its
        outcome is a number, a date, or `below` or `above` an open bound.
    forecasts : DataFrame
        `forecaster`, `question` and `probability`, and optionally `time`, `option`, `arm`, `team` and `withdrawn`.
        A forecast on two options is one row, for the first. On more, it has a row for each. A numeric forecast has
        a row for each of its question's levels, with a `quantile` (the level) and a `value` in place of a probability.
        Dates as values and bounds are days since 1970. `read` adds a `baseline_score` to lists of chances, for `rank`.
        Also for `rank`, `peer_rival` is false where others' peer scores ignore a forecast, and `on_offer` is false on
        the row of an option that could not be chosen at the time.
    prices, orders, trades, accounts : DataFrame
        A market's records. Prices are probabilities.
    forecasters : DataFrame
        `forecaster` and their attributes. With a `time`, a row holds from then until that person's next.
    aggregates : DataFrame
        Pools that a platform published, which are entrants and never people. It is laid out as `forecasts` is, with
        the pool's name as `arm`, and no `forecaster`.
    extra : sequence of str
        The further columns of `forecasts` and `forecasters` that aggregators may see. All others are dropped,
        since a stray one may hold the outcome.
    hub_tasks : DataFrame, optional
        For a hubverse hub, each question's task columns and output type, by id, for writing pools in its format.
    hub_baselines : mapping, optional
        For a hub, whether each model is a baseline, where its metadata says. The names are in lower case.
    notes : tuple of str
        How the data was read.
    origin : str
        A simulation's seed and replicate, as every simulation gives its questions and people the same ids.

    Examples
    --------
    >>> import pandas as pd
    >>> from simulator import Tournament
    >>> questions = pd.DataFrame({"question": ["rain"], "outcome": ["yes"]})
    >>> forecasts = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "rain", "probability": [0.9, 0.6]})
    >>> Tournament(questions, forecasts)
    <Tournament: 1 questions (1 resolved), 2 forecasters; polls: poll>
    """

    questions: pd.DataFrame
    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    prices: pd.DataFrame = field(default_factory=pd.DataFrame)
    orders: pd.DataFrame = field(default_factory=pd.DataFrame)
    trades: pd.DataFrame = field(default_factory=pd.DataFrame)
    accounts: pd.DataFrame = field(default_factory=pd.DataFrame)
    forecasters: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    aggregates: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    extra: Sequence[str] = field(default=(), kw_only=True)
    hub_tasks: pd.DataFrame | None = field(default=None, kw_only=True)
    hub_baselines: Mapping[str, bool] = field(default_factory=dict, kw_only=True)
    notes: tuple[str, ...] = ()
    origin: str = ""

    def __post_init__(self) -> None:
        self._set("extra", self._checked_extra())
        for name, table in self.tables().items():
            self._set(name, self._conformed(name, table))
        self._set("questions", self._checked_questions())
        self._set("forecasts", self._checked_forecasts(self.forecasts))
        self._set("aggregates", self._checked_forecasts(self.aggregates, author="arm"))
        self._check_forecasters()
        self._check_market(self.prices, author="market")
        self._check_market(self.orders, author="forecaster")
        both = set(self.polls) & set(self.markets)
        if both:
            raise InputError(f"Arm '{min(both)}' has both forecasts and prices. Give the two different names.")
        taken = set(self.published) & {*self.polls, *self.markets}
        if taken:
            raise InputError(f"The aggregate '{min(taken)}' has the name of an arm. Give it another.")

    def __repr__(self) -> str:
        people = len({*self.forecasts["forecaster"].cat.categories, *self.orders["forecaster"].cat.categories})
        resolved = self.questions["outcome"].notna().sum()
        parts = [f"{len(self.questions):,} questions ({resolved:,} resolved), {people:,} forecasters"]
        named = {"polls": self.polls, "markets": self.markets, "published": self.published, "extra": self.extra}
        parts += [f"{kind}: {listing(names, 5)}" for kind, names in named.items() if names]
        return f"<Tournament: {'; '.join(parts)}>"

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by name."""
        return {name: getattr(self, name) for name in COLUMNS}

    def noted(self, notes: Iterable[str]) -> "Tournament":
        """Return the same tables with other notes."""
        twin = copy(self)
        twin._set("notes", tuple(notes))
        return twin

    @staticmethod
    def unchecked(
        tables: Mapping[str, pd.DataFrame], extra: Sequence[str], origin: str, notes: tuple[str, ...] = ()
    ) -> "Tournament":
        """Make a tournament of tables that are known to be valid, and typed and sorted as checking would leave them."""
        tournament = object.__new__(Tournament)
        empty = {name: no_rows(name) for name in COLUMNS if name not in tables}
        vars(tournament).update(tables, **empty, extra=tuple(extra), notes=notes, origin=origin)
        vars(tournament).update(hub_tasks=None, hub_baselines={})
        return tournament

    def with_tables(self, *, note: str = "", check: bool = True, **tables: pd.DataFrame | None) -> "Tournament":
        """Return the tournament with these tables in place of its own, and any further note. None empties a table.

        Without `check`, they must be as `unchecked` needs them.
        """
        changed: dict[str, Any] = {name: no_rows(name) if table is None else table for name, table in tables.items()}
        notes = (*self.notes, note) if note else self.notes
        if check:
            return replace(self, **changed, notes=notes)
        return self.unchecked(self.tables() | changed, self.extra, self.origin, notes)

    @property
    def polls(self) -> list[str]:
        """The arms that have forecasts."""
        return list(self.forecasts["arm"].cat.categories)

    @property
    def markets(self) -> list[str]:
        """The arms that have prices."""
        return list(self.prices["arm"].cat.categories)

    @property
    def published(self) -> list[str]:
        """The names of the platform's own aggregates."""
        return list(self.aggregates["arm"].cat.categories)

    @property
    def in_rounds(self) -> bool:
        """Whether the forecasts' times stand for rounds."""
        times = self.forecasts["time"]
        if times.min() != FIRST_ROUND:
            return False
        days = np.unique(times)
        return np.array_equal(days, FIRST_ROUND + np.arange(len(days)))

    @cached_property
    def numeric(self) -> Array:
        """Which questions ask for a number or a date."""
        return self.questions["scale"].notna().to_numpy()

    @cached_property
    def binary(self) -> Array:
        """Which questions have two options."""
        return np.array([kind.binary for kind in self.types])

    @cached_property
    def quantities(self) -> Array:
        """Each numeric question's outcome, as it is scored; NaN for the other questions, and where there is none."""
        if not self.numeric.any():
            return np.full(len(self.questions), np.nan)
        return self.on_scale(numeric.quantities(self.questions), np.arange(len(self.questions)))

    @cached_property
    def _is_log(self) -> Array:
        return (self.questions["scale"] == "log").to_numpy()

    @cached_property
    def types(self) -> Array:
        """Each question's `QuestionType`."""
        options = self.questions["options"].to_numpy()
        forms = zip(options, self.questions["ordered"], strict=True)
        types = np.array([question_type(len(names), ordered) for names, ordered in forms], object)
        if self.numeric.any():
            limits = numeric.stated_limits(self.questions)
            for row in np.flatnonzero(self.numeric):
                types[row] = numeric.numeric_type(options[row], limits[row])
        return types

    @cached_property
    def _in_bins(self) -> "Tournament":
        questions = numeric.in_bins(self.questions)
        return Tournament(questions, prices=self.prices, orders=self.orders, trades=self.trades, accounts=self.accounts)

    @property
    def traded(self) -> "Tournament":
        """The markets' records, on the questions as they were traded: a numeric one's options are its bins."""
        return self._in_bins if self.numeric.any() else self

    def on_scale(self, values: Array, question: Array) -> Array:
        """Values of these questions, given by position, as they are pooled and scored."""
        return numeric.on_scale(values, self._is_log[question]) if self._is_log.any() else values

    def in_own_units(self, values: Array, question: Array) -> Array:
        """The reverse of `on_scale`."""
        return numeric.in_own_units(values, self._is_log[question]) if self._is_log.any() else values

    def flat(self, table: pd.DataFrame, question: Array) -> Array:
        """Return one number for each of a table's rows, which are on these questions: its probability or quantile."""
        if "value" not in table:
            return table["probability"].to_numpy()
        values = self.on_scale(table["value"].to_numpy(), question)
        return np.where(self.numeric[question], values, table["probability"])

    def unflattened(self, flat: Array, question: Array) -> dict[str, Array]:
        """Return the columns `probability` and `value`, from one number a row: the reverse of `flat`."""
        is_numeric = self.numeric[question]
        values = self.in_own_units(flat, question)
        return {"probability": np.where(is_numeric, np.nan, flat), "value": np.where(is_numeric, values, np.nan)}

    @cached_property
    def widths(self) -> Array:
        """Rows per forecast, by question."""
        return Layout(self.types).widths

    @cached_property
    def _question_ids(self) -> dict[str, int]:
        return _numbered(self.questions["question"])

    @cached_property
    def _options(self) -> tuple[pd.Categorical, Array]:
        """All questions' options in a row, and where each question's start."""
        listed = self.questions["options"].to_numpy()
        codes, names = pd.factorize(np.array([name for names in listed for name in names], object))
        return pd.Categorical.from_codes(codes, pd.Index(names)), starts_of(np.array(list(map(len, listed))))

    @cached_property
    def _option_ids(self) -> dict[str, int]:
        options, _ = self._options
        return _numbered(options.categories)

    @cached_property
    def _pairs(self) -> tuple[pd.Index, Array]:
        """One number for each pair of a question and an option's name, and that option's place in the question."""
        options, first_option = self._options
        owner = np.repeat(np.arange(len(self.widths)), self.widths)
        place = positions_within(self.widths)
        return pd.Index(owner * len(self._option_ids) + options.codes[first_option[owner] + place]), place

    def locate(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """Return each row's position among the questions, and among that question's options, levels or bins."""
        if not len(table):
            return np.zeros(0, int), np.zeros(0, int)
        if "price" in table and self.numeric.any():
            return self.traded.locate(table)
        question = _positions(table["question"], self._question_ids)
        refuse(question < 0, table, "Some rows are about questions that the questions table lacks.")

        known_pairs, place = self._pairs
        name = _positions(table["option"], self._option_ids)
        pair = known_pairs.get_indexer(question * len(self._option_ids) + name)
        refuse((pair < 0) | (name < 0), table, "Some rows name an unknown option, or the second of two.")
        return question, place[pair]

    def positions(self, ids: pd.Series | Array) -> Array:
        """Return each of these questions' position in `questions`, or -1 if it is not there."""
        return _positions(pd.Series(ids), self._question_ids)

    def option_names(self, question: Array, option: Array) -> pd.Categorical:
        """Return the names of the options at these positions: the reverse of `locate`."""
        options, first_option = self._options
        return options[first_option[question] + option]

    def _checked_extra(self) -> tuple[str, ...]:
        extra = (self.extra,) if isinstance(self.extra, str) else tuple(dict.fromkeys(self.extra))
        for name in extra:
            if name in COLUMNS["forecasts"] or name in OPTIONAL_COLUMNS:
                raise InputError(f"The extra column '{name}' has the name of a standard one. Rename it.")
            holders = [table for table in WITH_EXTRA if name in getattr(self, table)]
            if len(holders) != 1:
                raise InputError(f"The extra column '{name}' must be in either the forecasts or the forecasters table.")
        return extra

    def _conformed(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        holds_forecasts = "probability" in COLUMNS[name]
        quantiles = int(table["quantile"].count()) if holds_forecasts and "quantile" in table else 0
        check_size(len(table) - quantiles, quantiles)
        if quantiles:
            return conform(name, numeric.with_levels_as_options(table), self.extra)
        return conform(name, table.drop(columns=list(QUANTILE_COLUMNS), errors="ignore"), self.extra)

    def _checked_questions(self) -> pd.DataFrame:
        questions = self.questions.sort_values("question", ignore_index=True)
        if questions.empty:
            raise InputError("There are no questions.")
        questions = numeric.completed(questions, [self.forecasts, self.aggregates])
        is_numeric = questions["scale"].notna()
        options = [tuple(names) if np.iterable(names) else BINARY for names in questions["options"]]
        questions = questions.assign(options=options, group=questions["group"].fillna(questions["question"]))
        refuse(questions["question"].duplicated(), questions, "A question is listed twice.")
        odd = np.array([not 2 <= len(set(names)) == len(names) <= MAX_OPTIONS for names in options])
        refuse(odd & is_numeric, questions, f"A numeric question needs from 2 to {MAX_OPTIONS} quantiles a forecast.")
        refuse(odd, questions, f"A question needs from 2 to {MAX_OPTIONS} different options.")
        known = np.array([outcome in names for outcome, names in zip(questions["outcome"], options, strict=True)])
        refuse(questions["outcome"].notna() & ~known & ~is_numeric, questions, "An outcome is not one of the options.")
        if is_numeric.any():
            numeric.check_questions(questions[is_numeric])
        refuse(questions["closed"] < questions["opened"], questions, "A question closes before it opens.")
        weight = questions["weight"].fillna(1)
        refuse(~np.isfinite(weight) | (weight < 0), questions, "A question's weight must be 0 or more.")
        return questions.assign(outcome=questions["outcome"].mask(questions["voided"]), weight=weight)

    def _checked_forecasts(self, table: pd.DataFrame, author: str = "forecaster") -> pd.DataFrame:
        """The forecasts in order of arm, question, author, time and option."""
        if not len(table):
            return table
        question, option = self.locate(table)
        arm, person = table["arm"].array.codes, table[author].array.codes
        probability, time = table["probability"].to_numpy(), table["time"].to_numpy()
        has_value = self.numeric[question] & ("value" in table)
        in_range = ((probability >= 0) & (probability <= 1)) | table["withdrawn"].to_numpy() | has_value
        refuse(~in_range, table, "Probabilities must lie between 0 and 1.")
        _check_authors_and_times(table, author, "forecast")

        keys = [arm, question, person, time.view(int)]
        order = sorted_by(*keys, option)
        table = table.take(order).reset_index(drop=True)
        question, option = question[order], option[order]

        is_first = starts_run(*(key[order] for key in keys))
        forecast = np.cumsum(is_first) - 1
        place = np.arange(len(table)) - np.flatnonzero(is_first)[forecast]
        is_whole = np.bincount(forecast)[forecast] == self.widths[question]
        refuse((option != place) | ~is_whole, table, "A forecast must give each option or level once, at one time.")

        layout = Layout(self.types[question[is_first]])
        flat = self.flat(table, question)
        withdrawn = table["withdrawn"].to_numpy()
        for kind, _, rows in layout.blocks:
            is_invalid = np.zeros(len(table), bool)
            is_invalid[rows] = ~kind.is_valid(flat[rows])[:, None]
            refuse(is_invalid & ~withdrawn, table, kind.requirement)
        return table

    def _check_market(self, table: pd.DataFrame, author: str) -> None:
        if not len(table):
            return
        question, _ = self.locate(table)
        lacks_bins = self.numeric & self.questions["edges"].isna().to_numpy()
        refuse(lacks_bins[question], table, "A market on a numeric question needs the edges of its bins.")
        price = table["price"].to_numpy()
        refuse((price < 0) | (price > 1), table, "Prices must lie between 0 and 1.")
        _check_authors_and_times(table, author, "price")

    def _check_forecasters(self) -> None:
        table = self.forecasters
        if not len(table):
            return
        repeated = table["forecaster"][table.duplicated(["forecaster", "time"])]
        if len(repeated):
            raise InputError(f"The forecasters table has two rows for one time, for {listing(repeated.unique(), 5)}.")
        if table["time"].notna().any() and self.forecasts["time"].isna().any():
            raise InputError("The forecasters table has times, but the forecasts have none. Keep one row a forecaster.")


def _check_authors_and_times(table: pd.DataFrame, author: str, row: str) -> None:
    arm = table["arm"].array.codes
    refuse((table[author].array.codes < 0) | (arm < 0), table, f"A {row} has no author or no arm.")
    timed = ~np.isnat(table["time"].to_numpy())
    mixed = timed != (np.bincount(arm, timed) > 0)[arm]
    refuse(mixed, table, f"Within an arm, either every {row} has a time or none has.")


def _positions(ids: pd.Series, among: dict[str, int]) -> Array:
    """Where each id is, or -1. Each distinct one is looked up once."""
    categorical = ids.array if isinstance(ids.dtype, pd.CategoricalDtype) else pd.Categorical(ids)
    positions = [among.get(name, -1) for name in categorical.categories.tolist()]
    return np.array([*positions, -1])[categorical.codes]


def _numbered(names: pd.Series | pd.Index) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.tolist())}


def check_size(probabilities: int, quantiles: int = 0) -> None:
    """Refuse data that would not fit in memory. Call it before a table is filled out to a row an option or a level."""
    if quantiles > MAX_QUANTILES:
        raise InputError(
            f"The data holds {quantiles:,} quantiles, counting {len(PERCENTILES)} for each histogram or cumulative "
            f"distribution. The limit is {MAX_QUANTILES:,}. Use a subset of the questions."
        )
    if probabilities > MAX_PROBABILITIES:
        raise InputError(
            f"The data holds {probabilities:,} probabilities, counting each of several options in every forecast, "
            f"order or day's prices. The limit is {MAX_PROBABILITIES:,}. Use a subset of the questions."
        )


def origin_of(seed: int, replicate: int) -> str:
    """Return the `origin` of a simulated tournament."""
    return f"seed {seed}, replicate {replicate}"


def closing(questions: pd.DataFrame) -> pd.Series:
    """Return when forecasting ended: at the close, else the deadline, and never after the outcome was known."""
    closed, deadline, resolved = (questions[name].to_numpy() for name in ("closed", "deadline", "resolved"))
    stated = np.where(np.isnat(closed), deadline, closed)
    return pd.Series(np.fmin(stated, resolved), questions.index)


def _by_id(times: pd.Series) -> pd.Series:
    """Tables list their questions in categories of their own, so they are joined by name."""
    return times.set_axis(times.index.astype(str))


def _latest_day(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(map(_by_id, parts)).groupby("question").max().dt.floor("D")


def _last(table: pd.DataFrame) -> pd.Series:
    return table.groupby("question", observed=True)["time"].max()


def _second(times: pd.Series, ascending: bool) -> pd.Series:
    """Each question's second time in this order, from one for each of its people."""
    in_order = times.droplevel("forecaster").dropna().sort_values(ascending=ascending)
    return in_order.groupby("question", observed=True).nth(1)


def last_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """Return the day of each question's last row, by id. `events` are tables of forecasts, prices and the like."""
    return _latest_day([_last(table) for table in events.values()])


def closing_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """Return the day on which each question closed, by id, for data that does not say.

    It is the day by which all but one of its people had made their last forecast, so that no one person can set it by
    forecasting late. It is never before a second person's first forecast, or before the last price. With one source, it
    is the last day.
    """
    by_person = events["forecasts"].groupby(["question", "forecaster"], observed=True)["time"]
    shared = [_second(by_person.max(), ascending=False), _second(by_person.min(), ascending=True)]
    if "prices" in events:
        shared.append(_last(events["prices"]))
    return _latest_day(shared).combine_first(last_days(events))


def about_undated(count: int, as_of_a_date: bool) -> str:
    """Return the note that says how questions without a closing date are scored."""
    rule = (
        "Each counts as still open on the day asked for."
        if as_of_a_date
        else "Each is scored until all but one of its people have stopped forecasting."
    )
    return f"No closing date: {counted(count, 'question')}. {rule} Give a 'closed' column if you can."
