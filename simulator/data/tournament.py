"""The one validated type in which simulated and real data meet."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from simulator.arrays import Array, starts_of
from simulator.errors import InputError, listing

BINARY = ("yes", "no")
TIME = "datetime64[us]"
DATES = ("opened", "deadline", "closed", "resolved")
MAX_OPTIONS = 100
MAX_PROBABILITIES = 5_000_000
REQUIRED = object()

# Each table's columns, with their type and default.
_WHERE = {"question": ("category", REQUIRED), "option": ("category", BINARY[0]), "time": (TIME, pd.NaT)}
_MARKET = {"arm": ("category", "market"), "market": ("category", "1")}
COLUMNS: dict[str, dict[str, tuple[Any, Any]]] = {
    "questions": {
        "question": ("str", REQUIRED),
        "outcome": ("str", None),
        "options": (object, None),
        "ordered": (bool, False),
        "voided": (bool, False),
        **dict.fromkeys(DATES, (TIME, pd.NaT)),
        "season": (int, 1),
        "group": ("str", None),
        "text": ("str", None),
    },
    "forecasts": {
        "arm": ("category", "poll"),
        "forecaster": ("category", REQUIRED),
        "team": ("category", None),
        **_WHERE,
        "probability": (float, REQUIRED),
        "withdrawn": (bool, False),
    },
    "prices": {
        **_MARKET,
        **_WHERE,
        "price": (float, REQUIRED),
        "bid": (float, np.nan),
        "ask": (float, np.nan),
        "withdrawn": (bool, False),
    },
    "orders": {
        **_MARKET,
        "forecaster": ("category", REQUIRED),
        **_WHERE,
        "buy": (bool, True),
        "price": (float, REQUIRED),
        "quantity": (float, 1),
    },
    "trades": {
        **_MARKET,
        "buyer": ("category", REQUIRED),
        "seller": ("category", REQUIRED),
        **_WHERE,
        "price": (float, REQUIRED),
        "quantity": (float, 1),
    },
    "accounts": {
        "arm": ("category", "market"),
        "forecaster": ("category", REQUIRED),
        "season": (int, 1),
        "net_worth": (float, REQUIRED),
    },
}


def check_size(probabilities: int) -> None:
    """Call this before a table is filled out to one row an option."""
    if probabilities > MAX_PROBABILITIES:
        raise InputError(
            f"The data holds {probabilities:,} probabilities, counting each of several options in every forecast, "
            f"order or day's prices. The limit is {MAX_PROBABILITIES:,}. Use a subset of the questions."
        )


def _conform(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Give a table all its columns, in their types."""
    table = table.reset_index(drop=True)
    columns = {}
    for column, (dtype, default) in COLUMNS[name].items():
        if column not in table and default is REQUIRED and len(table):
            raise InputError(f"The {name} table has no column '{column}'.")
        if column in table:
            values = table[column]
        else:
            values = pd.Series(None if default is REQUIRED else default, index=table.index, dtype=dtype)
        if dtype == "category":
            # Arms keep the order they came in, as the first is the baseline. Other ids are sorted.
            codes, distinct = pd.factorize(values)
            labels = pd.Index(np.asarray(distinct, dtype=object)).astype("str")
            values = pd.Series(pd.Categorical.from_codes(codes, labels))
            columns[column] = values if column == "arm" else values.cat.reorder_categories(labels.sort_values())
        else:
            columns[column] = values.astype(dtype)
    return pd.DataFrame(columns)


def _refuse(wrong: Array | pd.Series, table: pd.DataFrame, problem: str) -> None:
    if wrong.any():
        raise InputError(f"{problem} Questions: {listing(table['question'][wrong].unique(), 5)}.")


