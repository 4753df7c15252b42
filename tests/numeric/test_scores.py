from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import simulator
from simulator import InputError, Tournament
from simulator.data import distributions
from simulator.data.distributions import PERCENTILES, USUAL_LEVELS, at_levels, chances_below, from_cumulative
from tests.helpers import scores_of
from tests.numeric.crowds import LEVELS, crowd, forecasts_of, normals, timed_and_mixed, tournament_of

METHODS = "mean,median,quantile-mean,quantile-median,logodds,platt,widened,cooke,auto"


def own_scores(tournament, aggregator="quantile-mean"):
    table = simulator.compare(tournament, aggregator).question_scores
    return table[table["aggregator"] == aggregator]


def test_crps_and_wis_agree_with_scoringrules():
    rng = np.random.default_rng(0)
    means, deviations, outcomes = rng.normal(size=30), rng.uniform(0.2, 3, 30), rng.normal(0, 2, 30)
    quantiles = normals(means, deviations, USUAL_LEVELS)
    scores = own_scores(tournament_of(quantiles[None], outcomes, USUAL_LEVELS))
    assert scores["crps"].tolist() == pytest.approx(scoringrules.crps_normal(outcomes, means, deviations), rel=1e-3)
    assert scores["wis"].tolist() == pytest.approx(scoringrules.crps_quantile(outcomes, quantiles, USUAL_LEVELS))
    assert scores["coverage_90"].tolist() == (abs(outcomes - means) <= 1.6449 * deviations).tolist()


def test_wis_is_bracher_s_sum_of_interval_scores():
    # Half the median's error, a quarter of the 50% interval's score and a twentieth of the 90% one's, over 2.5.
    by_hand = (0.5 * 6 + 0.25 * (4 + 4 * 4) + 0.05 * 14) / 2.5
    assert own_scores(tournament_of([[[4, 8, 10, 12, 18]]], [16]))["wis"].item() == pytest.approx(by_hand)


def test_the_brier_score_is_an_ordered_one_over_the_range():
    tournament = tournament_of(normals([[7]], [[1.8]]), [4], lower=0, upper=10)
    area, _ = integrate.quad(lambda x: (stats.norm.cdf(x, 7, 1.8) - (x >= 4)) ** 2, 0, 10, points=[4])
    assert own_scores(tournament)["brier"].item() == pytest.approx(2 * area / 10, rel=1e-3)


@pytest.mark.parametrize(("levels", "edges"), [(PERCENTILES, None), (LEVELS, [(2, 8)])], ids=["histogram", "market"])
def test_bins_are_scored_only_between_their_bounds(levels, edges):
    bounds = {"lower": 0, "upper": 10, "open_lower": True, "open_upper": True}
    tournament = tournament_of(normals([[9]], [[3]], levels), [4], levels, edges=edges, **bounds)
    area, _ = integrate.quad(lambda x: (stats.norm.cdf(x, 9, 3) - (x >= 4)) ** 2, 0, 10, points=[4])
    scores = own_scores(tournament)
    assert scores["brier"].item() == pytest.approx(2 * area / 10, rel=1e-3)
    assert scores["crps"].item() == pytest.approx(scoringrules.crps_normal(4, 9, 3), rel=1e-3)


def test_an_outcome_counts_as_at_an_open_bound_only_if_no_more_is_known():
    tournament = tournament_of(normals([[8] * 2], [[2] * 2]), ["above", "25"], upper=10, open_upper=True)
    scores = own_scores(tournament)
    area, _ = integrate.quad(lambda x: stats.norm.cdf(x, 8, 2) ** 2, -20, 10)
    assert scores["crps"].tolist() == pytest.approx([area, scoringrules.crps_normal(25, 8, 2)], rel=1e-3)
    assert scores["coverage_90"].tolist() == [1, 0]
    assert scores["brier"].iloc[0] == pytest.approx(2 * area / scores["range"].iloc[0], rel=1e-3)
    assert scores["brier"].iloc[1] > 1


def test_silence_is_scored_only_between_stated_bounds():
    def compared(**bounds):
        questions = pd.DataFrame([{"question": "q", "opened": "2024-01-01", "closed": "2024-01-10", "outcome": 6}])
        forecast = {"question": "q", "forecaster": "late", "time": "2024-01-10"}
        forecasts = pd.DataFrame(forecast | {"quantile": PERCENTILES, "value": 5 + 2 * PERCENTILES})
        tournament = simulator.read(forecasts, questions=questions.assign(**bounds))
        results = [simulator.compare(tournament, "quantile-mean", silence=rule) for rule in ("skip", "even-odds")]
        return [scores_of(result)["crps"]["poll", "quantile-mean"] for result in results]

    last_day, every_day = compared(lower=0, upper=12)
    # At its midpoint, a uniform forecast scores a twelfth of its width: 12 on the nine silent days, and then 2.
    assert [last_day, every_day] == pytest.approx([2 / 12, (9 * 12 + 2) / 12 / 10], rel=1e-3)
    for bounds in ({}, {"lower": 0}):
        last_day, every_day = compared(**bounds)
        assert every_day == last_day


