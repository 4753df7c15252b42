import ast
import inspect
import re

import pytest

import simulator
from tests.helpers import ROOT

STUB = ast.parse((ROOT / "simulator/__init__.pyi").read_text("utf-8"))
NAMES = [alias.name for line in STUB.body if isinstance(line, ast.ImportFrom) for alias in line.names]
PUBLIC = {name: getattr(simulator, name) for name in NAMES if name != "plots"}


def test_the_prompt_sees_what_editors_see():
    assert dir(simulator) == sorted(NAMES)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example(name):
    text = inspect.getdoc(PUBLIC[name])
    assert "Examples\n--------\n>>> " in text or "See Also\n--------\n" in text
    assert "+SKIP" not in text


def documented(function):
    """The names that head the entries under "Parameters", each of which must have a type or a description."""
    section = re.search(
        r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", inspect.getdoc(function), re.DOTALL | re.MULTILINE
    )
    headings = re.findall(r"^(\w+(?:, \w+)*)(?= : |\n    \S)", section[1] if section else "", re.MULTILINE)
    return sorted(name for heading in headings for name in heading.split(", "))


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_public_function_names_and_explains_each_option(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())
    assert documented(PUBLIC[name]) == sorted(parameters)


def test_a_name_in_passing_is_not_an_entry():
    def example():
        """Score a source, out of sample.

        Parameters
        ----------
        outcome, weights : array
            With a seed.
        overwrite
            Replace the report.
        workers

        Returns
        -------
        top : int
        """

    assert documented(example) == ["outcome", "overwrite", "weights"]
