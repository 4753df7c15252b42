"""ForecastBench's sets, in made-up rows and as published."""

import json
from pathlib import Path

import pandas as pd
import pytest

from simulator import read
from tests.helpers import write
from tests.readers.tables import brier, refusal

ROUND = "2026-03-01"
MARKET = {"id": "m", "source": "manifold", "resolution_date": None, "direction": None}
WEEK = {"id": "S", "source": "fred", "resolution_date": "2026-03-08", "direction": None}
MONTH = WEEK | {"resolution_date": "2026-03-31"}
PAIR = WEEK | {"id": ["S", "T"], "direction": [1, -1]}


def forecast_set(model, *forecasts, due=ROUND):
    Path("sets").mkdir(exist_ok=True)
    rows = [question | {"forecast": probability} for question, probability in forecasts]
    document = {"organization": "Lab", "model": model, "forecast_due_date": due, "forecasts": rows}
    return write(f"sets/{due}.{model}.json", json.dumps(document))


def resolution_set(*outcomes, due=ROUND):
    rows = [{"resolved": True, "resolved_to": outcome} | question for question, outcome in outcomes]
    return write(f"sets/{due}_resolution_set.json", json.dumps({"forecast_due_date": due, "resolutions": rows}))


def test_each_file_is_a_forecaster_and_each_horizon_a_question():
    small = forecast_set("small", (MARKET, 0.6), (WEEK, 0.3), (MONTH, 0.5), (PAIR, 0.9))
    forecast_set("large", (MARKET, 0.8), (WEEK, 0.1), (MONTH, 0.7), (WEEK | {"id": "U", "imputed": True}, 0.5))
    outcomes = resolution_set((MARKET | {"resolution_date": "2026-03-20"}, 1), (WEEK, 0), (MONTH, 1), (PAIR, 1))
    tournament = read("sets")
    assert set(tournament.forecasts["forecaster"]) == {"Lab/small", "Lab/large"}
    assert tournament.questions["group"].tolist() == ["fred:S", "fred:S", "manifold:m"]
    assert tournament.questions["resolved"].dt.strftime("%m-%d").tolist() == ["03-09", "04-01", "03-21"]
    assert brier(tournament) == pytest.approx(2 * (0.3**2 + 0.2**2 + 0.4**2) / 3)
    assert brier(small, questions=outcomes, where="source=fred") == pytest.approx(0.3**2 + 0.5**2)
    assert "has no forecast sets" in refusal(outcomes)


def test_a_market_is_a_question_in_each_round_and_its_price_is_no_outcome():
    forecast_set("small", (MARKET, 0.6))
    forecast_set("small", (MARKET, 0.7), due="2026-03-15")
    resolution_set((MARKET | {"resolution_date": "2026-03-10", "resolved": False}, 1))
    assert "No outcomes were found" in " ".join(read("sets").notes)
    resolution_set((MARKET | {"resolution_date": "2026-03-20"}, 0), due="2026-03-15")
    questions = read("sets").questions
    assert questions["outcome"].fillna("open").tolist() == ["open", "no"]
    assert questions["group"].nunique() == 1
    resolution_set((MARKET | {"resolution_date": "2026-03-10"}, 0.5))
    assert read("sets").questions["voided"].tolist() == [True, False]


def test_the_published_files_agree_with_the_named_set(data):
    folder = data / "forecastbench"
    files = read(
        folder / "2024-07-21.ForecastBench.human_super_individual.json", folder / "2024-07-21_resolution_set.json"
    )
    named = read("forecastbench")
    ids = files.questions["question"].str.removeprefix("2024-07-21 / ").str.replace(" / ", ":")
    outcomes = pd.Series(files.questions["outcome"].fillna("open").array, ids)
    assert outcomes.to_dict() == named.questions.set_index("question")["outcome"].fillna("open").to_dict()
    assert brier(files) == pytest.approx(2 * 0.11974, abs=1e-5)
