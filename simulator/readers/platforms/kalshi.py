"""Kalshi: the site's charts, or trades and markets as its API gives them, as JSON or as tables."""

import re
from itertools import product
from typing import ClassVar

import numpy as np
import pandas as pd

from simulator.readers.numbers import number, numbers
from simulator.readers.platforms.charts import CHART, chart_prices, is_chart, is_read_from_charts
from simulator.readers.platforms.download import Download, PlatformReader
from simulator.readers.platforms.facts import VOIDED, one_row_each, require_events, with_facts
from simulator.readers.platforms.published import in_order, moments, texts, with_roles
from simulator.readers.sheet import Sheet, Sheets, as_text, filled, per_value
from simulator.readers.source import RawSource

_PRICES = ("yes_price", "yes_price_dollars")
_SIDES = ("taker_side", "taker_outcome_side")
# A scalar market pays a share, so that neither side came true.
_OUTCOMES = {"yes": "yes", "no": "no", "": "", "void": VOIDED, "scalar": VOIDED}
_CHART_TIMES = ("timestamp",)
_CHART_NAME = "kalshi-price-history"
_WHOLE_MINUTE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:00(\.0+)?Z")
_CENTS = re.compile(r"\d{1,3}\.\d\d")


def _is_sites_own(chart: Sheet) -> bool:
    """A survey has a timestamp too, so the file's name or the way that it is written must show a chart of Kalshi's."""
    times, *contracts = (chart.cells[column] for column in chart.cells)
    if _CHART_NAME in chart.name.casefold():
        return True
    prices = [text for column in contracts for text in filled(column)]
    is_in_cents = all(map(_CENTS.fullmatch, prices)) and any(number(text) > 1 for text in prices)
    return is_in_cents and all(map(_WHOLE_MINUTE.fullmatch, filled(times)))


def _markets(download: Download) -> pd.DataFrame:
    sheet = with_roles(download["markets"], outcome="result")
    outcome = texts(sheet, "result").str.lower().map(_OUTCOMES)
    sheet.check(outcome.isna(), "outcome", "{} is not a result. Write yes or no, or leave it blank while open.")
    # The markets of one event often share a title, and differ in what yes stands for.
    title = texts(sheet, "title")
    side = texts(sheet, "yes_sub_title")
    adds_to_title = [detail not in whole for detail, whole in zip(side, title, strict=True)]
    facts = download.asked_for(sheet).assign(
        text=title.mask(adds_to_title, title + " " + side),
        outcome=outcome,
        group=texts(sheet, "event_ticker"),
        opened=moments(sheet, download.hints, "open_time"),
        deadline=moments(sheet, download.hints, "expected_expiration_time"),
        closed=moments(sheet, download.hints, "close_time"),
        resolved=moments(sheet, download.hints, "settlement_ts"),
    )
    return one_row_each(facts.set_axis(texts(sheet, "ticker")))


def _in_dollars(trades: Sheet) -> pd.Series:
    """Newer downloads give dollars, and older ones cents."""
    in_cents = with_roles(trades, price="yes_price")
    cents = numbers(in_cents, "price")
    dollars = numbers(with_roles(trades, price="yes_price_dollars"), "price")
    problem = "{} is not a price in cents, from 1 to 99. If the column is in dollars, call it yes_price_dollars."
    in_cents.check(np.isnan(dollars) & ((cents < 1) | (cents > 99)), "price", problem)
    return pd.Series(np.where(np.isnan(dollars), cents / 100, dollars))


def _prices(download: Download) -> Sheet:
    trades = with_roles(download["trades"], question="ticker", time="created_time")
    trades = trades.with_values("price", as_text(_in_dollars(trades)))
    trades = download.leave_out(trades, trades["price"] == "", "no price")
    # One order may fill at several prices at once. It ends at the worst for its taker, however the file is sorted.
    price = per_value(trades["price"], number, float)
    buys_no = texts(trades, *_SIDES).str.lower() == "no"
    time = moments(trades, download.hints, "created_time")
    return in_order(trades, time, np.where(buys_no, -price, price))


class KalshiReader(PlatformReader):
    """The price of yes in each trade. Trades name no trader, and `taker_side` is not the result."""

    platform = "Kalshi"
    signatures: ClassVar = {
        "trades": tuple(product(["ticker"], ["created_time"], _PRICES, ("trade_id", *_SIDES))),
        "markets": (("ticker", "event_ticker", "close_time"), ("ticker", "event_ticker", "result")),
    }

    def _kind(self, sheet: Sheet) -> str | None:
        return super()._kind(sheet) or (CHART if is_chart(sheet, _CHART_TIMES) else None)

    def _has_marked_table(self, source: RawSource) -> bool:
        kinds = ((self._kind(sheet), sheet) for sheet in source.glance())
        return any(_is_sites_own(sheet) if kind == CHART else kind for kind, sheet in kinds)

    def sheets(self, download: Download) -> Sheets:
        if is_read_from_charts(download, "trades"):
            return {"prices": chart_prices(download, _CHART_TIMES, payout=100)}
        require_events(download, "trades", "A market's last price comes with no history. ")
        prices = _prices(download)
        if "markets" in download:
            prices = with_facts(prices, _markets(download), download)
        return {"prices": prices}
