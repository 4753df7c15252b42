"""Tables with a column for each quantile."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option, listing
from simulator.data.distributions import USUAL_LEVELS
from simulator.readers.levels import Level, as_levels, level_in
from simulator.readers.numbers import holds_fractions, number, numbers_by_column, sum_to_one, truth_value
from simulator.readers.quantities import is_quantity
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, Sheets, filled, is_blank, per_value

INTERVALS = (
    ("lower", "upper"),
    ("low", "high"),
    ("lo", "hi"),
    ("min", "max"),
    ("minimum", "maximum"),
    ("lowest", "highest"),
    ("lower_bound", "upper_bound"),
    ("lower_limit", "upper_limit"),
    ("ci_lower", "ci_upper"),
    ("lower_ci", "upper_ci"),
    ("ci_low", "ci_high"),
    ("conf_low", "conf_high"),
    ("lwr", "upr"),
)
_CENTRES = {"median", "best", "bestguess", "bestestimate"}
# So many columns such as p1, p2, p3 may as well be people.
_MANY = 30
_SAMPLE_ROWS = 1000


def outcomes_are_numbers(sheets: Sheets) -> bool:
    """Whether some outcome is a number or a date that is neither yes, no nor an option's name."""
    outcomes = {text for sheet in sheets.values() if "outcome" in sheet for text in filled(sheet["outcome"])}
    quantities = {text for text in outcomes if is_quantity(text) and truth_value(text) is None}
    for sheet in sheets.values():
        if quantities and "option" in sheet:
            quantities -= set(filled(sheet["option"]))
    return bool(quantities)


def ignored_pair(sheet: Sheet, names: tuple[tuple[str, str], ...]) -> tuple[str, str] | None:
    """The first two ignored columns that have one of these pairs of names."""
    ignored = {plain(column): column for column in sheet.ignored}
    pairs = ((plain(low), plain(high)) for low, high in names)
    return next(((ignored[low], ignored[high]) for low, high in pairs if low in ignored and high in ignored), None)


def ask_for_coverage(sheet: Sheet, hints: Hints, has_numeric_outcomes: bool) -> None:
    """Stop at an interval that is the forecast, and not a margin around a probability."""
    pair = ignored_pair(sheet, INTERVALS)
    if not pair or "question" not in sheet or "quantile" in hints.columns or "probability" in hints.columns:
        return
    is_beyond_percent = (per_value(sheet["probability"], number, float) > 100).any()
    has_no_probability = "probability" not in sheet and "forecaster" in sheet
    if not (has_numeric_outcomes or is_beyond_percent or has_no_probability):
        return
    centres = [column for column in sheet.ignored if plain(column) in _CENTRES]
    named = [f"{pair[0]}:0.05", *(f"{column}:0.5" for column in centres[:1]), f"{pair[1]}:0.95"]
    raise InputError(
        f"{sheet.name}: {listing(pair)} are an interval of unknown coverage. Say which quantile each column is: for a "
        f"90% interval, pass {column_option('quantile', ','.join(named))}. If the forecasts are probabilities, name "
        f"their column with {column_option('probability')}."
    )


def states_levels(role: str, hints: Hints) -> bool:
    """Whether the user lists columns with their levels, as in `quantile=low:0.05,high:0.95`."""
    return role == "quantile" and ":" in hints.columns.get(role, "")


def _as_levels(named: dict[str, Level]) -> pd.Series:
    in_percent = any(level.number > 1 and not level.in_percent for level in named.values())
    return pd.Series(as_levels(list(named.values()), in_percent), list(named)).sort_values()


def _stated(sheet: Sheet, choice: str) -> pd.Series:
    named = {}
    for part in choice.split(","):
        header, _, text = part.rpartition(":")
        column = sheet.find(header.strip())
        level = level_in(text)
        if not column or not level:
            raise InputError(
                f"{column_option('quantile', choice)}: '{part}' is not a column and its level, as in low:0.05. "
                f"The columns: {listing(sheet.cells)}."
            )
        named[column] = level
    return _as_levels(named)


def _mostly_rise(sheet: Sheet, columns: pd.Index) -> bool:
    values = numbers_by_column(sheet.cells[columns].head(_SAMPLE_ROWS))
    return bool((np.diff(values, axis=0) < 0).any(axis=0).mean() < 0.5)


