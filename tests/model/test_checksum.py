"""The simulation's numbers are frozen: tidying the model must not move any of them."""

import hashlib

import simulator
from tests.model.mechanisms import EVERY_MECHANISM


def checksum(*tables):
    """Of every column and row, in any order of the rows."""
    digest = hashlib.sha256()
    for table in tables:
        text = table.to_csv(index=False, lineterminator="\n", float_format="{:z.6f}".format)
        digest.update("\n".join(sorted(text.splitlines())).encode())
    return digest.hexdigest()[:12]


def test_a_tournament_with_every_mechanism_keeps_its_checksum():
    tournament, truth = simulator.simulate(EVERY_MECHANISM)
    questions = tournament.questions
    assert (questions["closed"] < questions["deadline"]).any() and tournament.numeric.any()
    outcomes = [round(float(text), 6) if text[0].isdigit() else text for text in questions["outcome"]]
    found = {
        "questions": checksum(questions.assign(outcome=outcomes)),
        "polls": checksum(tournament.forecasts),
        "markets": checksum(tournament.prices, tournament.orders, tournament.trades, tournament.accounts),
        "posteriors": checksum(truth.oracle, truth.knowledge),
        "people": checksum(truth.traits.drop(columns="neglect")),
    }
    assert found == {
        "questions": "1a9a4e2048a5",
        "polls": "620d210ed7ef",
        "markets": "3e2ef4c66fbb",
        "posteriors": "3d02eb8366ec",
        "people": "a7056ea25cd7",
    }
