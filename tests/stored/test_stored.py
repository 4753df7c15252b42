"""What earlier releases stored still opens.

0.1.0 wrote everything in version1/, and 0.2.0 everything in version2/. Neither must ever be made again.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simulator
from simulator.aggregators.contract import predict
from tests.helpers import ROOT, one_expert, predictions_of, scores_of, write

VERSION_1 = Path(__file__).with_name("version1")
VERSION_2 = Path(__file__).with_name("version2")
# A file that its user wrote takes today's defaults, unless it asks for the old ones.
UNTUNED = {"worlds": "untuned"}


def short(path):
    return path.relative_to(VERSION_1.parent).as_posix() if isinstance(path, Path) else ""


def in_both(*names):
    return [version / name for version in (VERSION_1, VERSION_2) for name in names]


def fits_with_answers(*files):
    answers = {file.parent: json.loads(file.read_text()) for file in files}
    return [(folder / f"{name}.npz", answers[folder][name]) for folder in answers for name in answers[folder]]


def copy_of(folder):
    return shutil.copytree(folder, Path("copy"))


@pytest.mark.parametrize("folder", in_both("run", "comparison"), ids=short)
def test_a_result_opens_with_the_scores_that_it_stored(folder):
    stored = pd.read_csv(folder / "scores.csv")
    scores = simulator.load_result(folder).scores
    measures = ["brier", "log", "accuracy", "regret", "difference", "crps", "wis", "coverage_90"]
    columns = ["arm", "aggregator", "n_questions", *(measure for measure in measures if measure in stored)]
    pd.testing.assert_frame_equal(scores[columns], stored[columns])


@pytest.mark.parametrize(("folder", "corrected"), [(VERSION_1 / "run", ["p_holm"]), (VERSION_2 / "run", [])], ids=short)
def test_a_run_keeps_its_intervals(folder, corrected):
    stored = pd.read_csv(folder / "scores.csv")
    scores = simulator.load_result(folder).scores
    methods = ~stored["aggregator"].str.contains("best")
    columns = ["difference_low", "difference_high", "p", *corrected]
    pd.testing.assert_frame_equal(scores.loc[methods, columns], stored.loc[methods, columns])


@pytest.mark.parametrize(
    ("folder", "measures"),
    [(VERSION_1 / "run", ["brier", "regret"]), (VERSION_2 / "run", ["choice_brier", "log"])],
    ids=short,
)
def test_every_replicate_of_a_run_can_be_scored_again(folder, measures):
    stored = pd.read_csv(folder / "scores.csv", index_col=["arm", "aggregator"])
    again = scores_of(simulator.compare(folder, "mean,median"))
    for measure in measures:
        assert again[measure]["team", "mean"] == pytest.approx(stored[measure]["team", "mean"])


def test_stored_predictions_open_as_todays_long_table():
    stored = simulator.load_result(VERSION_1 / "run")
    again = simulator.compare(stored, "mean")
    for key in (("team", "mean"), ("market", "last-price")):
        pd.testing.assert_frame_equal(
            predictions_of(stored, *key), predictions_of(again, *key), check_categorical=False, check_dtype=False
        )


def test_real_data_is_scored_again_by_todays_rules():
    assert simulator.compare(VERSION_1 / "comparison", "mean").scores["brier"][0] == pytest.approx(0.2)


def test_a_comparison_holds_the_whole_of_its_data():
    stored = simulator.compare(VERSION_2 / "comparison", "median").scores
    afresh = simulator.compare(VERSION_2 / "forecasts.csv", "median").scores
    columns = ["aggregator", "n_questions", "n_numeric", "choice_brier", "wis"]
    pd.testing.assert_frame_equal(stored[columns], afresh[columns])


@pytest.mark.parametrize(
    "folder", [*in_both("run", "comparison", "sweep"), VERSION_2 / "sampled", VERSION_2 / "benchmark"], ids=short
)
def test_a_report_can_be_built(folder):
    findings = {"sweep": "2 settings", "sampled": "lure", "benchmark": "median"}
    page = simulator.rebuild_report(copy_of(folder)).read_text("utf-8")
    assert findings.get(folder.name, "had the least error") in page
    if folder.name in ("run", "comparison"):
        pd.testing.assert_frame_equal(simulator.load_result("copy").scores, simulator.load_result(folder).scores)


@pytest.mark.parametrize("version", [VERSION_1, VERSION_2], ids=short)
@pytest.mark.parametrize(("file", "overrides"), [("scenario.yaml", UNTUNED), ("run/scenario.yaml", {})])
def test_a_scenario_simulates_the_same_questions_and_poll_forecasts(version, file, overrides):
    stored = simulator.read(version / "run")
    again, _ = simulator.simulate(simulator.load_scenario(version / file, overrides))
    pd.testing.assert_frame_equal(again.forecasts, stored.forecasts)
    pd.testing.assert_series_equal(again.questions["outcome"], stored.questions["outcome"])


def test_a_twin_does_not_borrow_the_plausible_worlds_of_another_crowd():
    with pytest.raises(simulator.InputError, match="no plausible worlds of its own"):
        simulator.load_scenario(VERSION_2 / "twin.yaml", {"worlds": "plausible"})


def test_a_twin_keeps_the_size_of_its_crowd_and_its_people():
    population = simulator.load_scenario({"extends": str(VERSION_2 / "twin.yaml")}).population
    assert (population.neglect, population.drift, population.specialisation, population.susceptibility.sd) == (
        0,
        0,
        0,
        0.5,
    )
    tournament, _ = simulator.simulate(VERSION_2 / "twin.yaml")
    assert len(tournament.questions) == 20
    assert tournament.forecasts["forecaster"].nunique() == 12


@pytest.mark.parametrize("folder", [*in_both("sweep"), VERSION_2 / "sampled"], ids=short)
@pytest.mark.parametrize("from_its_own_file", [False, True])
def test_a_sweep_goes_on_in_its_folder(folder, from_its_own_file):
    stored = pd.read_csv(folder / "results.csv").query("aggregator == 'mean'")
    source = (folder / "sweep.yaml", {}) if from_its_own_file else (folder.with_suffix(".yaml"), UNTUNED)
    results = simulator.sweep(*source, out=copy_of(folder), workers=1, report=False).results
    assert results.query("aggregator == 'mean'")["regret"].tolist() == pytest.approx(stored["regret"].tolist())


@pytest.mark.parametrize(
    ("command", "table", "column"),
    [
        ("power --questions 12 --replicates 2", "power.csv", "difference"),
        ("bootstrap --resamples 2", "scores.csv", "brier_mean"),
        ("benchmark -a median --no-report", "benchmark.csv", "brier"),
    ],
)
def test_a_study_goes_on_in_its_folder(command, table, column, ptsim):
    folder = VERSION_2 / command.split()[0]
    crowd = write("crowd.yaml", f"worlds: untuned\n{(VERSION_2 / 'crowd.yaml').read_text()}")
    code, printed = ptsim(*command.split(), crowd, "--workers", 1, "--out", copy_of(folder))
    assert code == 0, printed
    pd.testing.assert_series_equal(pd.read_csv(f"copy/{table}")[column], pd.read_csv(folder / table)[column])


def test_a_ranking_can_be_replaced():
    out = copy_of(VERSION_2 / "ranking")
    simulator.rank(VERSION_2 / "forecasts.csv", top=2, as_of="2024-01-12", out=out, overwrite=True, report=False)
    assert (out / "leaderboard.csv").read_bytes() != (VERSION_2 / "ranking/leaderboard.csv").read_bytes()


def test_last_weeks_fit_gives_its_answers_and_its_files_can_be_replaced():
    out = copy_of(VERSION_2 / "weekly") / "probabilities.csv"
    stored = pd.read_csv(out)
    fit = {"saved": simulator.load_aggregator("copy/fit.npz")}
    simulator.aggregate(
        VERSION_2 / "forecasts.csv", fit, as_of="2024-01-20", history=False, resamples=0, out=out, overwrite=True
    )
    for column in ("probability", "value"):
        pd.testing.assert_series_equal(pd.read_csv(out)[column], stored[column])


@pytest.mark.parametrize(("file", "answers"), fits_with_answers(*in_both("fits/answers.json")), ids=short)
def test_a_saved_fit_gives_the_answers_that_it_gave(file, answers):
    plugin = f"{ROOT}/examples/steady_hands.py:SteadyHands" if file.stem == "SteadyHands" else None
    snapshot, _ = one_expert(questions=20, people=6, open_questions=4)
    assert predict(simulator.load_aggregator(file, plugin), snapshot).tolist() == pytest.approx(answers, abs=1e-5)


@pytest.mark.parametrize(("file", "quantiles"), fits_with_answers(VERSION_2 / "fits/quantiles.json"), ids=short)
def test_a_saved_pool_of_numbers_gives_the_quantiles_that_it_gave(file, quantiles):
    fit = {"saved": simulator.load_aggregator(file)}
    pooled = simulator.aggregate(file.with_name("numbers.csv"), fit, resamples=0).probabilities
    # The fit is the same, but auto weighs people by their track records, which are scored by today's rule.
    assert pooled["value"].tolist() == pytest.approx(quantiles, rel=1e-3 if "auto" in file.name else None)
