import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import simulator
from simulator import Classifier, InputError
from simulator.aggregators.classifier import crowd_features
from simulator.aggregators.contract import predict
from tests.helpers import ROOT, daily, from_matrix, one_expert, scores_of, small, snapshot_of

ONE_POLL = {"arms": {"poll": {"size": 8}}, "questions__one_shot": True, "questions__count": 40}


def test_the_default_features_by_hand():
    panel = snapshot_of(from_matrix([[0.2], [0.5], [0.8], [0.9]], [None])).standing
    assert crowd_features(panel)[0] == pytest.approx([np.log(9) / 4, 0.1, 0.15, 0.075**0.5, 0.25, 0])


def test_it_gives_what_scikit_learn_gives_on_the_users_features():
    snapshot, _ = one_expert(questions=30, open_questions=5)
    estimator = LogisticRegression()
    fit = Classifier(estimator, lambda panel: pd.DataFrame(panel.matrix().T)).fit(snapshot)
    direct = LogisticRegression().fit(snapshot.training.matrix().T, snapshot.training.rows.outcome)
    assert predict(fit, snapshot) == pytest.approx(direct.predict_proba(snapshot.standing.matrix().T)[:, 1])
    assert not hasattr(estimator, "coef_")


@pytest.mark.parametrize(
    "estimator",
    [
        DummyClassifier(),
        make_pipeline(StandardScaler(), DummyClassifier()),
        GridSearchCV(make_pipeline(DummyClassifier()), {}, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_it_learns_the_weighted_base_rate_of_questions_past_their_deadline(estimator):
    snapshot, _ = one_expert(questions=30, open_questions=1)
    training = snapshot.training
    weight = np.arange(1.0, 31)
    matured = np.arange(30) < 24
    rows = training.rows.take(slice(None), weight=weight, matured=matured)
    fit = Classifier(estimator).fit_panel(simulator.Panel(rows, training.entries, training.names))
    assert predict(fit, snapshot) == pytest.approx(np.average(rows.outcome[:24], weights=weight[:24]))


@pytest.mark.parametrize("outcomes", [[1] * 20, [1, 0] * 3])
def test_with_too_little_to_learn_from_it_is_the_mean_and_counts_as_unfitted(outcomes):
    crowd = from_matrix(np.random.default_rng(0).random((3, len(outcomes))), outcomes)
    result = simulator.compare(crowd, KNeighborsClassifier)
    assert daily(result, "poll", "KNeighborsClassifier") == pytest.approx(daily(result, "poll", "mean"))
    assert scores_of(result)["unfitted"]["poll", "KNeighborsClassifier"] == 1


def test_every_form_gives_one_answer_and_options_sum_to_one():
    forms = {
        "adapter": Classifier(LogisticRegression(C=0.1)),
        "instance": LogisticRegression(C=0.1),
        "partial": partial(LogisticRegression, C=0.1),
        "class": LogisticRegression,
        "changed": Classifier(LogisticRegression()),
        "default": LogisticRegression(),
    }
    overrides = {"aggregators.class.C": 0.1, "aggregators.changed.C": 0.1}
    result = simulator.run(
        small(**ONE_POLL, questions__multi_option=1, questions__ordered=0), overrides, aggregators=forms
    )
    answers = {label: daily(result, "poll", label) for label in forms}
    assert [label for label in forms if answers[label] != answers["adapter"]] == ["default"]
    assert sum(answers["adapter"]) == pytest.approx(40)
    assert forms["changed"].estimator.get_params() == LogisticRegression().get_params()


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(max_features=1, random_state=0), make_pipeline(KNeighborsClassifier())]
)
def test_a_seeded_classifier_passes_the_checks(estimator):
    validation = simulator.validate(estimator, replicates=0)
    assert validation.checks["result"].tolist() == ["pass"] * 6 + ["note"]
    assert validation.label == type(estimator).__name__


def test_an_unseeded_classifier_does_not():
    checks = simulator.validate(DecisionTreeClassifier(splitter="random", max_depth=2), replicates=0).checks
    assert checks.query("result == 'FAIL'")["check"].tolist() == ["determinism"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (LinearRegression, "LinearRegression is not a classifier"),
        (make_pipeline(LinearRegression()), "not a classifier"),
        (StandardScaler(), "not a classifier"),
        (LinearSVC(), "no predict_proba"),
        (GridSearchCV, "Give an instance"),
        ([{"name": LogisticRegression(), "solvr": "saga"}], "Did you mean 'solver'"),
    ],
)
def test_what_gives_no_probabilities_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        simulator.compare(from_matrix([[0.5]], [1]), method)


def test_features_by_entry_are_explained():
    with pytest.raises(ValueError, match=r"shape \(360,\) for 30 rows"):
        Classifier(LogisticRegression, lambda panel: panel.entries.probability).fit(one_expert(30)[0])


def test_other_aggregators_do_not_import_scikit_learn():
    code = "import sys, simulator.aggregators.registry; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
