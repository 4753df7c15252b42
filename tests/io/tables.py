"""Small tables written on one line, and what reading them gives."""

import pytest

import simulator
from simulator import InputError, read
from simulator.spelling import as_flags
from tests.helpers import scores_of, write

HEAD = "forecaster,question,probability"


def file(text, name="f.csv"):
    return write(name, text.replace(" / ", "\n"))


def brier(source, **options):
    return scores_of(simulator.compare(source, "mean", **options))["brier"].iloc[0]


def probabilities(source, **options):
    return read(source, **options).forecasts["probability"].tolist()


def refusal(source, **options):
    with as_flags(), pytest.raises(InputError) as error:
        read(source, **options)
    return str(error.value)
