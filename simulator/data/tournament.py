"""The one validated type in which simulated and real data meet."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.arrays import Array, positions_within, starts_of, starts_run
from simulator.data.columns import BINARY, COLUMNS, FIRST_ROUND, WITH_EXTRA, conform
from simulator.data.layout import Layout
from simulator.data.question_types import question_type
from simulator.errors import InputError, listing

MAX_OPTIONS = 100
MAX_PROBABILITIES = 5_000_000


def check_size(probabilities: int) -> None:
    """Call this before a table is filled out to one row an option."""
    if probabilities > MAX_PROBABILITIES:
        raise InputError(
            f"The data holds {probabilities:,} probabilities, counting each of several options in every forecast, "
            f"order or day's prices. The limit is {MAX_PROBABILITIES:,}. Use a subset of the questions."
        )


def _refuse(wrong: Array | pd.Series, table: pd.DataFrame, problem: str) -> None:
    if wrong.any():
        raise InputError(f"{problem} Questions: {listing(table['question'][wrong].unique(), 5)}.")


def _check_authors_and_times(table: pd.DataFrame, author: str, row: str) -> None:
    arm = table["arm"].array.codes
    _refuse((table[author].array.codes < 0) | (arm < 0), table, f"A {row} has no author or no arm.")
    timed = ~np.isnat(table["time"].to_numpy())
    mixed = timed != (np.bincount(arm, timed) > 0)[arm]
    _refuse(mixed, table, f"Within an arm, either every {row} has a time or none has.")


def _positions(ids: pd.Series, among: dict[str, int]) -> Array:
    """Where each id is, or -1. Each distinct one is looked up once."""
    categorical = ids.array if isinstance(ids.dtype, pd.CategoricalDtype) else pd.Categorical(ids)
    positions = [among.get(name, -1) for name in categorical.categories.tolist()]
    return np.array([*positions, -1])[categorical.codes]


def _numbered(names: pd.Series | pd.Index) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.tolist())}


@dataclass(frozen=True, eq=False, repr=False)
class Tournament:
    """Questions, and what polls and markets said about them.

    `read` and `simulate` make one. Made directly, it checks the tables and adds the columns that they lack.

    Parameters
    ----------
    questions : DataFrame
        `question`, and optionally `outcome` (the option that came true), `options` (yes and no by default),
        `ordered`, `voided`, `opened`, `deadline`, `closed`, `resolved`, `season`, `group`, `text` and `weight`
        (how much it counts in every score; 1 by default).
        Times are moments: a question that is open all through 30 June closes at the start of 1 July.
    forecasts : DataFrame
        `forecaster`, `question` and `probability`, and optionally `time`, `option`, `arm`, `team` and `withdrawn`.
        A forecast on two options is one row, for the first. On more, it has a row for each.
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
    notes: tuple[str, ...] = ()
    origin: str = ""

    def __post_init__(self) -> None:
        self._set("extra", self._checked_extra())
        for name, table in self.tables().items():
            check_size(len(table))
            self._set(name, conform(name, table, self.extra))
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
        """The same tables with other notes."""
        twin = copy(self)
        twin._set("notes", tuple(notes))
        return twin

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
    def types(self) -> Array:
        """Each question's `QuestionType`."""
        forms = zip(self.questions["options"], self.questions["ordered"], strict=True)
        return np.array([question_type(len(options), ordered) for options, ordered in forms], object)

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

    def locate(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """Each row's position among the questions, and among that question's options."""
        if not len(table):
            return np.zeros(0, int), np.zeros(0, int)
        question = _positions(table["question"], self._question_ids)
        _refuse(question < 0, table, "Some rows are about questions that the questions table lacks.")

        # A pair of a question and an option's name becomes one number.
        options, first_option = self._options
        names = _numbered(options.categories)
        owner = np.repeat(np.arange(len(self.widths)), self.widths)
        place = positions_within(self.widths)
        known_pairs = pd.Index(owner * len(names) + options.codes[first_option[owner] + place])
        name = _positions(table["option"], names)
        pair = known_pairs.get_indexer(question * len(names) + name)
        _refuse((pair < 0) | (name < 0), table, "Some rows name an unknown option, or the second of two.")
        return question, place[pair]

    def option_names(self, question: Array, option: Array) -> pd.Categorical:
        """The reverse of `locate`, for options."""
        options, first_option = self._options
        return options[first_option[question] + option]

    def _checked_extra(self) -> tuple[str, ...]:
        extra = (self.extra,) if isinstance(self.extra, str) else tuple(dict.fromkeys(self.extra))
        for name in extra:
            if name in COLUMNS["forecasts"]:
                raise InputError(f"The extra column '{name}' has the name of a standard one. Rename it.")
            holders = [table for table in WITH_EXTRA if name in getattr(self, table)]
            if len(holders) != 1:
                raise InputError(f"The extra column '{name}' must be in either the forecasts or the forecasters table.")
        return extra

    def _checked_questions(self) -> pd.DataFrame:
        questions = self.questions.sort_values("question", ignore_index=True)
        if questions.empty:
            raise InputError("There are no questions.")
        options = [tuple(names) if np.iterable(names) else BINARY for names in questions["options"]]
        questions = questions.assign(options=options, group=questions["group"].fillna(questions["question"]))
        _refuse(questions["question"].duplicated(), questions, "A question is listed twice.")
        odd = np.array([not 2 <= len(set(names)) == len(names) <= MAX_OPTIONS for names in options])
        _refuse(odd, questions, f"A question needs from 2 to {MAX_OPTIONS} different options.")
        known = np.array([outcome in names for outcome, names in zip(questions["outcome"], options, strict=True)])
        _refuse(questions["outcome"].notna() & ~known, questions, "An outcome is not one of the options.")
        _refuse(questions["closed"] < questions["opened"], questions, "A question closes before it opens.")
        weight = questions["weight"].fillna(1)
        _refuse(~np.isfinite(weight) | (weight < 0), questions, "A question's weight must be 0 or more.")
        return questions.assign(outcome=questions["outcome"].mask(questions["voided"]), weight=weight)

    def _checked_forecasts(self, table: pd.DataFrame, author: str = "forecaster") -> pd.DataFrame:
        """The forecasts in order of arm, question, author, time and option."""
        if not len(table):
            return table
        question, option = self.locate(table)
        arm, person = table["arm"].array.codes, table[author].array.codes
        probability, time = table["probability"].to_numpy(), table["time"].to_numpy()
        in_range = ((probability >= 0) & (probability <= 1)) | table["withdrawn"].to_numpy()
        _refuse(~in_range, table, "Probabilities must lie between 0 and 1.")
        _check_authors_and_times(table, author, "forecast")

        keys = [time.view(int), person, question, arm]
        order = np.lexsort([option, *keys])
        table = table.take(order).reset_index(drop=True)
        question, option = question[order], option[order]

        is_first = starts_run(*(key[order] for key in keys))
        forecast = np.cumsum(is_first) - 1
        place = np.arange(len(table)) - np.flatnonzero(is_first)[forecast]
        is_whole = np.bincount(forecast)[forecast] == self.widths[question]
        _refuse((option != place) | ~is_whole, table, "A forecast must give each option once, at one time.")

        is_valid = Layout(self.types[question[is_first]]).is_valid(table["probability"].to_numpy())
        _refuse(~is_valid[forecast] & ~table["withdrawn"], table, "A forecast's probabilities must sum to 1.")
        return table

    def _check_market(self, table: pd.DataFrame, author: str) -> None:
        self.locate(table)
        price = table["price"].to_numpy()
        _refuse((price < 0) | (price > 1), table, "Prices must lie between 0 and 1.")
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


def origin_of(seed: int, replicate: int) -> str:
    return f"seed {seed}, replicate {replicate}"


def closing(questions: pd.DataFrame) -> pd.Series:
    """When forecasting ended: at the close, else the deadline, and never after the outcome was known."""
    stated = questions["closed"].fillna(questions["deadline"])
    return stated.mask(stated.isna() | (questions["resolved"] < stated), questions["resolved"])
