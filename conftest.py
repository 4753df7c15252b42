"""What the tests and the docstrings' examples share."""

import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _closing_figures():
    yield
    pyplot.close("all")
