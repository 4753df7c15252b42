"""A user's reader, by name, from a file or as an object."""

from pathlib import Path

import pandas as pd
import pytest

import simulator
from simulator import InputError, read
from simulator.readers import registry
from tests.helpers import write
from tests.readers.tables import HEAD, file, probabilities, refusal

BETS = "forecaster;question;odds;outcome / a;q;1.25;1 / b;q;2;1"
PLUGIN = """import simulator


class Odds:
    def recognises(self, source):
        return "odds" in source.columns

    def read(self, source, **options):
        table = source.table()
        table["probability"] = 1 / table.pop("odds").astype(float)
        return simulator.read(table, format="table", **options)
"""


class Ballots:
    def recognises(self, source):
        return source.name.endswith(".votes")

    def read(self, source):
        return read(pd.DataFrame({"question": "q", "probability": [vote / 10 for vote in source.path.read_bytes()]}))


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_READERS", dict(registry._READERS))


def test_a_reader_from_a_file_gets_the_options(ptsim):
    write("odds.py", PLUGIN)
    options = ["--format", "odds.py:Odds", "--where", "forecaster=a", "-a", "mean", "--no-report"]
    assert ptsim("compare", file(BETS), *options, "--out", "run")[0] == 0
    assert pd.read_csv("run/scores.csv")["brier"][0] == pytest.approx(0.08)
    assert "odds.py" in Path("run/manifest.json").read_text()


def test_a_registered_reader_takes_only_what_it_recognises():
    for name in ("q.votes", "q.bin"):
        Path(name).write_bytes(bytes([0, 9]))
    simulator.register_reader("ballots", Ballots)
    assert probabilities("q.votes") == [0, 0.9]
    assert probabilities("q.bin", format="ballots") == probabilities("q.bin", format=Ballots()) == [0, 0.9]
    assert "binary file" in refusal("q.bin")
    assert probabilities(file(f"{HEAD} / a,q,.3")) == [0.3]
    assert "does not take --where" in refusal("q.votes", where="question=q")


class Broken(Ballots):
    def read(self, source):
        raise SystemExit(0)


class Careless(Ballots):
    def read(self, source):
        return source.table()


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("metaculs", "Did you mean 'metaculus'"),
        ("metaculus", "lacks Metaculus's columns"),
        ("gjp", "ifps.csv"),
        ("stages", "not a plain NumPy array"),
        (len, "is not a reader"),
        (Broken, "The reader Broken failed"),
        (Careless, "gave a DataFrame, not a Tournament"),
    ],
)
def test_a_reader_that_does_not_fit_is_explained(format, message):
    assert message in refusal(file(f"{HEAD} / a,q,.3"), format=format)


def test_a_built_in_reader_keeps_its_name():
    with pytest.raises(InputError, match="built-in"):
        simulator.register_reader("table", Ballots)
