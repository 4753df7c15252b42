"""The score of a numeric question whose range is not stated, or can be passed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy import stats

import simulator
from simulator import Tournament
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.methods import Key
from simulator.report.views import scored_days
from tests.numeric.crowds import LEVELS, START, crowd, forecasts_of, normals, tournament_of

DECILES = [0.1, 0.5, 0.9]
OPEN_BOUNDS = {"lower": 0, "upper": 150, "open_lower": True, "open_upper": True}
SCORES = ["brier", "skill", "peer"]


def types_of(tournament, as_of=None):
    return Calendar(tournament, as_of).types


def ranges_of(tournament, as_of=None):
    return np.array([[kind.limits.low.item(), kind.limits.high.item()] for kind in types_of(tournament, as_of)])


def briers(kind, forecasts, outcomes):
    """Each forecast's score on each outcome."""
    forecast, outcome = np.indices((len(forecasts), len(outcomes))).reshape(2, -1)
    repeated = np.repeat(np.asarray(outcomes, float)[outcome, None], kind.width, axis=1)
    return kind.brier(np.asarray(forecasts, float)[forecast], repeated).reshape(len(forecasts), -1)


def people_of(tournament, **options):
    return simulator.rank(tournament, **options).leaderboard.set_index("forecaster")[SCORES]


def made_on(days, quantiles, first_person=0):
    """Forecasts by people numbered from `first_person`, these days after the start."""
    table = forecasts_of(np.asarray(quantiles, float))
    person = table["forecaster"].str[1:].astype(int)
    time = START + pd.to_timedelta(np.broadcast_to(days, len(quantiles))[person], "D")
    return table.assign(forecaster=(person + first_person).map("p{:02d}".format), time=time, withdrawn=False)


def month_of(outcomes, *forecasts):
    ids = [f"q{n:03d}" for n in range(len(outcomes))]
    dates = {"opened": START, "closed": START + pd.Timedelta(days=30)}
    return Tournament(pd.DataFrame({"question": ids, "outcome": outcomes, **dates}), pd.concat(forecasts))


def uneven_crowd(people, questions, seed):
    rng = np.random.default_rng(seed)
    outcomes = rng.normal(50, 10, questions)
    shape = people, questions
    return normals(outcomes + rng.normal(0, 3, shape), rng.uniform(1, 2, shape)), outcomes


def test_the_score_by_hand():
    # The medians are 100 and 20, so the range is from 70 to 130.
    quantiles = [[[90, 95, 100, 105, 110]], [[80, 90, 95, 100, 120]], [[99, 100, 101, 102, 103]]]
    tournament = tournament_of(quantiles, [220])
    assert ranges_of(tournament).tolist() == [pytest.approx([70, 130])]
    found = briers(types_of(tournament)[0], [[85] * 5, [160] * 5], [115, 220])
    by_hand = [[1, 0.5 + 1 + np.arcsinh(3)], [0.5 + np.arcsinh(1), np.arcsinh(3) - np.arcsinh(1)]]
    assert found == pytest.approx(np.array(by_hand))


def test_the_score_is_scoringrules_crps_of_the_compressed_values():
    def compressed(values):
        z = (values - 100) / 50
        return np.where(abs(z) <= 1, z, np.sign(z) * (1 + np.arcsinh(abs(z) - 1)))

    kind = types_of(tournament_of([[LEVELS]], [1], **OPEN_BOUNDS | {"lower": 50}))[0]
    outcomes = np.array([-5000, 20, 140, 900])
    draws = stats.norm.ppf((np.arange(4000) + 0.5) / 4000, 130, 200)
    expected = scoringrules.crps_ensemble(compressed(outcomes), np.tile(compressed(draws), (4, 1)))
    assert briers(kind, normals([130], [200]), outcomes)[0] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("bounds", [{}, {"lower": 0}, {"upper": 150, "open_upper": True}, OPEN_BOUNDS])
def test_forecasts_beyond_the_crowd_do_not_tie(bounds):
    usual = np.array([90, 100, 110]) + np.arange(6)[:, None]
    quantiles = np.vstack([usual, [195, 200, 205], [9000, 10_000, 11_000]])[:, None].repeat(5, axis=1)
    people = people_of(tournament_of(quantiles, [200] * 5, DECILES, **bounds))
    assert people.index[[0, -1]].tolist() == ["p06", "p07"]
    assert people["brier"].is_unique
    if bounds != OPEN_BOUNDS:
        assert people["peer"].drop("p06").max() < people["peer"]["p06"]


