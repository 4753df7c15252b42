from base64 import b64decode
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import simulator
from simulator import InputError
from simulator.studies.aggregate import open_questions
from tests.helpers import ROOT, small, write

FORECASTS = """forecaster,question,probability,time,withdrawn
ann,q10,0.2,2024-01-01,
bob,q10,0.6,2024-01-03,
ann,q10,,2024-01-09,yes
bob,q10,0.9,2024-01-10,
ann,q2,0.5,2024-01-08,
"""
QUESTIONS = "question,outcome,text\nq10,,Will <b>it</b> rain?\nq2,,=1+1\n"
TODAY, WEEK_AGO = "2001-02-20", "2001-02-13"


@cache
def season():
    asked = {"questions__count": 60, "questions__season_days": 70, "arms__team": None, "arms__market": None}
    return simulator.simulate(small(**asked))[0]


def weekly(**options):
    return simulator.aggregate(write("f.csv", FORECASTS), "mean", questions=write("q.csv", QUESTIONS), **options)


def first_cells(table):
    page = BeautifulSoup(Path("week.html").read_text("utf-8"), "html.parser")
    return [cell.text for cell in page.select(f"#{table} td:first-child")]


def test_a_long_question_does_not_stretch_the_first_figure():
    questions = write("q.csv", QUESTIONS.replace("=1+1", "Will it rain and rain? " * 30))
    simulator.aggregate(write("f.csv", FORECASTS), "mean", questions=questions, as_of="2024-01-12", page="week.html")
    image = BeautifulSoup(Path("week.html").read_text("utf-8"), "html.parser").img["src"]
    *_, width, height = ElementTree.fromstring(b64decode(image.partition(",")[2])).get("viewBox").split()
    assert float(height) < float(width)


def test_history_change_ages_and_order_by_hand():
    result = weekly(as_of="2024-01-12")
    found = result.probabilities
    assert found["question"].tolist() == ["q2", "q10"]
    assert found["text"].tolist() == ["=1+1", "Will <b>it</b> rain?"]
    assert found["change"].tolist() == pytest.approx([np.nan, 0.9 - 0.4], nan_ok=True)
    assert found["newest_age_days"].tolist() == [4, 2]
    history = result.history[result.history["question"] == "q10"]
    assert history["date"].tolist() == list(pd.date_range("2024-01-01", "2024-01-10"))
    assert history["probability"].tolist() == pytest.approx([0.2] * 2 + [0.4] * 6 + [0.6, 0.9])
    assert weekly(since="2024-01-01").probabilities["change"][1] == pytest.approx(0.7)
    assert weekly(since="1d").probabilities["change"].tolist() == pytest.approx([0, 0.3])


@pytest.mark.parametrize("since", ["soon", "2999-01-01", "0d"])
def test_since_must_be_an_earlier_day(since):
    with pytest.raises(InputError, match="since"):
        weekly(since=since)


@pytest.mark.parametrize("method", ["gjp", "platt", "hk"])
def test_the_total_change_is_from_what_was_said_then(method):
    now, then = (simulator.aggregate(season(), method, as_of=day, resamples=0) for day in (TODAY, WEEK_AGO))
    both = now.probabilities.merge(then.probabilities, on=["question", "option"], suffixes=("", "_then"))
    assert len(both) > 5
    assert both["total_change"].tolist() == pytest.approx(both["probability"] - both["probability_then"], abs=1e-5)


class Fading(simulator.Aggregator):
    """A forecast's weight halves each day beside a lasting 0.5, and a hundredth is added for each day left."""

    def pool(self, panel):
        weights = 0.5 ** (panel.rows.now[panel.entries.row] - 1 - panel.entries.time)
        mean = (0.5 + panel.sum(weights * panel.entries.probability)) / (1 + panel.sum(weights))
        return mean + (panel.rows.deadline - panel.rows.now) / 100


