"""Only the columns that the user names are carried, and one of probabilities follows the forecast."""

import shlex

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import read
from tests.helpers import daily, scores_of
from tests.readers.tables import HEAD, file, refusal


def carried(source, extra, **options):
    return read(source, extra=extra, **options).forecasts[extra.partition(":")[0]].tolist()


def test_only_named_columns_are_carried_under_the_name_given():
    source = file(f'{HEAD},Word Count,count,mood,used_ai,leak / a,q,.8,"1,200",3,calm,True,x / b,q,.6,,4,,false,x')
    forecasts = read(source, extra=["word_count", "count", "mood", "used_ai"]).forecasts
    expected = {"word_count": [1200, np.nan], "count": [3.0, 4], "mood": ["calm", None], "used_ai": [1.0, 0]}
    pd.testing.assert_frame_equal(forecasts.loc[:, "word_count":], pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("result", "role 'outcome'. Aggregators may not"),
        ("condition", "--column arm=none"),
        ("mod", "Did you mean 'mood'"),
    ],
)
def test_a_column_with_a_role_or_without_existence_is_refused(extra, message):
    assert message in refusal(file(f"{HEAD},result,condition,mood / a,q,.8,1,x,calm"), extra=extra)


def test_a_named_column_does_not_stop_the_reading():
    source = file("forecaster,question,estimate,rating,prob_others,said / a,q,.8,3,.6,no / b,q,.7,4,.5,yes")
    tournament = read(source, extra=["rating", "prob_others", "said"])
    assert tournament.forecasts["probability"].tolist() == [0.8, 0.7]


@pytest.mark.parametrize("values", ["80,60 30,1", "80,.6 30,.01", ".8,60 .3,1", ".8,60% .3,1%"])
def test_a_meta_prediction_is_a_fraction_whatever_the_scales(values):
    assert carried(file(f"{HEAD},meta / " + "a,q,{} / b,q,{}".format(*values.split())), "meta") == [0.6, 0.01]


def test_a_slip_among_meta_predictions_stops():
    message = refusal(file(f"{HEAD},meta / a,q,.8,.6 / b,q,.3,6"), extra="meta")
    assert "row 3, column 'meta'" in message and "--scale" not in message


def test_numbers_beside_percentages_may_be_percentages():
    source = file(f"{HEAD},x,age / a,q,80,60,30 / b,q,30,40,50 / a,r,20,10,30 / b,r,30,20,50")
    assert "--extra x:probability" in refusal(source, extra="x")
    assert carried(source, "x:probability") == [0.6, 0.4, 0.1, 0.2]
    assert carried(source, "x:number") == [60, 40, 10, 20]
    assert carried(source, "age") == [30, 50, 30, 50]


@pytest.mark.parametrize("seed", range(3))
def test_a_meta_prediction_turns_with_its_row(seed):
    rng = np.random.default_rng(seed)
    of_yes = pd.DataFrame(rng.integers(1, 100, (12, 2)), columns=["probability", "meta"])
    about_no = rng.random(12) < 0.5
    table = of_yes.mask(pd.Series(about_no), 100 - of_yes, axis=0).assign(option=np.where(about_no, "no", "yes"))
    table = table.assign(forecaster=list("abcdefghijkl"), question="q").sample(frac=1, random_state=seed)
    assert carried(table, "meta") == pytest.approx(of_yes["meta"] / 100)
    assert "--extra x:share" in refusal(table.rename(columns={"meta": "x"}), extra="x")


def test_options_left_out():
    rows = "a,q,.7,x,.6,250 / a,q,.3,y,.3,250 / b,q,1,x,1,300 / c,q,1,z,.5,400"
    source = file(f"{HEAD},option,meta,words / {rows}")
    assert carried(source, "meta") == pytest.approx([0.6, 0.3, 0.1, 1, 0, 0, np.nan, np.nan, 0.5], nan_ok=True)
    assert carried(source, "words") == [250] * 3 + [300] * 3 + [400] * 3


