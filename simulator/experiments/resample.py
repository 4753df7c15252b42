"""A bootstrap copy of a tournament, for refitting."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, ranges
from simulator.data.tournament import Tournament


def _copies(units: Array, rng: np.random.Generator) -> Array:
    """How often each element is drawn, when whole units are drawn with replacement."""
    unit, distinct = pd.factorize(units)
    return rng.multinomial(len(distinct), np.full(len(distinct), 1 / len(distinct)))[unit] if len(unit) else unit


def _repeated(table: pd.DataFrame, copies: Array, *columns: str) -> pd.DataFrame:
    """Repeat rows. From the second copy on, the ids in `columns` get a number."""
    table, copy = table.iloc[np.repeat(np.arange(len(table)), copies)], ranges(0 * copies, copies)
    renamed = {}
    for column in columns:
        codes, names = pd.factorize(table[column])
        labels = [f"{name} ({n + 1})" if n else name for n in range(copies.max(initial=1)) for name in names]
        renamed[column] = pd.Categorical.from_codes(np.where(codes < 0, -1, copy * len(names) + codes), labels)
    return table.assign(**renamed)


def resampled(tournament: Tournament, rng: np.random.Generator, fixed: Array | None = None) -> Tournament:
    """Draw each poll's forecasters (whole teams), and groups of questions but for the `fixed` ones.

    Copies of a question keep its group, so they stay on one side of any split. Orders are left out.
    """
    questions, forecasts, prices = tournament.questions, tournament.forecasts, tournament.prices
    drawn = np.ones(len(questions), bool) if fixed is None else ~fixed
    asked = np.ones(len(questions), int)
    asked[drawn] = _copies(questions["group"].to_numpy()[drawn], rng)

    arm, team, person = (forecasts[name].cat.codes.to_numpy(int) for name in ("arm", "team", "forecaster"))
    last_team = pd.Series(team).groupby([arm, person]).transform("max").to_numpy()
    unit, people = np.where(last_team >= 0, -1 - last_team, person), np.zeros(len(forecasts), int)
    for each in np.unique(arm):
        people[arm == each] = _copies(unit[arm == each], rng)
    forecasts = _repeated(forecasts, people, "forecaster", "team")
    forecasts, prices = (
        _repeated(table, asked[tournament.locate(table)[0]], "question") for table in (forecasts, prices)
    )
    return Tournament(_repeated(questions, asked, "question"), forecasts, prices, origin=tournament.origin)
