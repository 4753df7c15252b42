"""`rank` as a command, its agreement with the other leaderboards, and `power`'s search for the best people."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError, Tournament, plots
from simulator.readers.platforms import readable_names
from simulator.studies.leaders import true_skill
from simulator.studies.power import _questions_needed
from tests.helpers import ROOT, from_matrix, simulated, small, write

EXAMPLE = [str(ROOT / "examples/forecasts.csv"), "--questions", str(ROOT / "examples/questions.csv")]
PAIR = [[0.9, 0.8, 0.6], [0.6, 0.7, 0.7]]


def test_every_leaderboard_has_the_same_skill():
    tournament, _ = simulated()
    ranking = simulator.rank(tournament)
    compared = simulator.compare(tournament, "mean")
    for ours, theirs, name in [
        (ranking.leaderboard, compared.leaderboard, "forecaster"),
        (ranking.teams, compared.teams, "team"),
    ]:
        both = theirs.merge(ours, on=["arm", name])
        assert len(both) == len(theirs) > 3
        for column in ("skill", "skill_low", "skill_high", "coverage"):
            np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"])
    traders = ranking.leaderboard[ranking.leaderboard["arm"] == "market"]
    accounts = tournament.accounts
    traded = accounts["forecaster"].isin([*tournament.trades["buyer"], *tournament.trades["seller"]])
    assert traders["net_worth"].tolist() == sorted(accounts["net_worth"][traded], reverse=True)


def test_elite_teams_take_the_top_of_last_seasons_leaderboard():
    arms = {"poll": {"size": 20, "participation": {"attrition": 0}}, "elite": {"kind": "elite", "share": 0.2}}
    tournament, truth = simulator.simulate(small(seasons=2, arms=arms))
    questions = tournament.questions[tournament.questions["season"] == 1]
    forecasts = tournament.forecasts[tournament.forecasts["question"].isin(questions["question"])]
    leaders = simulator.compare(Tournament(questions, forecasts), "mean").leaderboard["forecaster"].head(4)
    assert truth.traits["forecaster"][truth.traits["arm"] == "elite"].tolist() == leaders.tolist()


def test_a_platforms_aggregate_is_neither_a_person_nor_a_rival():
    crowd = from_matrix(PAIR, [1] * 3)
    pool = pd.DataFrame({"question": crowd.questions["question"], "probability": 0.99})
    with_pool = simulator.rank(Tournament(crowd.questions, crowd.forecasts, aggregates=pool))
    pd.testing.assert_frame_equal(with_pool.leaderboard, simulator.rank(crowd).leaderboard)


def test_an_untimed_poll_is_ranked_alike_beside_a_timed_market():
    crowd = from_matrix(PAIR, [1] * 3)
    start = pd.Timestamp("2024-01-01")
    questions = crowd.questions.assign(opened=start, closed=start + pd.to_timedelta([1, 5, 9], "D"))
    questions["deadline"] = questions["closed"].max()
    prices = pd.DataFrame({"question": questions["question"], "price": 0.5, "time": start})
    result = simulator.rank(Tournament(questions, crowd.forecasts, prices))
    pd.testing.assert_frame_equal(result.leaderboard, simulator.rank(crowd).leaderboard)
    assert any("no accounts" in note for note in result.notes)


@pytest.mark.parametrize("score", ["peer", "baseline", "relative-brier", "adjusted-brier"])
def test_another_score_puts_the_better_first_and_claims_no_ranges(score):
    people = simulator.rank(from_matrix(PAIR[::-1], [1] * 3), score=score).leaderboard
    assert people["forecaster"].tolist() == ["p0001", "p0000"]
    assert people["top_chance"].isna().all()


def test_people_with_no_question_in_common_get_a_note():
    apart = np.full((2, 3), np.nan)
    result = simulator.rank(from_matrix(np.block([[np.array(PAIR), apart], [apart, np.array(PAIR)]]), [1] * 6))
    assert any("2 sets of people" in note for note in result.notes)


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        (None, {}, "no forecast on a resolved question"),
        (1, {"score": "pear"}, "Did you mean 'peer'"),
        (1, {"top": 0}, "top=0: give a whole number"),
        (1, {"as_of": "7d"}, "needs times"),
        (1, {"replicate": 2}, "replicates 1 to 1"),
    ],
)
def test_what_cannot_be_ranked_is_refused(outcome, options, message):
    with pytest.raises(InputError, match=message):
        simulator.rank(from_matrix(PAIR, [outcome] * 3), out="ranks", **options)
    assert not Path("ranks").exists()


def test_prices_alone_have_nobody_to_rank(ptsim):
    code, printed = ptsim("rank", write("prices.csv", "question,price,outcome\nq,0.7,1\nr,0.2,0"))
    assert code == 2
    assert "nobody to rank" in printed and "ptsim compare" in printed


def test_the_command_writes_a_folder_that_only_overwrite_replaces(ptsim):
    code, printed = ptsim("rank", *EXAMPLE, "--top", "2", "--out", "ranks")
    written = pd.read_csv("ranks/leaderboard.csv")
    assert code == 0 and "In top 2" in printed
    assert written.columns[:5].tolist() == ["rank", "forecaster", "skill", "skill_low", "skill_high"]
    assert f"{written['forecaster'][0]} is first of 5" in Path("ranks/report.html").read_text("utf-8")

    write("ranks/mine.txt", "kept")
    assert ptsim("rank", *EXAMPLE, "--out", "ranks")[0] == 2
    assert ptsim("rank", *EXAMPLE, "--out", "ranks", "--overwrite", "--no-report")[0] == 0
    assert {path.name for path in Path("ranks").iterdir()} == {"leaderboard.csv", "manifest.json", "mine.txt"}


def test_a_folder_opens_as_the_ranking_that_was_written():
    written = simulator.rank(simulated()[0], top=3, out="ranks", report=False)
    loaded = simulator.Ranking.load("ranks")
    pd.testing.assert_frame_equal(loaded.leaderboard, written.leaderboard, check_dtype=False, rtol=1e-12)
    pd.testing.assert_frame_equal(loaded.teams, written.teams, check_dtype=False, rtol=1e-12)
    assert repr(loaded) == repr(written)


def test_names_come_back_from_a_folder_as_they_were():
    names = ["007", "NA", "=1+1", "'=1", "-x", "'tis"]
    table = pd.DataFrame({"forecaster": names, "question": "q", "probability": np.linspace(0.9, 0.4, 6)})
    written = simulator.rank(
        Tournament(table[["question"]][:1].assign(outcome="yes"), table), score="peer", out="ranks", report=False
    )
    assert simulator.Ranking.load("ranks").leaderboard["forecaster"].tolist() == names
    assert written.leaderboard["forecaster"].tolist() == names


def test_a_ranking_of_an_earlier_version_opens():
    ranking = simulator.Ranking.load(ROOT / "tests/stored/version2/ranking")
    assert ranking.findings()[0].startswith("ann is first of 5")


def test_a_leaderboard_that_lost_a_column_is_refused():
    simulator.rank(from_matrix(PAIR, [1] * 3), out="ranks", report=False)
    pd.read_csv("ranks/leaderboard.csv").drop(columns="skill").to_csv("ranks/leaderboard.csv")
    with pytest.raises(InputError, match="lacks skill"):
        simulator.Ranking.load("ranks")


def test_the_figure_shows_each_interval():
    result = simulator.rank(simulated()[0])
    people = result.leaderboard.query("arm == 'team' and qualified")
    lines = plots.plot_ranking(result, arm="team").collections[1].get_segments()
    np.testing.assert_allclose([line[:, 0] for line in lines], people[["skill_low", "skill_high"]])


def two_kinds(share):
    """A few who see all the evidence, among others who guess."""
    sharp = {"share": share, "traits": {"skill": 1, "noise": 0, "calibration": 1, "coverage": 0.5}}
    people = {"skill": 0, "noise": 2, "coverage": 1, "types": {"sharp": sharp}}
    return {"questions": {"count": 30, "one_shot": True}, "population": people, "arms": {"crowd": {"size": 8}}}


def test_the_exam_tells_apart_the_same_people_as_the_season_has():
    scenario = simulator.load_scenario(two_kinds(0.4))
    _, truth = simulator.simulate(scenario, 2)
    skill = true_skill(scenario, "crowd", 2, questions=100)
    sharp = truth.traits["forecaster"][truth.traits["type"] == "sharp"]
    assert 0 < len(sharp) < 8
    assert set(skill.index[(skill > 0).all(axis=1)]) == set(sharp)


def test_more_questions_find_more_of_the_best_and_the_search_resumes(monkeypatch):
    scenario = two_kinds(0) | {"worlds": "untuned", "population": {"coverage": 1, "attrition": 0}}
    options = {"top": 2, "questions": [2, 200], "replicates": 4, "workers": 1, "out": "found"}
    result = simulator.power(scenario, **options)
    few, many = result.table.to_dict("records")
    assert few["found"] < 0.7 < many["found"]
    assert few["skill_kept"] < 0.9 < many["skill_kept"] <= 1
    assert plots.plot_power(result).lines[0].get_ydata().tolist() == [few["found"], many["found"]]

    monkeypatch.setattr("simulator.studies.leaders.simulate", None)
    pd.testing.assert_frame_equal(simulator.power(scenario, **options).table, pd.read_csv("found/power.csv"))


def test_the_questions_needed_lie_between_the_sizes_tried():
    assert "about 200 questions" in _questions_needed(pd.Series([100, 400]), pd.Series([0.7, 0.9]))
    assert "more than 400" in _questions_needed(pd.Series([100, 400]), pd.Series([0.5, 0.7]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 20}, "fewer than the 20 people"),
        ({"top": 2, "arm": "market"}, "not a poll"),
        ({"top": 2, "between": ["poll", "market"]}, "different questions"),
        ({"arm": "poll"}, "goes with top"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulator.power(small(), **options)


def test_coverage_counts_the_days_on_which_nobody_had_a_forecast():
    forecasts = write("f.csv", "forecaster,question,time,probability\na,q,2024-01-06,0.8\nb,q,2024-01-06,0.4")
    questions = write("q.csv", "question,outcome,opened,closed\nq,1,2024-01-01,2024-01-10")
    assert simulator.rank(forecasts, questions=questions).leaderboard["coverage"].tolist() == pytest.approx([0.5, 0.5])
    compared = simulator.compare(forecasts, "mean", questions=questions, min_coverage=0.9)
    assert "best-individual" in compared.scores["aggregator"].tolist()


def without_openings(first="2024-01-01"):
    rows = f"bot,q,{first},0.5\na,q,2024-01-10,0.9\nb,q,2024-01-10,0.4\na,r,2024-01-01,0.5\nb,r,2024-01-01,0.8"
    questions = write("q.csv", "question,outcome,closed\nq,1,2024-01-10\nr,1,2024-01-10")
    return {"source": write("f.csv", f"forecaster,question,time,probability\n{rows}"), "questions": questions}


def test_leaving_someone_out_moves_no_opening():
    result = simulator.rank(**without_openings(), score="peer", where="forecaster!=bot")
    lead = 100 * (np.log(0.8 / 0.5) + 0.1 * np.log(0.4 / 0.9))
    assert result.leaderboard.set_index("forecaster")["peer"].to_dict() == pytest.approx({"b": lead, "a": -lead})
    assert any("dates of 1 question come from all forecasts" in note for note in result.notes)


def test_openings_taken_from_forecasts_get_a_note():
    assert any("first forecast stands in: 2 questions" in note for note in simulator.rank(**without_openings()).notes)


@pytest.mark.parametrize("first", ["2014-01-01", "whenever"])
def test_a_bad_date_that_is_left_out_opens_nothing(first):
    assert simulator.read(**without_openings(first), where="forecaster!=bot").questions["opened"].isna().all()


def test_people_whose_names_look_like_missing_values_are_ranked():
    names = ["Nan", "Na", "None", "NaN", "nan", "NA", "null", ""]
    rows = [f"{name},{question},0.7,1" for name in names for question in "qr"]
    result = simulator.rank(write("f.csv", "\n".join(["forecaster,question,probability,outcome", *rows])))
    answered = result.leaderboard.set_index("forecaster")["questions"]
    assert answered[answered > 1].to_dict() == {"Nan": 2, "Na": 2, "None": 2}
    assert len(answered) == 3 + 10
    assert any("no forecaster id ('NA', 'NaN', 'nan', 'null')" in note for note in result.notes)


def test_a_platforms_user_called_nan_keeps_the_name():
    assert readable_names(pd.Series(["1", "2"]), pd.Series(["Nan", "NULL"])).tolist() == ["Nan", "2"]


def test_the_summary_keeps_arms_apart_and_shows_cents_and_short_names():
    result = simulator.rank(simulated()[0])
    people = result.leaderboard
    people.loc[0, "forecaster"] = "W" * 150 + "\n7"
    people.loc[people.index[people["arm"] == "market"][:2], "net_worth"] = [325, 324.98]
    summary = result.summary()
    assert (summary["Arm"] != summary["Arm"].shift()).sum() == people["arm"].nunique() > 1
    assert summary["Forecaster"][0] == "W" * 16 + "…" + "W" * 13 + " 7"
    market = replace(result, leaderboard=people[people["arm"] == "market"])
    assert "by net worth" in market.heading() and "skill" not in market.heading()
    assert market.summary()["Net worth"].head(2).str.strip().tolist() == ["325.00", "324.98"]


def test_the_adjusted_brier_score_claims_no_range():
    matrix = [[0, 1], [0, 1], [1, np.nan]]
    result = simulator.rank(from_matrix(matrix, [1, 1]), score="adjusted-brier")
    assert result.leaderboard["adjusted_brier"][0] == pytest.approx(-1)
    assert "0 to 2" not in result.heading()


def test_two_people_who_may_both_be_average_may_both_be_first():
    """One's lead is the other's lag, so their luck must not be drawn as if it were independent."""
    rng = np.random.default_rng(0)
    doubtful = 0
    for _ in range(15):
        outcomes = rng.integers(0, 2, 12)
        right = rng.normal([[0.68], [0.6]], 0.1, (2, 12)).clip(0, 1)
        leader = simulator.rank(from_matrix(np.where(outcomes, right, 1 - right), outcomes)).leaderboard.iloc[0]
        if leader["skill_low"] < -0.1 * leader["skill"]:
            doubtful += 1
            assert leader["rank_high"] == 2
    assert doubtful >= 5


def test_long_names_are_cut_only_while_they_differ():
    result = simulator.rank(from_matrix([[0.9, 0.8], [0.6, 0.7], [0.2, 0.3]], [1, 1]))
    alike = [f"{'a' * 20} {middle} {'z' * 20}" for middle in ("north", "south")]
    result.leaderboard["forecaster"] = [*alike, "b" * 50]
    assert result.summary()["Forecaster"].tolist() == [*alike, "b" * 16 + "…" + "b" * 15]
    assert result.findings() == [f"{alike[0]} is first of 3."]


def test_two_steady_answers_each_do_not_settle_who_is_better():
    result = simulator.rank(from_matrix([[0.8, 0.2], [0.55, 0.4]], [1, 0]))
    assert result.leaderboard[["skill_low", "rank_low", "top_chance"]].isna().all(axis=None)
    assert result.leaderboard["skill"][0] > 0 and any("could be luck" in note for note in result.notes)
