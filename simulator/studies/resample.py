"""A bootstrap copy of a tournament, for refitting."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, positions_within
from simulator.data.tournament import Tournament


def copies_of_units(units: Array, rng: np.random.Generator) -> Array:
    """How often each element is drawn, when whole units are drawn with replacement."""
    unit, distinct = pd.factorize(units)
    if not len(unit):
        return unit
    chances = np.full(len(distinct), 1 / len(distinct))
    return rng.multinomial(len(distinct), chances)[unit]


def _repeated(table: pd.DataFrame, copies: Array, *id_columns: str) -> pd.DataFrame:
    """Repeat rows. From the second copy on, their ids get a number."""
    table = table.iloc[np.repeat(np.arange(len(table)), copies)]
    copy = positions_within(copies)
    suffixes = ["", *(f" ({number})" for number in range(2, copies.max(initial=1) + 1))]
    renamed = {}
    for column in id_columns:
        codes, names = pd.factorize(table[column])
        labels = [f"{name}{suffix}" for suffix in suffixes for name in names]
        renamed[column] = pd.Categorical.from_codes(np.where(codes < 0, -1, copy * len(names) + codes), labels)
    return table.assign(**renamed)


def _copies_of_people(forecasts: pd.DataFrame, rng: np.random.Generator) -> Array:
    """For each row, how often its author is drawn. Each arm is drawn apart, and a team as a whole."""
    arm = forecasts["arm"].cat.codes.to_numpy(int)
    person = forecasts["forecaster"].cat.codes.to_numpy(int)
    team = forecasts["team"].cat.codes.astype(int).groupby([arm, person]).transform("max").to_numpy()
    unit = np.where(team >= 0, -1 - team, person)
    copies = np.zeros(len(forecasts), int)
    for each in np.unique(arm):
        copies[arm == each] = copies_of_units(unit[arm == each], rng)
    return copies


def resampled(tournament: Tournament, rng: np.random.Generator, fixed: Array | None = None) -> Tournament:
    """Draw each poll's forecasters (whole teams), and groups of questions but for the `fixed` ones.

    Copies of a question keep its group, so they stay on one side of any split. Orders are left out.
    """
    questions = tournament.questions
    drawn = np.ones(len(questions), bool) if fixed is None else ~fixed
    question_copies = np.ones(len(questions), int)
    question_copies[drawn] = copies_of_units(questions["group"].to_numpy()[drawn], rng)

    def with_questions_repeated(table: pd.DataFrame) -> pd.DataFrame:
        question, _ = tournament.locate(table)
        return _repeated(table, question_copies[question], "question")

    people_copies = _copies_of_people(tournament.forecasts, rng)
    forecasts = _repeated(tournament.forecasts, people_copies, "forecaster", "team")
    enough_for_anyone = np.full(len(tournament.forecasters), people_copies.max(initial=1))
    return Tournament(
        _repeated(questions, question_copies, "question"),
        with_questions_repeated(forecasts),
        with_questions_repeated(tournament.prices),
        forecasters=_repeated(tournament.forecasters, enough_for_anyone, "forecaster"),
        aggregates=with_questions_repeated(tournament.aggregates),
        extra=tournament.extra,
        origin=tournament.origin,
    )