def test_time_alone_changes_nothing_by_hand():
    rows = """forecaster,question,probability,time
ann,quiet,0.9,2024-01-01
ann,busy,0.9,2024-01-01
bob,busy,0.1,2024-01-03
bob,fresh,0.7,2024-01-03
bob,quiet,0.1,2024-01-04
"""
    questions = write(
        "q.csv", "question,outcome,deadline\n" + "".join(f"{q},,2024-01-10\n" for q in ("quiet", "busy", "fresh"))
    )
    result = simulator.aggregate(
        write("f.csv", rows), Fading, questions=questions, as_of="2024-01-03", since="2024-01-01"
    )
    found = result.probabilities.set_index("question")
    # Today ann's forecasts weigh a quarter. Two days ago they weighed 1, with two more days left.
    ann_alone, with_bob, then = (0.5 + 0.9 / 4) / 1.25, (0.5 + 0.9 / 4 + 0.1) / 2.25, 0.7 + 0.02
    assert found["new_forecasts"].to_dict() == {"busy": 1, "fresh": 1, "quiet": 0}
    assert found["change"]["quiet"] == 0
    assert found["change"]["busy"] == pytest.approx(with_bob - ann_alone)
    assert found["total_change"][["quiet", "busy"]].tolist() == pytest.approx([ann_alone - then, with_bob - then])
    assert found.loc["fresh", ["change", "total_change"]].isna().all()
    assert "moved 1 question, and 1 question got a first answer" in result.findings()[0]
    assert "question busy: they lowered the probability by 0.213" in result.findings()[0]


@pytest.mark.parametrize("method", ["auto", "gjp", "platt"])
def test_the_change_is_what_deleting_the_new_forecasts_undoes(method):
    tournament, forecasts = season(), season().forecasts
    still_open = tournament.questions["question"][tournament.questions["closed"] > "2001-02-21"]
    is_new = forecasts["question"].isin(still_open) & (forecasts["time"] >= "2001-02-14")
    silenced = forecasts["question"].isin(still_open[::2])
    now, without = (
        simulator.aggregate(replace(tournament, forecasts=forecasts[~deleted]), method, as_of=TODAY, resamples=0)
        for deleted in (is_new & silenced, is_new)
    )
    both = now.probabilities.merge(without.probabilities, on=["question", "option"], suffixes=("", "_without"))
    assert both["change"].tolist() == pytest.approx(both["probability"] - both["probability_without"], abs=1e-5)
    quiet = both[both["new_forecasts"] == 0]
    assert (quiet["change"] == 0).all()
    assert quiet["total_change"].abs().max() > 0.001
    assert both["change"].abs().max() > 0.01


def test_a_method_that_needs_the_new_forecasts_still_gives_its_probabilities():
    def second_highest(probabilities):
        return sorted(probabilities)[-2]

    rows = {
        "forecaster": ["ann", "bob"],
        "question": "q",
        "probability": [0.2, 0.4],
        "time": ["2024-01-01", "2024-02-01"],
    }
    result = simulator.aggregate(pd.DataFrame(rows), second_highest, resamples=0)
    assert result.probabilities[["probability", "change"]].iloc[0].tolist() == pytest.approx([0.2, np.nan], nan_ok=True)
    assert "has no change" in " ".join(result.brief.caveats)
    assert "first answer" not in result.findings()[0]


def test_unanswered_questions_are_listed_and_get_no_probability(ptsim):
    questions = write(
        "q.csv", "question,outcome,opened\nq10,,\nq2,,\nq9,,2024-01-02\nlater,,2024-03-01\ngone,,\ndone,yes,"
    )
    forecasts = write("f.csv", FORECASTS + "ann,gone,0.5,2024-01-01,\nann,gone,,2024-01-02,yes")
    options = ["--questions", questions, "-a", "mean", "--as-of", "2024-01-12", "--page", "week.html"]
    _, printed = ptsim("aggregate", forecasts, *options, "--out", "week/probabilities.csv")
    assert "Unanswered, and so without a probability: 2 questions (gone and q9)." in printed
    loaded = simulator.Aggregation.load("week")
    assert loaded.probabilities["question"].tolist() == ["q2", "q10"]
    assert loaded.unanswered["question"].tolist() == ["gone", "q9"]
    assert first_cells("unanswered") == ["gone", "q9"]


def test_what_came_later_changes_no_earlier_day():
    tournament, cut = season(), pd.Timestamp("2001-02-10")
    questions, forecasts = tournament.questions.copy(), tournament.forecasts.copy()
    later = questions["closed"] > cut
    questions.loc[later, "outcome"] = questions["options"][later].str[0]
    forecasts.loc[(forecasts["time"] > cut) & (forecasts["option"] == "yes"), "probability"] = 0.99
    changed = replace(tournament, questions=questions, forecasts=forecasts)
    histories = [simulator.aggregate(each, as_of=TODAY, resamples=0).history for each in (tournament, changed)]
    before = histories[0]["date"] < cut
    assert before.sum() > 50
    pd.testing.assert_frame_equal(histories[0][before], histories[1][before], atol=1e-6)
    assert not np.allclose(histories[0]["probability"], histories[1]["probability"], atol=0.01)


