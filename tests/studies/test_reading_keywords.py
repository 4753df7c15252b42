"""Each function spells out the keywords of `read`, so that editors and `help` show them. They must not drift apart."""

from dataclasses import fields
from inspect import signature

import pytest

import simulator
from simulator.readers.options import ReadOptions

TAKE_DATA = ["read", "aggregate", "benchmark", "bootstrap", "compare", "export", "facts", "rank", "twin"]


@pytest.mark.parametrize("name", TAKE_DATA)
def test_a_function_that_takes_data_has_every_keyword_for_reading(name):
    parameters = signature(getattr(simulator, name)).parameters
    for field in fields(ReadOptions):
        is_the_format_to_write = (name, field.name) == ("export", "format")
        if not is_the_format_to_write:
            assert parameters[field.name].default == field.default
            assert parameters[field.name].annotation == field.type
