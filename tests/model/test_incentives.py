"""Prizes for rank, and learning from feedback."""

import numpy as np
import pytest
from scipy.special import logit

import simulator
from simulator import Auction, TournamentModel
from tests.helpers import simulated, small
from tests.model.test_forecaster import person, visit_of
from tests.model.test_mechanisms import PERFECT, rows_of


def rival(rank_seeking, **traits):
    agent = person(**traits)
    agent.rank_seeking = rank_seeking
    return agent


def test_a_rival_goes_to_extremes():
    agent = rival(1)
    assert agent.report(visit_of(agent), [logit(0.75)]) == pytest.approx([0.9])


def test_a_rival_moves_away_from_the_crowd():
    agent = rival(0.5)
    assert agent.lean(visit_of(agent), [1.0], [0.5], herding=0.5) == pytest.approx([1.5])


def test_a_rival_overvalues_a_long_shot():
    agent = rival(1)
    visit = visit_of(agent)
    agent.trade(visit, [logit(0.1)], Auction(1))
    assert visit.notes.values == pytest.approx([25])


def test_a_prize_for_rank_changes_only_the_competitive_and_only_in_its_arm():
    ranked, truth = simulator.simulate(small(arms__poll__incentive="rank"))
    proper = simulated()[0]
    calm = truth.traits.query("competitiveness == 0")["forecaster"]
    before, after = (rows_of(played.forecasts, "poll") for played in (proper, ranked))
    is_calm_before, is_calm_after = before["forecaster"].isin(calm), after["forecaster"].isin(calm)
    assert before[is_calm_before].to_numpy().tolist() == after[is_calm_after].to_numpy().tolist()
    assert after[~is_calm_after]["probability"].std() > before[~is_calm_before]["probability"].std() + 0.03
    assert rows_of(ranked.forecasts, "team").equals(rows_of(proper.forecasts, "team"))
    assert ranked.trades.equals(proper.trades)


@pytest.mark.parametrize(("outcome", "step"), [(0, 0.2), (1, -0.8)])
def test_one_outcome_moves_the_learnt_slope_down_the_scores_gradient(outcome, step):
    agent = person(learning=2)
    notes = visit_of(agent).notes
    notes.first_impression = [logit(0.8)]
    agent.learn(notes, outcome)
    assert agent.learnt_slope == pytest.approx(np.exp(2 * step * 0.16 * np.log(4)))


@pytest.mark.parametrize("calibration", [0.4, 1, 2.5])
def test_feedback_teaches_calibration_even_where_questions_close_early(calibration):
    population = PERFECT | {"skill": 0.5, "calibration": calibration, "learning": 0.5, "activity": 50, "time_sense": 1}
    questions = {"count": 600, "by_date": 1, "base_rate": 0.4, "season_days": 100, "median_days": 5, "batch_days": 1}
    model = TournamentModel(
        small(population=population, questions=questions, arms={"poll": {"size": 3}}), collect=False
    )
    model.run_model()
    assert calibration * np.mean([agent.learnt_slope for agent in model.agents]) == pytest.approx(1, abs=0.3)