def test_a_log_scale_is_pooled_and_scored_in_logarithms():
    result = simulator.compare(
        tournament_of(np.exp(normals([[0], [2]], [[1], [1]])), [5], scale="log"), "quantile-mean"
    )
    assert scores_of(result).at[("poll", "quantile-mean"), "crps"] == pytest.approx(
        scoringrules.crps_normal(np.log(5), 1, 1), rel=1e-3
    )
    pooled = result.predictions.query("aggregator == 'quantile-mean' and option == '0.5'")
    assert pooled[["value", "outcome"]].to_numpy().tolist() == [pytest.approx([np.e, 5])]
    assert result.unit == "natural log"


def test_dates_are_scored_in_days():
    new_year = (pd.Timestamp("2025-01-01") - pd.Timestamp("1970-01-01")).days
    scores = own_scores(tournament_of([[[new_year] * 5]], ["2025-01-11"], scale="date"))
    assert scores[["crps", "unit"]].to_numpy().tolist() == [[pytest.approx(10), "days"]]


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-7, 0), (1.8, 32)])
def test_one_question_s_units_move_no_brier_score(factor, shift):
    quantiles, outcomes = crowd(5, 15, 0.5)
    before = simulator.compare(tournament_of(quantiles, outcomes), METHODS).scores
    quantiles[:, 3] = quantiles[:, 3] * factor + shift
    outcomes[3] = outcomes[3] * factor + shift
    after = simulator.compare(tournament_of(quantiles, outcomes), METHODS).scores
    columns = ["brier", "difference_low", "coverage_90"]
    pd.testing.assert_frame_equal(after[columns], before[columns], atol=1e-6)


def test_scores_in_different_units_are_not_averaged():
    quantiles = [[[5] * 5, [70] * 5]]
    facts = {"lower": 0, "upper": [10, 100]}
    same = simulator.compare(tournament_of(quantiles, [6, 40], unit="cm", **facts), "mean")
    mixed = simulator.compare(tournament_of(quantiles, [6, 40], unit=["cm", "kg"], **facts), "mean")
    assert same.scores.loc[0, ["crps", "unit"]].tolist() == [pytest.approx(15.5), "cm"]
    assert mixed.scores.loc[0, ["crps", "unit"]].tolist() == [pytest.approx(0.2), "share of range"]


def test_the_range_ignores_the_outcome_and_one_wild_forecaster():
    quantiles, outcomes = crowd(8, 3)
    usual = own_scores(tournament_of(quantiles, outcomes))["range"].to_numpy()
    assert own_scores(tournament_of(quantiles, outcomes + 1000))["range"].tolist() == usual.tolist()
    quantiles[0] *= 1e6
    assert own_scores(tournament_of(quantiles, outcomes))["range"].tolist() == pytest.approx(usual, rel=0.15)


def test_honest_quantiles_score_best():
    outcomes = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    reports = {"honest": (0, 1), "narrow": (0, 0.7), "wide": (0, 1.4), "shifted": (0.3, 1)}
    means, deviations = np.array(list(reports.values())).T[:, :, None] * np.ones(200)
    people = simulator.rank(tournament_of(normals(means, deviations), outcomes)).leaderboard
    assert people["forecaster"].iloc[0] == "p00"
    assert people.set_index("forecaster")["coverage_90"]["p00"] == pytest.approx(0.9)


def test_a_mixed_tournament_scores_each_kind_as_it_would_alone():
    mixed = timed_and_mixed()
    methods = "mean,logodds,quantile-median"
    together = simulator.compare(mixed, methods).scores.head(4)
    for is_numeric, columns in ((True, ["crps", "wis", "coverage_90"]), (False, ["choice_brier", "log", "accuracy"])):
        questions = mixed.questions[mixed.numeric == is_numeric]
        alone = Tournament(questions, mixed.forecasts[mixed.forecasts["question"].isin(questions["question"])])
        pd.testing.assert_frame_equal(simulator.compare(alone, methods).scores.head(4)[columns], together[columns])


def test_peer_and_baseline_scores_follow_metaculus():
    tournament = tournament_of(normals([[50], [60]], [[5], [10]]), [52.2], lower=0, upper=100, open_upper=True)
    chances = np.diff(stats.norm.cdf([52, 52.5], [[50], [60]], [[5], [10]]))[:, 0]
    ranking = simulator.rank(tournament)
    people = ranking.leaderboard.sort_values("forecaster")
    assert "estimates on 1 numeric question" in " ".join(ranking.notes)
    assert people["peer"].tolist() == pytest.approx(50 * np.log(chances / chances[::-1]))
    assert people["baseline"].tolist() == pytest.approx(50 * np.log(chances / (0.95 / 200)))


def test_a_date_question_that_closes_on_its_date_weighs_its_days():
    dates = pd.to_datetime(["2024-01-03", "2024-01-21"])
    tournament = tournament_of(normals([[19_730] * 2], [[5] * 2]), dates.astype(str), scale="date", closed=dates)
    timed = replace(tournament, forecasts=tournament.forecasts.assign(time=pd.Timestamp("2024-01-01")))
    weights = own_scores(timed)["weight"].to_numpy()
    assert weights[1] / weights[0] == pytest.approx(10)


