"""Tables of prices and orders, as markets write them."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError, Tournament, read
from simulator.data.derived import orders_as_forecasts
from tests.readers.tables import file


def prices(text):
    return read(file(text, "p.csv")).prices


def test_a_days_price_is_its_close():
    rows = "501,10/13/2030,,,,,0 / 501,10/14/2030,.7,.7,.95,.9,2000 / 502,10/14/2030,.3,.05,.3,.1,70"
    table = prices(f"ContractID,Date,Open,Low,High,Close,Volume / {rows}")
    assert table[["question", "price"]].to_numpy().tolist() == [["501", 0.9], ["502", 0.1]]


def test_only_zeros_before_any_trade_are_placeholders():
    rows = "2030-01-01,a,0,0 / 2030-01-02,a,90,5 / 2030-01-03,a,0,0 / 2030-01-01,b,0,7 / 2030-01-01,c,0,"
    table = prices(f"day,question,price,volume / {rows}")
    assert table[["question", "price"]].to_numpy().tolist() == [["a", 0.9], ["a", 0], ["b", 0]]


def test_a_row_without_a_price_stays_if_it_withdraws_or_can_quote():
    rows = "q,2030-01-01,,{} / q,2030-01-02,.6,{} / q,2030-01-03,,{}"
    assert prices("question,time,price,withdrawn / " + rows.format(0, 0, 1))["time"].dt.day.tolist() == [2, 3]
    assert prices("question,time,price,bid / " + rows.format("", 0.5, 0.5))["time"].dt.day.tolist() == [1, 2, 3]


def test_an_export_keeps_the_days_before_the_first_trade():
    table = pd.DataFrame({"question": "q", "time": pd.date_range("2030-01-01", periods=2), "price": [np.nan, 0.6]})
    original = Tournament(pd.DataFrame({"question": ["q"]}), prices=table)
    simulator.export(original, "out")
    pd.testing.assert_frame_equal(read("out").prices, original.prices)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("step", [1, -1])
def test_of_rows_at_one_time_the_newest_stands_whichever_way_the_file_runs(step, seed):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "trade_id": [f"t{number}" for number in range(16)],
            "question": rng.choice(["a", "b"], 16),
            "time": pd.Timestamp("2030-01-01") + pd.to_timedelta(np.sort(rng.integers(4, size=16)), "D"),
            "price": rng.integers(5, 95, 16) / 100,
            "trader": "ann",
        }
    )
    newest = log.groupby(["question", "time"])["price"].last().tolist()
    tournament = read(log[::step], orders=log[::step])
    assert tournament.prices.sort_values(["question", "time"])["price"].tolist() == newest
    assert orders_as_forecasts(tournament, "market")["probability"].tolist() == newest


def test_a_file_in_no_order_cannot_settle_a_tie():
    with pytest.raises(InputError, match="a second price"):
        prices("question,time,price / q,2030-01-02,.5 / q,2030-01-01,.6 / q,2030-01-03,.7 / q,2030-01-03,.8")


@pytest.mark.parametrize(
    ("price", "quantity", "expected"),
    [
        ("0.5", "1,500", 1500),
        ("0.5", "1.500", 1.5),
        ("0,5", "1,5", 1.5),
        ("0,5", "1.500", 1500),
        ("55", "2 000", 2000),
    ],
)
def test_the_price_column_says_what_a_comma_in_a_quantity_is(price, quantity, expected):
    orders = pd.DataFrame({"question": ["q"], "forecaster": "a", "price": price, "quantity": quantity})
    assert read(orders, orders=orders).orders["quantity"].tolist() == [expected]


def test_a_quantity_that_could_be_either_stops():
    orders = pd.DataFrame({"question": ["q"], "forecaster": "a", "price": "0,5", "quantity": "1,500"})
    with pytest.raises(InputError, match="decimal comma or a thousands separator"):
        read(orders, orders=orders)