def test_a_saved_fit_gives_the_same_answers_and_no_history_from_before_it_could_exist():
    first = simulator.aggregate(season(), "platt", as_of=WEEK_AGO, resamples=0, save_fit="fit.npz")
    again = simulator.aggregate(season(), "fit.npz", as_of=WEEK_AGO, resamples=0)
    assert again.probabilities["probability"].tolist() == pytest.approx(first.probabilities["probability"])
    closes = season().questions["closed"]
    last_outcome = closes[closes < WEEK_AGO].max()
    later = simulator.aggregate(season(), "fit.npz", as_of=TODAY, resamples=0)
    assert later.history["date"].min() == last_outcome.ceil("D")


def test_a_saved_fit_is_not_said_to_be_refitted_and_says_when_it_knows_nobody():
    simulator.aggregate(season(), "auto", as_of=WEEK_AGO, resamples=0, history=False, save_fit="fit.npz")
    forecasts = season().forecasts
    renamed = forecasts.assign(forecaster=forecasts["forecaster"].cat.rename_categories("new-{}".format))
    same, strangers = (
        simulator.aggregate(simulator.Tournament(season().questions, each), "fit.npz", as_of=TODAY, history=False)
        for each in (forecasts, renamed)
    )
    assert "refit" not in " ".join(same.notes)
    assert "the saved fit" in same.findings()[0]
    assert ["knows none" in " ".join(each.brief.caveats) for each in (same, strangers)] == [False, True]


def test_only_one_fit_can_be_saved_and_none_is_no_failure():
    with pytest.raises(InputError, match="holds one fit"):
        simulator.aggregate(season(), "platt,gjp", as_of=TODAY, resamples=0, save_fit="fit.npz", out="p.csv")
    assert "No fit was saved" in " ".join(weekly(save_fit="fit.npz").notes)
    assert not {"fit.npz", "p.csv"} & {path.name for path in Path().iterdir()}


def test_the_page_leads_with_what_moved_and_what_is_new_and_keeps_text_as_text():
    result = weekly(as_of="2024-01-10", page="week.html", out="week.csv")
    assert sorted(path.name for path in result.files) == ["week-history.csv", "week.csv", "week.html"]
    assert first_cells("moved") == ["Will <b>it</b> rain?"]
    assert first_cells("new") == ["=1+1"]
    assert first_cells("questions") == ["Will <b>it</b> rain?", "=1+1"]
    # From 0.2 for two days, by 0.4 for six and 0.6, to 0.9.
    assert "▂▂▄▄▄▄▄▄▅█" in Path("week.html").read_text("utf-8")
    assert "'=1+1" in Path("week.csv").read_text("utf-8")


def test_moves_of_every_type_of_question_are_ranked_together():
    """The median of `far` moves across 0.3 of its distribution, and that of `near` across 0.02."""
    rows = [("rain", None, 0.5, 0.6)]
    rows += [("race", option, *pair) for option, pair in {"a": (0.6, 0.5), "b": (0.3, 0.2), "c": (0.1, 0.3)}.items()]
    forecasts = [
        {"question": question, "option": option, "probability": probability, "time": day}
        for question, option, *pair in rows
        for day, probability in zip(["2024-01-01", "2024-02-01"], pair, strict=True)
    ]
    for question, width, shift in (("far", 4, 3), ("near", 4000, 200)):
        for day, median in (("2024-01-01", 5000), ("2024-02-01", 5000 + shift)):
            levels = {0.1: median - width, 0.5: median, 0.9: median + width}
            forecasts += [{"question": question, "quantile": q, "value": v, "time": day} for q, v in levels.items()]
    table = pd.DataFrame(forecasts).assign(forecaster="ann")
    result = simulator.aggregate(table, "quantile-mean,median", resamples=0, page="week.html")
    assert result.brief.table["question"].tolist() == ["far", "race", "rain", "near"]
    assert first_cells("moved") == ["race [c]", "rain"]
    assert first_cells("moved-quantities") == ["far [50% below]", "near [50% below]"]
    assert "question far: they raised the median by 3, to 5003." in result.findings()[0]


@pytest.mark.parametrize("name", ["week.html", "fit.npz", "week-history.csv"])
def test_no_file_is_replaced_unasked(name):
    write(name, "mine")
    with pytest.raises(InputError, match=name):
        weekly(page="week.html", save_fit="fit.npz", out="week.csv", overwrite=name.endswith(".csv"))
    assert Path(name).read_text("utf-8") == "mine"
    assert not Path("week.csv").exists()


