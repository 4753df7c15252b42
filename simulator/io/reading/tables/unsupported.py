"""Tables that could be read, but whose numbers are not probability forecasts."""

import re

import numpy as np
import pandas as pd

from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing
from simulator.io.reading.numbers import holds_fractions, holds_percentages, number
from simulator.io.reading.roles import plain
from simulator.io.reading.sheet import Sheet, filled, per_value, varies_within
from simulator.spelling import column_options, option

NUMERIC = "Numeric forecasts are not supported, only probabilities of yes/no or of named options."
_NUMERIC_OUTPUTS = {"quantile", "sample", "cdf", "mean", "median", "point"}
_LEVELS = {"percentile", "level", "tau", "q"}
_QUANTILE_HEADER = re.compile(r"(?:q|p|quantile|percentile)?[ _]?(\d*\.?\d+)(?:%|th)?(?: percentile)?", re.IGNORECASE)
# Prices this near the outcome are payouts, if they are all there is on this share of at least so many questions.
_PAYOUT_SIGNS = ((0.001, 0.5, 2), (0.0101, 1.0, 10))


def _holds_quantile_levels(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column]
    name = plain(column)
    if name in ("outputtype", "type"):
        kinds = {text.casefold() for text in filled(cells)}
        return bool(kinds & _NUMERIC_OUTPUTS) if name == "outputtype" else "quantile" in kinds
    if name not in _LEVELS | {"quantile", "quantilelevel"}:
        return False
    if not (holds_fractions(cells) or holds_percentages(cells)):
        return False
    if name not in _LEVELS:
        return True
    # A person's level, or a question's, is the same on all their rows.
    describes_rows = varies_within(cells, sheet["question"], sheet["forecaster"])
    return describes_rows and "question" in sheet and "probability" in sheet


def _quantile_columns(sheet: Sheet) -> list[str]:
    """Columns such as q05, q50 and q95: their levels pair up around the middle, and each row rises along them."""
    matches = {column: _QUANTILE_HEADER.fullmatch(column) for column in sheet.ignored}
    levels = pd.Series({column: float(match[1]) for column, match in matches.items() if match}).sort_values()
    if len(levels) < 2:
        return []
    pairs = levels.to_numpy() + levels.to_numpy()[::-1]
    if not (np.allclose(pairs, 100) or np.allclose(pairs, 1)):
        return []
    values = np.array([per_value(sheet.cells[column], number, float) for column in levels.index])
    return [] if (np.diff(values, axis=0) < 0).any() else list(levels.index)


def refuse_numeric(sheet: Sheet) -> None:
    """Stop at forecasts of a quantity, whose values would pass for percentages."""
    for column in sheet.ignored:
        if _holds_quantile_levels(sheet, column):
            raise InputError(f"{sheet.name}: '{column}' says that these rows forecast a quantity. {NUMERIC}")
    if "probability" not in sheet:
        columns = _quantile_columns(sheet) or [column for column in sheet.ignored if plain(column).endswith("cdf")]
        if columns:
            raise InputError(f"{sheet.name}: {listing(columns)} forecast a quantity. {NUMERIC}")


def refuse_hub_categories(sheet: Sheet) -> None:
    if sheet.find("output_type_id") and not ("question" in sheet and "option" in sheet):
        named = column_options({"question": "A,B,C", "option": "output_type_id"})
        raise InputError(
            f"{sheet.name} is a forecast hub's table, where several columns together make a question. "
            f"Pass {option('format', 'hubverse')}, or name them as in {named}."
        )


def refuse_payouts(tournament: Tournament, name: str) -> None:
    """Stop at prices taken after settlement, which would score as perfect forecasts."""
    prices = tournament.prices.dropna(subset="price")
    question, _ = tournament.locate(prices)
    outcome = tournament.questions["outcome"].to_numpy(object, na_value=None)[question]
    payout = prices["option"].to_numpy(object) == outcome
    gaps = abs(prices["price"] - payout)[pd.notna(outcome)]
    widest = gaps.groupby(prices["question"], observed=True).max()
    for gap, share, least in _PAYOUT_SIGNS:
        settled = widest <= gap
        if settled.sum() >= max(least, share * len(widest)):
            raise InputError(
                f"{name}: these prices are payouts, not forecasts. On {settled.sum():,} of {len(widest):,} resolved "
                f"questions the price is the outcome itself: {listing(widest.index[settled], 5)}. "
                "Give prices from before the questions resolved."
            )
