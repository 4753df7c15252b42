"""Tables that could be read, but whose numbers are not forecasts as they stand."""

import pandas as pd

from simulator._utils.errors import InputError, column_options, listing, option
from simulator.data.tournament import Tournament
from simulator.readers.roles import plain
from simulator.readers.sheet import Sheet, filled

_NUMERIC_OUTPUTS = {"quantile", "sample", "cdf", "mean", "median", "point"}
# Prices this near the outcome are payouts, if they are all there is on this share of at least so many questions.
_PAYOUT_SIGNS = ((0.001, 0.5, 2), (0.0101, 1.0, 10))


def refuse_unmarked_quantities(sheet: Sheet) -> None:
    """Stop at forecasts of a quantity without their levels, whose values would pass for percentages."""
    for column in sheet.ignored:
        if plain(column) not in ("outputtype", "type"):
            continue
        kinds = {text.casefold() for text in filled(sheet.cells[column])}
        numeric_kinds = _NUMERIC_OUTPUTS if plain(column) == "outputtype" else {"quantile"}
        if kinds & numeric_kinds:
            named = column_options({"quantile": "NAME", "value": "NAME"})
            raise InputError(
                f"{sheet.name}: '{column}' says that these rows forecast a quantity. Keep the quantiles with "
                f"{option('where', f'{column}=quantile')}, and name the columns of their levels and values: {named}."
            )


def refuse_hub_categories(sheet: Sheet) -> None:
    if sheet.find("output_type_id") and not ("question" in sheet and ("option" in sheet or "quantile" in sheet)):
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
