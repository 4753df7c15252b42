"""Questions that ask whether something will happen by a date."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import simulator
from simulator import InputError, Poll, TournamentModel
from simulator.model import questions as asking
from simulator.model import tournament
from simulator.model.streams import Streams
from tests.helpers import scores_of, small
from tests.model.test_forecaster import person, visit_of
from tests.model.test_mechanisms import PERFECT


@cache
def many():
    questions = {"count": 1000, "by_date": 1, "base_rate": 0.3, "season_days": 10, "median_days": 10}
    scenario = small(questions=questions | {"duration_sigma": 0}, arms={"few": {"size": 2}}, evidence__early=0.4)
    return simulator.simulate(scenario)


def test_the_posterior_agrees_with_a_plain_monte_carlo():
    # A prior of a half over 365 days. One piece is seen: a term of 0.4 that holds 0.36 of the variance.
    question = replace(visit_of(person()).notes.question, by_date=True)
    total = 0.4 + 0.8 * np.random.default_rng(0).normal(size=400_000)
    day_of_event = 365 * np.log(norm.cdf(total)) / np.log(0.5)
    for day in (0, 100, 300, 364):
        still_open = day_of_event >= day
        share = (day_of_event[still_open] < 365).mean()
        assert question.posterior(np.array([True, False]), day=day) == pytest.approx([share], abs=0.003)


@pytest.mark.parametrize("table", ["oracle", "knowledge"])
def test_the_truth_is_calibrated_early_and_late(table):
    played, truth = many()
    rows = getattr(truth, table).merge(played.questions[["question", "outcome"]])
    for day in (1, 5, 9):
        today = rows[rows["time"].dt.day == day]
        for _, group in today.groupby(pd.qcut(today["probability"], [0, 0.6, 0.8, 0.9, 1]), observed=True):
            p = group["probability"]
            assert abs((group["outcome"] == "yes").sum() - p.sum()) < 3.5 * np.sqrt((p * (1 - p)).sum()) + 0.5


def test_events_come_true_at_the_base_rate_and_only_those_close_early():
    played, truth = many()
    questions = played.questions.set_index("question")
    came_true = questions["outcome"] == "yes"
    early = questions["closed"] < questions["deadline"]
    assert came_true.mean() == pytest.approx(0.3, abs=0.04)
    assert came_true[early].all()
    assert 0.85 < early[came_true].mean() < 0.98
    assert questions["deadline"].nunique() == 1
    for table in (played.forecasts, truth.oracle):
        assert (table["time"] <= table["question"].astype(str).map(questions["closed"])).all()


def test_a_share_of_questions_by_a_date_leaves_the_others_alone():
    before = asking.draw_season(small(questions__count=200), Streams(1), 1)
    after = asking.draw_season(small(questions__count=200, questions__by_date=0.3), Streams(1), 1)
    assert 45 < sum(question.by_date for question, _ in after) < 75
    for (old, old_future), (new, new_future) in zip(before, after, strict=True):
        assert new.deadline == old.deadline
        assert new.by_date or np.array_equal(new_future.pieces, old_future.pieces)


@pytest.mark.parametrize(("time_sense", "chance"), [(0, 0.5), (0.5, 1 - 0.5**0.6), (1, 1 - 0.5**0.2)])
def test_people_allow_for_a_share_of_the_time_gone(time_sense, chance):
    agent = person(time_sense=time_sense)
    visit = visit_of(agent, seen=(False, False))
    question = replace(visit.notes.question, by_date=True)
    object.__setattr__(question, "today", 292)
    visit.notes.question = question
    assert agent.believe(visit) == pytest.approx([logit(chance)])


def test_only_someone_who_returns_daily_and_allows_for_time_has_no_regret():
    def regret(**traits):
        population = PERFECT | {"time_sense": 1, "activity": 100, "promptness": 1} | traits
        scenario = small(population=population, evidence__early=1, arms={"one": {"size": 1}}, questions__by_date=1)
        return scores_of(simulator.run(scenario, aggregators="mean"))["regret"]["one", "mean"]

    keen = regret()
    assert regret(time_sense=0) > 5 * keen
    assert regret(activity=0) > 5 * keen


def seen_until(last_day):
    """All that an institution can read of its questions and visits, and all the records, up to a day."""
    diary = []

    class Diarist(Poll):
        def receive(self, visit, released):
            diary.append((visit.time, visit.error, released.tolist(), self.model.questions_left()))
            super().receive(visit, released)

        def end_day(self, day):
            for question in self.model.open_questions:
                diary.append(repr(vars(question)))
                diary.append([agent.name for agent in self.crowd.agenda.notes[question]])

    scenario = small(questions__by_date=1, arms__diary={"kind": Diarist, "size": 10})
    model = TournamentModel(scenario, collect=False)
    for _ in range(last_day + 1):
        model.step()
    played, truth = model.results()
    return diary, [table.to_csv() for table in (*played.tables().values(), *truth.tables().values())]


def test_changing_when_questions_will_close_changes_nothing_before_then(monkeypatch):
    def with_another_future(*arguments):
        drawn = []
        for question, future in asking.draw_season(*arguments):
            if future.closes > 20:
                future = replace(future, closes=max(21, question.opened), outcome=0)
            drawn.append((question, future))
        return drawn

    until_then, one_more_day = seen_until(20), seen_until(21)
    monkeypatch.setattr(tournament, "draw_season", with_another_future)
    assert seen_until(20) == until_then
    assert seen_until(21) != one_more_day


def test_questions_by_a_date_cannot_be_balanced():
    with pytest.raises(InputError, match="base_rate"):
        small(questions__by_date=0.5, questions__balanced=True)


def test_a_base_rate_is_not_silently_ignored():
    with pytest.raises(simulator.InputError, match="base_rate can have no effect"):
        simulator.load_scenario("quickstart", {"questions.base_rate": 0.02})
