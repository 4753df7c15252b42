"""The Good Judgment Project's continuous double auctions, `pm_transactions.lum*`."""

import re
from dataclasses import dataclass, replace

import pandas as pd

from simulator.data.tournament import Tournament
from simulator.readers.dates import times
from simulator.readers.numbers import truth_value
from simulator.readers.platforms.published import has_columns, leave_out, require_columns, select
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, is_blank, per_value, relabel

LETTERS = "abcdefghij"
PRICE_COLUMNS = ["arm", "market", "question", "option", "time", "price", "withdrawn"]
ORDER_COLUMNS = ["arm", "market", "question", "option", "time", "price", "forecaster", "buy", "quantity"]
_NEEDED = ("timestamp", "IFPID", "outcome", "user.ID", "Op.Type", "buy", "long")
# Year 3 has two prices and quantities where year 2 has one.
_AMOUNTS = ("price", "qty", "Trade.Price", "Order.Price", "Order.Qty")
_ZONE = r":\d\d(?:\.\d+)?\s*(?:[AP]M\s*)?(?:Z|[A-Z]{3,4}|[-+]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Auction:
    """One file's market. Its `prices` are its trades, and a withdrawal of each question when the file ends."""

    name: str
    first_day: pd.Timestamp
    prices: pd.DataFrame
    orders: pd.DataFrame


def _in_year_2_names(sheet: Sheet) -> Sheet:
    renamed = {"isbuy": "buy", "islong": "long"}
    return replace(sheet, cells=sheet.cells.rename(columns=lambda header: renamed.get(plain(header), header)))


def is_auction(sheet: Sheet) -> bool:
    return has_columns(_in_year_2_names(sheet), _NEEDED)


def _pacific_times(sheet: Sheet, hints: Hints) -> pd.Series:
    """The market's day ends at midnight Pacific time. Its own clock is Eastern, and marked so in year 2."""
    texts = sheet.cells["timestamp"].astype(str).str.upper()
    # As offsets, the zones are read many times faster.
    texts = texts.str.replace(r"\s*EDT$", "-04:00", regex=True).str.replace(r"\s*EST$", "-05:00", regex=True)
    clock = Sheet(sheet.name, texts.to_frame(), {"time": "timestamp"})
    parsed = pd.Series(times(clock, "time", hints), texts.index)
    marked = parsed.dt.tz_localize("UTC")
    unmarked = parsed.dt.tz_localize("America/New_York", ambiguous=True, nonexistent="shift_forward")
    moments = marked.where(texts.str.contains(_ZONE), unmarked.dt.tz_convert("UTC"))
    return moments.dt.tz_convert("America/Los_Angeles").dt.tz_localize(None)


def _contracts(table: pd.DataFrame, ids: set[str]) -> tuple[pd.Series, pd.Series]:
    """Each row's question and option. The market's ids lack the suffix that gives a question's type."""
    base = table["IFPID"].str.replace(r"-\d$", "", regex=True)
    letter = table["outcome"].str.lower()
    unordered = base + "-0"
    unconditional = unordered.where(unordered.isin(ids), base + "-6")
    # On a conditional question the letter names the branch, and the contract is that branch's "yes".
    suffixes = {each: f"-{number}" for number, each in enumerate(LETTERS, 1)}
    branch = base + letter.map(suffixes).astype("str")
    is_unconditional = unconditional.isin(ids)
    return unconditional.where(is_unconditional, branch), letter.where(is_unconditional, "a")


def _arm(name: str) -> str:
    """Year 2's markets ran in parallel. Year 3's `lum2` and `lum2a` had other traders and rules than `lum1`."""
    if "lum2" in name and "yr2" not in name:
        return f"market-{name.partition('.')[0]}"
    return "market"


def _priced(sheet: Sheet, kind: str, notes: list[str]) -> pd.DataFrame:
    """The rows that have a price, which runs from 0 to 100."""
    rows = leave_out(sheet, is_blank(sheet.cells["price"]), f"{kind} without a price", notes).cells
    return rows.assign(price=rows["price"].str.removesuffix("%") + "%")


