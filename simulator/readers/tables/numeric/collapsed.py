"""Each numeric forecast as one row, so that its author, time and arm are read as any other forecast's are."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, starts_run
from simulator._utils.errors import InputError, counted
from simulator.readers.numbers import POINT_ESTIMATES, flags
from simulator.readers.roles import DISTRIBUTION_ROLES, NUMERIC_QUESTION_ROLES, QUESTION_ROLES
from simulator.readers.sheet import Hints, Sheet, codes_of, extra_role, is_blank
from simulator.readers.tables.numeric.forms import FORMS, is_among, numeric_rows, rows_in
from simulator.readers.tables.numeric.points import READERS, Points

# In the role `distribution`, a row that is on a numeric question has the number of its forecast, or this.
NO_DISTRIBUTION = -1
_TOO_FEW = {
    "quantiles": f"this forecast has fewer than two levels between 0 and 1. {POINT_ESTIMATES}",
    "histogram": "this forecast has fewer than two finite edges. List all its bins, with 0 where it gives no chance.",
    "thresholds": "this forecast has only one threshold. Give each a row with the same forecaster and time.",
}


@dataclass(frozen=True, eq=False)
class Collapsed:
    """`sheet` has one row for each numeric forecast, whose `points` are apart. `about` tell of the questions."""

    sheet: Sheet
    about: list[Sheet]
    points: list[Points]


def _note_left_out(sheet: Sheet, rows: Array, reason: str, notes: list[str]) -> None:
    if rows.any():
        notes.append(f"{sheet.name}: {counted(rows.sum(), 'row')} left out: {reason}.")


def _usable(points: Points, notes: list[str]) -> Points:
    """Those that pin a distribution down, of the forecasts that have enough of them."""
    name = points.sheet.name
    is_usable = np.isfinite(points.value)
    if points.form == "quantiles":
        is_usable = (points.chance > 0) & (points.chance < 1)
        if not is_usable.all():
            count = counted((~is_usable).sum(), "value")
            notes.append(f"{name}: {count} at levels 0 and 1 left out, since tails follow from the other levels.")
    is_too_few = np.bincount(points.forecast, is_usable) < 2
    if is_too_few.any():
        if not points.sheet.lenient:
            points.check(is_too_few[points.forecast], _TOO_FEW[points.form], FORMS[points.form][0])
        notes.append(f"{name}: {counted(is_too_few.sum(), 'forecast')} left out: one value is no distribution.")
    return points.keep(is_usable & ~is_too_few[points.forecast])


def _about_questions(sheet: Sheet) -> Sheet:
    """The rows that say something new about a question. Most repeat the one before."""
    wanted = ("question", *QUESTION_ROLES, *NUMERIC_QUESTION_ROLES)
    is_new = starts_run(*(codes_of(sheet[role]) for role in wanted if role in sheet))
    roles = {role: column for role, column in sheet.roles.items() if role in (*wanted, "forecaster")}
    return replace(sheet.keep(is_new), roles=roles)


def _row_with_value(points: Points, role: str) -> Array:
    """For each forecast, a row that has its team or an extra value, which need stand on only one."""
    cells = points.sheet[role]
    row = pd.Series(points.row).mask(is_blank(cells)[points.row])
    first = row.groupby(points.forecast).transform("first").fillna(pd.Series(points.row)).to_numpy(int)
    codes = codes_of(cells)
    problem = "{} differs from another row of the same forecast. A numeric forecast has one value of it."
    points.check(row.notna().to_numpy() & (codes[points.row] != codes[first]), problem, role)
    return first[points.is_first]


def _as_probability_rows(sheet: Sheet, is_numeric: Array) -> Sheet:
    """Clear what would be misread on these rows, and drop the columns that the points were in."""
    own = {sheet.roles[role] for role in DISTRIBUTION_ROLES if role in sheet}
    roles = {role: column for role, column in sheet.roles.items() if role not in DISTRIBUTION_ROLES}
    cells = sheet.cells.drop(columns=list(own - set(roles.values())))
    for role, neutral in {"probability": "", "option": "", "answer": "yes"}.items():
        if role in sheet:
            cells[roles[role]] = sheet[role].astype(object).mask(is_numeric, neutral).astype("category")
    return replace(sheet, cells=cells, roles=roles)


def _with_authors_values(sheet: Sheet, heads: Array, donors: dict[str, Array]) -> Sheet:
    columns = {sheet.roles[role]: sheet[role].array.take(donor[heads]) for role, donor in donors.items()}
    return replace(sheet, cells=sheet.cells[heads].assign(**columns))


def collapsed(sheet: Sheet, numeric: set[str], first_number: int, hints: Hints, notes: list[str]) -> Collapsed:
    """`numeric` has the ids of the numeric questions. Their forecasts are numbered from `first_number` on."""
    is_numeric = is_among(sheet["question"], numeric)
    about = [part for part in (sheet.keep(~is_numeric), _about_questions(sheet.keep(is_numeric))) if len(part)]
    is_withdrawal = flags(sheet, "withdrawn") & is_numeric
    is_bare = is_numeric & ~is_withdrawal & ~numeric_rows(sheet)
    reason = "on a numeric question, a row with no level, bin or threshold is no distribution"
    _note_left_out(sheet, is_bare, reason, notes)

    distribution = np.full(len(sheet), NO_DISTRIBUTION, np.int32)
    carried = [role for role in ("team", *map(extra_role, sheet.extras)) if role in sheet]
    donors = {role: np.arange(len(sheet)) for role in carried}
    is_taken = is_withdrawal.copy()
    all_points = []
    for form, (read, needed) in READERS.items():
        rows = rows_in(sheet, form) & ~is_withdrawal
        sheet.check(rows & is_taken, FORMS[form][0], "this row holds a forecast in two forms. Keep one.")
        is_taken |= rows
        if not rows.any():
            continue
        part = sheet.keep(rows)
        part.require(needed)
        is_empty = is_blank(part[needed])
        _note_left_out(part, is_empty, f"no {needed}", notes)
        part = part.keep(~is_empty)
        if not len(part):
            continue
        points = _usable(read(part, hints), notes)
        if not len(points.row):
            continue
        position = np.flatnonzero(rows)[~is_empty]
        heads = position[points.row[points.is_first]]
        distribution[heads] = first_number + np.arange(len(heads))
        for role in carried:
            donors[role][heads] = position[_row_with_value(points, role)]
        all_points.append(replace(points, forecast=np.repeat(distribution[heads], points.lengths)))
        first_number += len(heads)

    kept = ~is_numeric | (distribution != NO_DISTRIBUTION) | is_withdrawal
    if not kept.any():
        raise InputError(f"{sheet.name} has no forecast with two values or more. {POINT_ESTIMATES}")
    short = _as_probability_rows(_with_authors_values(sheet, kept, donors), is_numeric[kept])
    short = replace(short, cells=short.cells.assign(**{"(distribution)": distribution[kept]}))
    return Collapsed(short.with_role("distribution", "(distribution)"), about, all_points)
