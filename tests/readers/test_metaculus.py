"""Metaculus's download, in made-up rows."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError, read
from tests.helpers import daily, scores_of


def at(day, hour=9):
    return f"2024-03-{day:02d} {hour:02d}:00:00.250000+00:00"


def forecast(question, person, start, probability, end=None):
    is_list = isinstance(probability, list)
    return {
        "Question ID": question,
        "Forecaster ID": person,
        "Forecaster Username": f"user{person}",
        "Is Bot": False,
        "Start Time": start,
        "End Time": end,
        "Forecaster Count": None,
        "Probability Yes": None if is_list else probability,
        "Probability Yes Per Category": str(probability) if is_list else None,
        "Continuous CDF": None,
        "Probability of Resolution": 0.123,
    }


def aggregate(question, start, probability):
    marks = {"Forecaster ID": None, "Forecaster Username": "recency_weighted", "Forecaster Count": 2, "Is Bot": None}
    return forecast(question, 0, start, probability) | marks


def question(number, resolution="yes", options=None):
    return {
        "Question ID": number,
        "Question Title": f"Made-up {number}?",
        "Post ID": 100 + number,
        "Label": "",
        "Question Type": "multiple_choice" if options else "binary",
        "MC Options (Current)": options and str(options[1:]),
        "MC Options (All)": options and str(options),
        "Open Time": at(1, 2),
        "Scheduled Close Time": at(10, 23),
        "Actual Close Time": at(4, 23),
        "Resolution": resolution,
        "Resolution Known Time": at(4, 23),
        "Question Weight": 1.0,
    }


def table(rows):
    return pd.DataFrame(rows, dtype=object)


def brier(*source, **options):
    return scores_of(simulator.compare(read(*source, **options), "mean"))["brier"]["poll", "mean"]


WITHDRAWN = [forecast(1, 11, at(1), 0.8), forecast(1, 12, at(1, 10), 0.2, end=at(2)), forecast(1, 13, at(4), 0.6)]
MIXED = [
    forecast(1, 11, at(1), 0.8),
    forecast(1, 12, at(1, 10), 0.6),
    forecast(2, 11, at(1), [0.2, 0.3, 0.5]),
    forecast(2, 12, at(4), [0.4, 0.3, 0.3]),
    forecast(1, 11, at(4), 0.8),
]
MIXED_QUESTIONS = [question(1), question(2, "Teal", ["Red", "Gold", "Teal"])]


def test_the_zip_its_folder_and_its_two_tables():
    with zipfile.ZipFile("download.zip", "w") as archive:
        archive.writestr("forecast_data.csv", table([*WITHDRAWN, aggregate(1, at(1), 0.01)]).to_csv(index=False))
        archive.writestr("question_data.csv", table([question(1)]).to_csv(index=False))
        archive.writestr("score_data.csv", "Question ID,Score\n1,3")
        archive.writestr("README.md", "Made up")
        archive.extractall("folder")
    # The four days' means are 0.5, 0.8, 0.8 and 0.7.
    expected = pytest.approx((0.5 + 0.08 + 0.08 + 0.18) / 4)
    assert brier("download.zip") == expected
    assert brier("folder") == expected
    assert brier("folder/forecast_data.csv", "folder/question_data.csv") == expected
    assert read("folder").published == ["recency_weighted"]


@pytest.mark.parametrize(("end", "probability", "people"), [(at(2), 0.7, 2), ("2190-01-01 00:00:00+00:00", 1.6 / 3, 3)])
def test_an_end_withdraws_once_it_has_passed(end, probability, people):
    rows = [WITHDRAWN[0], WITHDRAWN[1] | {"End Time": end}, WITHDRAWN[2]]
    answer = simulator.aggregate(table(rows), "mean", resamples=0).probabilities
    assert answer[["probability", "n_forecasters"]].to_numpy().tolist() == [[pytest.approx(probability), people]]


def test_binary_and_multiple_choice_together():
    # Question 1 stands at 0.7. Question 2 scores 0.38 for three days, then 0.54.
    assert brier(table(MIXED), table(MIXED_QUESTIONS)) == pytest.approx((0.18 + (3 * 0.38 + 0.54) / 4) / 2)
    assert read(table(MIXED)).questions["options"].tolist() == [("yes", "no"), ("option 1", "option 2", "option 3")]


@pytest.mark.parametrize("seed", range(5))
def test_each_day_pools_the_forecasts_that_stand_at_its_end(seed):
    rng = np.random.default_rng(seed)
    rows = [forecast(1, 99, at(1), 0.5)]
    for person in range(8):
        hours = np.sort(rng.choice(np.arange(3, 120), 4, replace=False))
        moments = [at(1 + hour // 24, hour % 24) for hour in hours]
        for start, end in zip(moments, [*moments[1:], None], strict=True):
            if rng.random() < 0.7:
                rows.append(forecast(1, person, start, rng.integers(1, 100) / 100, end))
    expected = []
    for now in (at(1, 23), at(2, 23), at(3, 23), at(4, 22)):
        standing = [row for row in rows if row["Start Time"] <= now < (row["End Time"] or "9")]
        expected.append(np.mean([row["Probability Yes"] for row in standing]))
    closes = question(1) | {"Actual Close Time": "2024-03-04 22:30:00+00:00"}
    result = simulator.compare(read(table(rows).sample(frac=1, random_state=seed), table([closes])), "mean")
    assert daily(result, "poll", "mean") == pytest.approx(expected)


def test_an_anonymised_export():
    rows = table([*WITHDRAWN, aggregate(1, at(1), 0.01), aggregate(1, at(2), 0.01) | {"Forecaster Count": None}])
    rows = rows.drop(columns="Forecaster ID").rename(columns={"Forecaster Username": "Forecaster (Anonymized)"})
    assert brier(rows, table([question(1)])) == pytest.approx(0.21)


def test_a_copy_saved_by_pandas():
    rows = pd.DataFrame([*WITHDRAWN, aggregate(1, at(1), 0.01)]).astype({"Question ID": float})
    rows.to_csv("f.csv")
    assert set(read("f.csv").forecasts["forecaster"]) == {"user11", "user12", "user13"}
    assert brier("f.csv", table([question(1)])) == pytest.approx(0.21)


def test_a_table_of_questions_of_the_users_own():
    questions = pd.DataFrame({"question": [1], "outcome": ["yes"], "closed": ["2024-03-04"]})
    assert brier(table(WITHDRAWN), questions) == pytest.approx(0.21)


def test_a_close_at_midnight_adds_no_day():
    closes = question(1) | {"Actual Close Time": "2024-03-04 00:00:00+00:00"}
    rows = [*WITHDRAWN, forecast(1, 11, at(3), 0.8)]
    assert brier(table(rows), table([closes])) == pytest.approx((0.5 + 0.08 + 0.08) / 3)


def test_what_is_left_out_is_said():
    numeric = forecast(4, 11, at(1), None) | {"Continuous CDF": "[0.0, 0.5, 1.0]"}
    rows = [*WITHDRAWN, forecast(2, 11, at(1), 0.1), forecast(3, 11, at(1), 0.1), numeric]
    questions = [
        question(1) | {"Question Weight": 0.5},
        question(2, "ambiguous"),
        question(3, "annulled"),
        question(4, "12.5") | {"Question Type": "numeric"},
        question(5, "2024-03-04") | {"Question Type": "date"},
    ]
    tournament = read(table(rows), table(questions))
    assert tournament.questions["voided"].tolist() == [False, True, True]
    assert str(tournament.questions["deadline"][0].date()) == "2024-03-10"
    assert brier(tournament) == pytest.approx(0.21)
    notes = " ".join(tournament.notes)
    assert "2 numeric and date questions left out, with 1 rows" in notes
    assert tournament.questions["weight"].tolist() == [0.5, 1, 1]


def test_options_keep_their_names_and_order():
    names = ["1,000 | more", "It's 0", "Added later"]
    rows = [forecast(1, 11, at(1), [0.25, 0.75, None], end=at(2))]
    tournament = read(table(rows), table([question(1, "It's 0", names)]))
    assert tournament.questions[["options", "outcome"]].to_numpy().tolist() == [[tuple(names), "It's 0"]]
    assert tournament.forecasts["probability"].tolist()[:3] == [0.25, 0.75, 0]
    assert tournament.forecasts["withdrawn"].tolist() == [False] * 3 + [True] * 3


def test_filters_and_roles_of_the_users_choosing():
    rows = table([*WITHDRAWN, forecast(1, 14, at(1), 0.01) | {"Is Bot": True}])
    assert "where='Is Bot=False'" in " ".join(read(rows).notes)
    assert brier(rows, table([question(1)]), where="Is Bot=False") == pytest.approx(0.21)
    named = read(rows, columns={"forecaster": "Forecaster ID"})
    assert set(named.forecasts["forecaster"]) == {"11", "12", "13", "14"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (forecast(2, 11, at(1), [0.5, 0.5]), "one probability for each"),
        (forecast(2, 11, at(1), []) | {"Probability Yes Per Category": "[0.2, 0.3"}, "not a list"),
    ],
)
def test_rows_that_cannot_be_read(row, message):
    with pytest.raises(InputError, match=message):
        read(table([row]), table(MIXED_QUESTIONS))


def latest_aggregate(source):
    return simulator.aggregate(source, "mean", resamples=0).probabilities["probability"].iloc[0]


def test_the_real_file_has_only_aggregates(data):
    tournament = read(data / "platforms/metaculus_forecast_data.csv")
    assert tournament.published == ["recency_weighted", "metaculus_prediction"]
    assert latest_aggregate(tournament) == 0.65


def test_each_row_of_an_aggregate_replaces_its_last():
    rows = [aggregate(1, at(day), day / 10) | {"End Time": at(day + 1)} for day in (1, 2, 3)]
    tournament = read(table([*rows, aggregate(1, at(4), 0.8)]))
    assert tournament.forecasts.empty
    assert read(table(rows), columns={"probability": "Probability Yes"}).forecasts.empty
    assert not tournament.aggregates["withdrawn"].any()
    assert latest_aggregate(tournament) == 0.8


def test_the_geometric_mean_is_a_list_with_no_first():
    geometric = aggregate(1, at(1), [0.2, 0.6]) | {"Forecaster Username": "geometric_mean"}
    tournament = read(table([*WITHDRAWN, geometric]), where="Is Bot=False")
    assert tournament.aggregates["probability"].tolist() == pytest.approx([0.75])


def test_a_username_stands_alone_only_for_one_person():
    names = ["old name", "Sam", "sam", "new name", "null"]
    people = [11, 12, 13, 11, 14]
    rows = table([forecast(1, person, at(day), 0.5) for day, person in enumerate(people, 1)])
    rows["Forecaster Username"] = names
    assert set(read(rows).forecasts["forecaster"]) == {"new name", "Sam (12)", "sam (13)", "14"}
    by_id = read(rows, forecasters=pd.DataFrame({"id": [11, 12], "age": [30, 40]}), extra="age")
    assert by_id.forecasters["forecaster"].tolist() == ["11", "12"]


def test_named_columns_are_carried_unless_they_know_the_outcome():
    assert read(table(MIXED), extra="is_bot").forecasts["is_bot"].eq(0).all()
    with pytest.raises(InputError, match="not known when each forecast was made"):
        read(table(MIXED), extra="Probability of Resolution")


def test_downloads_in_one_folder_may_not_share_a_question():
    for post, rows in {"one": WITHDRAWN, "two": [forecast(2, 11, at(1), 0.1)]}.items():
        Path("site", post).mkdir(parents=True)
        table(rows).to_csv(f"site/{post}/forecast_data.csv", index=False)
    assert read("site").forecasts["withdrawn"].tolist() == [False, False, True, False, False]
    table(WITHDRAWN).to_csv("site/two/forecast_data.csv", index=False)
    with pytest.raises(InputError, match="Keep the later download"):
        read("site")


def ranged(number, kind, resolution, values, open_upper=False):
    bounds = {"Lower Bound": values[0], "Upper Bound": values[-1], "Continuous Range": str(values)}
    is_open = {"Open Lower Bound": False, "Open Upper Bound": open_upper}
    return question(number, resolution) | {"Question Type": kind} | bounds | is_open


def with_cdf(number, person, cdf, **times):
    return forecast(number, person, at(1), None, **times) | {"Continuous CDF": str(cdf)}


def medians(forecasts):
    return forecasts[forecasts["quantile"] == 0.5]["value"].tolist()


def test_numbers_and_dates_lie_on_their_questions_ranges():
    questions = [
        question(1),
        ranged(2, "numeric", "12.5", [0.0, 10.0, 20.0]),
        ranged(3, "numeric", "above_upper_bound", [1.0, 10.0, 100.0], open_upper=True),
        ranged(4, "date", "2024-06-05 12:00:00+00:00", ["2024-06-01", "2024-06-11", "2024-06-21"]),
    ]
    rows = [forecast(1, 11, at(1), 0.8), with_cdf(2, 11, [0, 0.25, 1]), with_cdf(3, 11, [0, 0.5, 0.9])]
    tournament = read(table([*rows, with_cdf(4, 11, [0, 0.5, 1])]), table(questions))
    assert tournament.questions["scale"].fillna("").tolist() == ["", "linear", "log", "date"]
    assert tournament.questions["outcome"].tolist() == ["yes", "12.5", "above", "2024-06-05T12:00:00"]
    june_11 = (pd.Timestamp("2024-06-11") - pd.Timestamp("1970-01-01")).days
    assert medians(tournament.forecasts) == pytest.approx([10 + 10 / 3, 10, june_11])


def test_a_numeric_forecast_is_withdrawn_and_the_sites_pool_is_an_entrant():
    pool = aggregate(2, at(1), None) | {"Continuous CDF": "[0, 0.5, 1]"}
    rows = [with_cdf(2, 11, [0, 1, 1], end=at(2)), with_cdf(2, 12, [0, 0, 1]), pool]
    tournament = read(table(rows), table([ranged(2, "numeric", "20", [0.0, 10.0, 20.0])]))
    assert medians(tournament.aggregates) == [10]
    assert medians(tournament.forecasts) == pytest.approx([5, np.nan, 15], nan_ok=True)
    # Twice the CRPS over the range, of an even spread over all of it and then over its upper half.
    assert brier(tournament) == pytest.approx((2 / 3 + 3 * 1 / 3) / 4, abs=0.002)


def test_a_folder_of_zips():
    Path("site").mkdir()
    for number, probability in ((1, 0.8), (2, 0.6)):
        with zipfile.ZipFile(f"site/post-{number}.zip", "w") as archive:
            archive.writestr("forecast_data.csv", table([forecast(number, 11, at(1), probability)]).to_csv(index=False))
            archive.writestr("question_data.csv", table([question(number)]).to_csv(index=False))
    assert brier("site") == pytest.approx((0.08 + 0.32) / 2)
    zipfile.ZipFile("site/post-1.zip").extractall("site/post-1")
    assert brier("site") == pytest.approx(0.08)
    assert "Not read until they are unpacked: post-1.zip, post-2.zip." in read("site").notes


def test_nan_in_a_list_is_an_option_that_was_not_on_offer():
    listed = table([question(1, "Other", ["Red", "nano", "Other"])])
    rows = table([aggregate(1, at(1), [0.2, np.nan, 0.6]) | {"Forecaster Username": "geometric_mean"}])
    tournament = read(rows, listed)
    assert tournament.questions["options"][0] == ("Red", "nano", "Other")
    assert tournament.aggregates["probability"].tolist() == pytest.approx([0.25, 0.375, 0.375])