@pytest.mark.parametrize("bounds", [{}, {"lower": 0, "open_lower": True}, OPEN_BOUNDS])
@pytest.mark.parametrize(("mean", "deviation"), [(100, 1), (104, 5), (-300, 20), (1e6, 1e4), (0, 1e5)])
def test_honesty_is_best_however_far_from_the_crowd(bounds, mean, deviation):
    kind = types_of(tournament_of(normals([[99], [100], [101]], [[1]] * 3), [100], **bounds))[0]
    outcomes = stats.norm.ppf((np.arange(200) + 0.5) / 200, mean, deviation)
    shifts, stretches = np.array([(0, 1), (0.1, 1), (-0.1, 1), (0, 0.9), (0, 1.1), (50, 1), (-50, 1)]).T
    honest, *others = briers(kind, normals(mean + shifts * deviation, stretches * deviation), outcomes).mean(axis=1)
    assert honest < min(others)


def test_the_distance_between_forecasts_is_the_expected_loss_in_score():
    kind = types_of(tournament_of(*crowd(3, 1)))[0]
    forecasts = normals([-200, 400], [100, 30])
    outcomes = stats.norm.ppf((np.arange(200) + 0.5) / 200, 400, 30)
    wrong, right = briers(kind, forecasts, outcomes).mean(axis=1)
    assert kind.brier(forecasts[:1], forecasts[1:]).item() == pytest.approx(wrong - right)


def test_the_largest_numbers_have_a_score():
    kind = types_of(tournament_of(*crowd(3, 1)))[0]
    huge, large = briers(kind, [[-1e308, 0, 0, 0, 1e308], [-1e9, 0, 0, 0, 1e9]], [50])[:, 0]
    assert large < huge < np.inf


@pytest.mark.parametrize("seed", range(2))
def test_forecasts_that_stood_on_no_day_change_no_score(seed):
    quantiles, outcomes = uneven_crowd(3 + seed, 4, seed)
    decoys = normals(np.zeros((2, 4)), np.full((2, 4), 1000))
    honest = made_on(0.5, quantiles)
    replaced = made_on([0.5 - 1e-5, -3], decoys)
    withdrawn = made_on(0.1, decoys, 10), made_on(0.2, decoys, 10).assign(withdrawn=True)
    before = month_of(outcomes, honest)
    after = month_of(outcomes, honest, replaced, *withdrawn)
    assert ranges_of(after).tolist() == ranges_of(before).tolist()
    pd.testing.assert_series_equal(people_of(after)["brier"].dropna(), people_of(before)["brier"])


@pytest.mark.parametrize(("as_of", "people"), [("2024-01-10", 2), ("20d", 4)])
def test_later_rows_change_nothing_as_of_a_day(as_of, people):
    quantiles, outcomes = uneven_crowd(people, 4, seed=people)
    early = made_on(np.arange(people), quantiles)
    later = made_on(np.linspace(10, 29, 8), uneven_crowd(8, 4, seed=9)[0] * 30)
    before, after = month_of(outcomes, early), month_of(outcomes, early, later)
    assert (ranges_of(after) != ranges_of(before)).all()
    pd.testing.assert_frame_equal(people_of(after, as_of=as_of), people_of(before, as_of=as_of))

    results = [simulator.compare(each, "quantile-mean", as_of=as_of) for each in (before, after)]
    pd.testing.assert_frame_equal(results[1].question_scores, results[0].question_scores)
    in_figures = scored_days(results[1]).brier(Key("poll", "quantile-mean"))
    assert in_figures == pytest.approx(results[1].question_scores.query("aggregator == 'quantile-mean'")["brier"])


def test_updates_and_people_after_the_fifth_have_no_say():
    quantiles, outcomes = uneven_crowd(5, 4, seed=0)
    well_informed = normals(np.tile(outcomes, (20, 1)), np.full((20, 4), 0.01))
    first_five = made_on([0, 0, 1, 2, 25], quantiles)
    updates = made_on(10, well_informed[:4])
    everyone = month_of(outcomes, first_five, updates, made_on(26, well_informed, 5))
    assert ranges_of(everyone).tolist() == ranges_of(tournament_of(quantiles, outcomes)).tolist()


def test_a_platform_s_aggregate_has_a_say_only_without_people():
    quantiles, outcomes = crowd(2, 3)
    people = tournament_of(quantiles, outcomes)
    aggregates = forecasts_of(quantiles[:1] * 7).assign(arm="community").drop(columns="forecaster")
    assert ranges_of(replace(people, aggregates=aggregates)).tolist() == ranges_of(people).tolist()
    alone = Tournament(people.questions, aggregates=aggregates)
    assert ranges_of(alone) == pytest.approx(7 * ranges_of(tournament_of(quantiles[:1], outcomes)))