@given(st.lists(st.floats(-50, 50), min_size=5, max_size=5), st.lists(st.floats(-50, 50), min_size=5, max_size=5))
def test_the_distance_between_forecasts_is_the_energy_distance(first, second):
    first, second = np.sort([first]), np.sort([second])
    expected = stats.energy_distance(first[0], second[0]) ** 2 / 2
    assert distributions.distance(first, second).item() == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.integers(-1000, 1000), min_size=5, max_size=5, unique=True))
def test_quantiles_and_chances_are_inverses(values):
    quantiles = np.sort([values]).astype(float)
    assert chances_below(LEVELS, quantiles, at_levels(LEVELS, quantiles, PERCENTILES))[0] == pytest.approx(PERCENTILES)


def test_a_histogram_keeps_its_crps():
    edges, cumulative = np.array([0.0, 10, 20, 25, 60]), np.array([0, 0.2, 0.2, 0.9, 1])
    area, _ = integrate.quad(lambda x: (np.interp(x, edges, cumulative) - (x >= 22)) ** 2, 0, 60, points=[*edges, 22])
    tournament = tournament_of(from_cumulative(edges, cumulative[None])[None], [22], PERCENTILES, lower=0, upper=60)
    assert own_scores(tournament)["crps"].item() == pytest.approx(area, rel=0.02)


def test_an_open_tail_is_exponential():
    quantile = from_cumulative(np.array([0.0, 100]), np.array([[0, 0.9]]), np.array([0.95]))
    assert quantile.item() == pytest.approx(100 + 0.1 / 0.009 * np.log(2))


@pytest.mark.parametrize(
    ("quantiles", "facts", "message"),
    [
        ([1, 3, 2, 4, 5], {}, "rising order"),
        ([1, 2, 3, 4, np.nan], {}, "must be numbers"),
        ([-1, 2, 3, 4, 5], {"lower": 0}, "closed bounds"),
        ([0, 2, 3, 4, 5], {"scale": "log"}, "above 0"),
        ([1, 2, 3, 4, 5], {"outcome": "many"}, "must be a number"),
        ([1, 2, 3, 4, 5], {"outcome": "above"}, "stated bound"),
        ([1, 2, 3, 4, 5], {"outcome": 9, "upper": 5}, "closed bound"),
        ([1, 2, 3, 4, 5], {"scale": "cubic"}, "scale must be"),
    ],
)
def test_a_bad_table_is_refused(quantiles, facts, message):
    questions = pd.DataFrame([{"question": "q000", "outcome": 3} | facts])
    with pytest.raises(InputError, match=f"{message}.*q000"):
        Tournament(questions, forecasts_of(np.array([[quantiles]], float)))


@pytest.mark.parametrize(
    ("series", "expected"), [("cases", [55847.5, 54844.0]), ("deaths", [48.502, 48.870])], ids=["cases", "deaths"]
)
def test_uk_covid_has_its_reference_scores(data, series, expected):
    result = simulator.compare(data / "uk-covid", "quantile-mean,quantile-median", where=f"series={series}")
    assert result.aggregator_scores["wis"].tolist()[1:] == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize(
    ("outcome", "chances", "baseline"),
    [
        ("1", [0.001, 0.01], 0.95 / 4),
        ("10", [0.001, 0.01], 0.95 / 4),
        ("10.5", [0.009, 0.4], 0.95 / 4),
        ("10000", [0.18, 0.1], 0.95 / 4),
        ("above", [0.01, 0.19], 0.05),
    ],
)
def test_a_list_of_chances_is_scored_by_its_own_bins(outcome, chances, baseline):
    lists = ["0|0.001|0.01|0.81|0.99", "0|0.01|0.41|0.71|0.81"]
    question = {"question": "q", "outcome": outcome, "range_min": 1, "range_max": 10_000, "zero_point": 0}
    ranking = simulator.rank(pd.DataFrame({"forecaster": ["a", "b"], "cdf": lists} | question))
    # The site lets no bin of four have less than 0.0025.
    expected = 50 * np.log(np.maximum(chances, 0.0025) / baseline)
    people = ranking.leaderboard.sort_values("forecaster")
    assert people["baseline"].tolist() == pytest.approx(expected)
    assert people["peer"].tolist() == pytest.approx(expected - expected[::-1])
    assert "are estimates" not in " ".join(ranking.notes)


def test_no_aggregator_sees_the_score_of_a_list():
    table = pd.DataFrame({"forecaster": "a", "question": ["q"], "cdf": "0|0.3|1", "range_min": 0, "range_max": 2})
    tournament = simulator.read(table.assign(outcome=1.5))
    assert tournament.forecasts["baseline_score"].notna().all()

    def peeking(probabilities, baseline_score):
        return 0.5

    assert "no column 'baseline_score'" in str(simulator.compare(tournament, peeking))
    with pytest.raises(InputError, match="standard one"):
        replace(tournament, extra=["baseline_score"])