def _guessed(sheet: Sheet) -> pd.Series | None:
    """Headers such as p1 or Q5 may be people or questions, so they must look like a choice of levels."""
    named = {column: level for column in sheet.ignored if (level := level_in(column))}
    if len(named) < 2:
        return None
    levels = _as_levels(named)
    if any(level.is_marked for level in named.values()):
        return levels
    is_symmetric = np.allclose(levels + levels.to_numpy()[::-1], 1)
    are_usual = levels.isin([0, *USUAL_LEVELS.round(7), 1]).all()
    spans_middle = levels.iloc[0] <= 0.5 <= levels.iloc[-1] and levels.between(0, 1, inclusive="neither").sum() > 1
    if not (spans_middle and (is_symmetric or are_usual)):
        return None
    are_bare = all(column[0].isdigit() or column[0] == "." for column in named)
    if are_bare and sum_to_one(sheet.cells[levels.index].head(_SAMPLE_ROWS)):
        return None
    could_be_ids = len(named) > _MANY or all(column.isdigit() for column in named)
    if could_be_ids and not _mostly_rise(sheet, levels.index):
        return None
    if are_bare and "%" not in "".join(named) and all(holds_fractions(sheet.cells[column]) for column in named):
        stated = ",".join(f"{column}:{level:g}" for column, level in levels.items())
        raise InputError(
            f"{sheet.name}: {listing(named)} could be levels, thresholds or people. If they are levels, pass "
            f"{column_option('quantile', stated)}. If thresholds, give each a row, with the columns 'threshold' and "
            f"'cdf'. If people, pass {column_option('quantile', 'none')}."
        )
    return levels


def _is_margin(sheet: Sheet, levels: pd.Series, has_numeric_outcomes: bool) -> bool:
    """Whether the quantiles only say how sure the probability beside them is."""
    has_quantiles = ~is_blank(sheet.cells[levels.index[0]])
    has_both = has_quantiles & ~is_blank(sheet["probability"])
    if not has_both.any():
        return False
    column = sheet.roles["probability"]
    beside = per_value(sheet["probability"][has_both], number, float)
    if plain(column).startswith(("prob", "chance")):
        return True
    if has_numeric_outcomes or not ((beside >= 0) & (beside <= 100)).all():
        return False
    if (beside <= 1).all():
        return True
    raise InputError(
        f"{sheet.name}: '{column}' could be a probability, or a guess at the quantity in {listing(levels.index)}. If "
        f"it is a probability, pass {column_option('quantile', 'none')}. If not, pass "
        f"{column_option('probability', 'none')}."
    )


def _row_a_level(sheet: Sheet, levels: pd.Series) -> Sheet:
    """A row with no quantiles, such as a yes/no forecast or a withdrawal, stays as one row."""
    columns = list(levels.index)
    is_kept = ~np.column_stack([is_blank(sheet.cells[column]) for column in columns])
    has_none = is_kept.sum(axis=1) == 0
    is_kept[has_none, 0] = True
    row, place = np.nonzero(is_kept)
    texts = pd.concat([sheet.cells[column].astype("str") for column in columns]).array
    names = [f"{100 * level:.10g}%" for level in levels]
    added = {
        "(value)": texts.take(place * len(sheet) + row),
        "(quantile)": pd.Categorical.from_codes(np.where(has_none[row], len(names), place), pd.Index([*names, ""])),
    }
    roles = {role: column for role, column in sheet.roles.items() if column not in columns}
    cells = sheet.cells.drop(columns=columns).iloc[row].assign(**added)
    headers = dict(zip(names, columns, strict=True))
    return replace(sheet, cells=cells, roles=roles | {"value": "(value)", "quantile": "(quantile)"}, by_level=headers)


def lengthened(sheet: Sheet, hints: Hints, notes: list[str], has_numeric_outcomes: bool) -> Sheet:
    """One row a level, if the sheet has a column for each."""
    if states_levels("quantile", hints):
        levels = _stated(sheet, hints.columns["quantile"])
    else:
        levels = None if "quantile" in hints.columns else _guessed(sheet)
        if levels is None or _is_margin(sheet, levels, has_numeric_outcomes):
            return sheet
    wrong = levels.index[levels.duplicated(keep=False) | (levels > 1)]
    if len(wrong):
        named = column_option("quantile", "COLUMN:0.05,COLUMN:0.95")
        raise InputError(f"{sheet.name}: {listing(wrong)} do not each name a level of their own. Pass {named}.")
    described = [f"{column} ({level:g})" for column, level in levels.items()]
    notes.append(f"{sheet.name}: quantiles in {listing(described)}.")
    return _row_a_level(sheet, levels)