def test_beside_a_chosen_answer_a_meta_prediction_may_be_of_it_or_of_yes():
    source = file("forecaster,question,answer,confidence,meta / a,q,yes,90,70 / b,q,no,80,60")
    columns = {"answer": "answer"}
    assert "--extra meta:share" in refusal(source, extra="meta", columns=columns)
    assert carried(source, "meta:probability", columns=columns) == [0.7, 0.4]
    assert carried(source, "meta:share", columns=columns) == [0.7, 0.6]


def test_a_wide_surveys_column_describes_its_row():
    source = file("Timestamp,name,years,Q1,Q2 / 2031-01-01,a,30,90,20 / 2031-01-02,b,41,60,50")
    forecasts = read(source, extra="years").forecasts
    assert forecasts[["probability", "years"]].to_numpy().tolist() == [[0.9, 30], [0.6, 41], [0.2, 30], [0.5, 41]]


TIMED = f"{HEAD},time,outcome,meta / Ann,q,80,2031-01-01,1,70 / bob,q,40,2031-01-01,1,50 / bob,q,40,2031-01-02,1,50"
PEOPLE = "id,date,skill,land,leak / ANN,2030-01-01,1,fr,1 / bob,2030-01-01,1,de,1 / ANN,2031-01-02,3,fr,1 / cy,,9,fr,1"


def by_skill(probabilities, skill):
    return np.average(probabilities, weights=skill)


def test_attributes_reach_an_aggregator_as_of_the_day():
    tables = {"forecasters": file(PEOPLE, "people.csv"), "questions": file("question,closed / q,2031-01-02", "q.csv")}
    result = simulator.compare(file(TIMED), [by_skill], **tables, extra="skill")
    assert daily(result, "poll", "by_skill") == pytest.approx([0.6, 0.7])
    assert list(result.tournament.forecasters) == ["forecaster", "time", "skill"]


def test_a_condition_on_an_attribute_keeps_those_people():
    file(TIMED, "data/forecasts.csv")
    file(PEOPLE, "data/forecasters.csv")
    assert read("data", where="land=fr").forecasts["forecaster"].tolist() == ["Ann"]
    assert len(read("data", where="time>=2031-01-01", extra="skill").forecasters) == 3
    assert "only some rows of Ann" in refusal("data", where="skill>2")


@pytest.mark.parametrize(
    ("people", "extra", "message"),
    [
        ("id,skill / 1,2", "skill", "the same ids"),
        ("id,skill / ann,2 / Ann,3", "skill", "row 3.*second row"),
        ("id,meta / ann,2", "meta", "both"),
    ],
)
def test_attributes_that_do_not_fit_stop(people, extra, message):
    with pytest.raises(simulator.InputError, match=message):
        read(file(TIMED), forecasters=file(people, "people.csv"), extra=extra)


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_an_exports_command_reads_the_extras_back(format, ptsim):
    given = [file(TIMED), "--forecasters", file(PEOPLE, "people.csv"), "--extra", "meta", "--extra", "land"]
    _, printed = ptsim("export", *given, "--out", "plain", "--format", format)
    command = shlex.split(printed.partition("To score it: ptsim ")[2])
    assert ptsim(*command, "-a", "mean", "--out", "again", "--no-report")[0] == 0
    original = read("f.csv", forecasters="people.csv", extra=["meta", "land"])
    for name, table in simulator.load_result("again").tournament.tables().items():
        if len(table):
            pd.testing.assert_frame_equal(table, original.tables()[name])


def test_an_export_keeps_its_times_if_its_extras_are_not_asked_for():
    rows = "a,q,.8,2031-01-01,1 / a,r,.8,2031-01-01,2 / b,q,.6,2031-01-02,3 / b,r,.6,2031-01-02,4"
    simulator.export(file(f"{HEAD},time,words / {rows}"), "out", extra="words", columns={"time": "time"})
    assert read("out").forecasts["time"].notna().all()


def test_minimal_pivoting_on_the_general_knowledge_set(data):
    def pivot(probabilities, meta):
        return np.clip(2 * probabilities.mean() - meta.mean(), 0, 1)

    scores = scores_of(simulator.compare("general-knowledge", [pivot], extra="meta"))
    assert scores["brier_half"]["poll", "pivot"] == pytest.approx(0.14672, abs=5e-6)
