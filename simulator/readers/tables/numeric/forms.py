"""Which rows forecast a quantity, and in what form."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.data.numeric_questions import SCALES
from simulator.readers.sheet import Sheet, Sheets, is_blank, per_value

# Each form, with the roles of which its rows fill at least one.
FORMS = {
    "quantiles": ("quantile",),
    "histogram": ("bin_lower", "bin_upper"),
    "thresholds": ("threshold",),
    "list": ("cdf",),
}
_SCALE_NAMES = dict(zip(SCALES, SCALES, strict=True))
_SCALE_NAMES |= {"uniform": "linear", "uni": "linear", "lin": "linear", "logarithmic": "log", "log10": "log"}


def scale_named(text: str) -> str | None:
    return _SCALE_NAMES.get(text.casefold())


def has_numeric_form(sheet: Sheet) -> bool:
    return any(role in sheet for roles in FORMS.values() for role in roles)


def rows_in(sheet: Sheet, form: str) -> Array:
    rows = np.zeros(len(sheet), bool)
    for role in FORMS[form]:
        if role in sheet:
            rows |= ~is_blank(sheet[role])
    return rows


def numeric_rows(sheet: Sheet) -> Array:
    return np.logical_or.reduce([rows_in(sheet, form) for form in FORMS])


def _has_scale(sheet: Sheet) -> Array:
    """A scale marks a numeric question that nobody has forecast. Beside a yes/no outcome or options, it does not."""
    has_scale = per_value(sheet["scale"], lambda text: scale_named(text) is not None, bool)
    is_yes_or_no = per_value(sheet["outcome"], lambda text: text.casefold() in ("yes", "no", "true", "false"), bool)
    return has_scale & ~is_yes_or_no


def numeric_questions(sheets: Sheets) -> set[str]:
    """The ids of the questions that ask for a number or a date."""
    forecast: set[str] = set()
    scaled: set[str] = set()
    for sheet in sheets.values():
        if has_numeric_form(sheet):
            forecast.update(sheet["question"][numeric_rows(sheet)].unique())
        if "zero_point" in sheet:
            scaled.update(sheet["question"][~is_blank(sheet["zero_point"])].unique())
        if "scale" in sheet:
            scaled.update(sheet["question"][_has_scale(sheet)].unique())
    for sheet in sheets.values():
        if scaled - forecast and "probability" in sheet:
            scaled -= set(sheet["question"][~is_blank(sheet["probability"])].unique())
    return forecast | scaled


def is_among(ids: pd.Series, wanted: set[str]) -> Array:
    return per_value(ids, wanted.__contains__, bool)
