"""From sheets of prices and orders to typed rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import column_option, option
from simulator.readers.numbers import amounts, flags, number, probabilities
from simulator.readers.sheet import per_value, relabel
from simulator.readers.tables.events import EventReader
from simulator.readers.tables.repeats import market_direction

# A price that leaves 0 by more than this in one step may never have been 0.
_JUMP = 0.05


class MarketReader(EventReader):
    def _oldest_first(self, series: list[str]) -> None:
        """Turn a file that runs newest first around, so that of two rows at one time the later is the newer."""
        if market_direction(self.rows, series) < 0:
            self.sheet = replace(self.sheet, cells=self.sheet.cells.iloc[::-1])
            self.rows = self.rows.iloc[::-1].reset_index(drop=True)

    def _before_any(self, events: pd.Series, series: list[str]) -> pd.Series:
        """The rows that come before the first of these events in their series."""
        by_time = self.rows.assign(event=events).sort_values("time", kind="stable")
        return ~by_time.groupby(series, observed=True)["event"].cummax().sort_index()

    def _drop_zeros_before_trading(self, series: list[str]) -> None:
        rows = self.rows
        traded = (rows["price"] > 0) | (amounts(self.sheet, "volume") > 0)
        placeholder = (rows["price"] == 0) & self._before_any(traded, series) & ~rows["withdrawn"]
        quoted = (rows["bid"] + rows["ask"]) > 0
        rows.loc[placeholder, "price"] = np.nan
        self._drop(placeholder & ~quoted, "a price of 0 with no volume, before any trade")

    def _could_be_volume(self, column: str, untraded: Array) -> bool:
        values = per_value(self.sheet.cells[column], number, float)
        return bool(not (values[untraded] > 0).any() and (values > 0).any())

    def _check_opening_zeros(self, series: list[str]) -> None:
        """With no volume to tell, stop at a series that stands at 0 and then jumps."""
        rows = self.rows
        priced = rows["price"] > 0
        by_time = rows.assign(price=rows["price"].where(priced)).sort_values("time", kind="stable")
        first_price = by_time.groupby(series, observed=True)["price"].transform("first").sort_index()
        opening = (rows["price"] == 0) & self._before_any(priced, series) & rows["time"].notna()
        doubted = (opening & (first_price > _JUMP)).to_numpy()
        if not doubted.any():
            return
        volumes = [column for column in self.sheet.ignored if self._could_be_volume(column, doubted)]
        if volumes:
            mend = f"and '{volumes[0]}' is the amount traded, pass {column_option('volume', volumes[0])}"
        else:
            without_zeros = option("where", f"{self.sheet.roles['price']}>0")
            mend = f"make it blank, or leave out every 0 with {without_zeros}"
        problem = (
            f"{{}} could be a price, or stand in for one before the first trade. If it stands in, {mend}. "
            f"If it is a price, pass {column_option('volume', 'none')}."
        )
        self.sheet.fail(doubted, "price", problem)

    def _drop_unpriced(self, series: list[str]) -> None:
        """Leave out what stands in for a price where there is none: a blank, or a zero before any trade."""
        if "volume" in self.sheet:
            self._drop_zeros_before_trading(series)
        elif not ("volume" in self.hints.columns or self.sheet.is_published):
            self._check_opening_zeros(series)
        # With quotes, or in a known format, a blank says that the market was open and nobody had traded.
        if not ("bid" in self.sheet or "ask" in self.sheet or self.sheet.is_published):
            self._drop(self.rows["price"].isna() & ~self.rows["withdrawn"], "no price")

    def prices(self) -> pd.DataFrame:
        percent = self._read("price")
        for side in ("bid", "ask"):
            self.rows[side] = probabilities(self.sheet, side, self.hints, percent or None)[0]
        self._place("market")
        self.rows["market"] = relabel(self.sheet["market"], lambda name: name or "1").array
        series = ["arm", "market", "q", "o"]
        self._oldest_first(series)
        self._drop_unpriced(series)
        self._settle_repeats(series, "price")
        rows = self.rows
        moment = rows.groupby(["arm", "market", "q", "time"], dropna=False, observed=True)["price"]
        both = (rows["count"] == 2) & (moment.transform("size") == 2)
        priced = moment.transform("count")
        rows["price"] = rows["price"].mask(both & (priced == 2), rows["price"] / moment.transform("sum"))
        spare = both & np.where(priced == 1, rows["price"].isna(), rows["o"] == 1)
        self._drop(spare, "they are the other side of a two-option price, and the two were normalised")
        self._fold_second_options(["bid", "price", "ask"])
        return self._labelled(self.rows)

    def orders(self) -> pd.DataFrame:
        self._read("price")
        self._drop(self.rows["price"].isna(), "no price")
        self._place("market")
        self._authors()
        self.rows["market"] = relabel(self.sheet["market"], lambda name: name or "1").array
        self._oldest_first(["arm", "market", "q"])
        sheet = self.sheet
        rows = self.rows
        rows["quantity"] = np.nan_to_num(amounts(sheet, "quantity"), nan=1)
        rows["buy"] = flags(sheet, "buy") != self._fold_second_options(["price"])
        return self._labelled(rows)
