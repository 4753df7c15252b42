"""Fatebook's and Cultivate Labs' exports, in made-up rows."""

import pandas as pd
import pytest

from simulator import read
from tests.readers.tables import brier, refusal


def fate(title, person, probability, resolution, option="", made="2024-03-01 09:15:7"):
    return {
        "Question title": title,
        "Multiple choice option": option,
        "Forecast created by": person,
        "Forecast (scale = 0-1)": probability,
        "Forecast created at": made,
        "Question created by": "A",
        "Question created at": "2024-03-01 09:00:3",
        "Question resolve by": "2024-03-02 00:00:0",
        "Resolution": resolution,
        "Resolved at": resolution and "2024-03-02 18:00:41",
        "Your Brier score for this question": 0.123,
    }


YES_OR_NO = [
    fate("Kettle fixed?", "A", 0.8, "YES"),
    fate("Kettle fixed?", "B", 0.6, "YES"),
    fate("Train late?", "A", 0.3, "NO"),
    fate("Train late?", "B", 0.1, "NO"),
    fate("Train late?", "B", 0.1, "NO", made="2024-03-02 09:15:7"),
    fate("Parcel here?", "A", 0.5, "AMBIGUOUS"),
]


def soups(probabilities, resolutions=("YES", "NO", "NO")):
    given = zip(("leek", "pea", "None"), probabilities, resolutions, strict=True)
    return [fate("Which soup?", "A", probability, resolution, soup) for soup, probability, resolution in given]


def test_fatebook():
    tournament = read(pd.DataFrame(YES_OR_NO))
    assert brier(tournament) == pytest.approx((0.18 + 0.08) / 2)
    assert tournament.forecasts["time"][0] == pd.Timestamp("2024-03-01 09:15:07")
    assert tournament.questions["voided"].tolist() == [False, True, False]
    assert brier(pd.DataFrame(YES_OR_NO + soups([0.5, 0.3, 0.2]))) == pytest.approx((0.18 + 0.08 + 0.38) / 3)
    assert "not known" in refusal(pd.DataFrame(YES_OR_NO), extra="Your Brier score for this question")


def test_options_changed_one_at_a_time_are_one_forecast():
    later = [
        fate("Which soup?", "A", 0.7, "YES", "leek", "2024-03-02 10:00:1"),
        fate("Which soup?", "A", 0.1, "NO", "pea", "2024-03-02 10:00:9"),
    ]
    forecasts = read(pd.DataFrame(later + soups([0.5, 0.3, 0.2]))).forecasts
    assert forecasts["probability"].tolist() == pytest.approx([0.5, 0.3, 0.2, 0.7, 0.1, 0.2])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (soups([0.9, 0.6, 0.2]), (0.02 + 0.72 + 0.08) / 3),
        (soups([0.5, 0.3, 0.2], ["YES", "YES", "NO"]), (0.5 + 0.98 + 0.08) / 3),
        (soups([0.5, 0.3, 0.2], ["NO", "NO", "NO"]), (0.5 + 0.18 + 0.08) / 3),
    ],
)
def test_options_that_do_not_exclude_each_other_are_questions(rows, expected):
    tournament = read(pd.DataFrame(rows))
    assert tournament.questions["group"].tolist() == ["Which soup?"] * 3
    assert brier(tournament) == pytest.approx(expected)


def test_options_that_are_all_no_and_unscored_may_be_ambiguous():
    rows = pd.DataFrame(soups([0.5, 0.3, 0.2], ["NO"] * 3)).assign(**{"Your Brier score for this question": None})
    tournament = read(rows)
    assert tournament.questions["voided"].tolist() == [True]
    assert any("AMBIGUOUS" in note for note in tournament.notes)
    one_by_one = rows.assign(**{"Resolved at": [f"2024-03-02 18:0{minute}:0" for minute in range(3)]})
    assert read(one_by_one).questions["outcome"].tolist() == ["no"] * 3


def test_a_titles_spellings_keep_its_options_together():
    rows = pd.DataFrame(soups([0.5, 0.3, 0.2]))
    rows.loc[1, "Question title"] = "which  soup?"
    assert brier(rows) == pytest.approx(0.5**2 + 0.3**2 + 0.2**2)


def test_a_title_used_twice_is_two_questions():
    again = fate("Gym?", "A", 0.3, "NO") | {"Question created at": "2024-03-01 09:10:0"}
    tournament = read(pd.DataFrame([fate("Gym?", "A", 0.8, "YES"), again]))
    assert tournament.questions[["text", "outcome"]].to_numpy().tolist() == [["Gym?", "yes"], ["Gym?", "no"]]


def test_an_overdue_question_still_takes_forecasts():
    rows = [fate("Gym?", "A", 0.8, ""), fate("Gym?", "A", 0.3, "", made="2024-03-09 08:00:0")]
    assert read(pd.DataFrame(rows)).forecasts["probability"].tolist() == [0.8, 0.3]


