"""Nobody in a simulation can see its future."""

import numpy as np
import pytest

import simulator
from simulator import InputError, Institution, TournamentModel
from tests.helpers import scores_of, small, write

PEEKER = """import numpy as np, simulator
from simulator.model.posteriors import logit
class Peeker(simulator.Forecaster):
    def believe(self, visit):
        everything = np.ones(len(visit.notes.seen), bool)
        return [logit(p) for p in visit.notes.question.posterior(everything)]
"""


def test_an_agent_that_reads_every_piece_knows_no_more_than_the_oracle():
    population = {"agent": write("peeker.py", PEEKER) + ":Peeker", "rounding": 0, "threshold": 0, "coverage": 1}
    scenario = small(population=population, evidence={"early": 0}, arms={"poll": {"size": 5}}, aggregators="mean")
    days = simulator.run(scenario).predictions
    assert ((days["probability"] - days["outcome"]) ** 2).mean() > ((days["oracle"] - days["outcome"]) ** 2).mean()


def test_results_in_mid_season_hold_only_the_past():
    model = TournamentModel(small())
    for _ in range(20):
        model.step()
    so_far, truth = model.results()
    whole = simulator.simulate(small())[0].questions.set_index("question")
    questions = so_far.questions.set_index("question")
    closed = whole.index[whole["closed"] < "2001-01-21"]
    assert questions.index.tolist() == whole.index[whole["opened"] < "2001-01-21"].tolist()
    assert 0 < len(closed) < len(questions) < len(whole)
    assert questions["outcome"].dropna().equals(whole["outcome"][closed])
    assert questions["closed"].dropna().index.equals(closed)
    assert truth.oracle["time"].max() < np.datetime64("2001-01-21")
    assert scores_of(simulator.compare(so_far, "mean"))["n_questions"].max() == len(closed)


def test_balanced_questions_ids_say_nothing_of_their_outcomes():
    questions = {"count": 400, "one_shot": True, "balanced": True, "ordered": 0, "multi_option": 0}
    tournament, _ = simulator.simulate(small(questions=questions, arms={"poll": {"size": 1}}))
    came_true = (tournament.questions["outcome"] == "yes").to_numpy()
    assert came_true.sum() == 200
    assert 0.4 < (came_true[::2] != came_true[1::2]).mean() < 0.6


def test_an_agent_that_exits_is_an_error():
    write("a.py", "import sys, simulator\nclass Quitter(simulator.Forecaster):\n    def look(self, *_): sys.exit(0)")
    with pytest.raises(InputError, match="Quitter failed"):
        simulator.simulate(small(population__agent="a.py:Quitter"))


class Hoarder(Institution):
    """Keeps the latest visit to each question, to forecast on it later."""

    def start_season(self, season):
        self.visits = {}

    def receive(self, visit, released):
        self.visits[visit.notes.question] = visit


class AfterTheClose(Hoarder):
    def close(self, question, outcome):
        today = self.visits[question]._replace(time=question.closed + 0.5)
        self.submit(today, [float(option == outcome) for option in range(question.width)])


class Backdated(Hoarder):
    def start_day(self, day):
        for question, visit in self.visits.items():
            self.submit(visit, question.posterior(question.release <= day))


@pytest.mark.parametrize("kind", [AfterTheClose, Backdated])
def test_an_institution_cannot_forecast_with_hindsight(kind):
    with pytest.raises(InputError, match=f"{kind.__name__} failed.*only on the day of its visit"):
        simulator.simulate(small(arms={"late": {"kind": kind, "size": 20}}))


def test_an_institution_finds_no_evidence_or_outcome_before_its_day():
    hidden = []

    class Snoop(Hoarder):
        def end_day(self, day):
            assert all(question.closed < day for question in self.model.outcomes)
            for question in self.model.open_questions:
                hidden.extend(question.pieces[question.release > day].ravel())

    simulator.simulate(small(arms={"snoop": {"kind": Snoop, "size": 1}}, evidence__early=0.5))
    assert set(hidden) == {0}
