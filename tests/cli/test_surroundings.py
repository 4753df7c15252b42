"""Commands where there is no cache, in a narrow encoding, and with plug-ins that exit."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, write
from tests.processes import run_ptsim

DATA = "forecaster,question,probability\nŁukasz,Łódź,0.8\nb,Łódź,0.6"


def test_a_name_that_the_terminal_lacks_is_escaped():
    write("f.csv", DATA)
    code, printed = run_ptsim("aggregate f.csv -a mean --resamples 0 --out p.csv", PYTHONIOENCODING="cp1252")
    assert code == 0
    assert "\\u0141ód\\u017a" in printed.decode("cp1252")
    with open("p.csv", encoding="utf-8") as written:
        assert "Łódź,0.7" in written.read()


def test_opinion_dynamics_need_no_cache():
    # A file in the way stops even root from making a folder.
    shutil.copytree(ROOT / "simulator", "simulator", ignore=shutil.ignore_patterns("__pycache__"))
    write("simulator/aggregators/__pycache__", "")
    write("home", "")
    write("f.csv", DATA)
    nowhere = {"HOME": "home", "XDG_CACHE_HOME": "home", "NUMBA_CACHE_DIR": "", "NUMBA_DISABLE_JIT": "0"}
    code, printed = run_ptsim("aggregate f.csv -a hk --resamples 0", NUMBA_OPT="0", **nowhere)
    assert code == 0, printed
    assert not list(Path().rglob("*.nbi"))


@pytest.mark.parametrize("command", ["aggregate f.csv -a", "compare f.csv -a", "run quickstart -a", "validate"])
@pytest.mark.parametrize("body", ["sys.exit(0)", "def __init__(self): sys.exit(0)"])
def test_a_plug_in_that_exits_is_an_error(command, body, ptsim):
    write("f.csv", DATA)
    write("mine.py", f"import sys, simulator\nclass Quits(simulator.Aggregator):\n    {body}")
    code, printed = ptsim(*command.split(), "mine.py:Quits")
    assert code == 2
    assert "exit" in printed.lower()
