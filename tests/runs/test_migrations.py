import json
from pathlib import Path

import pandas as pd

import simulator
from simulator.runs.migrations import migrate_tables
from tests.helpers import from_matrix

CROWD = from_matrix([[0.9, 0.2, 0.7], [0.6, 0.4, 0.8]], [1, 0, 1])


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
