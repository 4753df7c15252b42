"""Polymarket: the site's charts, or price histories by token with the markets that say which side each token is."""

import json
import re
from pathlib import PurePath
from typing import ClassVar

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, option
from simulator.readers.formats.records import PARENT
from simulator.readers.numbers import number, numbers
from simulator.readers.platforms.charts import CHART, chart_prices, is_chart, is_read_from_charts
from simulator.readers.platforms.download import Download, PlatformReader
from simulator.readers.platforms.facts import VOIDED, one_row_each, require_events, with_facts, without_passed_deadlines
from simulator.readers.platforms.published import codes, in_order, is_true, moments, stacked, texts, with_roles
from simulator.readers.sheet import Sheet, Sheets
from simulator.readers.tables.questions import split_options

# Older markets' prices stopped just short of their payouts.
_PAID = 0.999
# The first is Unix time, which leaves no doubt whether the day or the month comes first.
_CHART_TIMES = ("timestamp (utc)", "date (utc)")


def _listed(text: str) -> list[str]:
    """A list in one cell, as JSON, Python or a flattened table writes it. Token ids stay text."""
    if not text.startswith("["):
        return text.split("|") if text else []
    if '"' in text or "'" in text:
        return list(split_options(text))
    return re.findall(r"[^\s,\[\]]+", text)


def _winner(sides: list[str], payouts: list[str]) -> str:
    """A closed market's prices are its payouts."""
    shares = [number(text) for text in payouts]
    if len(shares) != len(sides) or not sum(shares) >= _PAID:
        return ""
    if max(shares) >= _PAID:
        return sides[shares.index(max(shares))]
    return VOIDED if len(set(shares)) == 1 else ""


def _events(download: Download, sheet: Sheet) -> pd.Series:
    """A market names its event, stands inside it, or has it inside."""
    events = codes(sheet, "event_id", PARENT)
    if "events" not in download:
        return events
    inner = download["events"]
    by_market = dict(zip(codes(inner, PARENT), codes(inner, "id"), strict=True))
    return codes(sheet, "market_id", "id").map(by_market).fillna(events)


def _markets(download: Download) -> pd.DataFrame:
    sheet = download["markets"]
    hints = download.hints
    sides = [_listed(text) for text in texts(sheet, "outcomes")]
    is_malformed = np.array([len(names) == 1 or any(name.startswith("[") for name in names) for names in sides])
    with_roles(sheet, options="outcomes").check(is_malformed, "options", '{} is not a list like ["Yes", "No"].')
    payouts = [_listed(text) for text in texts(sheet, "outcome_prices")]
    closed = moments(sheet, hints, "closed_time")
    is_closed = is_true(sheet, "closed") | closed.notna()
    paid = pd.Series(list(map(_winner, sides, payouts)), sheet.cells.index).where(is_closed, "")
    stated = texts(sheet, "winning_outcome")
    facts = download.asked_for(sheet).assign(
        text=texts(sheet, "market_question", "question"),
        options=[json.dumps(names) for names in sides],
        outcome=stated.mask(stated == "", paid),
        group=_events(download, sheet),
        opened=moments(sheet, hints, "start_date", "created_at"),
        deadline=moments(sheet, hints, "end_date"),
        closed=closed,
        tokens=texts(sheet, "clob_token_ids"),
    )
    return one_row_each(facts.set_axis(codes(sheet, "market_id", "id")))


def _tokens(markets: pd.DataFrame) -> pd.DataFrame:
    """Each token's market and side."""
    rows = []
    for market, options, tokens in markets[["options", "tokens"]].itertuples():
        pairs = zip(_listed(tokens), json.loads(options), strict=False)
        rows += [(token, market, side, place) for place, (token, side) in enumerate(pairs)]
    table = pd.DataFrame(rows, columns=["token", "question", "option", "place"])
    return table.drop_duplicates("token").set_index("token")


def _named_history(sheet: Sheet) -> Sheet:
    """The API's answer does not say which token it is about, so the file's name must."""
    token = max(re.findall(r"\d+", PurePath(sheet.name).name), key=len, default="")
    if not token:
        raise InputError(f"{sheet.name} does not say which token it is about. Put the token's id in the file's name.")
    cells = {"timestamp": texts(sheet, "t"), "price": texts(sheet, "p"), "token_id": token}
    return Sheet.of(sheet.name, pd.DataFrame(cells))


def _token_ids(history: Sheet) -> pd.Series:
    """They are too long to pass through a number."""
    return texts(history, "token_id").str.removesuffix(".0")


def _prices(download: Download, tokens: pd.DataFrame) -> Sheet:
    sheets = [sheet if sheet.find("token_id") else _named_history(sheet) for sheet in download.files["price history"]]
    history = with_roles(stacked(sheets), time="timestamp", price="price")
    token = _token_ids(history)
    is_known = token.isin(tokens.index)
    if not is_known.any():
        raise InputError(
            f"{history.name}: no token, such as {token.iloc[0]}, is in the markets' clob_token_ids. "
            "Token ids have up to 78 digits, and a spreadsheet rounds them: keep them as text."
        )
    history = download.leave_out(history, ~is_known, "no market lists their token")
    price = numbers(history, "price")
    history = download.leave_out(history, pd.isna(price) | (price == 0) | (price == 1), "a payout or no price")
    of_row = tokens.loc[_token_ids(history)]
    history = history.with_values("question", of_row["question"]).with_values("option", of_row["option"])
    place = of_row["place"].to_numpy()
    first_side = of_row.groupby("question")["place"].transform("min").to_numpy()
    is_mirror = (place != first_side) & of_row["question"].isin(_two_sided(tokens)).to_numpy()
    history = download.leave_out(history, is_mirror, "they mirror the other side's token")
    return in_order(history, moments(history, download.hints, "timestamp"))


def _two_sided(tokens: pd.DataFrame) -> pd.Index:
    sides = tokens["question"].value_counts()
    return sides.index[sides == 2]


class PolymarketReader(PlatformReader):
    """A token's price is the chance of its own side, which need not be called Yes or be listed first."""

    platform = "Polymarket"
    signatures: ClassVar = {
        "price history": (("token_id", "timestamp", "price"), ("t", "p", PARENT)),
        "markets": (("id", "outcomes", "clob_token_ids"), ("market_id", "outcomes", "clob_token_ids")),
        "events": (("id", "title", PARENT),),
    }
    unmarked = ("events",)

    def _kind(self, sheet: Sheet) -> str | None:
        return super()._kind(sheet) or (CHART if is_chart(sheet, _CHART_TIMES) else None)

    def sheets(self, download: Download) -> Sheets:
        if is_read_from_charts(download, "price history"):
            return {"prices": chart_prices(download, _CHART_TIMES, payout=1)}
        require_events(download, "price history", "A closed market's prices are payouts, not forecasts. ")
        if "markets" not in download:
            raise InputError(
                f"{download.name} has prices by token, and only the markets say which side of which question each is. "
                f"Give them with {option('questions', 'FILE')}."
            )
        markets = _markets(download)
        prices = _prices(download, _tokens(markets))
        time = moments(prices, download.hints, "timestamp")
        last = time.groupby(prices["question"].to_numpy(object)).max()
        # A market may close long before its end date or long after. Without a stated close, its history shows when.
        ended = last.reindex(markets.index).where(markets["outcome"] != "")
        facts = markets.assign(closed=markets["closed"].fillna(ended)).drop(columns="tokens")
        return {"prices": with_facts(prices, without_passed_deadlines(facts, last), download)}