@dataclass(frozen=True, eq=False)
class Tournament:
    """Questions, and what polls and markets said about them.

    A forecast on a two-option question is one row, the probability of the first option. On other
    questions it is one row an option. `outcome` is the option that came true, or missing.
    Prices are probabilities. `notes` say how the data was read. `origin` names a simulation's seed and
    replicate, as every simulation gives its questions and people the same ids.
    """

    questions: pd.DataFrame
    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    prices: pd.DataFrame = field(default_factory=pd.DataFrame)
    orders: pd.DataFrame = field(default_factory=pd.DataFrame)
    trades: pd.DataFrame = field(default_factory=pd.DataFrame)
    accounts: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
    origin: str = ""

    def __post_init__(self) -> None:
        for name, table in self.tables().items():
            check_size(len(table))
            object.__setattr__(self, name, _conform(name, table))
        object.__setattr__(self, "questions", self._checked_questions())
        object.__setattr__(self, "forecasts", self._checked_forecasts())
        for table in (self.prices, self.orders):
            self.locate(table)
            _refuse((table["price"] < 0) | (table["price"] > 1), table, "Prices must lie between 0 and 1.")
        if both := set(self.polls) & set(self.markets):
            raise InputError(f"Arm '{both.pop()}' has both forecasts and prices. Give the two different names.")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {table.name: getattr(self, table.name) for table in fields(self) if table.name in COLUMNS}

    def noted(self, notes: Iterable[str]) -> "Tournament":
        """The same tables with other notes."""
        twin = copy(self)
        object.__setattr__(twin, "notes", tuple(notes))
        return twin

    @property
    def polls(self) -> list[str]:
        return list(self.forecasts["arm"].cat.categories)

    @property
    def markets(self) -> list[str]:
        return list(self.prices["arm"].cat.categories)

    @property
    def widths(self) -> Array:
        """Rows per forecast, by question."""
        options = self.questions["options"].map(len).to_numpy(int)
        return np.where(options == 2, 1, options)

    def locate(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """Each row's position among the questions, and among that question's options."""
        ids, options = table["question"].astype("category").cat, table["option"].astype("category").cat
        question = np.append(pd.Index(self.questions["question"]).get_indexer(ids.categories), -1)[ids.codes]
        _refuse(question < 0, table, "Some rows are about questions that the questions table lacks.")
        labels = [*options.categories, None]
        pair, pairs = pd.factorize(question * len(labels) + options.codes.to_numpy(int) % len(labels))
        listed = [names[:width] for names, width in zip(self.questions["options"], self.widths, strict=True)]
        found = [(listed[code // len(labels)], labels[code % len(labels)]) for code in pairs]
        option = np.array([names.index(name) if name in names else -1 for names, name in found], int)[pair]
        _refuse(option < 0, table, "Some rows name an unknown option, or the second of two.")
        return question, option

    def option_names(self, question: Array, option: Array) -> pd.Categorical:
        """The reverse of `locate`, for options."""
        listed = self.questions["options"]
        codes, names = pd.factorize(listed.explode())
        first_option = starts_of(listed.map(len).to_numpy())
        return pd.Categorical.from_codes(codes[first_option[question] + option], names)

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
        return questions.assign(outcome=questions["outcome"].mask(questions["voided"]))

    def _checked_forecasts(self) -> pd.DataFrame:
        table = self.forecasts
        question, option = self.locate(table)
        in_range = table["probability"].between(0, 1) | table["withdrawn"]
        _refuse(~in_range, table, "Probabilities must lie between 0 and 1.")
        _refuse(table["forecaster"].isna() | table["arm"].isna(), table, "A forecast has no author or no arm.")
        timed = table["time"].notna()
        mixed = timed != timed.groupby(table["arm"]).transform("any")
        _refuse(mixed, table, "Within an arm, either every forecast has a time or none has.")

        who = [table[name].cat.codes.to_numpy() for name in ("forecaster", "arm")]
        keys = [table["time"].to_numpy().view(int), who[0], question, who[1]]
        order = np.lexsort([option, *keys])
        table = table.take(order).reset_index(drop=True)
        first = np.ones(len(table), bool)
        first[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
        forecast, width = np.cumsum(first) - 1, self.widths[question[order]]
        place = np.arange(len(table)) - np.flatnonzero(first)[forecast]
        broken = (option[order] != place) | (np.bincount(forecast)[forecast] != width)
        _refuse(broken, table, "A forecast must give each option once, at one time.")
        total = np.bincount(forecast, table["probability"])[forecast]
        unbalanced = (width > 1) & (abs(total - 1) > 1e-6) & ~table["withdrawn"]
        _refuse(unbalanced, table, "A forecast's probabilities must sum to 1.")
        return table


def origin_of(seed: int, replicate: int) -> str:
    return f"seed {seed}, replicate {replicate}"


def closing(questions: pd.DataFrame) -> pd.Series:
    """When forecasting ended: at the close, else the deadline, and never after the outcome was known."""
    stated = questions["closed"].fillna(questions["deadline"])
    return stated.mask(stated.isna() | (questions["resolved"] < stated), questions["resolved"])
