"""The further shapes in which Kalshi's, Manifold's and Polymarket's data come, in made-up rows."""

import json

import pandas as pd
import pytest

from simulator import read
from tests.readers.tables import brier, refusal
from tests.readers.test_markets import (
    BETS,
    DAY,
    KALSHI_MARKETS,
    MARCH_1,
    MARKETS,
    POLYMARKETS,
    TRADES,
    bet,
    dump,
    history,
    market,
    prices_of,
    token,
)


def candle(hours, **price):
    return {"end_period_ts": MARCH_1 + hours * 3600, "price": price, "yes_ask": {"close": 99}}


def test_kalshis_candlesticks_and_one_market():
    candles = [candle(0, close=30), candle(1, close=None), candle(2, close=44, close_dollars="0.4450")]
    candles.append(candle(3, close_dollars="0.0000"))
    source = dump("site/a.json", {"ticker": "DEMO-A", "candlesticks": candles})
    assert prices_of(read(source)) == [["DEMO-A", 0.3], ["DEMO-A", 0.445]]
    dump("site/market.json", {"market": KALSHI_MARKETS.to_dict("records")[0]})
    assert brier("site") == pytest.approx(2 * 0.555**2)
    TRADES.to_csv("site/trades.csv", index=False)
    assert "The candlesticks are not read beside the trades" in " ".join(read("site").notes)


def test_manifolds_markets_without_their_type():
    markets = pd.DataFrame([*MARKETS, market("m3", "MKT")]).drop(columns="outcomeType")
    tournament = read(pd.DataFrame([*BETS, bet("m3", 0, 0.4)]), markets)
    assert tournament.questions["voided"].tolist() == [False, False, True]
    assert brier(tournament) == pytest.approx(0.75)
    # Alone, such headers could be anyone's.
    assert "has no bets" not in refusal(markets)


@pytest.mark.parametrize("kind", ["DATE", "MULTI_NUMERIC"])
def test_manifolds_ranges_are_answers(kind):
    answers = [{"id": name, "index": place, "text": name} for place, name in enumerate(["early", "late"])]
    dump("site/markets.json", [market("m", "late", outcomeType=kind, answers=answers)])
    dump("site/bets.json", [bet("m", 0, 0.3, answerId="early"), bet("m", 0, 0.7, answerId="late")])
    assert brier("site") == pytest.approx(0.18)


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("batch", {"history": {token(5): [{"t": MARCH_1, "p": 0.7}, {"t": MARCH_1 + DAY, "p": 0.9}]}}),
        (
            token(5),
            {
                "data": [
                    {"timestamp": MARCH_1 + day * DAY, "price": price, "resolution_seconds": DAY}
                    for day, price in enumerate([0.7, 0.9])
                ],
                "pagination": {"has_more": False},
            },
        ),
    ],
    ids=["batch", "data"],
)
def test_polymarkets_newer_histories(name, document):
    markets = dump("site/markets.json", POLYMARKETS)
    source = dump(f"site/{name}.json", document)
    assert prices_of(read("site")) == prices_of(read(source, markets)) == [["2", 0.3], ["2", 0.1]]


def test_polymarkets_newer_markets_list_positions():
    newer = POLYMARKETS[1] | {"clob_token_ids": None, "positionIds": [token(4), token(5)]}
    tournament = read(history((2, 0, 0.6), (5, 0, 0.7)), dump("markets.json", [POLYMARKETS[0], newer]))
    assert prices_of(tournament) == [["1", 0.6], ["2", 0.3]]


def test_a_history_may_name_the_sides_that_the_markets_do_not():
    markets = pd.DataFrame({"market_id": [9], "clob_token_ids": json.dumps([token(2), token(3)])})
    rows = history((3, 0, 0.58))
    assert prices_of(read(rows.assign(outcome="No"), markets)) == [["9", 0.42]]
    assert "does not name the sides" in refusal(rows.assign(outcome="Larks"), questions=markets)
    assert "does not name the sides" in refusal(rows, questions=markets)
