from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_auc_score

import simulator
from simulator.data.layout import Events
from simulator.diagnostics.calibration import murphy, reliability
from simulator.diagnostics.timing import interaction
from tests.helpers import from_matrix, small


@cache
def analysed():
    result = simulator.run(small(questions__multi_option=0.2, aggregators="mean,gjp,weighted-mean,mhk-mean"))
    sections = simulator.report_sections(result)
    return result, sections, {name: table for section in sections for name, table in section.tables.items()}


def test_the_decomposition_adds_up_to_the_reported_brier_score():
    result, _, tables = analysed()
    parts = tables["decomposition"]
    assert (parts["calibration"] - parts["discrimination"] + parts["variability"]).tolist() == pytest.approx(
        result.aggregator_scores["brier"].tolist()
    )
    assert (parts[["calibration", "discrimination"]] >= 0).all(axis=None)


def test_calibration_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.integers(0, 50, 500) / 50 + 0.005
    y = 1.0 * (rng.random(500) < p**2)
    events, (observed, forecast) = (
        Events(p, y, np.full(500, 1 / 500), np.arange(500)),
        calibration_curve(y, p, n_bins=10),
    )
    assert reliability(events)[["observed", "forecast"]].to_numpy() == pytest.approx(np.c_[observed, forecast])
    recalibrated = IsotonicRegression().fit_transform(p, y)
    assert murphy(events)["calibration"] == pytest.approx(((p - y) ** 2).mean() - ((recalibrated - y) ** 2).mean())


def test_untimed_data_gets_its_auc_and_no_sections_on_time():
    rng = np.random.default_rng(0)
    matrix, y = rng.random((5, 40)), rng.integers(2, size=40)
    sections = {
        section.title: section
        for section in simulator.report_sections(simulator.compare(from_matrix(matrix, y), "mean"))
    }
    assert sections["Discrimination"].tables["auc"]["auc"].tolist() == pytest.approx(
        [roc_auc_score(y, matrix.mean(axis=0))]
    )
    assert not {"Accuracy over time", "Where regret comes from", "Stages of crowd wisdom"} & set(sections)


def test_the_interaction_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"question": np.repeat(np.arange(20), 10), "left": np.tile(np.arange(10), 20)}).assign(
        long=lambda t: t["question"] > 9
    )
    second = rng.random(20)[cases["question"]] + rng.normal(0, 0.05, 200)
    first = second - 0.1 * cases["long"].to_numpy() + rng.normal(0, 0.05, 200)
    both = pd.concat([cases.assign(brier=second, method=0), cases.assign(brier=first, method=1)], ignore_index=True)
    expected = smf.mixedlm("brier ~ method * long + left", both, groups="question").fit().tvalues["method:long[T.True]"]
    by_question, mixed = interaction(cases, first, second)
    assert mixed["t"] == pytest.approx(expected, rel=1e-3)
    assert by_question["interaction"] == pytest.approx(-0.1, abs=0.02)


def test_every_figure_has_labelled_axes_and_names_its_brier_scale():
    figures = [figure for section in analysed()[1] for figure in section.figures.values()]
    assert len(figures) == 14
    for axes in (axes for figure in figures for axes in figure.axes):
        assert axes.get_xlabel()
        for label in (axes.get_xlabel(), axes.get_ylabel()):
            assert "Brier" not in label or "0 to" in label
