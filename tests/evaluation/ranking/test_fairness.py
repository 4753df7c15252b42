"""Guests, late rows and filters change nobody's standing, and every leaderboard agrees."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simulator
from simulator import Tournament
from tests.helpers import from_matrix, write

START = pd.Timestamp("2024-01-01")
ABOUT_SKILL = ["rank", "forecaster", "skill", "skill_low", "skill_high", "rank_low", "rank_high", "top_chance"]


def days(rng, low, high, count):
    return START + pd.to_timedelta(rng.uniform(low, high, count), "D")


def regulars(rng, numeric=False):
    """Eight people in two teams, who each forecast twelve questions twice. The questions have no dates."""
    person, question, _ = np.indices((8, 12, 2)).reshape(3, -1)
    truth = rng.normal(0, 1.5, 12)
    said = rng.normal(truth[question], 0.3 + person / 4)
    rows = {"forecaster": person.astype(str), "team": (person % 2).astype(str), "question": question.astype(str)}
    rows = pd.DataFrame(rows).assign(time=days(rng, 5, 25, len(said)), said=said)
    outcome = truth.astype(str) if numeric else np.where(rng.random(12) < expit(truth), "yes", "no")
    return pd.DataFrame({"question": np.arange(12).astype(str), "outcome": outcome}), rows


def tournament_of(questions, rows, numeric=False):
    if not numeric:
        return Tournament(questions, rows.assign(probability=expit(rows["said"])))
    levels = [rows.assign(quantile=level, value=rows["said"] + gap) for level, gap in ((0.1, -1), (0.9, 1))]
    return Tournament(questions, pd.concat(levels))


def guests(rng):
    """Thirty accounts with four wild answers each, some before the regulars came and some after they left."""
    question = np.concatenate([rng.choice(12, 4, replace=False) for _ in range(30)])
    rows = {"forecaster": np.repeat([f"guest{number}" for number in range(30)], 4), "question": question.astype(str)}
    return pd.DataFrame(rows).assign(team="0", time=days(rng, 0, 60, 120), said=rng.normal(0, 6, 120))


@pytest.mark.parametrize(("seed", "numeric", "as_of"), [(0, False, None), (1, True, None), (2, False, "3d")])
def test_guests_change_nobodys_skill(seed, numeric, as_of):
    rng = np.random.default_rng(seed)
    questions, rows = regulars(rng, numeric)
    before = simulator.rank(tournament_of(questions, rows, numeric), top=3, as_of=as_of)
    after = simulator.rank(tournament_of(questions, pd.concat([rows, guests(rng)]), numeric), top=3, as_of=as_of)
    pd.testing.assert_frame_equal(after.leaderboard[ABOUT_SKILL].head(8), before.leaderboard[ABOUT_SKILL])
    pd.testing.assert_frame_equal(after.teams[["team", "skill"]], before.teams[["team", "skill"]])
    assert after.findings() == before.findings()
    others = after.leaderboard.iloc[8:]
    assert len(others) > 20
    assert not others["qualified"].any() and others["skill"].isna().all()
    assert set(after.summary()["Skill [95%]"].iloc[8:]) == {"not qualified"}


def test_six_equals_stay_at_zero_beside_three_bad_guests():
    equals = np.tile([[0.6, 0.7], [0.7, 0.6]], (3, 5))
    bad = np.where(np.eye(3, 10), 0.05, np.nan)
    people = simulator.rank(from_matrix(np.vstack([equals, bad]), [1] * 10)).leaderboard
    assert people["skill"].head(6).tolist() == pytest.approx([0] * 6, abs=1e-9)
    assert people["rank"].tolist() == [1] * 6 + [7] * 3


def test_throwaway_accounts_qualify_nobody():
    usual = np.hstack([np.tile([[0.8], [0.6]], 10), np.full((2, 5), np.nan)])
    puppeteer = [[np.nan] * 10 + [0.99] * 5]
    puppets = np.where(np.eye(5, 15, 10), 0.01, np.nan)
    people = simulator.rank(from_matrix(np.vstack([usual, puppeteer, puppets]), [1] * 15)).leaderboard
    assert people["forecaster"][people["qualified"]].tolist() == ["p0000", "p0001"]


def test_every_leaderboard_names_the_same_people_in_the_same_order():
    rng = np.random.default_rng(0)
    questions, rows = regulars(rng)
    questions.loc[0, "outcome"] = None
    tournament = tournament_of(questions, pd.concat([rows, guests(rng)]))
    columns = ["rank", "forecaster", "skill", "qualified"]
    ranked = simulator.rank(tournament).leaderboard[columns]
    for result in (simulator.compare(tournament, "mean"), simulator.aggregate(tournament, "mean", resamples=2)):
        pd.testing.assert_frame_equal(result.leaderboard[columns], ranked, check_dtype=False)


def test_a_short_but_qualified_record_can_lead_every_leaderboard():
    matrix = np.tile([[0.6], [0.55], [0.5], [0.99]], 40)
    matrix[3, 8:] = np.nan
    crowd = from_matrix(matrix, [1] * 40)
    assert simulator.rank(crowd).leaderboard["forecaster"][0] == "p0003"
    assert simulator.compare(crowd, "mean").leaderboard["forecaster"][0] == "p0003"


def test_traders_who_never_traded_are_left_out():
    questions = pd.DataFrame({"question": ["q"], "outcome": ["yes"]})
    prices = pd.DataFrame({"question": ["q"], "price": [0.6]})
    trades = prices.assign(buyer="ann", seller="bob")
    accounts = pd.DataFrame({"forecaster": ["ann", "bob", "idle"], "net_worth": [100.4, 99.6, 100]})
    market = Tournament(questions, prices=prices, trades=trades, accounts=accounts)
    for result in (simulator.rank(market), simulator.compare(market, "last-price")):
        assert result.leaderboard["forecaster"].tolist() == ["ann", "bob"]


def undated(*rows):
    lines = [f"{name},q{number},2024-{day},{said},1" for number in range(6) for name, day, said in rows]
    return write("f.csv", "\n".join(["forecaster,question,time,probability,outcome", *lines]))


def briers(source, **options):
    return simulator.rank(source, **options).leaderboard.set_index("forecaster")["brier"].to_dict()


@pytest.mark.parametrize("repeated", [[], [("cheat", "04-01", 1)], [("cheat", "02-01", 1), ("cheat", "04-01", 1)]])
def test_one_person_cannot_stretch_a_question(repeated):
    honest = [("ann", "01-01", 0.8), ("cy", "01-01", 0.6), ("cy", "01-05", 0.6)]
    cheat = [("cheat", "01-01", 0.5), ("cheat", "01-06", 1)]
    assert briers(undated(*honest, *cheat, *repeated)) == pytest.approx({"ann": 0.08, "cy": 0.32, "cheat": 0.5})


def test_the_second_of_two_people_is_scored():
    assert briers(undated(("ann", "01-01", 0.8), ("bob", "01-09", 0.6))) == pytest.approx({"ann": 0.08, "bob": 0.32})


@pytest.mark.parametrize("where", [(), "forecaster!=bot", "forecaster!=ann", "forecaster=bob"])
def test_leaving_someone_out_moves_no_close(where):
    source = undated(("ann", "01-01", 0.7), ("bob", "01-01", 0.4), ("bob", "01-10", 0.9), ("bot", "03-01", 0.5))
    assert briers(source, where=where)["bob"] == pytest.approx(0.9 * 0.72 + 0.1 * 0.02)


@pytest.mark.parametrize("seed", range(2))
def test_leaving_people_out_changes_nobodys_own_score(seed):
    rng = np.random.default_rng(seed)
    questions, rows = regulars(rng)
    table = rows.assign(probability=expit(rows["said"])).merge(questions).drop(columns="said")
    everyone = briers(table)
    some = briers(table, where="forecaster!=1,4,6")
    assert len(some) == 5
    assert some == pytest.approx({name: everyone[name] for name in some})


def test_no_fit_learns_an_outcome_before_the_last_row():
    source = undated(("ann", "01-01", 0.7), ("bob", "01-02", 0.4), ("cy", "03-01", 0.5))
    assert simulator.aggregate(
        source, "mean", as_of="2024-02-01", resamples=2, columns={"time": "time"}
    ).leaderboard.empty


def test_people_who_come_one_after_another_stay_qualified():
    source = undated(*[(f"p{day}", f"01-0{day}", 0.5 + day / 20) for day in range(1, 7)])
    people = simulator.rank(source, columns={"time": "time"}).leaderboard.set_index("forecaster").sort_index()
    assert people["qualified"].tolist() == [True] * 5 + [False]
    assert people["questions"].tolist() == [6] * 5 + [0]


@pytest.mark.parametrize("as_of", ["2024-01-16", "2024-02-10"])
def test_rows_after_the_day_asked_for_change_nothing_without_closing_dates(as_of):
    rng = np.random.default_rng(0)
    questions, rows = regulars(rng)
    later = rows[rows["question"] < "4"].assign(time=lambda rows: rows["time"] + pd.Timedelta(days=60), said=0)
    so_far = rows[rows["time"] < pd.Timestamp(as_of) + pd.Timedelta(days=1)]
    before, after = (tournament_of(questions, each) for each in (so_far, pd.concat([rows, later])))
    pd.testing.assert_frame_equal(*(simulator.rank(each, as_of=as_of).leaderboard for each in (before, after)))


def test_an_arm_without_times_is_ranked_beside_one_with_them():
    questions, rows = regulars(np.random.default_rng(0))
    both = tournament_of(questions, pd.concat([rows, rows[::2].assign(arm="survey", time=pd.NaT)]).fillna({"arm": "a"}))
    assert simulator.rank(both, as_of="2d").leaderboard["qualified"].all()


def test_guests_do_not_turn_a_tournament_into_a_survey():
    rng = np.random.default_rng(0)
    questions, rows = regulars(rng)
    at_once = pd.concat(
        [guests(rng).assign(forecaster=lambda rows, n=n: rows["forecaster"] + f"-{n}") for n in range(9)]
    )
    table = pd.concat([rows, at_once.assign(time=START)]).merge(questions)
    table["probability"] = expit(table.pop("said"))
    with pytest.raises(simulator.InputError, match="some people answered in one sitting"):
        simulator.rank(table)


def numeric_rows(people, questions, **columns):
    return [pd.DataFrame(columns).assign(forecaster=name, question=each) for name in people for each in questions]


@pytest.mark.parametrize(
    ("of_regulars", "of_guests"),
    [
        (
            [{"quantile": [0.1, 0.5, 0.9], "value": values} for values in ([2, 11, 12], [9, 10, 30])],
            {"quantile": [0.45, 0.55], "value": [10, 11]},
        ),
        (
            [{"bin_lower": [0, 10], "bin_upper": [10, 30], "probability": [low, 1 - low]} for low in (0.2, 0.7)],
            {"bin_lower": [0, 20], "bin_upper": [20, 40], "probability": [0.5, 0.5]},
        ),
    ],
)
def test_guests_set_neither_the_levels_nor_the_bounds(of_regulars, of_guests):
    usual = [row for name, form in zip("ab", of_regulars, strict=True) for row in numeric_rows(name, "uvwxyz", **form)]
    before, after = (
        simulator.rank(pd.concat(rows).assign(outcome=14)).leaderboard[ABOUT_SKILL].head(2)
        for rows in (usual, usual + numeric_rows("cde", "uv", **of_guests))
    )
    pd.testing.assert_frame_equal(after, before)
