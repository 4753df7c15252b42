"""A saved fit meets another crowd."""

import numpy as np
import pandas as pd
import pytest

import simulator
from tests.helpers import ROOT, scores_of, small

ONE_POLL = {"arms": {"poll": {"size": 15}}, "questions__one_shot": True}


def test_a_fit_runs_on_another_simulation_and_knows_nobody_there():
    simulator.run(small(**ONE_POLL, aggregators="contribution"), out="first", report=False)
    methods = "mean,saved=first/fitted/poll.contribution.npz"
    scores = scores_of(simulator.run(small(**ONE_POLL, aggregators=methods, seed=2))).loc["poll"]
    assert scores["brier"]["saved"] == pytest.approx(scores["brier"]["mean"])
    assert (
        "Use another seed" in scores_of(simulator.run(small(**ONE_POLL, aggregators=methods)))["error"]["poll", "saved"]
    )


def test_stored_runs_keep_their_origins():
    simulator.run(small(**ONE_POLL, aggregators="platt"), out="first", report=False)
    simulator.run(small(**ONE_POLL, seed=2), out="second", report=False)
    saved = "saved=first/fitted/poll.platt.npz"
    assert scores_of(simulator.compare("second", saved))["error"]["poll", "saved"] == ""
    assert "was fitted on" in scores_of(simulator.compare("first", saved))["error"]["poll", "saved"]


def test_a_plug_ins_fit_is_not_scored_on_what_it_learned_from():
    plugin = f"{ROOT}/examples/steady_hands.py:SteadyHands"
    simulator.run(small(**ONE_POLL, aggregators=[plugin]), out="first", report=False)
    saved = {"name": "first/fitted/poll.SteadyHands.npz", "label": "saved", "plugin": plugin}
    assert "was fitted on" in scores_of(simulator.compare("first", [saved]))["error"]["poll", "saved"]


def survey(prefix, expert, names=None):
    """One row a person. Only the expert knows the answers."""
    rng = np.random.default_rng(expert)
    outcomes, answers = rng.integers(2, size=30), rng.uniform(0.3, 0.7, (4, 30))
    answers[expert] = np.where(outcomes, 0.9, 0.1)
    ids = [f"{prefix}{number}" for number in range(30)]
    table = pd.DataFrame(answers, columns=ids)
    questions = pd.DataFrame({"question": ids, "outcome": outcomes})
    return simulator.read(table.assign(name=names) if names else table, questions)


@pytest.mark.parametrize(("names", "matched"), [(None, False), (["ann", "bob", "cy", "di"], True)])
def test_only_real_ids_are_matched_across_crowds(names, matched):
    simulator.compare(survey("a", 0, names), "contribution", out="old", report=False)
    scores = scores_of(simulator.compare(survey("b", 3, names), "saved=old/fitted/poll.contribution.npz")).loc["poll"]
    assert (scores["brier"]["saved"] != pytest.approx(scores["brier"]["mean"])) == matched
