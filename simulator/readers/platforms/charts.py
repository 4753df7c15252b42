"""The table behind a market's price chart, as its site offers it: a row for each moment, and a column a contract."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, option
from simulator.readers.numbers import number, numbers
from simulator.readers.platforms.download import Download
from simulator.readers.platforms.published import in_order, moments, stacked, with_roles
from simulator.readers.roles import KNOWN, is_metadata, plain
from simulator.readers.sheet import Sheet, as_text, filled
from simulator.readers.tables.shapes import row_a_contract

CHART = "chart"


def _contracts(sheet: Sheet, time_headers: tuple[str, ...]) -> list[str]:
    return [column for column in sheet.cells if column.casefold() not in time_headers and not is_metadata(column)]


def is_chart(sheet: Sheet, time_headers: tuple[str, ...]) -> bool:
    """Whether a table has these columns of times, and otherwise only numbers that no header gives another role."""
    if not set(time_headers) <= {header.casefold() for header in sheet.cells}:
        return False
    contracts = _contracts(sheet, time_headers)
    if not contracts or set(map(plain, contracts)) & (KNOWN - {"price"}):
        return False
    firsts = [text for column in contracts for text in filled(sheet.cells[column])[:1]]
    return not np.isnan([number(text) for text in firsts]).any()


def is_read_from_charts(download: Download, history: str) -> bool:
    """Whether charts are all that there is. The API's `history` comes first, as its markets have outcomes."""
    if CHART in download and history in download:
        download.notes.append(f"Charts are not read beside the {history}. To read them, name them.")
    return CHART in download and history not in download


def _file_of_each_row(sheet: Sheet) -> Array:
    if not sheet.files:
        return np.full(len(sheet), PurePath(sheet.name).stem)
    names = np.array([PurePath(name).stem for name in sheet.files.values()])
    return names[np.searchsorted(list(sheet.files), sheet.cells.index) - 1]


def _prices_of_file(sheet: Sheet, time_headers: tuple[str, ...], is_one_of_several: bool) -> Sheet:
    """A file is one event. Other events' contracts may have the same names, so the file's name tells them apart."""
    prices = row_a_contract(sheet.with_values("group", _file_of_each_row(sheet)), _contracts(sheet, time_headers))
    if is_one_of_several or len(sheet.files) > 1:
        prices = prices.with_values("question", prices["group"].astype(str) + " / " + prices["question"].astype(str))
    return prices


def chart_prices(download: Download, time_headers: tuple[str, ...], payout: int) -> Sheet:
    """Return a row for each price. The first of `time_headers` is read, and `payout` is what a winning share pays."""
    if "markets" in download:
        raise InputError(
            f"{download[CHART].name} names its contracts only by their headers, which {download['markets'].name} does "
            f"not list. Give {option('questions')} a table of your own, with each header as a 'question'."
        )
    files = download.files[CHART]
    prices = stacked([_prices_of_file(sheet, time_headers, len(files) > 1) for sheet in files])
    time_header = next(column for column in prices.cells if column.casefold() == time_headers[0])
    roles = {role: f"({role})" for role in ("question", "group", "price")}
    prices = with_roles(replace(prices, roles=roles), time=time_header)

    price = numbers(prices, "price") / payout
    prices.check((price < 0) | (price > 1), "price", f"{{}} is not a price from 0 to {payout}. Mend it.")
    prices = prices.with_values("price", as_text(pd.Series(price.round(15))))
    prices = download.leave_out(prices, (price == 0) | (price == 1), "a payout or no price")
    if "questions" not in download.own:
        download.notes.append(f"A chart has no outcomes or closes. Give them with {option('questions', 'FILE')}.")
    return in_order(prices, moments(prices, download.hints, time_header))
