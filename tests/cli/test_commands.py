import json
import re
import subprocess
import sys

import pytest
from typer.main import get_command

from simulator.cli import app
from simulator.readers.sources import ReadingKeywords
from tests.helpers import write


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "simulator", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout
    assert not {"numpy", "pandas", "torch", "pydantic"} & {line.split()[-1] for line in done.stderr.splitlines()}


def test_help_puts_commands_under_headings(ptsim):
    _, printed = ptsim("--help")
    group = printed.split("Use real forecasts:\n")[1].split("\n\n")[0]
    assert re.findall(r"^  (\w+)", group, re.MULTILINE) == ["compare", "aggregate", "rank", "twin"]
    assert "..." not in group


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run quikstart", "Did you mean 'quickstart'"),
        ("run quickstart --set seed", "KEY=VALUE"),
        ("run quickstart --baseline nowhere/mean", "names no arm"),
        ("run quickstart --out f.csv", "not a ptsim result"),
        ("compare missing.csv", "no file or folder"),
        ("compare f.csv --column probability=nothing", "no table has that column"),
        ("compare f.csv --protocol walk-forward", "needs a time"),
        ("compare f.csv --protocol leave-one-out", "kfold"),
        ("compare f.csv --as-of 7d", "needs times"),
        ("compare f.csv --set fold=3", "Did you mean 'folds'"),
        ("compare f.csv --column probability", "ROLE=NAME"),
        ("rank f.csv --set folds=3", "no bearing on ranks"),
        ("aggregate f.csv -a mean", "No open question"),
        ("aggregate f.csv --out f.csv", "is an input"),
        ("power quickstart --questions many", "whole numbers"),
        ("twin f.csv", "10 resolved questions"),
        ("init f.csv", "--overwrite"),
        ("report .", "not a ptsim result"),
    ],
)
def test_a_mistake_exits_2_with_one_message(command, message, ptsim):
    write("f.csv", "forecaster,question,probability,outcome\na,q,0.8,1")
    code, printed = ptsim(*command.split())
    assert code == 2
    assert message in printed
    assert len(printed.splitlines()) == 1


@pytest.mark.parametrize("command", ["aggregate", "benchmark", "bootstrap", "compare", "export", "rank", "twin"])
def test_a_command_that_reads_has_every_keyword_for_reading(command):
    options = {option.name for option in get_command(app).commands[command].params}
    assert set(ReadingKeywords.__annotations__) <= options


def test_schema_comes_as_text_or_json(ptsim):
    assert "arms.NAME.team_size: 15" in ptsim("schema")[1]
    assert "arms" in json.loads(ptsim("schema", "--json")[1])["properties"]


def test_scoring_real_data_loads_neither_the_model_nor_figures():
    write("f.csv", "forecaster,question,probability,outcome\na,q,0.8,1\nb,q,0.6,1\na,r,0.3,\nb,r,0.4,")
    script = """
import sys, simulator, simulator.cli.printing
simulator.compare("f.csv", "mean", out="scores", report=False)
simulator.rank("f.csv", out="ranks", report=False)
simulator.aggregate("f.csv", "mean", resamples=2, out="open.csv")
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"matplotlib", "mesa", "numba", "sklearn", "torch"} & set(done.stdout.split())
