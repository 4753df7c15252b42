"""The keywords for reading are declared once. Every function that takes data must show them, and accept no others."""

from dataclasses import fields
from inspect import getdoc, signature

import pandas as pd
import pytest

import simulator
from simulator.evaluation.settings import Settings
from simulator.readers.sources import ReadOptions

TAKE_DATA = ["read", "aggregate", "benchmark", "bootstrap", "compare", "export", "facts", "rank", "twin"]
TABLE = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "q", "probability": [0.9, 0.5], "outcome": 1})


@pytest.mark.parametrize("name", TAKE_DATA)
def test_a_function_that_takes_data_has_every_keyword_for_reading(name):
    parameters = signature(getattr(simulator, name)).parameters
    assert {field.name for field in fields(ReadOptions)} <= set(parameters)


@pytest.mark.parametrize("name", TAKE_DATA)
def test_a_misspelt_keyword_is_refused(name):
    with pytest.raises(TypeError, match="unexpected keyword argument 'colums'"):
        getattr(simulator, name)(TABLE, colums={})


def test_help_explains_the_keywords_among_the_parameters():
    parameters, _ = getdoc(simulator.compare).split("\nReturns\n")
    assert "\nsheet : optional\n    The sheet of a workbook" in parameters


def test_compare_takes_every_key_of_the_evaluation_section():
    assert set(Settings.model_fields) <= set(signature(simulator.compare).parameters)


def test_a_setting_given_as_none_is_the_sources_own():
    first = simulator.compare(TABLE, "mean", folds=3)
    assert simulator.compare(first, "mean", folds=None, where=None).settings.folds == 3


def test_the_questions_may_follow_the_source_or_be_named():
    questions = pd.DataFrame({"question": ["q"], "outcome": 1})
    forecasts = TABLE.drop(columns="outcome")
    by_position = simulator.read(forecasts, questions)
    by_name = simulator.read(source=forecasts, questions=questions)
    assert by_position.questions["outcome"].notna().all()
    pd.testing.assert_frame_equal(by_position.questions, by_name.questions)


@pytest.mark.parametrize("name", ["compare", "aggregate", "rank"])
@pytest.mark.parametrize("seed", [-1, 1.5])
def test_a_seed_must_be_a_whole_number(name, seed):
    with pytest.raises(simulator.InputError, match=f"seed={seed}: give a whole number"):
        getattr(simulator, name)(TABLE, seed=seed)
