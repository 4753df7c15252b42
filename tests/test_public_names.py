import ast
import inspect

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


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_public_function_names_and_explains_each_option(name):
    function = PUBLIC[name]
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.name in inspect.getdoc(function)
