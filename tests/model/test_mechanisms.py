from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, kstest, multivariate_normal, norm

import simulator
from simulator.evaluation.statistics import mean_estimate
from simulator.model.forecaster import random_forecasts, random_order
from simulator.model.posteriors import race
from simulator.model.questions import draw_question
from simulator.model.streams import Streams
from tests.helpers import ROOT, scores_of, simulated, small, write

PERFECT = {"skill": 1, "calibration": 1, "coverage": 1} | dict.fromkeys(
    ("neglect", "bias", "noise", "susceptibility", "threshold", "attrition", "rounding"), 0
)


def rows_of(table, arm):
    return table[table["arm"] == arm].astype(object).reset_index(drop=True)


def test_the_race_agrees_with_a_multivariate_normal():
    leads = np.array([0.9, -0.3, 0.2])
    wins = multivariate_normal([0, 0], [[2, 1], [1, 2]]).cdf(leads[0] - leads[1:])
    assert race(leads, 1.0)[0] == pytest.approx(wins, abs=1e-4)


@pytest.mark.parametrize("kind", [{}, {"balanced": True}, {"ordered": 1}, {"multi_option": 1}])
def test_the_oracle_is_calibrated(kind):
    scenario = small(questions={"ordered": 0, "multi_option": 0} | kind, evidence__early=0.5)
    p, y = [], []
    for number in range(1500):
        question, future = draw_question(scenario, Streams(5), 1, number)
        future.release(question, question.opened)
        released = question.release <= question.opened
        assert min(question.posterior(question.release < 0)) > 0.099
        p += question.posterior(released)
        y += [option == future.outcome for option in range(question.width)]
    for _, group in pd.DataFrame({"p": p, "y": y}).groupby(pd.qcut(p, 6), observed=True):
        assert abs((group["y"] - group["p"]).sum()) < 3.5 * np.sqrt((group["p"] * (1 - group["p"])).sum())
    if kind.get("balanced"):
        assert sum(y) == 750


def test_a_perfect_forecaster_has_no_regret():
    scenario = small(population=PERFECT, evidence__early=1, arms={"alone": {"size": 1}}, questions__multi_option=0.3)
    scores = scores_of(simulator.run(scenario, {"aggregators": "mean"})).loc["alone", "mean"]
    assert scores["regret"] < 1e-15 < scores["brier"]


def test_teams_beat_independents_only_through_their_mechanisms():
    off = {"kind": "team", "size": 45, "sharing": 0, "herding": 0, "encouragement": 0}
    arms = {"poll": {"size": 45}, "off": off, "on": {"kind": "team", "size": 45}}
    runs = simulator.run(small(arms=arms, replicates=12, aggregators="mean")).question_scores
    regret = runs[runs["aggregator"] == "mean"].pivot_table("regret", "replicate", "arm")
    without, with_them = (mean_estimate((regret[arm] - regret["poll"]).to_numpy()) for arm in ("off", "on"))
    assert without.low < 0 < without.high
    assert with_them.high < 0


def test_a_team_without_its_mechanisms_is_exactly_a_poll():
    off = {"kind": "team", "size": 20, "sharing": 0, "herding": 0, "encouragement": 0}
    team = simulator.simulate(small(arms={"poll": off}))[0].forecasts
    pd.testing.assert_frame_equal(
        rows_of(team, "poll").drop(columns="team"), rows_of(simulated()[0].forecasts, "poll").drop(columns="team")
    )


def test_a_seed_repeats_and_replicates_differ():
    again, other = simulator.simulate(small())[0], simulator.simulate(small(), 2)[0]
    for name, table in simulated()[0].tables().items():
        pd.testing.assert_frame_equal(table, again.tables()[name])
        assert table.empty or not table.equals(other.tables()[name])


def test_adding_an_arm_leaves_the_others_alone():
    more = simulator.simulate(small(arms={"first": {"kind": "lmsr", "size": 5}} | small().model_dump()["arms"]))[0]
    for name, arm in (("forecasts", "poll"), ("forecasts", "team"), ("trades", "market")):
        pd.testing.assert_frame_equal(rows_of(more.tables()[name], arm), rows_of(simulated()[0].tables()[name], arm))


def test_adding_a_person_and_a_question_leaves_the_other_draws_alone():
    before = rows_of(simulated()[0].forecasts, "poll")
    after = rows_of(simulator.simulate(small(arms__poll__size=21, questions__count=17))[0].forecasts, "poll")
    after = after[(after["forecaster"] != "poll-0021") & (after["question"] != "s1q0017")]
    pd.testing.assert_frame_equal(after.reset_index(drop=True), before)


def test_overriding_one_step_changes_the_results():
    changed = simulator.simulate(small(population__agent=f"{ROOT}/examples/contrarian.py:Contrarian"))[0]
    assert rows_of(changed.forecasts, "poll").equals(rows_of(simulated()[0].forecasts, "poll"))
    assert not rows_of(changed.forecasts, "team").equals(rows_of(simulated()[0].forecasts, "team"))
    assert not changed.prices.equals(simulated()[0].prices)


def test_a_record_does_not_change_with_its_agent():
    write("a.py", """import simulator
class Reuser(simulator.Forecaster):
    shared = [0.0]
    def report(self, visit, belief):
        self.shared[0] = int(visit.time) / 100
        return self.shared
""")  # fmt: skip
    scenario = small(population__agent="a.py:Reuser", questions__ordered=0, questions__multi_option=0)
    forecasts = simulator.simulate(scenario)[0].forecasts
    assert np.allclose(forecasts["probability"], (forecasts["time"].dt.day_of_year - 1) / 100)


def test_types_and_training_change_traits():
    types = {"expert": {"share": 0.3, "traits": {"skill": 0.8}}}
    scenario = small(
        arms={"a": {"size": 400, "trained": 0.5}}, questions__count=1, population={"skill": 0.2, "types": types}
    )
    traits = simulator.simulate(scenario)[1].traits
    assert traits.groupby(["type", "trained"])["skill"].mean().tolist() == pytest.approx([0.8, 0.92, 0.2, 0.23])
    assert (traits["type"] == "expert").mean() == pytest.approx(0.3, abs=0.07)


def test_random_agents_pick_every_order_and_forecast_alike():
    slips = norm.ppf((np.arange(3 * 2 * 99 * 10) + 0.5) / (3 * 2 * 99 * 10))
    orders = {random_order(3, slip) for slip in slips}
    assert orders == set(product(range(3), (True, False), range(1, 100), range(1, 11)))
    question, _ = draw_question(small(questions__multi_option=1, questions__ordered=0), Streams(1), 1, 0)
    forecasts = random_forecasts(question, slips)
    # Each share of a flat Dirichlet has a beta distribution.
    for shares in forecasts.T:
        assert kstest(shares, beta(1, question.width - 1).cdf).pvalue > 0.01
