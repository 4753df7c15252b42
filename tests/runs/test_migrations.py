import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import load_aggregator, save_aggregator
from simulator.aggregators.contract import predict
from simulator.runs.migrations import migrate_tables
from tests.helpers import ROOT, from_matrix, one_expert, write

CROWD = from_matrix([[0.9, 0.2, 0.7], [0.6, 0.4, 0.8]], [1, 0, 1])
OLD_FITS = ROOT / "tests/stored/version1/fits"
OLD_ANSWERS = json.loads((OLD_FITS / "answers.json").read_text())


def test_a_version_2_result_says_once_what_made_its_scores():
    fresh = simulator.compare(CROWD, "mean", out="out", report=False)
    assert not any("made these scores" in note for note in simulator.load_result("out").caveats())
    manifest = Path("out/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    old = simulator.load_result("out")
    (note,) = [note for note in old.caveats() if "made these scores" in note]
    assert note.startswith("ptsim 0.2.0") and note.endswith("compare this folder.")
    pd.testing.assert_frame_equal(old.scores, fresh.scores)


def test_only_an_old_leaderboard_is_taken_to_list_the_qualified_alone():
    board = pd.DataFrame({"forecaster": ["ann", "bob"]})
    assert migrate_tables({"leaderboard": board}, 2, CROWD)["leaderboard"]["qualified"].tolist() == [True, True]
    marked = board.assign(qualified=[True, False])
    assert migrate_tables({"leaderboard": marked}, 3, CROWD)["leaderboard"]["qualified"].tolist() == [True, False]


def old_answers(fit):
    snapshot, _ = one_expert(questions=20, people=6, open_questions=4)
    return predict(fit, snapshot).tolist()


def test_a_fit_of_auto_from_the_first_release_can_be_saved_again():
    save_aggregator(load_aggregator(OLD_FITS / "auto.npz"), "again.npz")
    assert old_answers(load_aggregator("again.npz")) == pytest.approx(OLD_ANSWERS["auto"], abs=1e-5)


def test_such_a_fit_also_loads_from_inside_a_plug_in():
    write("mine.py", "class Holder:\n    predict = print\n")
    with np.load(OLD_FITS / "auto.npz") as stored:
        arrays = dict(stored)
    inner = json.loads(arrays.pop("header").item())["content"]
    content = {"aggregator": "", "class": "Holder", "state": {"dict": {"inner_": inner}}}
    np.savez("holder.npz", header=json.dumps({"format": 1, "content": content}), **arrays)
    holder = load_aggregator("holder.npz", "mine.py:Holder")
    assert old_answers(holder.inner_) == pytest.approx(OLD_ANSWERS["auto"], abs=1e-5)


def test_one_saved_before_it_had_learned_gives_the_blend_of_that_release():
    content = {"aggregator": "auto", "state": {"dict": {"caution": 0.8}}}
    np.savez("unfitted.npz", header=json.dumps({"format": 1, "content": content}))
    gave = [0.3579535, 0.6375769, 0.5625586, 0.4890186]
    assert old_answers(load_aggregator("unfitted.npz")) == pytest.approx(gave, abs=1e-5)