def _orders(sheet: Sheet, notes: list[str]) -> pd.DataFrame:
    rows = _priced(sheet, "orders", notes)
    buy = per_value(rows["buy"], truth_value)
    long = per_value(rows["long"], truth_value)
    # Buying long and buying back a short are both bets on "yes".
    sided = Sheet(sheet.name, rows.assign(buy=buy == long))
    return leave_out(sided, pd.isna(buy) | pd.isna(long), "orders without a side", notes).cells


def read_auction(sheet: Sheet, stem: str, ids: set[str], hints: Hints, notes: list[str]) -> Auction:
    """`stem` is the file's name without its suffixes, and `ids` are the listed questions."""
    sheet = select(_in_year_2_names(sheet), (*_NEEDED, *_AMOUNTS), codes=("IFPID", "user.ID"))
    trade_price, order_price = ("Trade.Price", "Order.Price") if "Trade.Price" in sheet.cells else ("price", "price")
    require_columns(sheet, (*_NEEDED, trade_price, order_price), "the Good Judgment Project")
    sheet = leave_out(sheet, is_blank(sheet.cells["timestamp"]), "no time", notes)
    name = re.sub(r"^pm_transactions\.?", "", stem)
    table = sheet.cells.astype(str).assign(time=_pacific_times(sheet, hints), arm=_arm(name), market=name)
    # Trades in one second keep the file's order, whichever way it runs.
    steps = table["time"].diff()
    if (steps < pd.Timedelta(0)).sum() > (steps > pd.Timedelta(0)).sum():
        table = table.iloc[::-1]
    table = table.sort_values("time", kind="stable")
    table["question"], table["option"] = _contracts(table, ids)
    table["forecaster"] = table["user.ID"]
    table["quantity"] = table.get("Order.Qty", table.get("qty", ""))

    listed = table["question"].isin(ids)
    operation = relabel(table["Op.Type"].str.normalize("NFKC"), plain).astype(str)
    is_trade = listed & (operation == "trade")
    is_order = listed & operation.str.contains("order") & ~operation.str.contains("cancel|expire|delete")
    notes.append(
        f"{sheet.name}: {is_trade.sum():,} trades and {is_order.sum():,} orders; left out: {(~listed).sum():,} rows "
        f"on unlisted questions, {(listed & ~is_trade & ~is_order).sum():,} of other operations."
    )
    trades = _priced(Sheet(sheet.name, table.assign(price=table[trade_price])[is_trade]), "trades", notes)
    orders = _orders(Sheet(sheet.name, table.assign(price=table[order_price])[is_order]), notes)

    # A season's market ends with its file, even where a question runs on into the next.
    days = table["time"].dt.normalize()
    closures = trades.drop_duplicates("question").assign(time=days.max() + pd.Timedelta(days=1), price="")
    prices = pd.concat([trades.assign(withdrawn=False), closures.assign(withdrawn=True)])
    return Auction(name, days.min(), prices[PRICE_COLUMNS], orders[ORDER_COLUMNS])


def with_openings(tournament: Tournament, auctions: list[Auction]) -> Tournament:
    """Add a blank price where each market opens on a question, so that it stands at even odds until the first trade."""
    prices = tournament.prices
    trades = prices[prices["price"].notna()].sort_values("time", kind="stable")
    first_trades = trades.drop_duplicates(["market", "question"])
    if first_trades.empty:
        return tournament
    first_days = {auction.name: auction.first_day for auction in auctions}
    market_opened = first_trades["market"].astype(str).map(first_days)
    question_opened = first_trades["question"].astype(str).map(tournament.questions.set_index("question")["opened"])
    opened = pd.concat([market_opened, question_opened], axis=1).max(axis=1)
    openings = first_trades.assign(time=opened, price=float("nan"))[opened < first_trades["time"]]
    # Arms keep their order, which is that of their first rows.
    joined = pd.concat([openings, prices]).sort_values("arm", kind="stable")
    return replace(tournament, prices=joined)