@pytest.mark.parametrize("others", [2, 3, 9])
@pytest.mark.parametrize(("mean", "deviation"), [(1e9, 1), (50, 1e9), (50, 1e-9), (-1e9, 0)])
def test_the_first_person_cannot_take_the_range_beyond_the_others(others, mean, deviation):
    quantiles, outcomes = uneven_crowd(others, 6, seed=others)
    extreme = normals(np.full((1, 6), mean), np.full((1, 6), deviation))
    low, high = ranges_of(month_of(outcomes, made_on(0, extreme), made_on(5, quantiles, 1))).T
    widths = quantiles[..., -1] - quantiles[..., 0]
    for found, theirs in (((low + high) / 2, quantiles[..., 2]), ((high - low) / 3, widths)):
        assert ((theirs.min(axis=0) - 1e-9 <= found) & (found <= theirs.max(axis=0) + 1e-9)).all()


@pytest.mark.parametrize("seed", range(2))
def test_an_extreme_forecaster_neither_reorders_nor_much_rescales_the_others(seed):
    rng = np.random.default_rng(seed)
    outcomes = rng.normal(50, 10, 12)
    errors = 1.5 ** np.arange(6)[:, None] * rng.choice([-1, 1], (6, 12))
    quantiles = normals(outcomes + errors, rng.uniform(1.5, 2.5, (6, 12)))
    before = people_of(tournament_of(quantiles, outcomes))
    for factor in (1e9, 1e-9):
        after = people_of(tournament_of(np.vstack([quantiles, quantiles[:1] * factor]), outcomes)).drop("p06")
        assert after.index.tolist() == before.index.tolist()
        assert after["brier"].tolist() == pytest.approx(before["brier"].tolist(), rel=0.1)


def crowd_with_sure_people():
    """On the last four questions: all are sure and differ; most agree; all agree and miss; all agree and are right."""
    quantiles, outcomes = uneven_crowd(5, 6, seed=0)
    quantiles[:, 2] = quantiles[:, 2, 2:3]
    quantiles[:3, 3] = 0
    quantiles[:, 4] = 3000
    quantiles[:, 5] = outcomes[5]
    return quantiles, outcomes


@pytest.mark.parametrize("seed", range(2))
def test_each_question_s_units_and_zero_change_no_score(seed):
    rng = np.random.default_rng(seed)
    quantiles, outcomes = crowd_with_sure_people()
    factors = 10 ** rng.uniform(-6, 6, 6)
    shifts = rng.normal(0, 1000, 6) * factors
    units = list("abcdef")
    before = tournament_of(quantiles, outcomes, unit=units)
    after = tournament_of(quantiles * factors[:, None] + shifts[:, None], outcomes * factors + shifts, unit=units)
    scores = [simulator.compare(each, "quantile-mean").scores[["brier", "crps", "wis"]] for each in (before, after)]
    pd.testing.assert_frame_equal(*scores, atol=1e-6)


def test_a_question_that_all_had_exactly_right_does_not_pass_for_other_units():
    quantiles, outcomes = crowd(3, 3)
    quantiles[:, 0] = outcomes[0] = 0
    assert simulator.compare(tournament_of(quantiles * 1e4, outcomes * 1e4), "mean").unit == "own units"


def test_a_hub_s_point_mass_keeps_its_wis_and_does_not_swamp_the_average():
    calls, share = [[180, 200, 220], [190, 220, 250]], [[0.01, 0.02, 0.03], [0.015, 0.02, 0.035]]
    quantiles = np.stack([calls, [[3000] * 3] * 2, share], axis=1)
    tournament = tournament_of(quantiles, [215, 3060, 0.022], DECILES, unit=["calls", "calls", "share"])
    result = simulator.compare(tournament, "quantile-mean")
    scores = result.question_scores.query("aggregator == 'quantile-mean'")
    assert scores.groupby("unit")["wis"].mean().tolist() == pytest.approx([32.5, 0.002])
    assert result.scores["wis"].max() < 1 / 3


def test_a_closed_bound_moves_the_range_and_keeps_its_length():
    quantiles = [[[0, 1, 2, 5, 10], [0, 5, 8, 9, 10]]]
    tournament = tournament_of(quantiles, [3, 3], lower=[0, None], upper=[None, 10])
    assert ranges_of(tournament) == pytest.approx(np.array([[0, 30], [-20, 10]]))