def test_few_refits_give_about_the_width_of_many(monkeypatch):
    def widths():
        result = simulator.aggregate(season(), "platt", as_of=TODAY, history=False)
        return (result.probabilities["high"] - result.probabilities["low"]).dropna(), " ".join(result.notes)

    full, _ = widths()
    monkeypatch.setattr(open_questions, "ROWS_FOR_REFITS", 8 * len(season().forecasts))
    scaled, notes = widths()
    assert "scaled by 8 refits" in notes
    assert scaled.mean() == pytest.approx(full.mean(), rel=0.25)


def test_workers_give_the_same_run():
    scenario = small(replicates=3, arms__team=None)
    for workers in (1, 2):
        simulator.run(scenario, out=str(workers), report=False, workers=workers)
    for name in ("scores.csv", "question_scores.csv", "leaderboard.csv", "replicates/003/forecasts.parquet"):
        assert Path("1", name).read_bytes() == Path("2", name).read_bytes()


def test_a_row_dated_in_the_future_does_not_move_today():
    today = pd.Timestamp.now("UTC").tz_localize(None).normalize()
    days = [today - pd.Timedelta(days=ago) for ago in (9, 9, 3, -20)]
    rows = {"forecaster": list("abab"), "question": "q", "probability": [0.2, 0.4, 0.6, 0.0], "time": days}
    result = simulator.aggregate(pd.DataFrame(rows), "mean", resamples=0)
    assert result.probabilities[["probability", "newest_age_days"]].iloc[0].tolist() == pytest.approx([0.5, 3])
    assert "dated in the future: 1 row." in " ".join(result.notes)


def test_rounds_give_ages_in_rounds_and_the_change_since_the_last():
    rows = {"forecaster": list("abaa"), "question": "q", "probability": [0.2, 0.4, 0.6, 0.8], "wave": [1, 1, 2, 3]}
    result = simulator.aggregate(pd.DataFrame(rows), "mean", columns={"round": "wave"}, resamples=0)
    assert result.probabilities[["median_age_days", "change"]].iloc[0].tolist() == pytest.approx([1, 0.1])
    assert result.history["probability"].tolist() == pytest.approx([0.3, 0.5, 0.6])


def test_a_question_that_closed_during_the_day_is_closed_at_its_end():
    questions = write("q.csv", "question,outcome,closed\nq10,,2024-01-10 15:00\nq2,,2024-01-11 15:00")
    result = simulator.aggregate(write("f.csv", FORECASTS), "mean", questions=questions, as_of="2024-01-10")
    assert result.probabilities["status"].tolist() == ["open", "closed, awaiting outcome"]


def test_a_smoothed_price_has_the_history_that_it_had():
    prices = pd.DataFrame({"question": "q", "price": [0.2, 0.8], "time": ["2024-01-01", "2024-01-02"]})
    result = simulator.aggregate(prices, "smoothed-price")
    assert result.probabilities["probability"].tolist() == pytest.approx([0.8])
    assert result.history["probability"].tolist() == pytest.approx([0.2, (0.8 + 0.5 * 0.2) / 1.5])


def test_a_platforms_folder_can_hold_the_results_and_keeps_its_own_files():
    bets = "contractId,createdTime,probAfter,outcome\nAb,1704067200000,0.1,YES\naB,1704153600000,0.9,YES"
    write("week/bets.csv", bets)
    write("week/markets.csv", "id,outcomeType,resolution\nAb,BINARY,\naB,BINARY,")
    for _ in range(2):
        result = simulator.aggregate("week", out="week/open.csv", page="week/open.html", overwrite=True)
        assert result.probabilities.set_index("question")["probability"].to_dict() == {"Ab": 0.1, "aB": 0.9}
    with pytest.raises(InputError, match="is an input"):
        simulator.aggregate("week", out="week/bets.csv", overwrite=True)


@pytest.mark.parametrize("source", ["examples/forecasts.csv", "tests/stored/version2/forecasts.csv"])
def test_a_folder_opens_as_the_tables_that_were_written(source):
    questions = ROOT / "examples/questions.csv" if source.startswith("examples") else None
    day = None if questions else "2024-01-20"
    written = simulator.aggregate(
        ROOT / source, "mean", questions=questions, as_of=day, resamples=2, out="week/probabilities.csv"
    )
    loaded = simulator.Aggregation.load("week")
    for name in ("probabilities", "history", "leaderboard"):
        assert len(getattr(loaded, name))
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(written, name), check_dtype=False, check_categorical=False
        )


def test_another_table_does_not_open_as_probabilities():
    write("week/probabilities.csv", "question,probability\nq,0.5")
    with pytest.raises(InputError, match="does not hold the probabilities"):
        simulator.Aggregation.load("week")
