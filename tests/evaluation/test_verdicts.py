"""Who is named the winner must not depend on silence, on which methods are listed, or on luck."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import simulator
from simulator import InputError, Tournament
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import Key
from simulator.evaluation.settings import Settings
from simulator.evaluation.verdict import Contest, verdict
from simulator.report.sections.comparison import institutions

DAYS = pd.date_range("2024-01-01", periods=30)
IDS = np.array([f"q{number}" for number in range(24)])
IS_YES = np.arange(len(IDS)) % 2 == 1
QUESTIONS = pd.DataFrame({"question": IDS, "outcome": np.where(IS_YES, "yes", "no")})
TIMED = QUESTIONS.assign(opened=DAYS[0], closed=DAYS[-1] + pd.Timedelta(hours=12))
HANGS_ON_SILENCE = "depends on how silence is scored"


def poll(arm, chance, day=None, answered=slice(None), people=3, seed=0):
    """People who give the outcome about this chance, on this day."""
    right = (chance + np.random.default_rng(seed).normal(0, 0.02, (people, len(IDS)))).clip(0, 1)
    probability = np.where(IS_YES, right, 1 - right)[:, answered]
    names = np.repeat([f"{arm}{number}" for number in range(people)], probability.shape[1])
    rows = {"forecaster": names, "question": np.tile(IDS[answered], people), "probability": probability.ravel()}
    return pd.DataFrame(rows).assign(arm=arm, time=pd.NaT if day is None else DAYS[day])


def scored(tournament, methods="mean", **settings):
    return evaluate(tournament, methods, Settings(**settings), details=False, for_verdict=True)


def early_and_late(first_day):
    return Tournament(TIMED, pd.concat([poll("early", 0.8, 0), poll("late", 0.9, first_day, seed=1)]))


@pytest.mark.parametrize("silence", ["skip", "even-odds"])
def test_an_arm_that_speaks_on_the_last_day_alone_wins_nothing(silence):
    findings = verdict(scored(early_and_late(29), "mean,neyman", silence=silence))
    assert findings[0].startswith("No institution clearly won") and HANGS_ON_SILENCE in findings[0]
    assert "clearly less error" not in " ".join(findings)


def test_the_terminal_and_the_report_name_no_such_winner(ptsim, monkeypatch):
    monkeypatch.setattr("simulator.report.page.report_sections", lambda _: [])
    early_and_late(29).forecasts[["forecaster", "arm", "question", "time", "probability"]].merge(TIMED).to_csv(
        "silent.csv", index=False
    )
    _, printed = ptsim("compare", "silent.csv", "-a", "mean", "--column", "time=time", "--out", "out")
    assert HANGS_ON_SILENCE in printed and HANGS_ON_SILENCE in Path("out/report.html").read_text("utf-8")
    stored = simulator.load_result("out")
    assert HANGS_ON_SILENCE in stored.findings()[0]
    assert institutions(stored)["p_corrected"].dropna().tolist() == [1]


@pytest.mark.parametrize("silence", ["skip", "even-odds"])
def test_a_market_that_opens_two_days_late_can_win(silence):
    prices = poll("market", 0.9, 2, people=1).rename(columns={"probability": "price"}).drop(columns="forecaster")
    result = scored(Tournament(TIMED, poll("poll", 0.7, 0, seed=1), prices), silence=silence)
    assert verdict(result)[0].startswith("The market won")


@pytest.mark.parametrize("seed", range(3))
def test_each_treatment_has_the_scores_of_a_run_with_that_setting(seed):
    rng = np.random.default_rng(seed)
    arms = [poll("a", 0.7, 0)]
    arms += [poll("b", 0.8, rng.integers(30), [question], seed=question) for question in rng.permutation(24)[:20]]
    tournament = Tournament(TIMED, pd.concat(arms))
    results = {silence: scored(tournament, silence=silence) for silence in ("skip", "even-odds")}
    columns = ["arm", "question", "weight", "brier"]
    for result in results.values():
        for silence, run in results.items():
            treated = result.silence_scores.groupby("silence").get_group(silence).reset_index(drop=True)
            pd.testing.assert_frame_equal(treated[columns], run.question_scores[columns])


@pytest.mark.parametrize("protocol", ["kfold", "holdout"])
def test_an_arm_does_not_win_by_skipping_questions(protocol):
    many = pd.concat([QUESTIONS.assign(question=IDS + copy) for copy in "abcd"])
    forecasts = [
        poll("keen", 0.8, seed=seed).assign(question=np.tile(IDS + copy, 3)) for seed, copy in enumerate("abcd")
    ]
    forecasts += [poll("picky", 0.9, seed=9).assign(question=np.tile(IDS + copy, 3)) for copy in "ab"]
    result = scored(Tournament(many, pd.concat(forecasts)), protocol=protocol, test_share=0.5)
    assert HANGS_ON_SILENCE in verdict(result)[0]
    # On half of the questions it scores 2 * 0.1 ** 2, and on the rest 0.5.
    level = Contest(result).by_silence["even-odds"].gap(Key("picky", "mean"), None)
    assert level.value == pytest.approx(0.26, abs=0.005)


@pytest.mark.parametrize(("first_day", "finding"), [(29, HANGS_ON_SILENCE), (1, '"late" won')])
def test_silence_has_a_cost_on_numbers_without_bounds(first_day, finding):
    rng = np.random.default_rng(0)
    rows = []
    for question, outcome in zip(IDS, rng.normal(100, 10, len(IDS)), strict=True):
        for arm, day, error in (("early", 0, 8), ("late", first_day, 2)):
            for level, z in ((0.1, -1.3), (0.5, 0), (0.9, 1.3)):
                rows.append((arm, arm, question, DAYS[day], level, outcome + error * (z + 0.5), outcome))
    table = pd.DataFrame(rows, columns=["forecaster", "arm", "question", "time", "quantile", "value", "outcome"])
    tournament = simulator.read(table.assign(opened=DAYS[0], closed=DAYS[-1]), columns={"time": "time"})
    assert finding in verdict(scored(tournament))[0]


def test_an_old_folder_names_no_winner_that_it_cannot_check():
    result = simulator.compare(early_and_late(29), "mean", out="old", report=False)
    manifest = json.loads(Path("old/manifest.json").read_text())
    manifest["files"].remove("evaluation/silence_scores.parquet")
    del manifest["settings"]["judge"]
    Path("old/manifest.json").write_text(json.dumps(manifest | {"format": 2}))
    old = simulator.load_result("old")
    assert old.findings()[0].startswith("No institution clearly won") and "cannot be checked" in old.findings()[0]
    assert simulator.compare("old", "mean").findings() == result.findings()


@pytest.mark.parametrize("seed", range(4))
def test_the_methods_that_are_listed_change_nothing_about_institutions(seed):
    rng = np.random.default_rng(seed)
    polls = pd.concat([poll(arm, rng.uniform(0.7, 0.73), seed=10 * seed + n) for n, arm in enumerate("ab")])
    prices = poll("market", 0.72, people=1).rename(columns={"probability": "price"}).drop(columns="forecaster")
    tournament = Tournament(QUESTIONS, polls, prices.head(len(IDS) * (seed % 2)))
    others = ["median", "trimmed", "logodds", "neyman", "gjp", "mean"]
    lists = [["mean"], rng.permutation(others).tolist(), rng.choice(others[:-1], 2, replace=False).tolist()]
    first, *rest = (verdict(scored(tournament, methods))[:2] for methods in lists)
    assert rest == [first, first]


def test_institutions_are_corrected_for_all_their_pairs():
    chances = {"a": 0.7, "b": 0.707, "c": 0.712}
    arms = [poll(arm, chance, people=6, seed=seed) for seed, (arm, chance) in enumerate(chances.items())]
    result = simulator.compare(Tournament(QUESTIONS, pd.concat(arms)), "mean,median")
    plain = [result.comparer.difference(Key(a, "mean"), Key(b, "mean")).p for a, b in combinations(chances, 2)]
    against_a = multipletests(plain, method="holm")[1][:2]
    assert institutions(result).set_index("arm")["p_corrected"][["b", "c"]].tolist() == pytest.approx(against_a)
    assert f"corrected p {against_a[1]:.3f}" in " ".join(result.findings()[:2])


def test_polls_with_one_judge_are_not_named_again():
    polls = pd.concat([poll("a", 0.8), poll("b", 0.6)])
    prices = poll("market", 0.7, people=1).rename(columns={"probability": "price"}).drop(columns="forecaster")
    answer = verdict(scored(Tournament(QUESTIONS, polls, prices)))[0]
    assert answer.endswith("the simple mean for the polls; the last price for the market.")


def test_the_judge_stands_for_every_poll():
    tournament = Tournament(QUESTIONS, pd.concat([poll("a", 0.8), poll("b", 0.6)]))
    assert set(institutions(simulator.compare(tournament, "median", judge="neyman"))["aggregator"]) == {"neyman"}
    for judge in ("last-price", "best-individual", "meen"):
        with pytest.raises(InputError, match=judge):
            scored(tournament, judge=judge)


def test_four_identical_arms_are_called_different_in_about_one_finding_in_twenty():
    rng = np.random.default_rng(0)
    claims = []
    for _ in range(300):
        forecasts = []
        for arm in "abcd":
            skill = rng.uniform(0.55, 0.85, (12, 1))
            forecasts.append(poll(arm, skill + rng.normal(0, 0.15, (12, len(IDS))), people=12))
        findings = verdict(scored(Tournament(QUESTIONS, pd.concat(forecasts))))
        claims.append("clear difference" in " ".join(findings))
    # A true rate of 5% exceeds this once in a hundred.
    assert np.mean(claims) <= 0.08
