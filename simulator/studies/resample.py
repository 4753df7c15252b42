"""A bootstrap copy of a tournament, for refitting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simulator.arrays import Array, positions_within, sorted_by
from simulator.data.tournament import Tournament


def copies_of_units(units: Array, rng: np.random.Generator) -> Array:
    """How often each element is drawn, when whole units are drawn with replacement."""
    unit, distinct = pd.factorize(units)
    if not len(unit):
        return unit
    chances = np.full(len(distinct), 1 / len(distinct))
    return rng.multinomial(len(distinct), chances)[unit]


def _repeats(copies: Array) -> tuple[Array, Array]:
    """For each copy, the position of its original and its own number, from 0."""
    return np.repeat(np.arange(len(copies)), copies), positions_within(copies)


def _id_of_copy(original: str, number: int) -> str:
    # A bare number might give an id that the data has already.
    return f"{original} ({number + 1}, resampled)" if number else original


def _ids_of_copies(ids: pd.Categorical, number: Array) -> pd.Categorical:
    """The ids of these copies. As in a checked table, the categories are sorted and all in use."""
    original, names = ids.codes, ids.categories.tolist()
    if not names:
        return ids
    has_id = original >= 0
    pair, pairs = pd.factorize((number * len(names) + original)[has_id], size_hint=len(names))
    labels = [_id_of_copy(names[each % len(names)], each // len(names)) for each in pairs.tolist()]
    categories, place = np.unique(np.array(labels, object), return_inverse=True)
    codes = np.full(len(ids), -1)
    codes[has_id] = place[pair]
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype="str"), validate=False)


def _copied(table: pd.DataFrame, rows: Array, copy: dict[str, Array], order_by: Sequence[str] = ()) -> pd.DataFrame:
    """These rows of a table. `copy` has the columns of ids, with the number of the copy that each row belongs to."""
    if not len(table):
        return table
    ids = {name: _ids_of_copies(table[name].array[rows], number) for name, number in copy.items()}
    if "arm" in table:
        ids["arm"] = table["arm"].array[rows].remove_unused_categories()
    order = sorted_by(*(ids[name].codes for name in order_by)) if order_by else np.arange(len(rows))
    copied = table.take(rows[order])
    copied.index = pd.RangeIndex(len(rows))
    for name, values in ids.items():
        copied[name] = values[order]
    return copied


def _copies_of_people(forecasts: pd.DataFrame, rng: np.random.Generator) -> Array:
    """For each row, how often its author is drawn. Each arm is drawn apart, and a team as a whole."""
    arm, person, team = (forecasts[name].array.codes.astype(int) for name in ("arm", "forecaster", "team"))
    member = person * (arm.max(initial=0) + 1) + arm
    # Someone who was in several teams is drawn with one of them.
    last_team = np.full(member.max(initial=0) + 1, -1)
    np.maximum.at(last_team, member, team)
    team = last_team[member]
    unit = np.where(team >= 0, -1 - team, person)
    copies = np.zeros(len(forecasts), int)
    for each in np.unique(arm):
        copies[arm == each] = copies_of_units(unit[arm == each], rng)
    return copies


def _copied_questions(questions: pd.DataFrame, copies: Array) -> pd.DataFrame:
    rows, copy = _repeats(copies)
    originals = questions["question"].to_numpy()[rows]
    ids = np.array(list(map(_id_of_copy, originals, copy)), object)
    order = np.argsort(ids)
    return questions.take(rows[order]).assign(question=ids[order]).reset_index(drop=True)


def _copied_forecasts(tournament: Tournament, people_copies: Array, question_copies: Array) -> pd.DataFrame:
    """Each copy of a person answers each copy of their questions."""
    question, _ = tournament.locate(tournament.forecasts)
    rows, copy = _repeats(people_copies * question_copies[question])
    of_person, of_question = np.divmod(copy, question_copies[question[rows]])
    numbers = {"forecaster": of_person, "team": of_person, "question": of_question}
    return _copied(tournament.forecasts, rows, numbers, ["arm", "question", "forecaster"])


def _copied_forecasters(forecasters: pd.DataFrame, copies: int) -> pd.DataFrame:
    rows, copy = _repeats(np.full(len(forecasters), copies))
    return _copied(forecasters, rows, {"forecaster": copy})


def resampled(tournament: Tournament, rng: np.random.Generator, fixed: Array | None = None) -> Tournament:
    """Draw each poll's forecasters (whole teams), and groups of questions but for the `fixed` ones.

    Copies of a question keep its group, so they stay on one side of any split. Orders are left out.
    """
    questions = tournament.questions
    drawn = np.ones(len(questions), bool) if fixed is None else ~fixed
    question_copies = np.ones(len(questions), int)
    question_copies[drawn] = copies_of_units(questions["group"].to_numpy()[drawn], rng)
    people_copies = _copies_of_people(tournament.forecasts, rng)

    def on_drawn_questions(table: pd.DataFrame, order_by: Sequence[str] = ()) -> pd.DataFrame:
        question, _ = tournament.locate(table)
        rows, copy = _repeats(question_copies[question])
        return _copied(table, rows, {"question": copy}, order_by)

    return tournament.with_tables(
        questions=_copied_questions(questions, question_copies),
        forecasts=_copied_forecasts(tournament, people_copies, question_copies),
        forecasters=_copied_forecasters(tournament.forecasters, people_copies.max(initial=1)),
        aggregates=on_drawn_questions(tournament.aggregates, ["arm", "question"]),
        prices=on_drawn_questions(tournament.prices),
    )
