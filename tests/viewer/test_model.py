from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import simulator
from simulator.viewer.score_panels import leaders, score_table, standings_of
from tests.helpers import predictions_of
from tests.viewer.watching import CANDID, SCENARIOS, candid_run, watched


def assert_same_tables(ours, theirs):
    for name, table in theirs.tables().items():
        assert_frame_equal(ours.tables()[name], table, check_exact=True)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_watched_tournament_is_the_one_that_run_gives(name):
    model = watched(SCENARIOS[name])
    while model.running:
        model.step()
        for question in model.asked():
            model.history(question)
        if model.day == 6:
            assert not standings_of(model, name).problem
    ours = standings_of(model, name).result
    theirs = simulator.run(SCENARIOS[name])

    assert_same_tables(ours.tournament, theirs.tournament)
    assert_same_tables(ours.truth, theirs.truth)
    assert_frame_equal(ours.scores, theirs.scores, check_exact=True)
    assert_frame_equal(ours.leaderboard, theirs.leaderboard, check_exact=True)


def test_two_threads_that_step_at_once_do_not_change_it():
    model = watched(CANDID)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: model.step(), range(20)))
    assert model.steps == model.last_day
    assert_same_tables(model.results()[0], candid_run().tournament)


def test_a_day_waits_until_the_page_is_drawn():
    model = watched(CANDID)
    with ThreadPoolExecutor(1) as thread, model.drawing:
        wait([thread.submit(model.step)], timeout=0.2)
        assert model.day == 0
    assert model.day == 1


@pytest.mark.parametrize(("arm", "method"), [("poll", "mean"), ("market", "last-price")])
def test_the_lines_are_what_the_evaluation_scores(arm, method):
    model = watched(CANDID, days=8)
    days = {(question.name, day.number): day for question in model.asked() for day in model.history(question).days}
    options = {question.name: question.options for question in model.asked()}
    compared = 0
    for row in predictions_of(candid_run(), arm, method).itertuples():
        day = days[row.question, (row.date - pd.Timestamp("2000-12-31")).days]
        option = options[row.question].index(row.option)
        assert day.oracle[option] == pytest.approx(row.oracle)
        if arm in day.arms:
            assert day.arms[arm][option] == pytest.approx(row.probability)
            compared += 1
    assert compared > 20


def test_beliefs_and_books_are_the_models_own():
    model = watched(CANDID, days=3)
    forecasts, books = model.standing_forecasts(), model.books()
    assert len(books) > 5
    for question in model.open_questions:
        positions = model.history(question).positions
        said = forecasts["probability"][forecasts["question"] == question.name]
        assert np.ravel(positions.beliefs["poll"]) == pytest.approx(said.to_numpy(), abs=0.011)
        for option, book in zip(question.options, positions.books["market"], strict=False):
            orders = books[(books["question"] == question.name) & (books["option"] == option)]
            for is_bid, levels in [(True, book.bids), (False, book.asks)]:
                side = orders[orders["buy"] == is_bid]
                assert levels == list(zip((100 * side["price"]).round(), side["quantity"], strict=True))


def test_running_scores_are_the_final_ones_of_the_questions_resolved_so_far():
    model = watched(CANDID, days=6)
    result = standings_of(model, "candid").result
    final = candid_run().question_scores
    so_far = final[final["question"].isin([question.name for question in model.outcomes])]
    assert 0 < len(so_far) < len(final)

    table = score_table(result, is_final=False)
    assert dict(zip(table["Arm"], table["Method"], strict=True)) == {"poll": "simple mean", "market": "last price"}
    labels = {"poll": "mean", "market": "last-price"}
    for arm, _, brier, _ in table.itertuples(index=False):
        rows = so_far[(so_far["arm"] == arm) & (so_far["aggregator"] == labels[arm])]
        assert brier == pytest.approx(np.average(rows["brier"], weights=rows["weight"]))
    assert leaders(result, "poll")["Skill"].is_monotonic_decreasing
    assert leaders(result, "market").empty


def test_a_users_class_that_fails_stops_the_tournament_and_says_where():
    class Fragile(simulator.Poll):
        def start_day(self, day):
            assert day < 2, "broken"

    model = watched(CANDID | {"arms": {"mine": {"kind": Fragile, "size": 5}}}, days=8)
    assert "In arm 'mine', Fragile failed in start_day" in model.failure
    assert (model.day, model.running, model.is_finished) == (2, False, False)


def test_when_every_method_fails_the_standings_say_why():
    changes = {"aggregators": {"broken": lambda probabilities: 1 / 0}, "evaluation": {"baseline": "crowd/broken"}}
    standings = standings_of(watched(SCENARIOS["one shot, with no market"] | changes, days=1), "broken")
    assert standings.result is None
    assert "division by zero" in standings.problem
