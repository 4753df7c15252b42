"""Forecasts of numbers and dates in plain tables, in made-up rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import simulator
from simulator import read
from tests.helpers import scores_of
from tests.readers.quantities import ANN, BINS, LONG, MIXED, WIDE, bounds, quantiles, quartiles, questions
from tests.readers.tables import file, refusal


@pytest.mark.parametrize(
    "text",
    [
        f"{LONG} / a,q,0.9,40 / a,q,0.1,10 / a,q,0.5,20",
        "user,item,percentile,estimate / a,q,10,10 / a,q,50,20 / a,q,90,40",
        "user,item,quantile_level,predicted / a,q,10%,$10 / a,q,50%,$20 / a,q,90%,$40",
        f"{LONG} / a,q,1.0E-01,1E+01 / a,q,5.0E-01,2E+01 / a,q,9.0E-01,4E+01",
        "user,item,level,response / a,q,p10,10 / a,q,median,20 / a,q,p90,4e1",
        "user;item;quantile;value / a;q;0,1;10,0 / a;q;0,5;20 / a;q;0,9;40",
        f"{LONG} / a,q,0,1 / a,q,0.1,10 / a,q,0.5,20 / a,q,0.9,40 / a,q,1,99",
        f"{LONG} / a,q,0.1,10 / a,q,0.1,10 / a,q,0.5,20 / a,q,0.9,40 / a,q,0.99,",
        f"{LONG},type / a,q,NA,21,point / a,q,0.1,10,quantile / a,q,0.5,20,quantile / a,q,0.9,40,quantile",
        f"{WIDE} / a,q,10,20,40",
        "forecaster,question,90%,50%,10% / a,q,40,20,10",
        "forecaster,question,q0.1,median,q0.9,mean / a,q,10,20,40,23",
        "forecaster,question,10th percentile,50th percentile,90th percentile / a,q,10,20,40",
        "forecaster,question,q100,q500,q900 / a,q,10,20,40",
        "forecaster,question,X10.,X50.,X90. / a,q,10,20,40",
        "forecaster,question,lower_80,median,upper_80 / a,q,10,20,40",
        f"{WIDE},estimate,outcome / a,q,10,20,40,22,31",
    ],
)
def test_ways_to_write_quantiles(text):
    assert quantiles(read(file(text))) == ANN


def test_three_digits_are_thousandths_only_beside_a_high_one():
    assert list(quantiles(read(file("forecaster,question,q025,q25,q975 / a,q,1,2,3")))) == [0.025, 0.25, 0.975]
    assert list(quantiles(read(file("forecaster,question,q005,q050,q095 / a,q,1,2,3")))) == [0.05, 0.5, 0.95]


def test_half_a_percent_is_a_level_beside_its_mirror():
    assert list(quantiles(read(file(f"{LONG} / a,q,0.5,1 / a,q,50,2 / a,q,99.5,3")))) == [0.005, 0.5, 0.995]


def test_columns_that_only_look_numeric_can_be_declined():
    source = file("question,25,50,75,outcome / q,30,20,40,1")
    assert read(source, columns={"quantile": "none"}).forecasts["probability"].tolist() == [0.3, 0.2, 0.4]


def test_the_weighted_interval_score_of_a_table():
    # The pool is 15, 25, 50. Its pinball losses at 30 are 1.5, 2.5 and 2.
    source = file(f"{WIDE},outcome / a,q,10,20,40,30 / b,q,20,30,60,30")
    assert scores_of(simulator.compare(source, "quantile-mean"))["wis"]["poll", "quantile-mean"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("text", "listed", "expected"),
    [
        (f"{LONG} / a,q,0.1,10 / a,q,0.9,40 / a,q,0.5,50", None, "row 3, column 'value': '40' is below"),
        (f"{WIDE} / a,q,10,20,40 / b,q,30,20,40", None, "row 3, column 'p50': '20' is below"),
        (f"{WIDE} / a,q,10,20,lots", None, "row 2, column 'p90': 'lots' is neither a number nor a date"),
        (f"{WIDE} / a,q,10,20,2024-06-30", None, "'10' is a number, but this question is about a date"),
        (f"{WIDE} / a,q,10,20,40", "question,outcome / q,2024-06-30", "this question is about a date"),
        (f"{WIDE} / a,q,10,20,40", "question,outcome / q,yes", "q.csv, row 2, column 'outcome'"),
        (f"{WIDE} / a,q,10,20,40", "question,upper / q,30", "row 2, column 'p90': '40' puts a chance beyond"),
        (f"{WIDE} / a,q,10,20,40", "question,lower,outcome / q,0,-1", "row 2, column 'outcome': '-1' lies beyond"),
        (f"{WIDE} / a,q,10,20,40", "question,outcome / q,above", "needs the question's bound"),
        (f"{WIDE} / a,q,10,20,40", "question,lower,upper / q,50,0", "is not above the lower bound"),
        (f"{WIDE} / a,q,0,20,40", "question,scale / q,log", "column 'p10': '0' must be above 0"),
        (f"{WIDE} / a,q,1,20,40", "question,scale / q,millions", "is not one of linear, log, date"),
        (f"{WIDE} / a,q,10,20,40 / b,q,,20,", None, "row 3, column 'p50': this forecast has fewer than two"),
        (f"{WIDE} / a,q,10,20,40 / a,q,10,20,41", None, "row 3, column 'question': a second forecast"),
        (f"{LONG} / a,q,0.1,1 / a,q,0.5,2 / a,q,0.5,3", None, "row 4, column 'quantile': '0.5' comes twice"),
        (f"{LONG} / a,q,0.1,1 / a,q,0.5,2 / a,q,0.8,2 / a,q,9.5,3", None, "'9.5' is not a level"),
        (f"{LONG} / a,q,10,1 / a,q,90,2 / b,q,0.1,1 / b,q,0.9,2", None, "a fraction among percentages"),
        (f"{LONG} / a,q,0.1,1 / a,q,0.5,2 / a,q,95,3", None, "a fraction among percentages"),
        ("forecaster,question,10,50,90 / a,q,30,20,40", None, "--column quantile=none"),
        (f"{BINS} / a,q,0,10,0.5 / a,q,10,20,0.3", None, "do not sum to 1"),
        (f"{BINS} / a,q,0,10,0.5 / a,q,5,20,0.5", None, "row 3, column 'bin_lower': '5' lies within another"),
        ("question,threshold,cdf / q,1,0.2 / q,2,0.6 / q,3,0.5", None, "row 4, column 'cdf': '0.5' is below"),
        ("question,cdf,range_min,range_max / q,0|0.6|0.5,0,1", None, "row 2, column 'cdf': '0|0.6|0.5' falls"),
        ("question,cdf / q,0|0.6|1", None, "needs its question's range"),
        ("question,threshold,probability / q,1,0.2 / q,2,0.6", None, "--column cumulative=probability"),
        ("forecaster,question,estimate,outcome / a,q,35,42", None, "A point estimate cannot be scored"),
        ("forecaster,question,estimate / a,q,350", None, "A point estimate cannot be scored"),
        ("forecaster,question,median,outcome / a,q,350,42", None, "A point estimate cannot be scored"),
        ("forecaster,question,lower,best,upper / a,q,1,2,3", None, "quantile=lower:0.05,best:0.5,upper:0.95"),
        ("question,low,high,outcome / q,10,30,25 / r,20,40,35", None, "interval of unknown coverage"),
        (f"{WIDE},lower,upper / a,q,10,20,40,5,50", None, "may be an interval or bounds"),
        (f"{WIDE},estimate / a,q,10,20,40,22", None, "could be a probability, or a guess at the quantity"),
        ("forecaster,question,10,50,90 / a,q,0.2,0.5,0.9", None, "could be levels, thresholds or people"),
    ],
)
def test_what_stops_the_reading(text, listed, expected):
    assert expected in refusal(file(text), questions=listed and questions(listed))


def test_an_interval_whose_coverage_is_given():
    source = file("forecaster,question,lower,best,upper / a,q,10,20,40")
    assert quantiles(read(source, columns={"quantile": "lower:10%,best:50%,upper:90%"})) == ANN


@pytest.mark.parametrize(
    "text",
    [
        "forecaster,question,probability,lower,upper / a,q,0.6,0.4,0.6 / b,q,0.4,0.2,0.4",
        "forecaster,question,probability,p10,p90 / a,q,0.6,0.5,0.7 / b,q,0.4,0.3,0.5",
        "forecaster,question,probability,percentile,scale,unit / a,q,0.6,95,log,x / b,q,0.4,40,log,x",
        "question,p1,p2,outcome / q,0.6,0.4,1",
    ],
)
def test_yes_no_tables_with_similar_columns(text):
    tournament = read(file(text))
    assert tournament.forecasts["probability"].tolist() == [0.6, 0.4]
    assert not tournament.numeric.any()


@pytest.mark.parametrize(("scale", "back"), [("linear", lambda x: x), ("log", np.exp)])
def test_other_levels_are_restated_at_the_commonest(scale, back):
    def rows(name, levels):
        values = back(norm.ppf(levels, 5, 2))
        return pd.DataFrame({"forecaster": name, "question": "q", "quantile": levels, "value": values, "scale": scale})

    usual = [0.05, 0.5, 0.95]
    tournament = read(pd.concat([rows("a", [0.25, 0.75]), rows("b", usual), rows("c", usual)]))
    assert quantiles(tournament) == pytest.approx(quantiles(tournament, "b"))
    assert "1 forecast restated" in " ".join(tournament.notes)


def test_restated_quantiles_stop_at_a_closed_bound():
    source = file("forecaster,question,p5,p25,p75,p95 / a,q,,1,9, / b,q,1,2,3,4")
    assert quantiles(read(source, questions("question,lower / q,0")))[0.05] == 0


@pytest.mark.parametrize(
    "text",
    [
        f"{BINS} / a,q,10,30,0.5 / a,q,0,10,0.5",
        "forecaster,question,from,to,percent / a,q,0,10,50 / a,q,10,30,50",
        "forecaster,question,lower,upper,probability / a,q,-inf,0,0 / a,q,0,10,.5 / a,q,10,30,.5 / a,q,30,,0",
        "forecaster,question,option,probability,outcome / a,q,0-10,0.5,12 / a,q,10 to 30,0.5,12 / a,q,>30,0,12",
        "forecaster,question,threshold,cdf / a,q,0,0 / a,q,10,0.5 / a,q,30,1",
        "forecaster,question,value,cumulative / a,q,0,0% / a,q,10,50% / a,q,30,100%",
        'forecaster,question,cdf,range_min,range_max / a,q,"[0, 0.5, 0.75, 1]",0,30',
        "forecaster,question,cdf,range_min,range_max,zero_point / a,q,0|0.5|1,0,30,-10",
    ],
)
def test_ways_to_write_one_histogram(text):
    tournament = read(file(text))
    assert quartiles(tournament) == pytest.approx([5, 10, 20])
    assert bounds(tournament) == [0, False, 30, False]


def test_a_bound_is_open_where_a_chance_or_the_outcome_lies_beyond():
    source = file(f"{BINS} / a,q,0,10,0.5 / a,q,10,20,0.3 / a,q,20,,0.2 / b,q,0,10,0.5 / b,q,10,20,0.5")
    assert bounds(read(source)) == [0, False, 20, True]
    assert bounds(read(source, questions("question,outcome / q,-2"))) == [0, True, 20, True]
    assert quantiles(read(source))[0.9] > 20


def test_edges_that_differ_are_no_bounds():
    tournament = read(file(f"{BINS} / a,q,0,10,0.5 / a,q,20,30,0.5 / b,q,0,40,1"))
    assert bounds(tournament)[::2] == pytest.approx([0, np.nan], nan_ok=True)
    assert quartiles(tournament)[::2] == [5, 25]


def test_a_zero_point_of_zero_is_a_log_scale():
    tournament = read(file("forecaster,question,cdf,range_min,range_max,zero_point / a,q,0|0.5|1,1,10000,0"))
    assert tournament.questions["scale"][0] == "log"
    assert quartiles(tournament) == pytest.approx([10, 100, 1000])


def test_bins_are_options_until_the_outcome_is_a_number():
    source = file("forecaster,question,0-10,10-30,30+ / a,q,0.5,0.5,0")
    columns = {"option": "0-10,10-30,30+", "ordered": "all"}
    assert not read(source, columns=columns).numeric.any()
    assert not read(source, questions("question,outcome / q,10-30"), columns=columns).numeric.any()
    assert quartiles(read(source, questions("question,outcome / q,12"), columns=columns)) == [5, 10, 20]


def test_types_mix_in_one_table():
    tournament = read(file(MIXED))
    assert tournament.questions["outcome"].fillna("").tolist() == ["blue", "1", "yes", ""]
    assert tournament.forecasts["probability"].dropna().tolist() == [0.3, 0.1, 0.6, 0.7]
    assert quantiles(tournament) == ANN


def test_one_column_may_hold_both_values_and_probabilities():
    tournament = read(file(f"{LONG} / a,rain,,0.7 / a,q,0.1,10 / a,q,0.5,20 / a,q,0.9,40"))
    assert tournament.forecasts["probability"].dropna().tolist() == [0.7]
    assert quantiles(tournament) == ANN


def test_a_pattern_joins_files():
    file("forecaster,question,probability / a,rain,0.7", "binary-forecasts.csv")
    file(f"{WIDE} / a,q,10,20,40", "numeric-forecasts.csv")
    tournament = read("*-forecasts.csv")
    assert tournament.forecasts["probability"].dropna().tolist() == [0.7]
    assert quantiles(tournament) == ANN
    file(f"{WIDE} / b,q,10,20,40 / c,q,10,50,40", "other-forecasts.csv")
    assert "other-forecasts.csv, row 3, column 'p90'" in refusal("*-forecasts.csv")
    file("user,question,probability / a,snow,0.7", "other-forecasts.csv")
    assert "but 'user' in other-forecasts.csv" in refusal("*-forecasts.csv")


def test_what_was_skipped_in_a_joined_file_is_said():
    file(f"Round one / {WIDE} / a,q,10,20,40", "a.csv")
    assert "a.csv: the header is row 2" in " ".join(read("*.csv").notes)


@pytest.mark.parametrize("already", [str, read])
def test_choosing_by_type(already):
    source = already(file(MIXED))
    assert read(source, where="numeric=no").questions["question"].tolist() == ["hue", "rain"]
    assert read(source, where="numeric=yes").questions["question"].tolist() == ["q", "when"]


def test_rows_without_names_are_a_crowd():
    source = file("question,quantile,value / q,0.1,1 / q,0.9,2 / q,0.1,1 / q,0.9,2 / q,0.1,5 / q,0.9,6")
    assert read(source).forecasts.groupby("forecaster")["value"].sum().tolist() == [3, 3, 11]


def test_what_any_forecast_may_have():
    source = file(
        f"{LONG},time,withdrawn,arm,team,words,unit / a,q,0.1,1,2024-01-01,,x,,,kg / a,q,0.9,2,2024-01-01,,x,t,40,kg"
        " / a,q,,,2024-01-03,yes,x,t,, / b,q,0.1,3,2024-01-02,,y,,7, / b,q,0.9,4,2024-01-02,,y,,7,"
        " / b,q,0.1,5,2024-02-02,,y,,7, / b,q,0.9,6,2024-02-02,,y,,7,"
    )
    tournament = read(source, questions("question,closed,weight,group / q,2024-01-31,2,g"), extra="words")
    rows = tournament.forecasts
    assert rows["value"].fillna(0).tolist() == [1, 2, 0, 0, 3, 4]
    assert rows["withdrawn"].tolist() == [False, False, True, True, False, False]
    assert rows["words"].fillna(0).tolist() == [40, 40, 0, 0, 7, 7]
    assert rows["team"].tolist()[:2] == ["t", "t"]
    assert tournament.polls == ["x", "y"]
    assert tournament.questions.loc[0, ["weight", "group", "unit"]].tolist() == [2, "g", "kg"]


def test_a_published_pool_shares_the_levels():
    source = file(f"{WIDE} / a,q,10,20,40 / b,q,10,20,40 / crowd,q,10,,30")
    assert read(source, columns={"aggregate": "forecaster=crowd"}).aggregates["value"].tolist() == [10, 20, 30]


def test_shuffled_rows_read_alike_in_any_format():
    rng = np.random.default_rng(1)
    index = pd.MultiIndex.from_product([list("abc"), ["q", 'r,"s"'], [0.1, 0.5, 0.9]], names=LONG.split(",")[:3])
    table = pd.DataFrame({"value": np.sort(rng.normal(size=(6, 3))).ravel()}, index).reset_index()
    table.sample(frac=1, random_state=1).to_csv("f.csv", index=False)
    table.to_parquet("f.parquet")
    expected = table.sort_values(["question", "forecaster"], kind="stable")["value"].tolist()
    assert read("f.csv").forecasts["value"].tolist() == expected
    assert read("f.parquet").forecasts["value"].tolist() == expected


def test_the_real_sets(data):
    scores = scores_of(simulator.compare(data / "uk-covid", ["quantile-mean", "quantile-median"], where="series=cases"))
    assert scores["wis"]["poll", "quantile-mean"] == pytest.approx(55847.5, abs=0.05)
    assert scores["wis"]["poll", "quantile-median"] == pytest.approx(54844.0, abs=0.05)
    panels = read(data / "cooke")
    assert (panels.numeric.sum(), panels.polls) == (535, ["poll"])
    pros = read(data / "metaculus-pros/*forecasts.csv.gz", data / "metaculus-pros/*questions.csv.gz")
    assert (len(pros.questions), pros.numeric.sum()) == (98, 20)


@pytest.mark.parametrize(
    "headers",
    [
        "P10 (USD),P50 (USD),P90 (USD)",
        "Low (10%),Best guess (50%),High (90%)",
        "80% CI low,median,80% CI high",
        "gdp_p10,gdp_p50,gdp_p90",
    ],
)
def test_headers_that_say_more_than_the_level(headers):
    assert quantiles(read(file(f"forecaster,question,{headers} / a,q,10,20,40"))) == ANN


def test_a_bin_for_each_whole_number():
    assert quartiles(read(file(f"{BINS} / a,q,0,0,0.3 / a,q,1,1,0.4 / a,q,2,2,0.3"))) == [0, 1, 2]


def test_a_yes_no_question_that_nobody_forecast():
    listed = questions("question,outcome / q,22 / snow,yes")
    result = simulator.compare(file(f"{WIDE} / a,q,10,20,30 / b,q,15,25,40"), "mean", questions=listed)
    assert result.scores["n_questions"].tolist() == [1, 1, 1]
