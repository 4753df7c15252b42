"""What the tests and the docstrings' examples share."""

import gc

import pytest
from matplotlib import pyplot


def pytest_collection_finish():
    # What the imports made lives to the end, and searching it for garbage slows every test.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _closing_figures():
    yield
    pyplot.close("all")
