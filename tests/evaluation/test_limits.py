"""What would not fit in memory is refused before it is made."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError, Tournament
from tests.helpers import scores_of

OPTIONS = tuple(f"option {number}" for number in range(100))
START = pd.Timestamp("2024-01-01")


def hundred_options(count=1, days=10):
    ids = [f"q{number}" for number in range(count)]
    closed = START + pd.Timedelta(days=days)
    return pd.DataFrame({"question": ids, "options": [OPTIONS] * count, "outcome": OPTIONS[0], "closed": closed})


def trades(count):
    """Ten days of them, through the options in turn."""
    time = START + pd.to_timedelta(np.arange(count) * 10 / count, "D")
    return pd.DataFrame({"question": "q0", "option": np.resize(OPTIONS, count), "time": time, "price": 0.01})


def test_prices_on_many_options_take_little_memory():
    tournament = Tournament(hundred_options(), prices=trades(100_000))
    tracemalloc.start()
    brier = scores_of(simulator.compare(tournament, "last-price"))["brier"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert brier["market", "last-price"] == pytest.approx(0.99**2 + 99 * 0.01**2)
    assert peak < 200e6


def test_too_many_orders_on_many_options_are_refused():
    tournament = Tournament(hundred_options(), prices=trades(10), orders=trades(110_000).assign(forecaster="ann"))
    with pytest.raises(InputError, match="11,000,000 probabilities"):
        simulator.compare(tournament, "mean")


def test_too_many_days_on_many_options_are_refused():
    questions = hundred_options(count=300, days=1000).assign(opened=START)
    with pytest.raises(InputError, match="30,000,000 days"):
        simulator.compare(Tournament(questions, prices=trades(10)), "mean")


@pytest.mark.parametrize("method", ["mhk-mean", "mlp"])
def test_a_dense_table_of_a_sparse_crowd_is_refused(method):
    ids = np.arange(9000).astype(str)
    questions = pd.DataFrame({"question": ids, "outcome": "yes"})
    forecasts = pd.DataFrame({"forecaster": ids, "question": ids, "probability": 0.5})
    errors = scores_of(simulator.compare(Tournament(questions, forecasts), method))["error"]
    assert "the limit is 50,000,000 cells" in errors["poll", method]