ORDINAL = pd.DataFrame(
    {
        "question id": 7,
        "membership guid": "g1",
        "answer name": ["Few", "Some", "Many"],
        "forecasted probability": [0.5, 0.3, 0.2],
        "answer resolved probability": [0.0, 0.0, 1.0],
        "answer sort order": [0, 1, 2],
        "question use_ordinal_scoring": True,
    }
)


def test_cultivates_ordinal_question():
    expected = pytest.approx(0.5**2 + 0.8**2)
    assert brier(ORDINAL.iloc[[1, 2, 0]]) == expected
    questions = ORDINAL[["question id", "answer name", "answer resolved probability"]]
    assert brier(ORDINAL, questions=questions[::-1]) == expected
    assert brier(ORDINAL.assign(**{"answer name": [None, "Some", "Many"]})) == expected
    assert "cannot be put in order" in refusal(ORDINAL.drop(columns="answer sort order"))


def test_a_cultivate_sites_own_questions():
    forecasts = ORDINAL.drop(columns="answer resolved probability")
    consensus = {"question name": "How many?", "answer probability": [0.2, 0.5, 0.3]}
    questions = ORDINAL[["question id", "answer name"]].assign(**consensus)
    assert read(forecasts, questions).questions[["outcome", "voided"]].fillna("").to_numpy().tolist() == [["", False]]
    assert read(forecasts, questions.assign(**{"question voided_at": "2030-01-01"})).questions["voided"].all()
    resolved = questions.assign(**{"question resolved_at": "2030-01-01"})
    assert "no column says how" in refusal(forecasts, questions=resolved)
    assert read(forecasts, resolved.assign(**{"answer probability": [0, 1, 0]})).questions["outcome"][0] == "Some"


ANSWERS = pd.DataFrame(
    {
        "discover question id": [1, 2, 3],
        "question name": ["Rain?", "Snow?", "Hail?"],
        "question starts at": "2024-03-01T08:00:00Z",
        "question ends at": "2024-03-20T08:00:00Z",
        "question status": ["archived", "voided", "resolved"],
        "question resolved at": "2024-03-25T08:00:00Z",
        "question correctness known at": "2024-03-02T18:00:00Z",
        "discover answer id": [11, 12, 13],
        "answer name": "Yes",
        "answer sort order": 0,
        "answer resolved probability": [0, 1, 1],
    }
)


def prediction(person, made, probability, consensus, site="Demo"):
    return {
        "membership guid": person,
        "discover question id": 1,
        "question id": 3,
        "prediction set created at": f"2024-03-{made}:00Z",
        "answer name": "Yes",
        "made after correctness known": made > "02T18",
        "forecasted probability": probability,
        "starting probability": 0.5,
        "final probability": consensus,
        "site name": site,
    }


def test_cultivates_people_and_their_consensus():
    rows = [prediction("a", "01T10:00", 0.4, 0.45), prediction("b", "02T10:00", 0.2, 0.35)]
    rows.append(prediction("c", "03T10:00", 0, 0.1))
    tournament = read(pd.DataFrame(rows), ANSWERS)
    assert tournament.questions[["question", "text", "outcome"]].to_numpy().tolist() == [["1", "Rain?", "no"]]
    assert tournament.published == ["consensus"]
    assert tournament.aggregates["probability"].tolist() == [0.45, 0.35]
    assert tournament.aggregates["time"].tolist() == tournament.forecasts["time"].tolist()
    assert brier(tournament) == pytest.approx((0.32 + 0.18) / 2)
    voided = read(pd.DataFrame(rows).assign(**{"discover question id": 2}), ANSWERS)
    assert voided.questions["voided"].all()


def test_the_competitions_day_ends_in_the_afternoon():
    # 14:01 Eastern is 19:01 UTC in early March.
    rows = [prediction("a", made, 0.4, 0.4, "HFC Demo") for made in ("01T19:00", "01T19:02")]
    assert read(pd.DataFrame(rows), ANSWERS).forecasts["time"].dt.day.tolist() == [1, 2]


def test_a_reworded_answer_of_cultivates_stays_one_option():
    answers = [("ann", 1, "Under 10"), ("ann", 2, "More"), ("bob", 1, "Fewer than 10"), ("bob", 2, "More")]
    table = pd.DataFrame(answers, columns=["membership guid", "answer id", "answer name"])
    shared = {"question id": 4, "forecasted probability": 0.5, "prediction set created at": "2026-12-02T10:00:00Z"}
    assert read(table.assign(**shared)).questions["options"].tolist() == [("Under 10", "More")]


def test_cultivates_daily_forecasts():
    daily = pd.DataFrame(
        {
            "date": ["2024-03-01T19:00:59Z", "2024-03-01T19:00:59Z"],
            "discover question id": 3,
            "discover answer id": 13,
            "external predictor id": [78, 77],
            "question id": 1,
            "created at": "2024-03-01T18:31:21Z",
            "forecast": [0.9, 0.7],
        }
    )
    assert brier(daily, questions=ANSWERS) == pytest.approx(0.08)
    assert "names no answers" in refusal(daily)
