import os
from pathlib import Path

import pytest
from hypothesis import settings

from simulator.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
DATA = Path(os.environ["PTSIM_DATA"]).resolve() if os.environ.get("PTSIM_DATA") else None


@pytest.fixture
def data(monkeypatch):
    if DATA is None or not DATA.is_dir():
        pytest.skip("PTSIM_DATA does not point at the folder of real data")
    monkeypatch.setenv("PTSIM_DATA", str(DATA))
    return DATA


@pytest.fixture
def ptsim(capsys):
    """Run a command; return its exit code and all that it printed."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return call
